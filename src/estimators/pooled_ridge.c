#include "estimators/pooled_ridge.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "estimators/cholesky.h"

/* Fixed-length loops over LANES floats become vector code, and sum in the same order everywhere. */
enum { LANES = 16 };

enum { ROWS_PER_REPORT = 256 };

/* A link's square, beside its two players'. */
static const double LINK = 0.2;

/* Beside a kernel whose diagonal is about 4.4. */
static const double RIDGE = 0.02;

/* The first five terms of exp(1.5 u). */
static inline float kernel(float u)
{
    return 1 + u * (1.5F + u * (1.125F + u * (0.5625F + u * 0.21F)));
}

static bool holds_entry(const uint8_t *mask, size_t entry)
{
    return entry == 0 || (mask[entry / 2] && mask[(entry - 1) / 2]);
}

static void add_entry(sw_pooled_point *point, size_t entry, float sign)
{
    const sw_pooled_ridge *model = point->model;
    const float *restrict step = model->steps + entry * model->stride;
    float *restrict products = point->products;

    for (size_t p = 0, count = model->stride; p < count; p++)
        products[p] += sign * step[p];
    point->square += sign * model->squares[entry];
}

sw_pooled_point sw_pooled_point_open(const sw_pooled_ridge *model, sw_arena *arena)
{
    return (sw_pooled_point){.model = model,
                             .mask = sw_arena_alloc(arena, model->n_players, 1),
                             .products = sw_arena_alloc(arena, model->stride, sizeof(float))};
}

void sw_pooled_point_clear(sw_pooled_point *point)
{
    const sw_pooled_ridge *model = point->model;

    memset(point->mask, 0, model->n_players);
    memcpy(point->products, model->steps, model->stride * sizeof *point->products);
    point->square = model->squares[0];
}

void sw_pooled_point_flip(sw_pooled_point *point, size_t player)
{
    const float sign = point->mask[player] ? -1 : 1;

    point->mask[player] ^= 1;
    add_entry(point, 2 * player + 1, sign);
    if (player > 0 && point->mask[player - 1])
        add_entry(point, 2 * player, sign);
    if (player + 1 < point->model->n_players && point->mask[player + 1])
        add_entry(point, 2 * player + 2, sign);
}

void sw_pooled_point_set(sw_pooled_point *point, const uint8_t *mask)
{
    sw_pooled_point_clear(point);
    for (size_t i = 0; i < point->model->n_players; i++)
        if (mask[i])
            sw_pooled_point_flip(point, i);
}

double sw_pooled_point_predict(const sw_pooled_point *point)
{
    const sw_pooled_ridge *model = point->model;
    const float *restrict products = point->products, *restrict coefficients = model->coefficients;
    const float shrink = (float)(1 / sqrt(point->square));
    float sums[LANES] = {0};
    double sum = model->mean;

    for (size_t p = 0; p < model->stride; p += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += coefficients[p + lane] * kernel(shrink * products[p + lane]);
    }
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static void fill_steps(const sw_pooled_ridge *model, const uint8_t *masks, const double *relevance)
{
    const size_t n = model->n_players;

    for (size_t i = 0; i < n; i++) {
        model->squares[2 * i] = i ? LINK * sqrt(relevance[i - 1] * relevance[i]) : 1;
        model->squares[2 * i + 1] = relevance[i];
    }
    for (size_t p = 0; p < model->count; p++) {
        double square = 0;

        for (size_t entry = 0; entry < 2 * n; entry++)
            square += holds_entry(masks + p * n, entry) * model->squares[entry];
        for (size_t entry = 0; entry < 2 * n; entry++)
            if (holds_entry(masks + p * n, entry))
                model->steps[entry * model->stride + p] =
                    (float)(model->squares[entry] / sqrt(square));
    }
}

static shapwise_status fill_system(sw_pooled_point *point, const uint8_t *masks,
                                   const sw_work *work, double *matrix, shapwise_error *error)
{
    const size_t count = point->model->count;
    shapwise_status status = SHAPWISE_OK;

    for (size_t p = 0; status == SHAPWISE_OK && p < count; p++) {
        sw_pooled_point_set(point, masks + p * point->model->n_players);

        const float shrink = (float)(1 / sqrt(point->square));

        for (size_t q = 0; q <= p; q++)
            matrix[p * count + q] = kernel(shrink * point->products[q]);
        matrix[p * count + p] += RIDGE;
        if ((p + 1) % ROWS_PER_REPORT == 0)
            status = sw_work_report(work, 0, error);
    }
    return status;
}

/* A residual when left out is the coefficient over its entry on the inverse's diagonal. */
static void solve(sw_pooled_ridge *model, const double *system, const double *targets,
                  double *coefficients)
{
    const size_t count = model->count;

    for (size_t p = 0; p < count; p++)
        model->mean += targets[p] / (double)count;
    for (size_t p = 0; p < count; p++)
        model->left_out[p] = targets[p] - model->mean;
    sw_cholesky_solve(system, count, model->left_out, coefficients);
    for (size_t p = 0; p < count; p++) {
        model->coefficients[p] = (float)coefficients[p];
        model->left_out[p] =
            targets[p] - coefficients[p] / sw_cholesky_inverse_at(system, count, p, p);
    }
}

shapwise_status sw_pooled_ridge_fit(const uint8_t *masks, const double *targets, size_t count,
                                    size_t n_players, const double *relevance, const sw_work *work,
                                    sw_arena *arena, sw_pooled_ridge *model, shapwise_error *error)
{
    const size_t stride = sw_pieces(count, LANES) * LANES;
    sw_arena scratch = {0};

    *model = (sw_pooled_ridge){.n_players = n_players, .count = count, .stride = stride};
    model->squares = sw_arena_alloc(arena, 2 * n_players, sizeof(double));
    model->steps = sw_arena_alloc(arena, 2 * n_players, stride * sizeof(float));
    model->coefficients = sw_arena_alloc(arena, stride, sizeof(float));
    model->left_out = sw_arena_alloc(arena, count, sizeof(double));

    sw_pooled_point point = sw_pooled_point_open(model, &scratch);
    double *system = sw_arena_alloc(&scratch, count, count * sizeof *system);
    double *coefficients = sw_arena_alloc(&scratch, count, sizeof *coefficients);
    shapwise_status status = arena->failed || scratch.failed ? sw_no_memory(error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK) {
        fill_steps(model, masks, relevance);
        status = fill_system(&point, masks, work, system, error);
    }
    if (status == SHAPWISE_OK)
        status = sw_cholesky_invert(system, count, work, error);
    if (status == SHAPWISE_OK)
        solve(model, system, targets, coefficients);
    sw_arena_free(&scratch);
    return status;
}
