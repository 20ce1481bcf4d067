/* An input file as rows of named fields, whether it is CSV, TSV, JSON Lines or lines of text. */
#ifndef SW_FORMATS_TABLE_H
#define SW_FORMATS_TABLE_H

#include "base/json_read.h"
#include "core/options.h"
#include "core/signature.h"
#include "formats/layout.h"

#define SW_NO_COLUMN SIZE_MAX

typedef enum { SW_TABLE_TEXT, SW_TABLE_CSV, SW_TABLE_JSON } sw_table_kind;

typedef struct {
    sw_table_kind kind;
    sw_lines *lines;
    sw_arena arena;
    sw_names columns; /* the header's; "1", "2" without one; for JSON, the first rows' members */
    sw_layout layout;
    bool headless;
    bool texts_first; /* set by the caller: a lone first cell may be a whole row */

    /* The current row. */
    bool ended;
    uint64_t line;
    const char *fault; /* NULL, or why it cannot be read */
    size_t totals_at;  /* a cell that says "Total" or the like, or SW_NO_COLUMN */
    sw_arena scratch;  /* emptied with each row */
    sw_csv csv;
    sw_place start;
    bool apart; /* a blank line or a row of totals stands above it, as none did above the last */
    bool in_footer;
    sw_line text;
    json_object *object;
    shapwise_error message;
} sw_table;

/* A column to read. A JSON row may have a member that the first rows lacked. */
typedef struct {
    const char *name;
    size_t position; /* among the table's columns, or SW_NO_COLUMN */
} sw_table_column;

typedef struct {
    bool present;
    sw_span text;      /* a cell or a JSON string; `bytes` is NULL for anything else */
    json_object *json; /* NULL for a cell, and for JSON's null */
} sw_field;

/* Start from `{0}` with open `lines`, and free it also after a failure. A background or corpus
 * (`stand_ins`) follows the input's options only where it needs them. */
shapwise_status sw_table_open(sw_table *table, const sw_signature *signature,
                              const shapwise_options *options, bool stand_ins,
                              shapwise_error *error);

/* Moves to the next row, past blank lines, comments and a footer; or sets `ended`. */
shapwise_status sw_table_next(sw_table *table, shapwise_error *error);

/* Whether only totals and a footer follow the current row of a CSV file. */
shapwise_status sw_table_is_last(sw_table *table, bool *last, shapwise_error *error);

/* A field of the current row, which lives until the next. A faulty row may have some. */
sw_field sw_table_field(sw_table *table, sw_table_column column);

/* Calls `visit` with each field of the first good rows, and comes back to where it was. */
typedef void (*sw_visit_fn)(void *context, size_t position, sw_span text);
shapwise_status sw_table_sample(sw_table *table, sw_visit_fn visit, void *context,
                                shapwise_error *error);

/* Refuses a doubled column and, if an `option` named it, a missing one. */
shapwise_status sw_table_find(sw_table *table, const char *name, const char *option,
                              sw_table_column *column, shapwise_error *error);
void sw_table_free(sw_table *table);

#endif
