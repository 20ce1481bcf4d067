/* Which coalitions are scored, and what is made of them. After a random start, each round takes
 * those that would most narrow the values' intervals. */
#include "estimators/sparse/sparse.h"

#include <math.h>
#include <string.h>

enum {
    CALLS_A_PLAYER = 2,
    FEWEST_CALLS = 12,
    FEWEST_AT_START = 8,
    ROUNDS = 3,
    CANDIDATES_A_CALL = 8,
    DRAWS = 12, /* of the parameters, for the result */
    DEGREES = 6 /* real errors have heavier tails than the process expects */
};

static const double START_SHARE = 0.3, GOLDEN_RATIO = 0.6180339887498949;

static uint64_t least_calls(const sw_job *job)
{
    return sw_max_size(CALLS_A_PLAYER * job->n_players, FEWEST_CALLS);
}

/* Between two draws. The more calls, the dearer a step, and the less the draws differ. */
static size_t steps_apart(const sw_design *design)
{
    return sw_min_size(sw_pieces(256, design->count), 6);
}

/* None and all, then pairs of a coalition and its complement, spread evenly over the sizes. */
static void start_design(sw_design *design, size_t count, sw_arena *arena)
{
    const size_t n = design->job->n_players, n_sizes = n / 2;
    sw_strata strata = sw_strata_open(n, sw_job_seed(design->job, "start", 0), false, arena);

    for (size_t pair = 0; !arena->failed && pair < count / 2; pair++) {
        uint8_t *mask = design->masks + 2 * pair * n;
        size_t size = 1 + (size_t)(fmod((double)pair * GOLDEN_RATIO, 1) * (double)n_sizes);

        if (strata.taken[size] >= strata.population[size])
            size = sw_strata_neediest(&strata);
        if (pair)
            sw_strata_member(&strata, size, (uint64_t)strata.taken[size]++, mask);
        for (size_t i = 0; i < n; i++)
            mask[n + i] = !mask[i];
        design->count += 2;
    }
}

/* Scores the coalitions from `first` on. */
static bool score_design(const sw_design *design, size_t first)
{
    return sw_job_score_list(design->job, (sw_mask_list){.masks = sw_design_mask(design, first)},
                             design->count - first,
                             design->worths + first * design->job->n_channels);
}

/* products[count][width], for sw_integrals_whiten. Check the arena. */
static double *multiply_design(const sw_integrals *integrals, sw_arena *arena)
{
    const sw_design *design = integrals->process->design;
    double *products = sw_arena_alloc(arena, design->count * integrals->width, sizeof *products);

    for (size_t s = 0; !arena->failed && s < design->count; s++)
        sw_integrals_multiply(integrals, sw_design_mask(design, s),
                              products + s * integrals->width);
    return products;
}

/* A coalition that might be scored. Its numbers are of h there, given the design. */
typedef struct {
    uint8_t *mask;
    double *whitened;    /* [budget] */
    double *covariances; /* [n_players]: with the values */
    double variance;
    double cost; /* a large coalition tends to be a long prompt */
} candidate;

/* `values` is [n_players][count], whitened. Check the arena. */
static candidate draw_candidate(const sw_integrals *integrals, const sw_process_fit *fit,
                                const double *values, sw_random *random, double *product,
                                sw_arena *arena)
{
    const sw_process *process = integrals->process;
    const sw_design *design = process->design;
    const sw_job *job = design->job;
    const size_t n = job->n_players, m = design->count, size = 1 + sw_random_below(random, n - 1);
    candidate made = {.mask = sw_arena_alloc(arena, n, 1),
                      .whitened = sw_arena_alloc(arena, job->budget, sizeof(double)),
                      .covariances = sw_arena_alloc(arena, n, sizeof(double)),
                      .cost = sqrt((double)(5 * size + n))};

    if (arena->failed)
        return made;
    sw_random_subset(random, n, size, made.mask);
    for (size_t s = 0; s < m; s++)
        made.whitened[s] = sw_process_covariance(process, made.mask, sw_design_mask(design, s));
    sw_process_fit_whiten(fit, m, made.whitened);
    made.variance = sw_process_covariance(process, made.mask, made.mask) -
                    sw_dot(made.whitened, made.whitened, m);
    sw_integrals_multiply(integrals, made.mask, product);
    for (size_t i = 0; i < n; i++)
        made.covariances[i] =
            sw_integrals_covariance(integrals, (sw_subject){1, {i}}, made.mask, product) -
            sw_dot(values + i * m, made.whitened, m);
    return made;
}

/* Adds to the design the candidate that takes most from the values' variances, and conditions the
 * others on it. One that is not in the design keeps at least its white variance. */
static void take_best(sw_design *design, const sw_process *process, candidate *candidates,
                      size_t count)
{
    const size_t n = design->job->n_players, m = design->count;
    const candidate *best = NULL;
    double most = -1;

    for (const candidate *own = candidates; own < candidates + count; own++) {
        const double gain =
            sw_dot(own->covariances, own->covariances, n) / own->variance / own->cost;

        if (own->variance > process->layers[SW_WHITE].variance / 2 && gain > most) {
            most = gain;
            best = own;
        }
    }
    if (!best)
        return;
    for (candidate *own = candidates; own < candidates + count; own++) {
        if (own == best)
            continue;

        const double shared = sw_process_covariance(process, own->mask, best->mask) -
                              sw_dot(own->whitened, best->whitened, m);

        own->whitened[m] = shared / sqrt(best->variance);
        own->variance -= shared * shared / best->variance;
        for (size_t i = 0; i < n; i++)
            own->covariances[i] -= shared / best->variance * best->covariances[i];
    }
    candidates[best - candidates].variance = 0;
    memcpy(design->masks + design->count++ * n, best->mask, n);
}

/* Adds coalitions for one channel, until there are `end`, or no candidate is left. */
static void extend_design(sw_design *design, sw_process *process, sw_process_fit *fit, size_t end)
{
    const size_t n = design->job->n_players, m = design->count;
    const size_t count = CANDIDATES_A_CALL * (end - m) + 4 * n;
    sw_arena arena = {0};
    const sw_integrals integrals = sw_integrals_make(process, &arena);
    double *products = multiply_design(&integrals, &arena);
    double *values = sw_arena_alloc(&arena, n * m, sizeof *values);
    candidate *candidates = sw_arena_alloc(&arena, count, sizeof *candidates);

    if (sw_job_check(design->job, &arena) && sw_process_factor(process, fit)) {
        for (size_t i = 0; i < n; i++)
            sw_integrals_whiten(&integrals, fit, (sw_subject){1, {i}}, products, values + i * m);
        for (size_t k = 0; k < count; k++)
            candidates[k] =
                draw_candidate(&integrals, fit, values, &process->random, products, &arena);
    }
    for (size_t k = m; k < end && sw_job_check(design->job, &arena); k++)
        take_best(design, process, candidates, count);
    sw_arena_free(&arena);
}

/* The channels take turns to choose, each knowing the others' choices. */
static void play_round(sw_design *design, sw_process *processes, sw_process_fit *fit, size_t end)
{
    const size_t first = design->count, k = design->job->n_channels;

    for (size_t c = 0; c < k; c++)
        sw_process_walk(&processes[c], fit, 4 * steps_apart(design), false);
    for (size_t c = 0; c < k; c++) {
        const size_t own_end = first + (end - first) * (c + 1) / k;

        if (own_end > design->count)
            extend_design(design, &processes[c], fit, own_end);
    }
    score_design(design, first);
}

/* Joins one more draw's normal posterior to the mixture of `before` draws. */
static void mix_in(sw_statistic *mixture, size_t before, double mean, double variance)
{
    const double share = 1 / (double)(before + 1), gap = mean - mixture->value;

    mixture->value += share * gap;
    mixture->variance = (1 - share) * (mixture->variance + share * gap * gap) + share * variance;
}

/* Mixes in the indices under the process's present parameters. */
static void add_draw(const sw_process *process, const sw_process_fit *fit, size_t before)
{
    sw_job *job = process->design->job;
    const size_t n = job->n_players, m = process->design->count;
    sw_arena arena = {0};
    const sw_integrals integrals = sw_integrals_make(process, &arena);
    const double *products = multiply_design(&integrals, &arena);
    double *h = sw_arena_copy(&arena, fit->h, m, sizeof *h), *whitened = fit->scratch;

    if (h)
        sw_process_fit_whiten(fit, m, h);
    for (size_t i = 0; i < n && sw_job_check(job, &arena) && sw_job_poll(job, i); i++) {
        for (size_t j = i; j < (sw_job_pairs(job) ? n : i + 1); j++) {
            const sw_subject subject = {i == j ? 1 : 2, {i, j}};
            const size_t at =
                sw_job_offset(job, i != j, process->channel) + (i == j ? i : i * n + j);

            sw_integrals_whiten(&integrals, fit, subject, products, whitened);

            const double left =
                sw_integrals_variance(&integrals, subject) - sw_dot(whitened, whitened, m);

            mix_in(&job->statistics[at], before, sw_dot(whitened, h, m),
                   fmax(left, 0) * sw_dot(h, h, m) / (double)(m - 2) + fit->dither);
        }
    }
    sw_arena_free(&arena);
}

static void run(sw_job *job, sw_arena *arena)
{
    const size_t budget = job->budget, k = job->n_channels;
    sw_design design = {.job = job,
                        .masks = sw_arena_alloc(arena, budget, job->n_players),
                        .worths = sw_arena_alloc(arena, budget, k * sizeof(double))};
    sw_process *processes = sw_arena_alloc(arena, k, sizeof *processes);
    sw_process_fit fit = sw_process_fit_open(job, arena);

    for (size_t c = 0; processes && c < k; c++)
        processes[c] = sw_process_open(&design, c, arena);
    start_design(&design, sw_max_size((size_t)(START_SHARE * (double)budget), FEWEST_AT_START),
                 arena);
    if (!sw_job_check(job, arena) || !sw_job_score_list(job, (sw_mask_list){0}, 1, design.worths))
        return;
    memcpy(design.worths + k, job->predictions, k * sizeof *design.worths);
    score_design(&design, 2);
    for (size_t left = ROUNDS; left > 0 && job->status == SHAPWISE_OK; left--)
        play_round(&design, processes, &fit, design.count + (budget - design.count) / left);
    job->degrees = DEGREES;
    for (size_t c = 0; c < k; c++) {
        job->statistics[c].value = design.worths[c];
        for (size_t draw = 0; draw < DRAWS; draw++)
            if (sw_process_walk(&processes[c], &fit, (draw ? 1 : 4) * steps_apart(&design), draw))
                add_draw(&processes[c], &fit, draw);
    }
}

const sw_estimator sw_sparse_estimator = {.name = "sparse",
                                          .enumerates = true,
                                          .shapley_pairs = true,
                                          .least_calls = least_calls,
                                          .run = run};
