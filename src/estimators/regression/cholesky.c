/* Cholesky's factorisation, in blocks that the pool's threads share. */
#include <math.h>

#include "estimators/regression/regression.h"

/* LANES separate sums let the compiler use vectors. A block of rows stays in cache while the other
 * rows stream past. A panel's columns are factored together. */
enum { LANES = 8, BLOCK_ROWS = 16, PANEL = 128 };

double sw_dot(const double *a, const double *b, size_t count)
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

typedef struct {
    double *matrix;
    size_t n;
    size_t from, to; /* the panel's columns */
} panel;

/* Leaves L below the diagonal, and the reciprocals of its diagonal on it. */
static void factor_rows(const panel *part, size_t first, size_t end)
{
    for (size_t j = part->from; j < sw_min_size(part->to, end); j++) {
        const double *above = part->matrix + j * part->n;

        for (size_t i = sw_max_size(first, j); i < end; i++) {
            double *row = part->matrix + i * part->n;
            const double rest = row[j] - sw_dot(row, above, j);

            row[j] = i == j ? 1 / sqrt(rest) : rest * above[j];
        }
    }
}

static shapwise_status factor_block(void *context, size_t block, size_t lane, shapwise_error *error)
{
    const panel *part = context;
    const size_t first = part->to + block * BLOCK_ROWS;

    (void)lane, (void)error;
    factor_rows(part, first, sw_min_size(first + BLOCK_ROWS, part->n));
    return SHAPWISE_OK;
}

static shapwise_status invert_block(void *context, size_t block, size_t lane, shapwise_error *error)
{
    const panel *whole = context;
    const size_t n = whole->n, first = block * BLOCK_ROWS;
    double *matrix = whole->matrix;

    (void)lane, (void)error;
    for (size_t i = first + 1; i < n; i++) {
        const double *below = matrix + i * n;

        for (size_t j = first; j < sw_min_size(first + BLOCK_ROWS, i); j++)
            matrix[j * n + i] = -sw_dot(below + j, matrix + j * n + j, i - j) * below[i];
    }
    return SHAPWISE_OK;
}

bool sw_cholesky_invert(sw_job *job, double *matrix, size_t n)
{
    panel part = {.n = n};

    for (part.matrix = matrix; job->status == SHAPWISE_OK && part.from < n; part.from = part.to) {
        part.to = sw_min_size(part.from + PANEL, n);
        for (size_t first = part.from; first < part.to; first += BLOCK_ROWS)
            factor_rows(&part, first, sw_min_size(first + BLOCK_ROWS, part.to));
        sw_job_share(job, sw_pieces(n - part.to, BLOCK_ROWS), factor_block, &part);
    }
    return sw_job_share(job, sw_pieces(n, BLOCK_ROWS), invert_block, &part);
}

double sw_cholesky_inverse_at(const double *matrix, size_t n, size_t row, size_t column)
{
    const size_t first = sw_max_size(row, column);

    return sw_dot(matrix + row * n + first, matrix + column * n + first, n - first);
}

void sw_cholesky_solve(const double *matrix, size_t n, const double *b, double *x)
{
    for (size_t i = 0; i < n; i++)
        x[i] = 0;
    for (size_t j = 0; j < n; j++)
        for (size_t i = j; i < n; i++)
            x[i] += matrix[j * n + i] * b[j];
    for (size_t j = 0; j < n; j++)
        x[j] = sw_dot(matrix + j * n + j, x + j, n - j);
}
