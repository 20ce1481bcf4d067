/* The table of estimators, and the choice of one and of its budget. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "estimators/proxy/proxy.h"
#include "estimators/sparse/sparse.h"

extern const sw_estimator sw_proxy_estimator, sw_regression_estimator, sw_permutation_estimator,
    sw_kernel_estimator, sw_unbiased_kernel_estimator, sw_sparse_estimator;

static const sw_estimator *const estimators[] = {
    &sw_exact_estimator,       &sw_proxy_estimator,  &sw_regression_estimator,
    &sw_permutation_estimator, &sw_kernel_estimator, &sw_unbiased_kernel_estimator,
    &sw_sparse_estimator};

enum {
    /* Default budgets, in calls for each player or pair. */
    DEAR_CALLS = 24,
    FOCUSED_CALLS = 18,
    CROSSED_CALLS = 32, /* each of one side, and so at about half the cost */
    SPARSE_CALLS = 4,   /* twice as many, for pairs */
    LEAST_SPARSE_BUDGET = 64,
    DEAR_CALLS_WITH_DRAWS = 100,
    CHEAP_CALLS = 300,
    LEAST_CHEAP_BUDGET = 8192,
    DEAR_PAIR_CALLS = 8,
    CHEAP_PAIR_CALLS = 128,

    STOPPING_ALLOWANCE = 64, /* a run that stops by itself may spend so many default budgets */
    SETTLING_ALLOWANCE = 8,  /* fewer for an order, since near ties are common and never settle */
    MOST_UNASKED_EXACT = 1 << 24, /* "exact" goes further only if the budget says so */
    MOST_FITTED_PLAYERS = 1000,   /* beyond, a regression's matrix costs more than it saves */
    MOST_SAMPLED_PLAYERS = 5000,  /* beyond, only walks keep memory small */
    LEAST_PAIR_WALKS = 24,        /* fewer leave the Shapley values beside the pairs too noisy */
    LEAST_GROUP = 8
};

const char *sw_estimator_choice(size_t number)
{
    return number == 0                       ? "auto"
           : number <= SW_LENGTH(estimators) ? estimators[number - 1]->name
                                             : NULL;
}

/* It fits one fixed worth to each coalition, and plans all of its calls at the start. */
static bool suits_sparse(const sw_job *job, uint64_t budget)
{
    return job->game->n_draws <= 1 && !sw_may_stop(job->request) &&
           sw_job_pairs(job) != &sw_asymmetric_interaction && budget <= SW_MOST_SPARSE_CALLS &&
           sw_sparse_estimator.least_calls(job) <= SW_MOST_SPARSE_CALLS;
}

static shapwise_status find_estimator(const sw_job *job, const sw_estimator **found,
                                      shapwise_error *error)
{
    const char *name = job->request->estimator;

    *found = NULL;
    if (!name || strcmp(name, "auto") == 0)
        return SHAPWISE_OK;
    for (size_t i = 0; i < SW_LENGTH(estimators); i++)
        if (strcmp(name, estimators[i]->name) == 0)
            *found = estimators[i];
    if (!*found)
        return sw_fail(error, SHAPWISE_USAGE, "there is no estimator \"%s\"; use auto", name);
    if (job->n_players > MOST_SAMPLED_PLAYERS && *found != &sw_permutation_estimator)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%zu players are too many for the estimator %s; use --estimator auto",
                       job->n_players, name);
    if ((sw_job_pairs(job) == &sw_shapley_interaction && !(*found)->shapley_pairs) ||
        (sw_job_pairs(job) == &sw_asymmetric_interaction && !(*found)->asymmetric_pairs))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the estimator %s does not give this interaction index; use auto, exact, "
                       "proxy or regression",
                       name);
    return SHAPWISE_OK;
}

/* The calls that give each player, or each pair, one draw. */
static uint64_t calls_per_sample(const sw_job *job)
{
    return job->n_players * (sw_job_pairs(job) ? job->n_players : 1);
}

/* A walk takes differences within one draw, so most of the draw's own noise cancels. */
static bool suits_walks(const sw_job *job, uint64_t budget)
{
    if (job->n_players < 2)
        return true;
    if (!sw_job_pairs(job))
        return job->noisy || job->n_players > MOST_FITTED_PLAYERS;
    return sw_job_pairs(job) == &sw_shapley_interaction && job->noisy &&
           (job->request->samples || budget / calls_per_sample(job) >= LEAST_PAIR_WALKS);
}

static const sw_estimator *best_sampler(const sw_job *job, uint64_t budget)
{
    if (job->request->sparse && suits_sparse(job, budget))
        return &sw_sparse_estimator;
    if (suits_walks(job, budget))
        return &sw_permutation_estimator;
    return job->request->cheap_calls ? &sw_regression_estimator : &sw_proxy_estimator;
}

/* Whether some worth is the logarithm of a mean over draws, which one draw cannot estimate. */
static bool needs_groups(const sw_job *job)
{
    return job->game->n_draws > 1 &&
           job->channels[job->n_channels - 1].scale == SW_SCALE_LOG_PROBABILITY;
}

static uint64_t natural_budget(const sw_job *job)
{
    const uint64_t n = job->n_players, samples = job->request->samples;
    const bool cheap = job->request->cheap_calls, has_draws = job->game->n_draws > 1;
    const uint64_t for_values = cheap ? sw_max_size(n * CHEAP_CALLS, LEAST_CHEAP_BUDGET)
                                      : n * (has_draws ? DEAR_CALLS_WITH_DRAWS : DEAR_CALLS);
    const uint64_t for_pairs = n * (n - 1) / 2 * (cheap ? CHEAP_PAIR_CALLS : DEAR_PAIR_CALLS);

    /* Fewer calls serve where they can lean towards an uncertain probability, and absent players
     * are left out. */
    if (!cheap && sw_is_probability(job, 0) && sw_focused_proxy_suits(job, n * FOCUSED_CALLS) &&
        job->game->costs[0] < job->game->costs[n])
        return n * FOCUSED_CALLS;
    if (!sw_job_pairs(job))
        return for_values;
    if (needs_groups(job))
        return (n * DEAR_CALLS + for_pairs) * (samples ? samples : LEAST_GROUP);
    return for_values + for_pairs;
}

static uint64_t default_budget(const sw_job *job)
{
    const sw_request *request = job->request;
    const bool capped = request->default_cap && !request->samples;

    if (request->default_budget)
        return request->default_budget;
    if (request->sparse && sw_job_pairs(job) != &sw_asymmetric_interaction)
        return sw_max_size(SPARSE_CALLS * job->n_players, LEAST_SPARSE_BUDGET) *
               (sw_job_pairs(job) ? 2 : 1);
    return sw_min_size(natural_budget(job), capped ? request->default_cap : UINT64_MAX);
}

/* The calls that the user allowed, less those that the game has spent; or 0. */
static uint64_t given_budget(const sw_job *job)
{
    const sw_request *request = job->request;
    const uint64_t spent = job->game->rounding.calls;
    const uint64_t left = request->budget ? sw_max_size(request->budget, spent + 1) - spent : 0;

    if (!request->samples || needs_groups(job))
        return left;
    return sw_min_size(request->samples * calls_per_sample(job) + 2, left ? left : UINT64_MAX);
}

/* The logarithm's bias falls with the group, so groups grow with the budget. */
static void choose_group(sw_job *job, uint64_t budget)
{
    const uint64_t n_draws = job->game->n_draws, samples = job->request->samples;
    const double balanced = sqrt((double)budget / (double)(16 * job->n_players + 1));

    job->group = 1;
    if (needs_groups(job))
        job->group = sw_min_size(n_draws, samples ? samples : (size_t)fmax(LEAST_GROUP, balanced));
    job->noisy = job->group < n_draws;
}

static shapwise_status refuse(const sw_job *job, const char *name, uint64_t least,
                              shapwise_error *error)
{
    const sw_request *request = job->request;
    const size_t n = job->n_players;
    const uint64_t enough = least + job->game->rounding.calls;

    if (least > UINT64_C(1000000000000))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%zu players%s are too many to enumerate; use --estimator auto", n,
                       job->game->n_draws > 1 ? " with all of their draws" : "");
    if (request->budget && request->budget < enough)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a budget of %" PRIu64 " is too small for %zu players and the estimator %s; "
                       "use --budget %" PRIu64 " or more",
                       request->budget, n, name, enough);
    if (given_budget(job))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%" PRIu64 " samples are too few for %zu players and the estimator %s; use "
                       "--samples %zu or more",
                       request->samples, n, name, sw_pieces(least - 2, calls_per_sample(job)));
    return sw_fail(error, SHAPWISE_USAGE,
                   "enumerating %zu players takes %" PRIu64 " calls; allow them with --budget "
                   "%" PRIu64 ", or use --estimator auto",
                   n, enough, enough);
}

static uint64_t allowance(const sw_request *request)
{
    return request->tolerance > 0 ? STOPPING_ALLOWANCE : request->settle ? SETTLING_ALLOWANCE : 1;
}

static uint64_t unasked_budget(const sw_job *job, const sw_estimator *estimator, uint64_t least)
{
    const uint64_t usual = sw_max_size(default_budget(job), least);
    const bool has_rule = estimator->sampler && estimator->sampler->stopping_rule;

    if (estimator == &sw_exact_estimator)
        return MOST_UNASKED_EXACT;
    return usual * (has_rule ? STOPPING_ALLOWANCE : allowance(job->request));
}

/* Whether a game's two sides are crossed: by default, and to enumerate them. */
static bool plan_crossing(sw_job *job, const sw_estimator *named, const char **name)
{
    if (!sw_crossing_suits(job) || (named && named != &sw_exact_estimator))
        return false;

    const sw_request *request = job->request;
    const uint64_t least = sw_crossed_estimator.least_calls(job),
                   whole = sw_crossed_enumeration(job);
    const uint64_t cap = request->default_cap ? 2 * request->default_cap : UINT64_MAX;
    const uint64_t usual = sw_max_size(sw_min_size(CROSSED_CALLS * job->n_players, cap), least);
    const uint64_t unasked = named ? MOST_UNASKED_EXACT : usual * allowance(request);
    const uint64_t budget = given_budget(job) ? given_budget(job) : unasked;
    const bool enumerate = whole <= budget && (named || !sw_may_stop(request) || whole <= usual);

    if (budget < (named ? whole : least))
        return false;
    job->estimator = &sw_crossed_estimator;
    job->budget = enumerate ? whole : budget;
    job->group = 1;
    *name = (enumerate ? &sw_exact_estimator : job->estimator)->name;
    return true;
}

shapwise_status sw_plan_job(sw_job *job, const char **name, shapwise_error *error)
{
    const uint64_t given = given_budget(job), usual = given ? given : default_budget(job);
    const uint64_t enumeration = sw_exact_estimator.least_calls(job);
    const sw_estimator *named;
    const shapwise_status status = find_estimator(job, &named, error);

    if (status != SHAPWISE_OK || plan_crossing(job, named, name))
        return status;

    if (job->request->samples && !needs_groups(job) &&
        given < job->request->samples * calls_per_sample(job))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%" PRIu64 " samples take %" PRIu64 " calls, which is over the budget; give "
                       "only one of --samples and --budget",
                       job->request->samples, job->request->samples * calls_per_sample(job) + 2);

    /* So few players leave no coalitions to choose among. */
    if (job->n_players <= 2 && named != &sw_exact_estimator)
        named = NULL;
    choose_group(job, usual);

    const sw_estimator *chosen = named ? named : best_sampler(job, usual);
    const uint64_t least = job->n_players == 0 || (job->n_players < 3 && !job->noisy)
                               ? enumeration
                               : chosen->least_calls(job);
    const uint64_t enough = named && sw_may_stop(job->request) ? least : sw_max_size(usual, least);
    const bool enumerate = (!named || named->enumerates) && enumeration <= enough;
    const uint64_t needed = enumerate ? enumeration : least;

    job->estimator = enumerate ? &sw_exact_estimator : chosen;
    *name = named ? named->name : job->estimator->name;
    job->budget = given ? given : unasked_budget(job, chosen, least);
    if (job->estimator == &sw_sparse_estimator && !given)
        job->budget = sw_min_size(job->budget, SW_MOST_SPARSE_CALLS);
    if (job->estimator == &sw_sparse_estimator && !suits_sparse(job, job->budget))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "the estimator sparse takes at most %d players and %d calls, no tolerance or "
            "order to settle, and no drawn stand-ins; use --estimator auto",
            SW_MOST_SPARSE_CALLS / 2, SW_MOST_SPARSE_CALLS);
    if (job->budget < needed)
        return refuse(job, *name, needed, error);
    if (enumerate)
        job->budget = enumeration;
    return SHAPWISE_OK;
}
