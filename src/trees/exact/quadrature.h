/* Gauss-Legendre quadrature on [0, 1]. */
#ifndef SW_TREES_EXACT_QUADRATURE_H
#define SW_TREES_EXACT_QUADRATURE_H

#include <stddef.h>

/* The points needed for a product of fewer than `n_players` factors that are linear in t. Up to 16
 * players, that is the exact rule. Beyond, a rule of Q points errs by about exp(-4 Q^2 / players),
 * and this keeps that below float32's rounding. */
size_t sw_quadrature_size(size_t n_players);

/* Fills points[count] and weights[count]. */
void sw_quadrature_rule(size_t count, double *points, double *weights);

#endif
