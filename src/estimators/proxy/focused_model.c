/* Kernel ridge regression on coalitions of words, shaped after a model that pools them.
 *
 * A coalition is a vector with an entry for each word, weighted by its relevance, one for each two
 * neighbours, and a constant. The kernel is a power series in the cosine of two such vectors, so as
 * under attention, a word moves a small coalition further than a large one. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/random.h"
#include "estimators/proxy/proxy.h"

enum { LANES = SW_PROXY_LANES, MOST_FITTED = 3072 };

/* The orders are walked in so many tasks, whose spread gives their error. */
enum { TASKS = 32 };

/* Relevance goes by this power of a player's term, from a regression with this ridge. */
static const double RELEVANCE_POWER = 1.5, TERM_RIDGE = 0.1;

/* A link's square, beside its two players': for a probability, and for any other score. */
static const double LINK = 0.2, PLAIN_LINK = 0.5;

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

static void add_entry(const sw_focused_model *model, sw_focused_point *point, size_t entry,
                      float sign)
{
    const float *restrict step = model->steps + entry * model->stride;
    float *restrict products = point->products;

    for (size_t p = 0, count = model->stride; p < count; p++)
        products[p] += sign * step[p];
    point->square += sign * model->squares[entry];
}

static sw_focused_point open_point(const sw_focused_model *model, sw_arena *arena)
{
    return (sw_focused_point){.mask = sw_arena_alloc(arena, model->n_players, 1),
                              .products = sw_arena_alloc(arena, model->stride, sizeof(float))};
}

static void clear_point(const sw_focused_model *model, sw_focused_point *point)
{
    memset(point->mask, 0, model->n_players);
    memcpy(point->products, model->steps, model->stride * sizeof *point->products);
    point->square = model->squares[0];
}

static void flip(const sw_focused_model *model, sw_focused_point *point, size_t player)
{
    const float sign = point->mask[player] ? -1 : 1;

    point->mask[player] ^= 1;
    add_entry(model, point, 2 * player + 1, sign);
    if (player > 0 && point->mask[player - 1])
        add_entry(model, point, 2 * player, sign);
    if (player + 1 < model->n_players && point->mask[player + 1])
        add_entry(model, point, 2 * player + 2, sign);
}

static void set_point(const sw_focused_model *model, sw_focused_point *point, const uint8_t *mask)
{
    clear_point(model, point);
    for (size_t i = 0; i < model->n_players; i++)
        if (mask[i])
            flip(model, point, i);
}

static double predict(const sw_focused_model *model, const sw_focused_point *point)
{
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

static void fill_steps(const sw_focused_model *model, const uint8_t *masks, const double *relevance)
{
    const size_t n = model->n_players;
    const double link = model->transform.log_odds ? LINK : PLAIN_LINK;

    for (size_t i = 0; i < n; i++) {
        model->squares[2 * i] = i ? link * sqrt(relevance[i - 1] * relevance[i]) : 1;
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

static void fill_system(const sw_focused_sample *sample, sw_focused_model *model, double *matrix)
{
    const size_t count = model->count;

    for (size_t p = 0; p < count && sw_job_poll(sample->job, p); p++) {
        set_point(model, &model->point, sample->masks + p * model->n_players);

        const float shrink = (float)(1 / sqrt(model->point.square));

        for (size_t q = 0; q <= p; q++)
            matrix[p * count + q] = kernel(shrink * model->point.products[q]);
        matrix[p * count + p] += RIDGE;
    }
}

/* Regression in which a term fades with the root of the coalition's size. The last is a constant.
 */
static bool find_terms(const sw_focused_sample *sample, const double *targets, double *terms,
                       sw_arena *arena)
{
    const size_t n = sample->job->n_players, width = n + 1;
    double *matrix = sw_arena_alloc(arena, width, width * sizeof *matrix);
    double *moments = sw_arena_alloc(arena, width, sizeof *moments);
    double *row = sw_arena_alloc(arena, width, sizeof *row);

    if (!sw_job_check(sample->job, arena))
        return false;
    for (size_t i = 0; i < width; i++)
        matrix[i * width + i] = TERM_RIDGE;
    row[n] = 1;
    for (size_t k = 0; k < sample->count && sw_job_poll(sample->job, k); k++) {
        const double faded = 1 / sqrt((double)sample->sizes[k] + 1);

        for (size_t i = 0; i < n; i++)
            row[i] = sample->masks[k * n + i] * faded;
        for (size_t i = 0; i < width; i++) {
            moments[i] += row[i] * targets[k];
            for (size_t j = 0; row[i] != 0 && j <= i; j++)
                matrix[i * width + j] += row[i] * row[j];
        }
    }
    if (!sw_cholesky_invert(sample->job, matrix, width))
        return false;
    sw_cholesky_solve(matrix, width, moments, terms);
    return true;
}

/* Takes 2/3 count^3 steps. */
static void fit(const sw_focused_sample *sample, size_t channel, sw_arena *scratch,
                sw_focused_model *model)
{
    sw_job *job = sample->job;
    const size_t count = model->count;
    double *targets = sw_arena_alloc(scratch, sample->count, sizeof *targets);
    double *system = sw_arena_alloc(scratch, count + 1, count * sizeof *system);

    if (!sw_job_check(job, scratch))
        return;
    for (size_t k = 0; k < sample->count; k++)
        targets[k] =
            sw_transform_apply(&model->transform, sample->worths[k * job->n_channels + channel]);
    if (!find_terms(sample, targets, model->relevance, scratch))
        return;
    sw_terms_to_relevance(model->relevance, job->n_players, RELEVANCE_POWER);
    fill_steps(model, sample->masks, model->relevance);
    fill_system(sample, model, system);
    if (!sw_cholesky_invert(job, system, count))
        return;
    for (size_t k = 0; k < count; k++)
        model->mean += targets[k] / (double)count;
    for (size_t k = 0; k < count; k++)
        model->left_out[k] = targets[k] - model->mean;
    sw_ridge_solve(system, count, model->left_out, system + count * count, model->coefficients);
    for (size_t k = 0; k < count; k++)
        model->left_out[k] = targets[k] - model->left_out[k];
    sw_transform_temper(&model->transform, model->left_out, targets, count);
}

bool sw_focused_model_fit(const sw_focused_sample *sample, size_t channel, sw_arena *arena,
                          sw_focused_model *model)
{
    const size_t n = sample->job->n_players;
    const size_t count = sw_min_size(sample->count, sw_min_size(sw_most_fitted(n), MOST_FITTED));
    const size_t stride = sw_pieces(count, LANES) * LANES;
    sw_arena scratch = {0};

    *model = (sw_focused_model){.n_players = n, .count = count, .stride = stride};
    model->transform.log_odds = sw_is_probability(sample->job, channel);
    model->relevance = sw_arena_alloc(arena, n + 1, sizeof(double));
    model->squares = sw_arena_alloc(arena, 2 * n, sizeof(double));
    model->steps = sw_arena_alloc(arena, 2 * n, stride * sizeof(float));
    model->coefficients = sw_arena_alloc(arena, stride, sizeof(float));
    model->left_out = sw_arena_alloc(arena, count, sizeof(double));
    model->point = open_point(model, arena);
    if (sw_job_check(sample->job, arena))
        fit(sample, channel, &scratch, model);
    sw_arena_free(&scratch);
    return sample->job->status == SHAPWISE_OK;
}

double sw_focused_model_predict(sw_focused_model *model, const uint8_t *mask)
{
    set_point(model, &model->point, mask);
    return predict(model, &model->point);
}

typedef struct {
    const sw_focused_model *model;
    const sw_job *job;
    size_t n_rounds; /* in each task: an order and its reverse */
    double empty, full;
    double *sums; /* [TASKS][n_players] */
} walking;

/* The ends are given, so that the steps add up whatever the rounding on the way. */
static void walk(const walking *state, const size_t *order, bool reversed, sw_focused_point *point,
                 double *sums)
{
    const size_t n = state->job->n_players;
    double before = state->empty;

    clear_point(state->model, point);
    for (size_t step = 0; step < n; step++) {
        const size_t player = order[reversed ? n - 1 - step : step];

        flip(state->model, point, player);

        const double after =
            step + 1 < n ? sw_transform_undo(&state->model->transform, predict(state->model, point))
                         : state->full;

        sums[player] += after - before;
        before = after;
    }
}

static shapwise_status walk_some(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const walking *state = context;
    const size_t n = state->job->n_players;
    sw_random random = {sw_job_seed(state->job, "free orders", task)};
    sw_arena arena = {0};
    sw_focused_point point = open_point(state->model, &arena);
    size_t *order = sw_arena_alloc(&arena, n, sizeof *order);
    const shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    (void)lane;
    for (size_t round = 0; status == SHAPWISE_OK && round < state->n_rounds; round++) {
        sw_random_order(&random, n, order);
        walk(state, order, false, &point, state->sums + task * n);
        walk(state, order, true, &point, state->sums + task * n);
    }
    sw_arena_free(&arena);
    return status;
}

void sw_focused_model_values(const sw_focused_model *model, sw_job *job, const double ends[2],
                             size_t n_orders, sw_statistic *values, sw_arena *arena)
{
    const size_t n = job->n_players;
    walking state = {model,   job,     sw_pieces(n_orders, 2 * (size_t)TASKS),
                     ends[0], ends[1], sw_arena_alloc(arena, TASKS, n * sizeof(double))};

    if (!sw_job_check(job, arena) || !sw_job_share(job, TASKS, walk_some, &state))
        return;
    for (size_t i = 0; i < n; i++) {
        sw_moments means = {0};

        for (size_t task = 0; task < TASKS; task++)
            sw_moments_add(&means, state.sums[task * n + i] / (double)(2 * state.n_rounds));

        const double variance = pow(sw_moments_se(&means), 2);

        values[i] = (sw_statistic){means.mean, variance, 3 * variance * variance / TASKS};
    }
}
