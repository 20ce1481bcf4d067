/* Kernel ridge regression on coalitions that come with their complements.
 *
 * With S and T written as vectors s and t of +-1, the kernel is a power series in u, the mean of
 * relevance * s * t. A complement flips the sign of u, so the series' odd terms model the odd part
 * of the data, its even terms the even part, and one system falls into two of half the size. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "estimators/proxy/proxy.h"

enum { EVEN, ODD };

enum {
    LANES = SW_PROXY_LANES,
    TILE = 512,
    MASKS_PER_TASK = 256,
    ROWS_PER_TASK = 32,
    MOST_FITTED = 4096
};

/* Beside a kernel whose diagonal is about 2. One draw's worth is far from its coalition's. */
static const double RIDGE = 1e-3, NOISY_RIDGE = 0.3;

/* Probabilities are modelled as they are only if that leaves at most this part of the loss. */
static const double CLEARLY_LESS = 0.7;

/* The first six terms of exp(0.75 u), which falls with the weighted count of players that differ.
 */
static const float SERIES[2][3] = {{1, 0.28F, 0.013F}, {0.75F, 0.07F, 0.002F}};

static inline float series(int parity, float square)
{
    return SERIES[parity][0] + square * (SERIES[parity][1] + square * SERIES[parity][2]);
}

typedef struct {
    sw_paired_model *model;
    double ridge;
    uint8_t *masks;                     /* [count][n_players] */
    double *worths, *targets, *scratch; /* [count][2] */
    double *systems[2];                 /* [count][count]: the even and the odd one, inverted */
} training;

static void fill_row(const training *data, size_t p)
{
    const size_t n = data->model->n_players, count = data->model->count;

    for (size_t q = 0; q <= p; q++) {
        double distance = 0;

        for (size_t i = 0; i < n; i++)
            distance +=
                data->model->relevance[i] * (data->masks[p * n + i] ^ data->masks[q * n + i]);

        const double u = 1 - 2 * distance / (double)n;

        for (int parity = EVEN; parity <= ODD; parity++) {
            const float *terms = SERIES[parity];

            data->systems[parity][p * count + q] =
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
            const double signed_relevance =
                data->model->relevance[i] / (double)n * (data->masks[p * n + i] ? 1 : -1);

            data->model->steps[i * stride + p] = (float)(2 * signed_relevance);
            empty -= signed_relevance;
        }
        data->model->steps[n * stride + p] = (float)empty;
    }
}

/* Fits the coefficients and the trust in them. Returns the squared error on pairs that are left
 * out. */
static double fit(const training *data, sw_transform transform)
{
    sw_paired_model *model = data->model;
    const size_t count = model->count, n_sampled = 2 * (count - 1);
    double *targets = data->targets, *left_out = model->left_out, *part = data->scratch, loss = 0;

    model->mean = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        left_out[i] = targets[i] = sw_transform_apply(&transform, data->worths[i]);
        model->mean += targets[i] / (double)(2 * count);
    }
    for (int parity = EVEN; parity <= ODD; parity++) {
        const double sign = parity == ODD ? -1 : 1;

        for (size_t p = 0; p < count; p++)
            part[p] =
                (targets[2 * p] - model->mean + sign * (targets[2 * p + 1] - model->mean)) / 2;
        sw_ridge_solve(data->systems[parity], count, part, part + count,
                       model->coefficients[parity]);
        for (size_t p = 0; p < count; p++) {
            left_out[2 * p] -= part[p];
            left_out[2 * p + 1] -= sign * part[p];
        }
    }
    sw_transform_temper(&transform, left_out, targets, n_sampled);
    for (size_t i = 0; i < n_sampled; i++) {
        left_out[i] = sw_transform_undo(&transform, left_out[i]);
        loss += pow(left_out[i] - data->worths[i], 2);
    }
    model->transform = transform;
    return loss;
}

/* A caller's game may give probabilities without saying so, so the worths decide. */
static sw_transform choose_transform(const sw_sample *sample, size_t channel)
{
    sw_transform transform = {.log_odds = true,
                              .logarithms =
                                  sample->job->channels[channel].scale == SW_SCALE_LOG_PROBABILITY};
    const double ends[2] = {sample->bases[channel].mean, sample->job->predictions[channel]};

    for (size_t i = 0; i < 2 * sample->count + 2; i++) {
        const double worth = i < 2 ? ends[i] : sw_sample_worth(sample, i / 2 - 1, i % 2, channel);

        transform.log_odds &= transform.logarithms ? worth <= 0 : worth >= 0 && worth <= 1;
    }
    return transform;
}

static void find_relevance(const sw_least_squares *additive, size_t channel,
                           const sw_transform *transform, double *relevance)
{
    const sw_sample *sample = additive->sample;

    for (size_t p = 0; p < sample->count; p++)
        additive->odd[p] = (sw_transform_apply(transform, sw_sample_worth(sample, p, 0, channel)) -
                            sw_transform_apply(transform, sw_sample_worth(sample, p, 1, channel))) /
                           2;
    sw_least_squares_solve(additive,
                           sw_transform_apply(transform, sample->job->predictions[channel]) -
                               sw_transform_apply(transform, sample->bases[channel].mean),
                           relevance);
    sw_terms_to_relevance(relevance, sample->job->n_players, 1);
}

/* Takes 2/3 count^3 steps. */
bool sw_paired_model_fit(const sw_least_squares *additive, size_t channel, sw_arena *arena,
                         sw_paired_model *model)
{
    const sw_sample *sample = additive->sample;
    const size_t n = sample->job->n_players;
    const size_t n_fitted =
        sw_min_size(sample->count, sw_min_size(sw_most_fitted(n), MOST_FITTED) / 2);
    const size_t count = n_fitted + 1, stride = sw_pieces(count, LANES) * LANES;
    const sw_transform transform = choose_transform(sample, channel);
    training data = {.model = model,
                     .ridge = sample->job->noisy ? NOISY_RIDGE : RIDGE,
                     .masks = sw_arena_alloc(arena, count, n),
                     .worths = sw_arena_alloc(arena, 2 * count, sizeof(double)),
                     .targets = sw_arena_alloc(arena, 2 * count, sizeof(double)),
                     .scratch = sw_arena_alloc(arena, 2 * count, sizeof(double))};

    *model = (sw_paired_model){.n_players = n, .count = count, .stride = stride};
    model->relevance = sw_arena_alloc(arena, n, sizeof(double));
    model->left_out = sw_arena_alloc(arena, 2 * count, sizeof(double));
    model->steps = sw_arena_alloc(arena, n + 1, stride * sizeof(float));
    for (int parity = EVEN; parity <= ODD; parity++) {
        data.systems[parity] = sw_arena_alloc(arena, count, count * sizeof(double));
        model->coefficients[parity] = sw_arena_alloc(arena, stride, sizeof(float));
    }
    if (!sw_job_check(sample->job, arena))
        return false;
    memcpy(data.masks, sample->masks, n_fitted * n);
    for (size_t i = 0; i < 2 * n_fitted; i++)
        data.worths[i] = sw_sample_worth(sample, i / 2, i % 2, channel);
    data.worths[2 * n_fitted] = sample->bases[channel].mean;
    data.worths[2 * n_fitted + 1] = sample->job->predictions[channel];
    find_relevance(additive, channel, &transform, model->relevance);
    fill_steps(&data);
    if (!sw_job_share(sample->job, sw_pieces(count, ROWS_PER_TASK), fill_rows, &data) ||
        !sw_cholesky_invert(sample->job, data.systems[EVEN], count) ||
        !sw_cholesky_invert(sample->job, data.systems[ODD], count))
        return false;

    const double plain_loss = fit(&data, (sw_transform){0});

    if (transform.log_odds && plain_loss < CLEARLY_LESS * fit(&data, transform))
        fit(&data, (sw_transform){0});
    return true;
}

/* Adds the terms of `count` pairs from `first` on to the even and the odd sums. */
static void add_tile(const sw_paired_model *model, const uint8_t *mask, size_t first, size_t count,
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
    const sw_paired_model *model;
    const uint8_t *masks;
    size_t count;
    double *worths;
} prediction;

static shapwise_status predict_some(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const prediction *batch = context;
    const sw_paired_model *model = batch->model;
    const size_t end = sw_min_size((task + 1) * MASKS_PER_TASK, batch->count);

    (void)lane, (void)error;
    for (size_t k = task * MASKS_PER_TASK; k < end; k++) {
        double sums[2] = {model->mean, 0};

        for (size_t first = 0; first < model->stride; first += TILE)
            add_tile(model, batch->masks + k * model->n_players, first,
                     sw_min_size(TILE, model->stride - first), sums);
        batch->worths[2 * k] = sw_transform_undo(&model->transform, sums[EVEN] + sums[ODD]);
        batch->worths[2 * k + 1] = sw_transform_undo(&model->transform, sums[EVEN] - sums[ODD]);
    }
    return SHAPWISE_OK;
}

void sw_paired_model_score(const sw_paired_model *model, sw_job *job, const uint8_t *masks,
                           size_t count, double *worths)
{
    sw_job_share(job, sw_pieces(count, MASKS_PER_TASK), predict_some,
                 &(prediction){model, masks, count, worths});
}
