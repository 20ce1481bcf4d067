#include "estimators/kernel_ridge.h"

#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "estimators/cholesky.h"

enum { EVEN, ODD };

/* Fixed-length loops over LANES floats become vector code, and sum in the same order everywhere. */
enum { LANES = 16, TILE = 512, MASKS_PER_TASK = 256, ROWS_PER_TASK = 32 };

/* The first six terms of exp(0.75 u), which falls with the weighted count of players that differ.
 */
static const float SERIES[2][3] = {{1, 0.28F, 0.013F}, {0.75F, 0.07F, 0.002F}};

static inline float series(int parity, float square)
{
    return SERIES[parity][0] + square * (SERIES[parity][1] + square * SERIES[parity][2]);
}

typedef struct {
    const sw_kernel_ridge *model;
    const uint8_t *masks;
    const double *relevance;
    double ridge;
} training;

static void fill_row(const training *data, size_t p)
{
    const size_t n = data->model->n_players, count = data->model->count;

    for (size_t q = 0; q <= p; q++) {
        double u = 1;

        for (size_t i = 0; i < n; i++)
            u -= 2 * data->relevance[i] * (data->masks[p * n + i] ^ data->masks[q * n + i]);
        for (int parity = EVEN; parity <= ODD; parity++) {
            const float *terms = SERIES[parity];

            data->model->systems[parity][p * count + q] =
                (parity == ODD ? u : 1) * (terms[0] + u * u * (terms[1] + u * u * terms[2])) +
                (q == p ? data->ridge : 0);
        }
    }
}

static shapwise_status fill_rows(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const training *data = context;
    const size_t end = sw_min_size((task + 1) * ROWS_PER_TASK, data->model->count);

    (void)lane, (void)error;
    for (size_t p = task * ROWS_PER_TASK; p < end; p++)
        fill_row(data, p);
    return SHAPWISE_OK;
}

static void fill_steps(const training *data)
{
    const size_t n = data->model->n_players, stride = data->model->stride;

    for (size_t p = 0; p < data->model->count; p++) {
        double empty = 0;

        for (size_t i = 0; i < n; i++) {
            const double signed_relevance = data->relevance[i] * (data->masks[p * n + i] ? 1 : -1);

            data->model->steps[i * stride + p] = (float)(2 * signed_relevance);
            empty -= signed_relevance;
        }
        data->model->steps[n * stride + p] = (float)empty;
    }
}

shapwise_status sw_kernel_ridge_open(const uint8_t *masks, size_t count, size_t n_players,
                                     const double *relevance, double ridge, const sw_work *work,
                                     sw_arena *arena, sw_kernel_ridge *model, shapwise_error *error)
{
    const size_t stride = sw_pieces(count, LANES) * LANES;
    training data = {model, masks, relevance, ridge};

    *model = (sw_kernel_ridge){.n_players = n_players, .count = count, .stride = stride};
    model->steps = sw_arena_alloc(arena, n_players + 1, stride * sizeof(float));
    model->scratch = sw_arena_alloc(arena, 2 * count, sizeof(double));
    for (int parity = EVEN; parity <= ODD; parity++) {
        model->systems[parity] = sw_arena_alloc(arena, count, count * sizeof(double));
        model->coefficients[parity] = sw_arena_alloc(arena, stride, sizeof(float));
    }
    if (arena->failed)
        return sw_no_memory(error);
    fill_steps(&data);

    shapwise_status status =
        sw_pool_run_light(work, sw_pieces(count, ROWS_PER_TASK), fill_rows, &data, error);

    for (size_t parity = EVEN; status == SHAPWISE_OK && parity <= ODD; parity++)
        status = sw_cholesky_invert(model->systems[parity], count, work, error);
    return status;
}

/* A pair's residual when left out is its coefficient over its entry on the inverse's diagonal. */
void sw_kernel_ridge_fit(sw_kernel_ridge *model, const double *targets, double *left_out)
{
    const size_t count = model->count;
    double *part = model->scratch, *coefficients = part + count;

    model->mean = 0;
    for (size_t i = 0; i < 2 * count; i++)
        model->mean += targets[i] / (double)(2 * count);
    memcpy(left_out, targets, 2 * count * sizeof *left_out);
    for (int parity = EVEN; parity <= ODD; parity++) {
        const double *system = model->systems[parity], sign = parity == ODD ? -1 : 1;

        for (size_t p = 0; p < count; p++)
            part[p] =
                (targets[2 * p] - model->mean + sign * (targets[2 * p + 1] - model->mean)) / 2;
        sw_cholesky_solve(system, count, part, coefficients);
        for (size_t p = 0; p < count; p++) {
            const double residual = coefficients[p] / sw_cholesky_inverse_at(system, count, p, p);

            model->coefficients[parity][p] = (float)coefficients[p];
            left_out[2 * p] -= residual;
            left_out[2 * p + 1] -= sign * residual;
        }
    }
}

/* Adds the terms of `count` pairs from `first` on to the even and the odd sums. */
static void add_tile(const sw_kernel_ridge *model, const uint8_t *mask, size_t first, size_t count,
                     double sums[2])
{
    const float *restrict even = model->coefficients[EVEN] + first;
    const float *restrict odd = model->coefficients[ODD] + first;
    float u[TILE], even_sums[LANES] = {0}, odd_sums[LANES] = {0};

    memcpy(u, model->steps + model->n_players * model->stride + first, count * sizeof *u);
    for (size_t i = 0; i < model->n_players; i++) {
        const float *restrict step = model->steps + i * model->stride + first;

        if (mask[i])
            for (size_t p = 0; p < count; p++)
                u[p] += step[p];
    }
    for (size_t p = 0; p < count; p += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            const float square = u[p + lane] * u[p + lane];

            even_sums[lane] += even[p + lane] * series(EVEN, square);
            odd_sums[lane] += odd[p + lane] * u[p + lane] * series(ODD, square);
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        sums[EVEN] += even_sums[lane];
        sums[ODD] += odd_sums[lane];
    }
}

typedef struct {
    const sw_kernel_ridge *model;
    const uint8_t *masks;
    size_t count;
    double *predictions;
} prediction;

static shapwise_status predict_some(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const prediction *batch = context;
    const sw_kernel_ridge *model = batch->model;
    const size_t end = sw_min_size((task + 1) * MASKS_PER_TASK, batch->count);

    (void)lane, (void)error;
    for (size_t k = task * MASKS_PER_TASK; k < end; k++) {
        double sums[2] = {model->mean, 0};

        for (size_t first = 0; first < model->stride; first += TILE)
            add_tile(model, batch->masks + k * model->n_players, first,
                     sw_min_size(TILE, model->stride - first), sums);
        batch->predictions[2 * k] = sums[EVEN] + sums[ODD];
        batch->predictions[2 * k + 1] = sums[EVEN] - sums[ODD];
    }
    return SHAPWISE_OK;
}

shapwise_status sw_kernel_ridge_predict(const sw_kernel_ridge *model, const uint8_t *masks,
                                        size_t count, const sw_work *work, double *predictions,
                                        shapwise_error *error)
{
    prediction batch = {model, masks, count, predictions};

    return sw_pool_run_light(work, sw_pieces(count, MASKS_PER_TASK), predict_some, &batch, error);
}
