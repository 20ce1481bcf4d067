/* The options, parsed. api/options.c names and documents each. Zero or NULL means "not given"
 * except where sw_default_options says otherwise. */
#ifndef SW_CORE_OPTIONS_H
#define SW_CORE_OPTIONS_H

#include "base/memory.h"
#include "base/pool.h"
#include "core/signature.h"

typedef struct {
    size_t count;
    const char **items;
} sw_strings;

struct shapwise_options {
    sw_arena arena;
    sw_strings given;                   /* each name that was set, followed by its value */
    const char *for_texts, *for_tables; /* the first name that was set and serves only those */
    shapwise_progress_fn progress;
    void *progress_context;
    uint64_t threads, seed;

    /* Loading. */
    const char *model_name, *revision, *activation, *precision, *iterations;
    sw_strings category_columns, offsets;
    uint64_t max_length;
    const char *task, *hypothesis, *aggregation, *prompt, *pair_prompt, *head, *windows;
    sw_strings labels;
    bool multi_label;
    uint64_t overlap; /* UINT64_MAX if not given */

    /* Reading. */
    const char *input_format, *encoding, *text_column, *pair_column, *decimal, *header;
    sw_strings keep, missing;

    /* Explaining. "auto" is stored as NULL. */
    sw_strings targets;
    const char *scale, *estimator, *interval;
    uint64_t budget, samples, settle;
    double tolerance, level;
    const char *baseline, *corpus, *language_model, *reweight, *unit, *hold, *span;
    uint64_t candidates;
    const char *background, *background_weights, *groups, *prediction_interval;
    const char *index;
    uint64_t top_pairs;

    /* Auditing. "terms" is stored as "term", each of whose values may have several lines. */
    bool audit, loss, drift;
    sw_strings terms, by;
    const char *truth;
    double fdr, margin;

    /* Evaluating. */
    sw_strings top, remove;
    const char *reference;
    bool per_row, ceiling;

    /* Training. */
    const char *preset;
    uint64_t epochs, batch_size;
    double learning_rate;
    bool resume;

    /* Writing. */
    const char *format, *layout, *reasons_by, *wording;
    uint64_t reasons;
    bool color, summary;
    uint64_t width;
};

/* `options`, or if that is NULL the defaults: level 0.95, a ceiling, and nothing given. */
const shapwise_options *sw_default_options(const shapwise_options *options);

/* Whether a choice was given as `value`. */
bool sw_chosen(const char *option, const char *value);

/* A new stage of work, with the options' threads and progress callback. */
sw_work sw_options_work(const shapwise_options *options, const char *stage);

/* Refuses a table's option for a text model, and the reverse. */
shapwise_status sw_options_check_kind(const shapwise_options *options,
                                      const sw_signature *signature, shapwise_error *error);

#endif
