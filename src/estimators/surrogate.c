#include "estimators/surrogate.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* The fit is cubic in its pairs. More players mean dearer calls, beside which it may take longer.
 */
enum { FITTED_PAIRS = 1024, FITTED_PAIRS_PER_PLAYER = 12, MOST_FITTED_PAIRS = 2048 };

/* Beside a kernel whose diagonal is about 2. One draw's worth is far from its coalition's. */
static const double RIDGE = 1e-3, NOISY_RIDGE = 0.3;

/* The part of the relevance that all players share equally. */
static const double SHARED_RELEVANCE = 1.0 / 3;

/* Probabilities are modelled as they are only if that leaves at most this part of the loss. */
static const double CLEARLY_LESS = 0.7;

/* The fitted pairs, and last none and all. */
typedef struct {
    size_t count;
    uint8_t *masks;
    double *worths, *targets, *left_out; /* [count][2] */
} training;

static training gather(const sw_sample *sample, size_t channel, size_t n_fitted, sw_arena *arena)
{
    const size_t n = sample->job->n_players, count = n_fitted + 1;
    const training data = {.count = count,
                           .masks = sw_arena_alloc(arena, count, n),
                           .worths = sw_arena_alloc(arena, 2 * count, sizeof(double)),
                           .targets = sw_arena_alloc(arena, 2 * count, sizeof(double)),
                           .left_out = sw_arena_alloc(arena, 2 * count, sizeof(double))};

    if (arena->failed)
        return data;
    memcpy(data.masks, sample->masks, n_fitted * n);
    for (size_t i = 0; i < 2 * n_fitted; i++)
        data.worths[i] = sw_sample_worth(sample, i / 2, i % 2, channel);
    data.worths[2 * n_fitted] = sample->bases[channel];
    data.worths[2 * n_fitted + 1] = sample->job->predictions[channel];
    return data;
}

static sw_warp choose_warp(const sw_sample *sample, size_t channel)
{
    sw_warp how = sw_warp_open(sample->job->channels[channel].scale);

    sw_warp_admit(&how, sample->bases[channel]);
    sw_warp_admit(&how, sample->job->predictions[channel]);
    for (size_t i = 0; i < 2 * sample->count; i++)
        sw_warp_admit(&how, sw_sample_worth(sample, i / 2, i % 2, channel));
    return how;
}

/* Players who move the game most count most in the distance between coalitions. */
static void find_relevance(const sw_least_squares *additive, size_t channel, const sw_warp *how,
                           double *relevance)
{
    const sw_sample *sample = additive->sample;
    const size_t n = sample->job->n_players;
    double sum = 0;

    for (size_t p = 0; p < sample->count; p++)
        additive->odd[p] = (sw_warp_apply(how, sw_sample_worth(sample, p, 0, channel)) -
                            sw_warp_apply(how, sw_sample_worth(sample, p, 1, channel))) /
                           2;
    sw_least_squares_solve(additive,
                           sw_warp_apply(how, sample->job->predictions[channel]) -
                               sw_warp_apply(how, sample->bases[channel]),
                           relevance);
    for (size_t i = 0; i < n; i++)
        sum += fabs(relevance[i]);
    for (size_t i = 0; i < n; i++) {
        const double own = sum > 0 ? fabs(relevance[i]) / sum : 1 / (double)n;

        relevance[i] = (1 - SHARED_RELEVANCE) * own + SHARED_RELEVANCE / (double)n;
    }
}

/* Fits the model and the trust in it. Returns the squared error on pairs that are left out. */
static double fit(sw_kernel_ridge *model, sw_warp *how, const training *data)
{
    const size_t n_sampled = 2 * (data->count - 1);
    double variance = 0, loss = 0;

    for (size_t i = 0; i < 2 * data->count; i++)
        data->targets[i] = sw_warp_apply(how, data->worths[i]);
    sw_kernel_ridge_fit(model, data->targets, data->left_out);
    for (size_t i = 0; i < n_sampled; i++)
        variance += pow(data->left_out[i] - data->targets[i], 2) / (double)n_sampled;
    sw_warp_temper(how, variance);
    for (size_t i = 0; i < n_sampled; i++) {
        data->left_out[i] = sw_warp_undo(how, data->left_out[i]);
        loss += pow(data->left_out[i] - data->worths[i], 2);
    }
    return loss;
}

static void fit_best_warp(sw_surrogate *surrogate, const training *data)
{
    sw_warp plain = {0};
    const double plain_loss = fit(&surrogate->model, &plain, data);

    if (surrogate->warp.log_odds &&
        plain_loss < CLEARLY_LESS * fit(&surrogate->model, &surrogate->warp, data)) {
        surrogate->warp = plain;
        fit(&surrogate->model, &surrogate->warp, data);
    }
}

shapwise_status sw_surrogate_fit(const sw_least_squares *additive, size_t channel, sw_arena *arena,
                                 sw_surrogate *surrogate, shapwise_error *error)
{
    const sw_sample *sample = additive->sample;
    const sw_job *job = sample->job;
    const size_t n = job->n_players;
    const size_t most =
        sw_min_size(sw_max_size(FITTED_PAIRS, FITTED_PAIRS_PER_PLAYER * n), MOST_FITTED_PAIRS);
    const size_t n_fitted = sw_min_size(sample->count, most);
    const training data = gather(sample, channel, n_fitted, arena);
    double *relevance = sw_arena_alloc(arena, n, sizeof *relevance);
    const sw_work work = sw_job_work(job, 0);

    if (arena->failed)
        return sw_no_memory(error);
    *surrogate = (sw_surrogate){.warp = choose_warp(sample, channel),
                                .relevance = relevance,
                                .n_fitted = n_fitted,
                                .left_out = data.left_out};
    find_relevance(additive, channel, &surrogate->warp, relevance);

    const shapwise_status status =
        sw_kernel_ridge_open(data.masks, data.count, n, relevance, job->noisy ? NOISY_RIDGE : RIDGE,
                             &work, arena, &surrogate->model, error);

    if (status == SHAPWISE_OK)
        fit_best_warp(surrogate, &data);
    return status;
}

shapwise_status sw_surrogate_score(const sw_surrogate *surrogate, const sw_job *job,
                                   const uint8_t *masks, size_t count, double *worths,
                                   shapwise_error *error)
{
    const sw_work work = sw_job_work(job, 0);
    const shapwise_status status =
        sw_kernel_ridge_predict(&surrogate->model, masks, count, &work, worths, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < 2 * count; i++)
        worths[i] = sw_warp_undo(&surrogate->warp, worths[i]);
    return status;
}
