/* One batch through one network: its loss, and a step of AdamW. */
#ifndef SW_AMORTIZED_STEP_H
#define SW_AMORTIZED_STEP_H

#include "amortized/fit.h"

/* Scratch memory, which serves every network of a fit. Start from `{0}`. */
typedef struct {
    sw_fit *fit;
    const sw_course *course;
    sw_work work;
    float *memory, *gradients;
    sw_pass pass;
    double *losses;
    size_t n_blocks, block_size;
    sw_block *blocks;
} sw_stepper;

typedef struct {
    size_t learner, count;
    const float *inputs, *targets;
} sw_minibatch;

/* For batches of up to `max_count` examples. Free it even after a failure. */
shapwise_status sw_stepper_create(sw_fit *fit, const sw_course *course, size_t max_count,
                                  size_t threads, sw_stepper *stepper, shapwise_error *error);
void sw_stepper_free(sw_stepper *stepper);

/* Adds the examples' losses to `loss_sum`. With a `rate` above zero, it also learns from them. */
shapwise_status sw_step(const sw_stepper *stepper, const sw_minibatch *batch, double rate,
                        double *loss_sum, shapwise_error *error);

#endif
