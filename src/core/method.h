/* A method turns a model's rows into explanations. explainer.c lists them, and picks the first
 * that applies. */
#ifndef SW_CORE_METHOD_H
#define SW_CORE_METHOD_H

#include "core/model.h"
#include "core/results.h"

/* What an explainer was made from. The model and the options outlive a method's state. */
typedef struct {
    const shapwise_model *model;
    const shapwise_options *options;

    /* The background or corpus: NULL, or at least one row and no bad one. A method copies what
     * it needs in `prepare`. */
    const shapwise_rows *stand_ins;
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

typedef struct {
    bool (*applies)(const sw_setup *setup);

    /* Refuses options that it cannot honour, with SHAPWISE_USAGE. */
    shapwise_status (*prepare)(const sw_setup *setup, void **state, shapwise_error *error);

    /* Adds, for each row in order, a record for each target, or one error record for a bad row
     * or one that it cannot explain. Several threads may call it at once. The caller checks
     * `results->arena.failed`, and trims pairs to "top-pairs". */
    shapwise_status (*run)(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error);
    void (*free)(void *state);
} sw_method;

/* The first of explainer.c's methods that applies. */
const sw_method *sw_method_for(const sw_setup *setup);

/* The output that a row's target stands for, given the row's raw[n_outputs]. */
size_t sw_target_output(const sw_targets *targets, size_t target, size_t row, const double *raw,
                        size_t n_outputs);

/* The scale that the options choose, or `fallback`. Refuses log-odds without a probability. */
shapwise_status sw_choose_scale(const sw_setup *setup, sw_scale fallback, sw_scale *scale,
                                shapwise_error *error);

/* Starts a record's "method" with the version and the model. */
void sw_method_open(sw_builder *object, const shapwise_model *model);

#endif
