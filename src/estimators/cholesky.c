#include "estimators/cholesky.h"

#include <math.h>

#include "base/memory.h"

/* LANES separate sums let the compiler use vectors. A block of rows stays in cache while the rows
 * above it stream past. */
enum { LANES = 8, BLOCK_ROWS = 16 };

static double dot(const double *a, const double *b, size_t count)
{
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;

    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* Leaves L below the diagonal, and the reciprocals of its diagonal on it. */
static void factor(double *matrix, size_t n)
{
    for (size_t first = 0; first < n; first += BLOCK_ROWS) {
        const size_t end = sw_min_size(first + BLOCK_ROWS, n);

        for (size_t j = 0; j < end; j++) {
            const double *above = matrix + j * n;

            for (size_t i = sw_max_size(first, j); i < end; i++) {
                double *row = matrix + i * n;
                const double rest = row[j] - dot(row, above, j);

                row[j] = i == j ? 1 / sqrt(rest) : rest * above[j];
            }
        }
    }
}

void sw_cholesky_invert(double *matrix, size_t n)
{
    factor(matrix, n);
    for (size_t first = 0; first < n; first += BLOCK_ROWS) {
        for (size_t i = first + 1; i < n; i++) {
            const double *below = matrix + i * n;

            for (size_t j = first; j < sw_min_size(first + BLOCK_ROWS, i); j++)
                matrix[j * n + i] = -dot(below + j, matrix + j * n + j, i - j) * below[i];
        }
    }
}

double sw_cholesky_inverse_at(const double *matrix, size_t n, size_t row, size_t column)
{
    const size_t first = sw_max_size(row, column);

    return dot(matrix + row * n + first, matrix + column * n + first, n - first);
}

void sw_cholesky_solve(const double *matrix, size_t n, const double *b, double *x)
{
    for (size_t i = 0; i < n; i++)
        x[i] = 0;
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++)
            x[i] += matrix[j * n + i] * b[j];
    for (size_t j = 0; j < n; j++)
        x[j] = dot(matrix + j * n + j, x + j, n - j);
}
