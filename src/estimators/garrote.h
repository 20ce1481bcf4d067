/* A correction removes a surrogate's bias, but one that noise could explain adds more error than it
 * removes. So it is taken back, by Breiman's non-negative garrote. */
#ifndef SW_ESTIMATORS_GARROTE_H
#define SW_ESTIMATORS_GARROTE_H

#include "estimators/figures.h"

/* Left-out errors share one fit, so a correction by them varies more than independent ones would.
 * This is the further part of the variance, as measured on recorded games. */
#define SW_SHARED_FIT_VARIANCE 0.3

/* Each of values[count] holds its correction already, and they add up to the same afterwards.
 * `fitted_share` is the part of the sample that the surrogate was fitted to. */
void sw_garrote(sw_figure *values, const double *corrections, size_t count, double fitted_share);

#endif
