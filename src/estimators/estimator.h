/* The estimators. A new one is a file, and an entry in the table of plan.c. */
#ifndef SW_ESTIMATORS_ESTIMATOR_H
#define SW_ESTIMATORS_ESTIMATOR_H

#include "estimators/figures.h"

typedef struct {
    const char *name;
    bool enumerates;                      /* it ends in enumeration when the budget allows */
    bool shapley_pairs, asymmetric_pairs; /* the interaction indices that it gives */
    bool stops_itself; /* it has a stopping rule for when no tolerance is given */

    /* The fewest calls that it works with, the full coalition's included. */
    uint64_t (*least_calls)(const sw_job *job);

    /* Fills the figures, which are zero. The job already has its predictions. */
    shapwise_status (*run)(sw_job *job, sw_figures *figures, shapwise_error *error);
} sw_estimator;

extern const sw_estimator sw_exact_estimator, sw_proxy_estimator, sw_regression_estimator,
    sw_permutation_estimator, sw_kernel_estimator, sw_unbiased_kernel_estimator;

#endif
