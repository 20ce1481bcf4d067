/* Kernel ridge regression on coalitions that come with their complements.
 *
 * With S and T written as vectors s and t of +-1, the kernel is a power series in u, the sum of
 * relevance * s * t. A complement flips the sign of u, so the series' odd terms model the odd part
 * of the data, its even terms the even part, and one system falls into two of half the size. */
#ifndef SW_ESTIMATORS_KERNEL_RIDGE_H
#define SW_ESTIMATORS_KERNEL_RIDGE_H

#include "base/memory.h"
#include "base/pool.h"

typedef struct {
    size_t n_players, count;
    size_t stride; /* `count`, padded to whole vectors */

    /* [n_players + 1][stride]: what each player adds to u, then u for the empty coalition. */
    float *steps;
    double *systems[2]; /* [count][count]: the even and the odd one, inverted */
    double *scratch;    /* [2][count] */

    double mean;
    float *coefficients[2]; /* [stride] */
} sw_kernel_ridge;

/* Prepares for masks[count][n_players], in 2/3 count^3 steps. `relevance` adds up to 1. */
shapwise_status sw_kernel_ridge_open(const uint8_t *masks, size_t count, size_t n_players,
                                     const double *relevance, double ridge, const sw_work *work,
                                     sw_arena *arena, sw_kernel_ridge *model,
                                     shapwise_error *error);

/* Fits targets[count][2], for each coalition and its complement. Writes, laid out alike, what a fit
 * without that pair predicts. */
void sw_kernel_ridge_fit(sw_kernel_ridge *model, const double *targets, double *left_out);

/* Writes predictions[count][2], for each of masks[count][n_players] and its complement. Small
 * coalitions are the fastest. */
shapwise_status sw_kernel_ridge_predict(const sw_kernel_ridge *model, const uint8_t *masks,
                                        size_t count, const sw_work *work, double *predictions,
                                        shapwise_error *error);

#endif
