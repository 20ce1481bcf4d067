/* Fitting networks with AdamW, a few batches at a time. All random numbers come from the seed and
 * the fit's progress, and each sum has one order: neither threads nor pauses change the result. */
#ifndef SW_AMORTIZED_TRAINING_FIT_H
#define SW_AMORTIZED_TRAINING_FIT_H

#include "amortized/network.h"
#include "base/pool.h"

enum { SW_MAX_LEARNERS = 2 };

/* A network's shape, and how it is trained. */
typedef struct {
    size_t n_hidden, width; /* a multiple of SW_MLP_PAD */
    sw_mlp_activation activation;
    double gain; /* of the first weights */
    size_t epochs, batch;
    double rate, decay, beta_2;

    /* 0 for a cosine schedule over all epochs. Otherwise halve the rate after this many epochs
     * without gain, stop after twice as many, and restore the best weights. */
    size_t patience;
} sw_hyperparameters;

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
} sw_objective;

typedef struct {
    double steps, halvings, stalled_epochs, stopped;
    double loss_sum, loss, validation_loss, first_loss, best_loss;
} sw_learner_state;

/* With the networks and the optimiser's arrays, these numbers are all that a checkpoint needs. */
typedef struct {
    double epoch, position; /* whole epochs done, and examples done in the next */
    sw_learner_state learners[SW_MAX_LEARNERS];
} sw_fit_progress;

/* AdamW's two moments, and the best weights so far. */
enum { SW_MEANS, SW_SQUARES, SW_BEST, SW_OPTIMISER_ARRAYS };

typedef struct {
    sw_hyperparameters settings;
    size_t n_learners;
    sw_mlp *networks;
    float *optimiser[SW_MAX_LEARNERS]; /* [SW_OPTIMISER_ARRAYS][n_parameters] */
    sw_fit_progress progress;
} sw_fit;

/* Gives networks[n_learners] random weights. Check the arena, which holds them. */
sw_fit sw_fit_open(const sw_hyperparameters *settings, const sw_mlp_kernels *kernels,
                   size_t n_inputs, size_t n_outputs, uint64_t seed, sw_mlp *networks,
                   size_t n_learners, sw_arena *arena);
bool sw_fit_is_done(const sw_fit *fit);

/* Called between batches, when `fit` can be saved. A failure ends the run. */
typedef shapwise_status (*sw_pause_fn)(void *context, const sw_fit *fit,
                                       const sw_objective *objective, shapwise_error *error);

/* Goes on from its progress to the end. A loss that diverges is SHAPWISE_INVALID. */
shapwise_status sw_fit_run(sw_fit *fit, const sw_objective *objective, size_t threads,
                           sw_pause_fn pause, void *context, shapwise_error *error);

/* ---- One batch through one network: its loss, and a step of AdamW ---- */

/* Scratch memory, which serves every network of a fit. */
typedef struct {
    sw_fit *fit;
    const sw_objective *objective;
    sw_work work;
    size_t max_count;
    float *gradients, *pass_memory;
    double *losses;
    size_t n_blocks, block_size;
    const sw_block *blocks;
} sw_stepper;

typedef struct {
    size_t learner, count;
    const float *inputs, *targets;
} sw_minibatch;

/* For batches of up to `max_count` examples. Check the arena. */
sw_stepper sw_stepper_open(sw_fit *fit, const sw_objective *objective, size_t max_count,
                           size_t threads, sw_arena *arena);

/* Adds the examples' losses to `loss_sum`. With a `rate` above zero, it also learns from them. */
shapwise_status sw_step(const sw_stepper *stepper, const sw_minibatch *batch, double rate,
                        double *loss_sum, shapwise_error *error);

#endif
