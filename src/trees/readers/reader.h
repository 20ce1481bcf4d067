/* Tree models' files. A format's reader describes the model, and forest/builder.h makes it. */
#ifndef SW_TREES_READERS_READER_H
#define SW_TREES_READERS_READER_H

#include "base/json_read.h"
#include "base/utf8.h"
#include "core/options.h"
#include "formats/safetensors.h"
#include "trees/forest/builder.h"

/* A file that is being read. All of it lives until the forest is built. */
typedef struct {
    const char *bytes;
    size_t size;
    sw_span text;            /* the bytes, less what an editor may put around a text */
    json_object *json;       /* if it is JSON or UBJSON; else a reader may leave a value here */
    sw_safetensors *tensors; /* if it is a safetensors file */
    const shapwise_options *options;
    sw_arena arena; /* for the reader */
} sw_tree_file;

/* To add a format, define one of these in a file of its own, and list it in reader.c. */
typedef struct {
    bool (*recognises)(const sw_tree_file *file);

    /* Describes the model. The spec's context is `state_size` zeroed bytes, for `draft` too. */
    shapwise_status (*read)(sw_tree_file *file, sw_forest_spec *spec, shapwise_error *error);
    sw_draft_fn draft;
    size_t state_size;
    bool takes_iterations, takes_category_columns; /* the options of those names */
} sw_tree_format;

/* Recognises the file by its content. Messages start with `name`. */
shapwise_status sw_forest_read(const char *name, const void *bytes, size_t size,
                               const shapwise_options *options, sw_forest **forest,
                               shapwise_error *error);

/* Appends a whole file of our own format to `bytes`. */
#define SW_FOREST_FORMAT "shapwise-forest"
shapwise_status sw_forest_write(const sw_forest *forest, sw_buffer *bytes, shapwise_error *error);

shapwise_status sw_refuse_objective(sw_span name, shapwise_error *error);

/* ---- Taking a text apart. A span that was not found has NULL bytes. ---- */

sw_span sw_span_skip(sw_span span, size_t count);

/* Takes the text up to the next `separator`, and that too, off the front of `rest`. */
sw_span sw_span_take(sw_span *rest, char separator);

/* The same for a line, without white space at its end, and for a word between spaces. */
sw_span sw_span_line(sw_span *rest);
sw_span sw_span_word(sw_span *rest);
size_t sw_span_count_words(sw_span span);

/* What follows `prefix` on the first line that starts with it. */
sw_span sw_span_field(sw_span text, const char *prefix);

/* NaN if the span is not a number. */
double sw_span_number(sw_span span);

/* SIZE_MAX unless the span is a whole number from 0 to 2^31 - 1. */
size_t sw_span_count(sw_span span);

#endif
