/* The proxy for games whose small coalitions are cheap, as when absent words are left out. A call
 * tells little where the model is sure anyway, so this design gives up pairs:
 *
 * 1. A pilot draws single coalitions, with each size's rate lowered by the root of its cost.
 * 2. A fit to the pilot shows where a probability is uncertain, and the other calls lean there.
 *    For any other score, the pilot is the whole sample.
 * 3. A fit to all gives values from random orders that cost no calls. Its errors correct them, each
 *    weighted by the reciprocal of its chance.
 *
 * Each size has its coalitions in a random order. Number j of them gets the key (j + 1/2) over its
 * size's rate and its own uncertainty, and the lowest keys are taken. So the last key taken tells
 * what chance any coalition had. The constants were tuned on texts of 12 to 81 words. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "estimators/proxy/proxy.h"

enum {
    /* With fewer calls the pilot knows too little. The sample is kept whole, which bounds them. */
    FEWEST_CALLS_PER_PLAYER = 6,
    MOST_BYTES = 16 << 20,
    BYTES_PER_CALL = 160,

    /* With fewer coalitions for each call, pairs serve as well. */
    FEWEST_PLAYERS = 12,
    COALITIONS_PER_CALL = 8,

    MOST_IN_PILOT = 768,
    FREE_CALLS_PER_CALL = 128,
    ENDS = 2 /* all and none, which open the sample */
};

static const double PILOT_SHARE = 0.3;

/* Modelled log-odds are uncertain, so uncertainty reaches this much further than the steep part of
 * the sigmoid. */
static const double REACH = 1.4;

/* No uncertainty is smaller: the proxy may be sure and wrong. */
static const double LEAST_UNCERTAINTY = 0.2;

bool sw_focused_proxy_suits(const sw_job *job, uint64_t budget)
{
    const size_t n = job->n_players;

    if (!job->game->costs || job->game->n_draws > 1 || job->n_parts > 1 ||
        job->request->tolerance > 0 || n < FEWEST_PLAYERS)
        return false;
    return budget >= FEWEST_CALLS_PER_PLAYER * n &&
           budget <= MOST_BYTES / (BYTES_PER_CALL + n + job->n_channels * sizeof(double)) &&
           (double)budget * COALITIONS_PER_CALL <= exp2((double)n);
}

typedef struct {
    sw_focused_sample sample;
    double *population, *rates, *in_pilot; /* by size */
    double *uncertainties;                 /* by member of the sample */
    double last_key;
} design;

typedef struct {
    double key, uncertainty;
    uint32_t size, number;
} candidate;

/* Takes the coalition whose plain key, that at full uncertainty, is lowest. Its key is infinite at
 * the end. */
static candidate take_next(const design *plan, double *taken)
{
    candidate next = {.key = INFINITY, .uncertainty = 1};

    for (uint32_t size = 1; size < plan->sample.job->n_players; size++) {
        const double key = (taken[size] + 0.5) / plan->rates[size];

        if (key < next.key && taken[size] < plan->population[size])
            next = (candidate){key, 1, size, (uint32_t)taken[size]};
    }
    taken[next.size]++;
    return next;
}

static void write_mask(const design *plan, const candidate *own, uint8_t *mask)
{
    sw_coalition_of_size(plan->sample.job->n_players, own->size, plan->population[own->size],
                         plan->population[own->size],
                         sw_job_seed(plan->sample.job, "focus", own->size), own->number, mask);
}

static void add(design *plan, const candidate *own)
{
    sw_focused_sample *sample = &plan->sample;

    write_mask(plan, own, sample->masks + sample->count * sample->job->n_players);
    sample->sizes[sample->count] = own->size;
    plan->uncertainties[sample->count++] = own->uncertainty;
}

static bool score_from(const sw_focused_sample *sample, size_t first)
{
    sw_job *job = sample->job;

    return sw_job_score_list(job, (sw_mask_list){.masks = sample->masks + first * job->n_players},
                             sample->count - first, sample->worths + first * job->n_channels);
}

/* Scores a pilot of `count` coalitions, in a sample with room for the whole budget. */
static bool start(sw_job *job, size_t count, sw_arena *arena, design *plan)
{
    const size_t n = job->n_players, worths_size = job->n_channels * sizeof(double);
    const sw_focused_sample *sample = &plan->sample;

    *plan = (design){.sample = {.job = job,
                                .count = ENDS,
                                .masks = sw_arena_alloc(arena, job->budget, n),
                                .sizes = sw_arena_alloc(arena, job->budget, sizeof(size_t)),
                                .worths = sw_arena_alloc(arena, job->budget, worths_size)},
                     .population = sw_arena_alloc(arena, n, sizeof(double)),
                     .rates = sw_arena_alloc(arena, n, sizeof(double)),
                     .in_pilot = sw_arena_alloc(arena, n, sizeof(double)),
                     .uncertainties = sw_arena_alloc(arena, job->budget, sizeof(double))};
    if (!sw_job_check(job, arena))
        return false;

    /* Neyman's allocation with costs: see sw_strata_open. */
    for (size_t size = 1; size < n; size++) {
        plan->population[size] = sw_binomial(n, size);
        plan->rates[size] = 1 / sqrt((double)(size * (n - size)) * job->game->costs[size]);
    }

    /* The job has scored all already. */
    memset(sample->masks, 1, n);
    sample->sizes[0] = n;
    memcpy(sample->worths, job->predictions, worths_size);
    while (sample->count < count) {
        const candidate next = take_next(plan, plan->in_pilot);

        add(plan, &next);
    }
    return score_from(sample, 1);
}

static int by_key(const void *first, const void *second)
{
    const candidate *a = first, *b = second;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->size != b->size ? (a->size < b->size ? -1 : 1)
                              : (a->number > b->number) - (a->number < b->number);
}

/* Only a probability flattens where the model is sure: any other score is uncertain everywhere. */
static bool can_lean(const sw_job *job)
{
    for (size_t c = 0; c < job->n_channels; c++)
        if (sw_is_probability(job, c))
            return true;
    return false;
}

/* 1 where the proxy predicts even odds, down to LEAST_UNCERTAINTY where it is sure. */
static double uncertainty_at(const sw_transform *transform, double modelled)
{
    const double p = sw_sigmoid(transform->trust * modelled / REACH);

    return fmin(hypot(4 * p * (1 - p), LEAST_UNCERTAINTY), 1);
}

/* Lists candidates until none that remains could be among the `wanted` lowest. A key is never below
 * its plain one, so it is enough that so many lie below the next plain key. */
static void list_candidates(const design *plan, size_t wanted, sw_focused_model *models,
                            double *taken, sw_buffer *list)
{
    const sw_focused_sample *sample = &plan->sample;
    uint8_t *mask = sample->masks + sample->count * sample->job->n_players;

    for (size_t count = 1; sw_job_poll(sample->job, count); count++) {
        candidate next = take_next(plan, taken);
        const double plain = next.key;

        if (isinf(plain))
            break;
        write_mask(plan, &next, mask);
        next.uncertainty = 0;
        for (size_t c = 0; c < sample->job->n_channels; c++)
            if (sw_is_probability(sample->job, c))
                next.uncertainty = fmax(next.uncertainty,
                                        uncertainty_at(&models[c].transform,
                                                       sw_focused_model_predict(&models[c], mask)));
        next.key /= next.uncertainty;
        sw_buffer_add(list, &next, sizeof next);
        if (list->failed)
            break;
        if (count % sw_pieces(wanted, 4) != 0)
            continue;

        const candidate *items = (const candidate *)(const void *)list->bytes;
        size_t below = 0;

        for (size_t k = 0; k < count; k++)
            below += items[k].key <= plain;
        if (below >= wanted)
            break;
    }
}

/* Spends the rest of the budget by the largest uncertainty of any probability. The pilot's own
 * members get the uncertainty that a fit without them would have had. */
static bool extend(design *plan)
{
    sw_job *job = plan->sample.job;
    const size_t first = plan->sample.count, wanted = job->budget - first;
    sw_arena arena = {0};
    sw_buffer list = {0};
    sw_focused_model *models = sw_arena_alloc(&arena, job->n_channels, sizeof *models);
    double *taken = sw_arena_copy(&arena, plan->in_pilot, job->n_players, sizeof *taken);

    memset(plan->uncertainties, 0, first * sizeof *plan->uncertainties);
    for (size_t c = 0; sw_job_check(job, &arena) && c < job->n_channels; c++)
        if (sw_is_probability(job, c) && sw_focused_model_fit(&plan->sample, c, &arena, &models[c]))
            for (size_t k = 0; k < first; k++)
                plan->uncertainties[k] =
                    fmax(plan->uncertainties[k],
                         uncertainty_at(&models[c].transform, models[c].left_out[k]));
    list_candidates(plan, wanted, models, taken, &list);
    arena.failed |= list.failed;
    if (sw_job_check(job, &arena)) {
        candidate *items = (candidate *)(void *)list.bytes;

        qsort(items, list.size / sizeof *items, sizeof *items, by_key);
        for (size_t k = 0; k < wanted; k++)
            add(plan, &items[k]);
        plan->last_key = items[wanted - 1].key;
    }
    sw_buffer_free(&list);
    sw_arena_free(&arena);
    return score_from(&plan->sample, first);
}

/* A member's weight in the mean over its size is the reciprocal of how many would have been taken,
 * had all been as uncertain as it. */
static sw_residuals residuals_of(const design *plan, size_t channel, size_t member,
                                 sw_focused_model *model)
{
    const sw_focused_sample *sample = &plan->sample;
    const size_t size = sample->sizes[member];
    const uint8_t *mask = sample->masks + member * sample->job->n_players;
    const double worth = sample->worths[member * sample->job->n_channels + channel];
    const double modelled = sw_focused_model_predict(model, mask);
    const double left_out = member < model->count ? model->left_out[member] : modelled;
    const double keyed = round(plan->last_key * plan->rates[size] * plan->uncertainties[member]);
    const double taken = fmin(fmax(fmax(keyed, plan->in_pilot[size]), 1), plan->population[size]);

    return (sw_residuals){mask,
                          size,
                          1 / taken,
                          1 - taken / plan->population[size],
                          {worth - sw_transform_undo(&model->transform, modelled)},
                          {worth - sw_transform_undo(&model->transform, left_out)}};
}

static void analyse(const design *plan, size_t channel, sw_arena *arena)
{
    const sw_focused_sample *sample = &plan->sample;
    sw_job *job = sample->job;
    const size_t n = job->n_players, n_orders = FREE_CALLS_PER_CALL * sample->count / n;
    const double ends[2] = {sample->worths[job->n_channels + channel], job->predictions[channel]};
    double *corrections = sw_arena_alloc(arena, n, sizeof *corrections);
    sw_sums sums = sw_sums_open(job, channel, 0, job->statistics, arena);
    sw_focused_model model;

    if (!sw_focused_model_fit(sample, channel, arena, &model))
        return;
    sw_focused_model_values(&model, job, ends, n_orders, sums.parts->statistics, arena);
    for (size_t member = ENDS; member < sample->count && sw_job_poll(job, member); member++) {
        const sw_residuals residuals = residuals_of(plan, channel, member, &model);

        sw_add_residuals(&residuals, &sums, corrections);
    }
    sw_shrink_corrections(&sums, corrections, model.transform.log_odds ? model.relevance : NULL,
                          (double)model.count / (double)sample->count);
    job->statistics[channel].value = ends[0];
}

void sw_focused_proxy_run(sw_job *job, sw_arena *arena)
{
    const size_t count = job->budget;
    const size_t in_pilot = sw_min_size((size_t)(PILOT_SHARE * (double)count), MOST_IN_PILOT);
    const bool leans = can_lean(job);
    design plan;
    sw_arena own = {0};

    if (!start(job, leans ? in_pilot : count, arena, &plan) || (leans && !extend(&plan)))
        return;
    for (size_t c = 0; c < job->n_channels; c++) {
        analyse(&plan, c, &own);
        sw_arena_free(&own);
    }
    job->degrees = (double)(count - job->n_players);
}
