/* The proxy for the words of a text. Small coalitions may be cheap, as when absent words are left
 * out, and a call tells little where the model is sure anyway. So this design gives up pairs:
 *
 * 1. A pilot draws single coalitions, with each size's rate lowered by the root of its cost.
 * 2. In each further stage, a fit shows how unsure a coalition's probability is beside the others',
 *    and the calls lean by that. So a game near 0 or 1 throughout leans as much as any.
 * 3. A fit to all gives values that cost no calls. Its errors correct them, each weighted by the
 *    reciprocal of its chance.
 *
 * Each size has its coalitions in a random order. Number j of them gets the key (j + 1/2) over its
 * size's rate and its own lean, and a stage takes the lowest keys. So the last key taken tells what
 * chance any coalition had. The constants were tuned on ten models' games of 12 to 81 words: see
 * tests/estimators/test_recorded_models.c. */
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
    FEWEST_PLAYERS = 8, /* a default enumerates fewer */

    PILOT_PER_PLAYER = 3,
    MOST_IN_PILOT = 768,
    FIRST_LOOK_PER_PLAYER = 12,
    FREE_CALLS_PER_CALL = 128,
    ENDS = 2 /* all and none, which open the sample */
};

/* The part of the calls that is spent after each stage. */
static const double STAGES[] = {0.2, 0.35, 0.55, 0.78, 1};

/* A lean of 1 is typical. None is smaller than the first, since the proxy may be sure and wrong.
 * The second lets a game that is nearly constant spend its calls on the few exceptions. */
static const double LEAST_LEAN = 0.025, MOST_LEAN = 20;

/* A fit's errors have heavy tails, so doubt reaches so many times their spread, up to log-odds
 * beyond which a long text would hardly lean. */
static const double REACH = 3, MOST_REACH = 3.5;

/* No interval shows a region that the fit takes for settled, and so never samples. So this share of
 * the doubt reaches further. Its limit is for a text of the usual length, and falls with that. */
static const double FAR_SHARE = 0.45, FAR_REACH = 5, MOST_FAR_REACH = 7;

/* Left-out errors understate the proxy's on a text of the usual length. For a probability, whose
 * sample leans, they overstate it on long texts. Their variance is scaled by this, and by a power
 * of the length. */
static const double INFLATION = 1.115, USUAL_PLAYERS = 12, LENGTH_POWER = -0.3;

/* Where a variance rests on a few surprises, a sample may well have missed so many others: fewer
 * if it leans towards them. */
static const double MISSED_SURPRISES = 4, MISSED_IF_LEANING = 3;

bool sw_focused_proxy_suits(const sw_job *job, uint64_t budget)
{
    const size_t n = job->n_players;

    if (!job->game->costs || job->game->n_draws > 1 || job->n_parts > 1 || n < FEWEST_PLAYERS)
        return false;
    return budget >= FEWEST_CALLS_PER_PLAYER * n &&
           budget <= MOST_BYTES / (BYTES_PER_CALL + n + job->n_channels * sizeof(double));
}

typedef struct {
    double key;
    uint32_t size, number;
} candidate;

typedef struct {
    sw_focused_sample sample;
    double *population, *rates; /* by size */
    candidate *members;         /* by member of the sample */

    /* By member: how many of its size would have been taken, had all leant as it did. */
    double *taken;

    size_t in_pilot;
    sw_focused_shape *shapes; /* by channel, as are the next two */
    sw_focused_model *models;
    double *typical_doubts;
    sw_arena fitted; /* the models' */
} design;

/* ---- The sample ---- */

/* Takes the coalition of the lowest key, with rates[size], and listed[size] taken before. Its key
 * is infinite at the end. */
static candidate take_next(const design *plan, const double *rates, double *listed)
{
    candidate next = {.key = INFINITY};

    for (uint32_t size = 1; size < plan->sample.job->n_players; size++) {
        const double key = (listed[size] + 0.5) / rates[size];

        if (key < next.key && listed[size] < plan->population[size])
            next = (candidate){key, size, (uint32_t)listed[size]};
    }
    listed[next.size]++;
    return next;
}

/* Writes it after the sample's last. */
static const uint8_t *write_mask(const design *plan, const candidate *own)
{
    const sw_job *job = plan->sample.job;
    uint8_t *mask = plan->sample.masks + plan->sample.count * job->n_players;

    sw_coalition_of_size(job->n_players, own->size, plan->population[own->size],
                         plan->population[own->size], sw_job_seed(job, "focus", own->size),
                         own->number, mask);
    return mask;
}

static void add(design *plan, const candidate *own)
{
    write_mask(plan, own);
    plan->members[plan->sample.count] = *own;
    plan->sample.sizes[plan->sample.count++] = own->size;
}

static bool score_from(const sw_focused_sample *sample, size_t first)
{
    sw_job *job = sample->job;

    return sw_job_score_list(job, (sw_mask_list){.masks = sample->masks + first * job->n_players},
                             sample->count - first, sample->worths + first * job->n_channels);
}

/* With room for the `most` calls. */
static bool open_design(sw_job *job, size_t most, sw_arena *arena, design *plan)
{
    const size_t n = job->n_players, width = job->n_channels;

    *plan = (design){.sample = {.job = job,
                                .count = ENDS,
                                .masks = sw_arena_alloc(arena, most, n),
                                .sizes = sw_arena_alloc(arena, most, sizeof(size_t)),
                                .worths = sw_arena_alloc(arena, most, width * sizeof(double))},
                     .population = sw_arena_alloc(arena, n, sizeof(double)),
                     .rates = sw_arena_alloc(arena, n, sizeof(double)),
                     .members = sw_arena_alloc(arena, most, sizeof(candidate)),
                     .taken = sw_arena_alloc(arena, most, sizeof(double)),
                     .shapes = sw_arena_alloc(arena, width, sizeof(sw_focused_shape)),
                     .models = sw_arena_alloc(arena, width, sizeof(sw_focused_model)),
                     .typical_doubts = sw_arena_alloc(arena, width, sizeof(double))};
    for (size_t c = 0; !arena->failed && c < width; c++)
        plan->shapes[c].squares = sw_arena_alloc(arena, 2 * n, sizeof(double));
    if (!sw_job_check(job, arena))
        return false;

    /* Neyman's allocation with costs: see sw_strata_open. */
    for (size_t size = 1; size < n; size++) {
        plan->population[size] = sw_binomial(n, size);
        plan->rates[size] = 1 / sqrt((double)(size * (n - size)) * job->game->costs[size]);
    }

    /* The job has scored all already. */
    memset(plan->sample.masks, 1, n);
    plan->sample.sizes[0] = n;
    memcpy(plan->sample.worths, job->predictions, width * sizeof(double));
    return true;
}

static bool score_pilot(design *plan, size_t count, sw_arena *arena)
{
    double *listed = sw_arena_alloc(arena, plan->sample.job->n_players, sizeof *listed);

    if (!sw_job_check(plan->sample.job, arena))
        return false;
    while (plan->sample.count < count) {
        const candidate next = take_next(plan, plan->rates, listed);

        add(plan, &next);
    }
    for (size_t k = ENDS; k < count; k++)
        plan->taken[k] = listed[plan->members[k].size];
    plan->in_pilot = count;
    return score_from(&plan->sample, 1);
}

/* ---- Leaning ---- */

static double range_of(double log_odds, double reach)
{
    return sw_sigmoid(reach - fabs(log_odds)) - sw_sigmoid(-reach - fabs(log_odds));
}

/* How far the probability may be off, in any unit. */
static double doubt_at(const sw_focused_model *model, double modelled)
{
    const double most_far =
        fmax(MOST_FAR_REACH * USUAL_PLAYERS / (double)model->n_players, MOST_REACH);

    return hypot(range_of(modelled, fmin(REACH * model->spread, MOST_REACH)),
                 FAR_SHARE * range_of(modelled, fmin(FAR_REACH * model->spread, most_far)));
}

static bool fit_models(design *plan, bool learns)
{
    const sw_focused_sample *sample = &plan->sample;

    if (plan->models->count == sw_focused_model_size(sample))
        return true;
    sw_arena_free(&plan->fitted);
    for (size_t c = 0; c < sample->job->n_channels; c++) {
        sw_focused_model *model = &plan->models[c];
        const size_t count = sw_min_size(plan->in_pilot, sw_focused_model_size(sample));
        double squares = 0;

        if (!sw_focused_model_fit(sample, c, &plan->shapes[c], learns, &plan->fitted, model))
            return false;
        for (size_t k = ENDS; model->transform.log_odds && k < count; k++)
            squares += pow(doubt_at(model, model->left_out[k]), 2);
        plan->typical_doubts[c] = sqrt(squares / (double)(count - ENDS));
    }
    return true;
}

/* What a fit without the coalition models. `member` is its place in the sample, or beyond. */
static double left_out_at(sw_focused_model *model, const uint8_t *mask, size_t member)
{
    return member < model->count ? model->left_out[member] : sw_focused_model_predict(model, mask);
}

/* All channels have an equal say. Only a probability flattens where the model is sure: any other
 * score is in doubt everywhere. */
static double lean_of(const design *plan, const uint8_t *mask, size_t member)
{
    const size_t width = plan->sample.job->n_channels;
    double squares = 0;

    for (size_t c = 0; c < width; c++) {
        sw_focused_model *model = &plan->models[c];
        const double typical = plan->typical_doubts[c];

        squares +=
            typical > 0 ? pow(doubt_at(model, left_out_at(model, mask, member)) / typical, 2) : 1;
    }
    return hypot(sqrt(squares / (double)width), LEAST_LEAN);
}

static int by_place(const void *first, const void *second)
{
    const candidate *a = first, *b = second;

    return a->size != b->size ? (a->size < b->size ? -1 : 1)
                              : (a->number > b->number) - (a->number < b->number);
}

static int by_key(const void *first, const void *second)
{
    const candidate *a = first, *b = second;

    return a->key != b->key ? (a->key < b->key ? -1 : 1) : by_place(a, b);
}

typedef struct {
    double *ceilings;   /* by size: the most that a lean counts */
    double *top_rates;  /* by size: the rate at that lean */
    double *listed;     /* by size */
    candidate *members; /* the sample's, by place */
    sw_buffer list;
} stage;

/* Lists candidates until none that remains could be among the `wanted` lowest. A key is never below
 * that at its ceiling, so it is enough that so many lie below the next of those. */
static void list_candidates(const design *plan, size_t wanted, stage *own)
{
    const sw_focused_sample *sample = &plan->sample;

    for (size_t step = 1; sw_job_poll(sample->job, step) && !own->list.failed; step++) {
        candidate next = take_next(plan, own->top_rates, own->listed);
        const double lowest = next.key, ceiling = own->ceilings[next.size];

        if (isinf(lowest))
            break;
        if (!bsearch(&next, own->members, sample->count, sizeof next, by_place)) {
            next.key *= fmax(ceiling / lean_of(plan, write_mask(plan, &next), SIZE_MAX), 1);
            sw_buffer_add(&own->list, &next, sizeof next);
        }
        if (step % wanted != 0)
            continue;

        const candidate *items = (const candidate *)(const void *)own->list.bytes;
        size_t below = 0;

        for (size_t k = 0; k < own->list.size / sizeof *items; k++)
            below += items[k].key <= lowest;
        if (below >= wanted)
            break;
    }
}

/* A size's ceiling is the largest lean seen from that size up. It keeps the list short where only
 * small coalitions are in doubt. */
static void find_ceilings(const design *plan, const double *leans, const stage *own)
{
    double ceiling = 1;

    for (size_t k = ENDS; k < plan->sample.count; k++)
        own->ceilings[plan->members[k].size] = fmax(own->ceilings[plan->members[k].size], leans[k]);
    for (size_t size = plan->sample.job->n_players - 1; size > 0; size--) {
        own->ceilings[size] = ceiling = fmin(fmax(ceiling, own->ceilings[size]), MOST_LEAN);
        own->top_rates[size] = ceiling * plan->rates[size];
    }
}

/* Takes the lowest of the listed keys, until the sample has `count`. */
static void take_lowest(design *plan, size_t count, const stage *own, double *leans)
{
    candidate *items = (candidate *)(void *)own->list.bytes;
    const size_t wanted = count - plan->sample.count;

    qsort(items, own->list.size / sizeof *items, sizeof *items, by_key);
    for (const candidate *item = items; item < items + wanted; item++) {
        leans[plan->sample.count] = (item->number + 0.5) / (item->key * plan->rates[item->size]);
        add(plan, item);
    }
    for (size_t k = ENDS; k < count; k++) {
        const size_t size = plan->members[k].size;
        const double keyed =
            round(items[wanted - 1].key * plan->rates[size] * fmin(leans[k], own->ceilings[size]));

        plan->taken[k] = fmin(fmax(fmax(keyed, plan->taken[k]), 1), plan->population[size]);
    }
}

static bool extend(design *plan, size_t count)
{
    sw_job *job = plan->sample.job;
    const size_t n = job->n_players, first = plan->sample.count;
    sw_arena arena = {0};
    double *leans = sw_arena_alloc(&arena, count, sizeof *leans);
    stage own = {.ceilings = sw_arena_alloc(&arena, n, sizeof(double)),
                 .top_rates = sw_arena_alloc(&arena, n, sizeof(double)),
                 .listed = sw_arena_alloc(&arena, n, sizeof(double)),
                 .members = sw_arena_copy(&arena, plan->members, first, sizeof(candidate))};

    if (sw_job_check(job, &arena)) {
        for (size_t k = ENDS; k < first && sw_job_poll(job, k); k++)
            leans[k] = lean_of(plan, plan->sample.masks + k * n, k);
        find_ceilings(plan, leans, &own);
        qsort(own.members, first, sizeof *own.members, by_place);
        list_candidates(plan, count - first, &own);
    }
    arena.failed |= own.list.failed;
    if (sw_job_check(job, &arena))
        take_lowest(plan, count, &own, leans);
    sw_buffer_free(&own.list);
    sw_arena_free(&arena);
    return score_from(&plan->sample, first);
}

/* ---- The values ---- */

static sw_residuals residuals_of(const design *plan, size_t channel, size_t member)
{
    const sw_focused_sample *sample = &plan->sample;
    const sw_job *job = sample->job;
    sw_focused_model *model = &plan->models[channel];
    const size_t size = sample->sizes[member];
    const uint8_t *mask = sample->masks + member * job->n_players;
    const double worth = sample->worths[member * job->n_channels + channel];
    const double modelled = sw_focused_model_predict(model, mask);
    const double left_out = member < model->count ? model->left_out[member] : modelled;
    const double taken = plan->taken[member];

    return (sw_residuals){mask,
                          size,
                          1 / taken,
                          1 - taken / plan->population[size],
                          {worth - sw_focused_model_worth(model, modelled)},
                          {worth - sw_focused_model_worth(model, left_out)}};
}

/* From the sums of the residuals to what they add to the model's values, and the errors of both. */
static void weigh_corrections(const design *plan, const sw_focused_model *model,
                              const double *corrections, double *relevance, sw_statistic *values)
{
    const size_t n = model->n_players;
    const bool leans = model->transform.log_odds;
    const sw_corrections made = {
        .sums = corrections,
        .relevance = relevance,
        .fitted_share = (double)model->count / (double)plan->sample.count,
        .inflation = INFLATION * (leans ? pow((double)n / USUAL_PLAYERS, LENGTH_POWER) : 1),
        .missed_surprises = leans ? MISSED_IF_LEANING : MISSED_SURPRISES};

    for (size_t i = 0; i < n; i++)
        relevance[i] = model->squares[2 * i + 1];
    sw_terms_to_relevance(relevance, n, 1);
    sw_weigh_corrections(&made, n, values);
}

static void analyse(const design *plan, size_t channel, sw_arena *arena)
{
    const sw_focused_sample *sample = &plan->sample;
    const sw_focused_model *model = &plan->models[channel];
    sw_job *job = sample->job;
    const size_t n = job->n_players;
    const double ends[2] = {sample->worths[job->n_channels + channel], job->predictions[channel]};
    double *corrections = sw_arena_alloc(arena, n, sizeof *corrections);
    double *scratch = sw_arena_alloc(arena, n, sizeof *scratch);
    sw_statistic *modelled = sw_arena_alloc(arena, n, sizeof *modelled);
    sw_sums sums = sw_sums_open(job, channel, 0, job->statistics, arena);

    job->statistics[channel].value = ends[0];
    if (!sw_job_check(job, arena) ||
        sw_fit_additive(sample, channel, ends[0], arena, sums.parts->statistics))
        return;
    sw_focused_add_values(model, job, ends, FREE_CALLS_PER_CALL * sample->count, modelled, arena);
    if (!sw_job_check(job, arena))
        return;
    sw_job_watch(job, channel, modelled);
    for (size_t member = ENDS; member < sample->count && sw_job_poll(job, member); member++) {
        const sw_residuals residuals = residuals_of(plan, channel, member);

        sw_add_residuals(&residuals, &sums, corrections);
        sw_correlate_residuals(job, channel, &residuals, scratch);
    }
    weigh_corrections(plan, model, corrections, scratch, sums.parts->statistics);
    for (size_t i = 0; i < n; i++)
        sw_statistic_add(&sums.parts->statistics[i], 1, &modelled[i]);
}

/* A sample that came to hold every coalition needs no model. */
static void add_up_whole(const design *plan, size_t channel, sw_arena *arena)
{
    const sw_focused_sample *sample = &plan->sample;
    sw_job *job = sample->job;
    const double *worths = sample->worths + channel, none[2] = {0};
    sw_sums sums = sw_sums_open(job, channel, 0, job->statistics, arena);

    for (size_t k = 0; k < sample->count && sw_job_check(job, arena); k++)
        sw_sums_add(&sums, sample->masks + k * job->n_players,
                    k < ENDS ? 1 : 1 / plan->population[sample->sizes[k]],
                    (double[]){worths[k * job->n_channels], 0}, 0, none);
    job->statistics[channel].value = worths[job->n_channels];
}

/* Fills the job's statistics. Returns their excess. */
static double look(const design *plan)
{
    sw_job *job = plan->sample.job;

    memset(job->statistics, 0, job->n_statistics * sizeof *job->statistics);
    job->exact = (double)plan->sample.count == exp2((double)job->n_players);
    job->degrees = (double)(plan->sample.count - job->n_players);
    for (size_t c = 0; job->status == SHAPWISE_OK && c < job->n_channels; c++) {
        sw_arena arena = {0};

        (job->exact ? add_up_whole : analyse)(plan, c, &arena);
        sw_arena_free(&arena);
    }
    return sw_job_excess(job);
}

void sw_focused_proxy_run(sw_job *job, sw_arena *arena)
{
    const size_t n = job->n_players, most = (size_t)fmin((double)job->budget, exp2((double)n));
    const bool may_stop = sw_may_stop(job->request);
    const size_t first_look = may_stop ? sw_min_size(FIRST_LOOK_PER_PLAYER * n, most) : most;
    const size_t in_pilot = sw_min_size((size_t)(STAGES[0] * (double)first_look), MOST_IN_PILOT);
    design plan;
    bool going = open_design(job, most, arena, &plan) &&
                 score_pilot(&plan, sw_max_size(in_pilot, PILOT_PER_PLAYER * n), arena);

    for (size_t k = 1; going && k < SW_LENGTH(STAGES); k++) {
        const size_t count = (size_t)(STAGES[k] * (double)first_look);

        if (count > plan.sample.count)
            going = fit_models(&plan, true) && extend(&plan, count);
    }
    while (going && fit_models(&plan, plan.sample.count < most)) {
        const double excess = look(&plan);

        job->unfinished = may_stop && excess >= 1 && !job->exact;
        going = excess >= 1 && plan.sample.count < most &&
                extend(&plan, sw_min_size(sw_next_look(plan.sample.count, excess), most));
    }
    sw_arena_free(&plan.fitted);
}
