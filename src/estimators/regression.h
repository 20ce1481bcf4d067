/* Paired regression, which other estimators build on. */
#ifndef SW_ESTIMATORS_REGRESSION_H
#define SW_ESTIMATORS_REGRESSION_H

#include "estimators/sample.h"

/* A sampler's `analyse`. Indices besides the Shapley value need a stratified sample. */
shapwise_status sw_regression_analyse(const sw_sample *sample, sw_figure *figures,
                                      shapwise_error *error);

/* Takes an additive game out of the worths of a coalition and its complement. */
void sw_subtract_additive(const double *terms, double base, const uint8_t *mask, size_t n_players,
                          double worths[2]);

#endif
