/* Fitting networks with AdamW, a few batches at a time. All random numbers come from the seed and
 * the clock below, and each sum has one order: neither threads nor pauses change the result. */
#ifndef SW_AMORTIZED_FIT_H
#define SW_AMORTIZED_FIT_H

#include "amortized/recipe.h"

enum { SW_MAX_LEARNERS = 2 };

typedef struct {
    size_t first, count;
} sw_row_span;

/* What is to be learned. Several networks may learn from the same examples. */
typedef struct {
    const char *name;
    sw_row_span training, validation;
    size_t epoch_size, validation_size; /* examples; validation repeats its rows to reach it */
    size_t n_inputs, n_targets;
    uint64_t seed;

    /* Makes `count` examples: inputs[count][n_inputs] and targets[count][n_targets], each from its
     * row and its own seed. Any thread may call it. */
    shapwise_status (*make)(const void *context, const size_t *rows, const uint64_t *seeds,
                            size_t count, float *inputs, float *targets, shapwise_error *error);

    /* One example's loss, and its gradient by `outputs`. */
    double (*loss)(const void *context, size_t learner, const float *outputs, const float *targets,
                   float *gradient);
    const void *context;
} sw_course;

/* With the networks and `memories`, these numbers are all that a checkpoint needs. */
typedef struct {
    double epoch, position; /* whole epochs done, and examples done in the next */
    struct sw_standing {
        double steps, halvings, stalled_epochs, stopped;
        double loss_sum, loss, validation_loss, first_loss, best_loss;
    } standings[SW_MAX_LEARNERS];
} sw_fit_clock;

enum { SW_MEANS, SW_SQUARES, SW_BEST, SW_MEMORY_KINDS };

typedef struct {
    sw_regimen regimen;
    size_t n_learners;
    sw_network *networks;
    float *memories[SW_MAX_LEARNERS]; /* [SW_MEMORY_KINDS][n_parameters] */
    sw_fit_clock clock;
} sw_fit;

/* Creates networks[n_learners] with random weights. They are the caller's to free, as is `fit`,
 * also after a failure. */
shapwise_status sw_fit_create(const sw_regimen *regimen, size_t n_inputs, size_t n_outputs,
                              uint64_t seed, sw_network *networks, size_t n_learners, sw_fit *fit,
                              shapwise_error *error);
void sw_fit_free(sw_fit *fit);
bool sw_fit_is_done(const sw_fit *fit);

/* Called between batches, when `fit` can be saved. A failure ends the run. */
typedef shapwise_status (*sw_pause_fn)(void *context, const sw_fit *fit, const sw_course *course,
                                       shapwise_error *error);

/* Goes on from the clock to the end. A loss that diverges is SHAPWISE_INVALID. */
shapwise_status sw_fit_run(sw_fit *fit, const sw_course *course, size_t threads, sw_pause_fn pause,
                           void *context, shapwise_error *error);

#endif
