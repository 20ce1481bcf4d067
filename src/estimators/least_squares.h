/* The additive game nearest to a sample under the Shapley kernel, among those that add up. Only
 * the odd part of a game, (v(S) - v(complement)) / 2, matters to it. */
#ifndef SW_ESTIMATORS_LEAST_SQUARES_H
#define SW_ESTIMATORS_LEAST_SQUARES_H

#include "estimators/sample.h"

/* What all fits to one sample share. */
typedef struct {
    const sw_sample *sample;
    double *weights; /* by pair */
    double *inverse; /* [n_players][n_players]: that of the centred normal matrix */
    double ridge;
    double *odd;     /* by pair: the caller's to fill before a fit */
    double *scratch; /* [n_players] */
} sw_least_squares;

/* Takes pairs * n^2 + n^3 steps. */
shapwise_status sw_least_squares_open(const sw_sample *sample, sw_arena *arena,
                                      sw_least_squares *fit, shapwise_error *error);

/* Fills `odd` from a channel's worths, and returns v(all) - v(none). */
double sw_least_squares_load(const sw_least_squares *fit, size_t channel);

/* Writes each player's term; they add up to `total`. Leaves the residuals in `odd`. */
void sw_least_squares_solve(const sw_least_squares *fit, double total, double *terms);

/* Writes the terms that were just solved for, with their heteroscedasticity-robust variances. */
shapwise_status sw_least_squares_report(const sw_least_squares *fit, const double *terms,
                                        sw_figure *figures, shapwise_error *error);

#endif
