/* A method turns a model's rows into explanations. api/explainer.c lists them, and picks the first
 * that applies. */
#ifndef SW_CORE_METHOD_H
#define SW_CORE_METHOD_H

#include "core/model.h"
#include "core/results.h"

typedef struct sw_method sw_method;

/* What an explainer was made from. The model and the options outlive a method's state. */
typedef struct sw_setup {
    const shapwise_model *model;
    const shapwise_options *options;

    /* The background or corpus: NULL, or at least one row and no bad one. A method copies what
     * it needs in `prepare`. */
    const shapwise_rows *stand_ins;

    /* The table of methods, for a model that is made of other models. */
    const sw_method *(*method_for)(const struct sw_setup *setup);
    bool is_member; /* of an ensemble, whose members must agree on the players */
} sw_setup;

/* The outputs to explain for each row. */
typedef struct {
    size_t count;
    const size_t *outputs;   /* [count]; SW_PREDICTED stands for the row's highest score */
    const size_t *predicted; /* NULL, or [rows]: what SW_PREDICTED means for each, if imposed */
} sw_targets;

#define SW_PREDICTED SIZE_MAX

typedef struct {
    shapwise_task task;
    const shapwise_rows *rows;
    sw_targets targets;
    sw_work work;
} sw_call;

struct sw_method {
    bool (*applies)(const sw_setup *setup);

    /* Refuses options that it cannot honour, with SHAPWISE_USAGE. */
    shapwise_status (*prepare)(const sw_setup *setup, void **state, shapwise_error *error);

    /* Adds, for each row in order, a record for each target, or one error record for a bad row
     * or one that it cannot explain. Several threads may call it at once. The caller checks
     * `results->arena.failed`, and trims pairs to "top-pairs". */
    shapwise_status (*run)(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error);
    void (*free)(void *state);

    /* The fewest rows a run that waste no time. */
    size_t (*batch_size)(const void *state, size_t threads);
};

/* The output that a row's target stands for, given the row's raw[n_outputs]. */
size_t sw_target_output(const sw_targets *targets, size_t target, size_t row, const double *raw,
                        size_t n_outputs);

/* The scale that the options choose, or `fallback`. Refuses log-odds without a probability. */
shapwise_status sw_choose_scale(const sw_setup *setup, sw_scale fallback, sw_scale *scale,
                                shapwise_error *error);

/* Starts a record's "method" with the version and the model. */
void sw_method_open(sw_builder *object, const shapwise_model *model);

/* A list of terms asks for an audit too. */
static inline bool sw_audits(const shapwise_options *options)
{
    return options->audit || options->terms.count;
}

/* Whether two labels differ only in letter case, or in the spelling of their number. */
bool sw_same_label(const char *a, const char *b);

/* Finds a label as it is spelled or, where only one fits, as the same label. */
bool sw_find_output(const sw_signature *signature, const char *name, size_t *output);

/* From the option "target" to a model's outputs. The list lives in `arena`. */
shapwise_status sw_choose_targets(const sw_signature *signature, const shapwise_options *options,
                                  sw_arena *arena, sw_targets *targets, shapwise_error *error);

/* Leaves each record its `count` strongest pairs, strongest first. Check the arena afterwards. */
void sw_keep_top_pairs(shapwise_results *results, size_t count);

/* The same for what a method gives. A wide table goes a few rows at a time, so that only those
 * ever have all their pairs. */
shapwise_status sw_run_for_top_pairs(const sw_method *method, const void *state,
                                     const sw_call *call, size_t count, shapwise_results *results,
                                     shapwise_error *error);

/* For `batch_size`. A text fills the cores by itself, and a sampled row fills one. Exact values
 * come in bulk, since a deep forest walks its background once a batch. */
size_t sw_batch_of_one(const void *state, size_t threads);
size_t sw_batch_by_thread(const void *state, size_t threads);
size_t sw_batch_in_bulk(const void *state, size_t threads);

#endif
