/* What each network learns: its examples, and its loss. */
#ifndef SW_AMORTIZED_COURSES_H
#define SW_AMORTIZED_COURSES_H

#include "amortized/examples.h"

/* A course borrows this. */
typedef struct {
    const sw_trained *trained;
    const sw_examples *examples;
    const sw_recipe *recipe;

    /* For sw_label_course: [row][sw_head_count][n_columns], in units of the heads' spreads. */
    const float *labels;
    size_t n_labelled;
} sw_material;

/* From a row with random columns absent, to the whole row's scores. */
sw_course sw_surrogate_course(const sw_material *material);

/* FastSHAP's loss on paired coalitions of the surrogate, with a learner for each vector. */
sw_course sw_coalition_course(const sw_material *material);

/* Squared distance from each row's estimated values. Up to a factor, a constant and the estimates'
 * small bias, that is the expectation of FastSHAP's loss, but it calls the surrogate in no epoch
 * (Covert et al., "Stochastic Amortization"). */
sw_course sw_label_course(const sw_material *material);

#endif
