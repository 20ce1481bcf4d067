/* Small positive definite systems. Matrices are [n][n], by rows. */
#ifndef SW_ESTIMATORS_REGRESSION_CHOLESKY_H
#define SW_ESTIMATORS_REGRESSION_CHOLESKY_H

#include "base/pool.h"

/* Reads the lower triangle of A = L L', and leaves the transpose of L's inverse in the upper
 * triangle, diagonal included. Takes n^3 / 3 multiplications. */
shapwise_status sw_cholesky_invert(double *matrix, size_t n, const sw_work *work,
                                   shapwise_error *error);

/* These take a matrix that was so inverted. */
double sw_cholesky_inverse_at(const double *matrix, size_t n, size_t row, size_t column);

/* Writes the x for which A x = b. */
void sw_cholesky_solve(const double *matrix, size_t n, const double *b, double *x);

#endif
