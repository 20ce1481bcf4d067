#include "estimators/focused_proxy.h"

#include <math.h>

#include "base/memory.h"
#include "estimators/garrote.h"
#include "estimators/pooled_surrogate.h"

enum {
    /* With fewer calls the pilot knows too little. The sample is kept whole, which bounds them. */
    FEWEST_CALLS_PER_PLAYER = 6,
    MOST_BYTES = 16 << 20,
    BYTES_PER_CALL = 160,

    /* With fewer coalitions for each call, pairs serve as well. */
    FEWEST_PLAYERS = 12,
    COALITIONS_PER_CALL = 8,

    MOST_IN_PILOT = 768,
    FREE_CALLS_PER_CALL = 128
};

static const double PILOT_SHARE = 0.3;

/* Modelled log-odds are uncertain, so doubt reaches this much further than the steep part of the
 * sigmoid. */
static const double REACH = 1.4;

/* The errors are spread evenly over the players, but a fit errs most along those who matter. As in
 * proxy.c, this power of the relevance covers large and small values alike. */
static const double VARIANCE_POWER = 0.25;

bool sw_focused_proxy_suits(const sw_job *job, uint64_t budget)
{
    const size_t n = job->n_players;

    if (!job->game->costs || job->game->n_draws > 1 || job->n_parts > 1 ||
        job->request->tolerance > 0 || n < FEWEST_PLAYERS)
        return false;

    /* Only a probability flattens where the model is sure. Elsewhere pairs did as well. */
    if (job->request->scale != SW_SCALE_PROBABILITY || job->game->link == SW_LINK_IDENTITY)
        return false;
    return budget >= FEWEST_CALLS_PER_PLAYER * n &&
           budget <= MOST_BYTES / (BYTES_PER_CALL + n + job->n_channels * sizeof(double)) &&
           (double)budget * COALITIONS_PER_CALL <= exp2((double)n);
}

typedef struct {
    size_t n_channels;
    sw_pooled_surrogate *surrogates;
} pilot;

static double doubt_at(const sw_warp *how, double modelled)
{
    const double p = sw_sigmoid(how->trust * modelled / REACH);

    return fmin(hypot(4 * p * (1 - p), SW_LEAST_DOUBT), 1);
}

static double doubt_of(void *context, const uint8_t *mask)
{
    const pilot *models = context;
    double most = 0;

    for (sw_pooled_surrogate *own = models->surrogates;
         own < models->surrogates + models->n_channels; own++)
        most = fmax(most, doubt_at(&own->warp, sw_pooled_surrogate_predict(own, mask)));
    return most;
}

/* The pilot's own members get the doubt that a fit without them would have had. */
static shapwise_status extend(sw_focus *sample, size_t count, shapwise_error *error)
{
    const size_t n_channels = sample->job->n_channels;
    sw_arena arena = {0};
    pilot models = {n_channels, sw_arena_alloc(&arena, n_channels, sizeof *models.surrogates)};
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    for (size_t c = 0; status == SHAPWISE_OK && c < n_channels; c++) {
        sw_pooled_surrogate *own = &models.surrogates[c];

        status = sw_pooled_surrogate_fit(sample, c, &arena, own, error);
        for (size_t k = 0; status == SHAPWISE_OK && k < sample->count; k++)
            sample->doubts[k] =
                fmax(c ? sample->doubts[k] : 0, doubt_at(&own->warp, own->model.left_out[k]));
    }
    if (status == SHAPWISE_OK)
        status = sw_focus_extend(sample, count, doubt_of, &models, error);
    sw_arena_free(&arena);
    return status;
}

/* A scored coalition's error counts in full for itself. For the unseen ones like it stands its
 * error when left out of the fit, which also gives the intervals. */
static void add_error(const sw_focus *sample, size_t channel, size_t member,
                      sw_pooled_surrogate *surrogate, sw_figure *values, double *corrections)
{
    const size_t n = sample->job->n_players, size = sample->sizes[member];
    const uint8_t *mask = sample->masks + member * n;
    const sw_weights by_presence = sw_shapley_value.weights(n, size);
    const double worth = sample->worths[member * sample->job->n_channels + channel];
    const double modelled = sw_pooled_surrogate_predict(surrogate, mask);
    const double blind =
        member < surrogate->model.count ? surrogate->model.left_out[member] : modelled;
    const double density = sw_focus_density(sample, member), population = sample->population[size];
    const double unseen = 1 - density / population;
    const double own = (worth - sw_warp_undo(&surrogate->warp, modelled)) / population;
    const double shared = (worth - sw_warp_undo(&surrogate->warp, blind)) / density;

    for (size_t i = 0; i < n; i++) {
        const double weight = by_presence.at[mask[i]][mask[i]];

        values[i].value += weight * (own + unseen * shared);
        corrections[i] += weight * unseen * shared;
        sw_figure_add_error(&values[i], weight * sqrt(unseen) * shared);
    }
}

static shapwise_status analyse(const sw_focus *sample, size_t channel, sw_figure *figures,
                               sw_arena *arena, shapwise_error *error)
{
    const sw_job *job = sample->job;
    const size_t n = job->n_players, n_orders = FREE_CALLS_PER_CALL * sample->count / n;
    const double ends[2] = {sample->worths[job->n_channels + channel], job->predictions[channel]};
    double *corrections = sw_arena_alloc(arena, n, sizeof *corrections);
    sw_figure *values = figures + sw_job_offset(job, 0, channel);
    sw_pooled_surrogate surrogate;
    shapwise_status status;

    if ((status = sw_pooled_surrogate_fit(sample, channel, arena, &surrogate, error)) ||
        (status = sw_pooled_surrogate_values(&surrogate, job, ends, n_orders, values, error)))
        return status;
    for (size_t member = SW_FOCUS_ENDS; member < sample->count; member++) {
        add_error(sample, channel, member, &surrogate, values, corrections);
        if ((status = sw_job_heed(job, member, error)) != SHAPWISE_OK)
            return status;
    }

    const double fitted_share = (double)surrogate.model.count / (double)sample->count;

    sw_garrote(values, corrections, n, fitted_share);
    for (size_t i = 0; i < n; i++)
        sw_figure_scale_variance(&values[i],
                                 pow(surrogate.relevance[i], VARIANCE_POWER * fitted_share));
    figures[channel].value = ends[0];
    return SHAPWISE_OK;
}

shapwise_status sw_focused_proxy_run(sw_job *job, sw_figures *figures, shapwise_error *error)
{
    const size_t count = job->budget;
    const size_t in_pilot = sw_min_size((size_t)(PILOT_SHARE * (double)count), MOST_IN_PILOT);
    sw_arena arena = {0};
    sw_focus sample;
    shapwise_status status = sw_focus_start(job, in_pilot, count, &arena, &sample, error);

    if (status == SHAPWISE_OK)
        status = extend(&sample, count, error);
    for (size_t c = 0; status == SHAPWISE_OK && c < job->n_channels; c++) {
        sw_arena own = {0};

        status = analyse(&sample, c, figures->items, &own, error);
        sw_arena_free(&own);
    }
    figures->degrees = (double)(count - job->n_players);
    sw_arena_free(&arena);
    return status;
}
