/* Uncertainty reweighting: Algorithms 1 and 2 of "Suboptimal Shapley Value Explanations".
 *
 *     phi_i = the mean over m walks of f(x1) - H(x'_i) f(x2)
 *
 * The mean divides by m, not by the weights, so the values are a ranking score: they do not add up
 * to the prediction, and a word that the model ignores does not get zero. */
#include <inttypes.h>
#include <math.h>

#include "base/stats.h"
#include "estimators/rounding.h"
#include "text/walks.h"

enum {
    DEFAULT_WALKS = 100,
    FEWEST_WALKS = 2,
    FEWEST_TO_STOP = 32,  /* fewer walks give errors too unsteady to stop by */
    TOLERANCE_FACTOR = 64 /* without a budget, a tolerance may spend this many default ones */
};

typedef struct {
    const sw_request *request;
    sw_walker walker;
    size_t n_players, n_outputs;
    sw_target_estimate *targets;
    sw_moments *scores; /* [n_targets][n_players + 1]; the last is the base */
    sw_moments *gains;  /* [n_targets][n_players]: the same steps, unweighted */

    /* For a game in reduced precision: see estimators/rounding.h. */
    sw_moments *shifts; /* [n_targets] */
    double *scratch;    /* [n_outputs] */
    double rounding_factor;
} walk_sums;

static double probability(const walk_sums *sums, const double *raw, size_t target)
{
    return sw_scale_score(SW_LINK_SOFTMAX, SW_SCALE_PROBABILITY, raw, sums->n_outputs,
                          sums->targets[target].output);
}

static void add_step(walk_sums *sums, const sw_walks *walks, size_t step, double entropy)
{
    const size_t n = sums->n_players;
    const sw_game *game = &sums->walker.game->game;
    const double *raw = walks->raw + step * sums->n_outputs;

    for (size_t t = 0; t < sums->request->n_targets; t++) {
        sw_moments *scores = sums->scores + t * (n + 1);
        const double without = probability(sums, raw, t);
        const double with = step % n == n - 1 ? sums->targets[t].prediction
                                              : probability(sums, raw + sums->n_outputs, t);

        sw_moments_add(&scores[walks->players[step]], with - entropy * without);
        sw_moments_add(&sums->gains[t * n + walks->players[step]], with - without);
        if (step % n == 0)
            sw_moments_add(&scores[n], without);
        if (game->rounding.n_checks)
            sw_rounding_add(game, raw, sums->targets[t].output, SW_SCALE_PROBABILITY, sums->scratch,
                            &sums->shifts[t]);
    }
}

static shapwise_status add_walks(walk_sums *sums, uint64_t wanted, const sw_work *work,
                                 shapwise_error *error)
{
    sw_arena arena = {0};
    sw_walks walks;
    shapwise_status status = sw_walks_take(&sums->walker, wanted, work, &arena, &walks, error);
    const size_t n_steps = walks.count * sums->n_players;
    const double reached = (double)walks.count / (double)wanted;
    const sw_work probing = sw_work_slice(work, reached, reached);
    double *entropies = sw_arena_alloc(&arena, n_steps, sizeof *entropies);

    if (status == SHAPWISE_OK)
        status = entropies ? sw_probe(sums->walker.game, walks.stand_ins, n_steps, NULL, &probing,
                                      entropies, error)
                           : sw_no_memory(error);
    for (size_t i = 0; status == SHAPWISE_OK && i < n_steps; i++)
        add_step(sums, &walks, i, entropies[i]);
    sw_arena_free(&arena);
    return status;
}

static double critical(const walk_sums *sums)
{
    return sw_t_critical(sums->request->level, fmax((double)sums->walker.done - 1, 1));
}

/* The score is no difference of worths, so a shift that all of them share stays in it too. */
static double rounding_variance(const walk_sums *sums, size_t target)
{
    const sw_moments *shifts = &sums->shifts[target];

    return sums->rounding_factor * sw_rounding_square(shifts, true, 1) +
           shifts->mean * shifts->mean;
}

static double standard_error(const walk_sums *sums, size_t target, const sw_moments *steps)
{
    return hypot(sw_moments_se(steps), sqrt(rounding_variance(sums, target)));
}

static bool is_mostly_rounding(const walk_sums *sums)
{
    const size_t n = sums->n_players;
    double surplus = 0;

    for (size_t i = 0; i < sums->request->n_targets * n; i++)
        surplus += rounding_variance(sums, i / n) - pow(sw_moments_se(&sums->scores[i + i / n]), 2);
    return surplus > 0;
}

static bool is_within_tolerance(const walk_sums *sums)
{
    const size_t n = sums->n_players;
    const double largest_se = sums->request->tolerance / critical(sums);

    for (size_t i = 0; i < sums->request->n_targets * n; i++)
        if (!(standard_error(sums, i / n, &sums->scores[i + i / n]) < largest_se))
            return false;
    return true;
}

/* A walk takes n calls, besides the `others` for the whole text and any checks. */
static shapwise_status most_walks(const sw_request *request, size_t n, uint64_t others,
                                  uint64_t *most, shapwise_error *error)
{
    const uint64_t least = request->samples ? request->samples : FEWEST_WALKS;
    const uint64_t usual = sw_min_size(DEFAULT_WALKS * n, request->default_cap);
    const uint64_t calls = request->budget          ? sw_max_size(request->budget, others) - others
                           : request->tolerance > 0 ? TOLERANCE_FACTOR * usual
                                                    : usual;

    if (request->budget && calls / n < least)
        return sw_fail(error, SHAPWISE_USAGE,
                       "a budget of %" PRIu64 " is too small for %" PRIu64 " walks through %zu "
                       "players; give --budget %" PRIu64 " or more",
                       request->budget, least, n, least * n + others);
    *most = request->samples || calls / n < least ? least : calls / n;
    return SHAPWISE_OK;
}

static shapwise_status walk(walk_sums *sums, uint64_t most, shapwise_error *error)
{
    const sw_request *request = sums->request;
    const bool may_stop = request->tolerance > 0;
    shapwise_status status = SHAPWISE_OK;

    for (uint64_t done = 0; status == SHAPWISE_OK && done < most; done = sums->walker.done) {
        if (may_stop && done >= FEWEST_TO_STOP && is_within_tolerance(sums))
            break;

        const uint64_t round = done / 2 > FEWEST_TO_STOP ? done / 2 : FEWEST_TO_STOP;
        const uint64_t wanted = may_stop && round < most - done ? round : most - done;
        const sw_work part = sw_work_slice(&request->work, (double)done / (double)most,
                                           (double)(done + wanted) / (double)most);

        status = add_walks(sums, wanted, &part, error);
    }
    return status;
}

static sw_series series_of(const walk_sums *sums, size_t target, const sw_moments *scores,
                           sw_arena *arena)
{
    const size_t n = sums->n_players;
    const double factor = critical(sums);
    double *values = sw_arena_alloc(arena, 4 * n, sizeof *values);

    if (!values)
        return (sw_series){0};

    double *se = values + n, *low = se + n, *high = low + n;

    for (size_t i = 0; i < n; i++) {
        values[i] = scores[i].mean;
        se[i] = standard_error(sums, target, &scores[i]);
        low[i] = values[i] - factor * se[i];
        high[i] = values[i] + factor * se[i];
    }
    return sums->request->intervals ? (sw_series){values, se, low, high}
                                    : (sw_series){.values = values};
}

/* Completes the targets, and returns their plain values. */
static const sw_series *summarise(const walk_sums *sums, sw_arena *arena)
{
    const size_t n = sums->n_players;
    sw_series *plain = sw_arena_alloc(arena, sums->request->n_targets, sizeof *plain);

    for (size_t t = 0; plain && t < sums->request->n_targets; t++) {
        const sw_moments *scores = sums->scores + t * (n + 1);

        sums->targets[t].base = n ? scores[n].mean : sums->targets[t].prediction;
        sums->targets[t].shapley = series_of(sums, t, scores, arena);
        plain[t] = series_of(sums, t, sums->gains + t * n, arena);
    }
    return plain;
}

static shapwise_status start(walk_sums *sums, sw_arena *arena, shapwise_error *error)
{
    const sw_request *request = sums->request;
    const sw_work work = sw_work_slice(&request->work, 0, 0);
    double *raw = sw_arena_alloc(arena, sums->n_outputs, sizeof *raw);

    sums->targets = sw_arena_alloc(arena, request->n_targets, sizeof *sums->targets);
    sums->scores =
        sw_arena_alloc(arena, request->n_targets, (sums->n_players + 1) * sizeof *sums->scores);
    sums->gains = sw_arena_alloc(arena, request->n_targets, sums->n_players * sizeof *sums->gains);
    sums->shifts = sw_arena_alloc(arena, request->n_targets, sizeof *sums->shifts);
    sums->scratch = sw_arena_alloc(arena, sums->n_outputs, sizeof *sums->scratch);
    sums->rounding_factor = sw_rounding_factor(&sw_shapley_value, sums->n_players);
    if (arena->failed)
        return sw_no_memory(error);

    sw_text_game *game = sums->walker.game;
    const shapwise_status status =
        sw_scorer_score_text(&game->scorer, &game->proposer.text->tokens, &work, raw, error);

    for (size_t t = 0; status == SHAPWISE_OK && t < request->n_targets; t++) {
        sums->targets[t].output = request->outputs[t] == SW_TOP_OUTPUT
                                      ? sw_top_output(raw, sums->n_outputs)
                                      : request->outputs[t];
        sums->targets[t].prediction = probability(sums, raw, t);
    }
    return status;
}

shapwise_status sw_entropy_estimate(sw_text_game *game, const sw_request *request, sw_arena *arena,
                                    sw_estimate *estimate, const sw_series **plain,
                                    shapwise_error *error)
{
    const size_t n = game->game.n_players;
    walk_sums sums = {.request = request,
                      .walker = {.game = game, .random = {request->seed}, .scored = true},
                      .n_players = n,
                      .n_outputs = game->game.n_outputs};
    const uint64_t others = 1 + game->game.rounding.calls;
    uint64_t most = 0;
    shapwise_status status = n ? most_walks(request, n, others, &most, error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK)
        status = start(&sums, arena, error);
    if (status == SHAPWISE_OK)
        status = walk(&sums, most, error);
    if (status != SHAPWISE_OK)
        return status;
    *plain = summarise(&sums, arena);
    *estimate = (sw_estimate){.n_players = n,
                              .n_targets = request->n_targets,
                              .targets = sums.targets,
                              .scale = SW_SCALE_PROBABILITY,
                              .level = request->level,
                              .estimator = "permutation",
                              .calls = sums.walker.done * n + others,
                              .budget = request->budget ? request->budget : most * n + others,
                              .given_budget = request->budget,
                              .given_samples = request->samples,
                              .draws = sums.walker.done,
                              .tolerance = request->tolerance,
                              .exact = n == 0,
                              .mostly_rounding = is_mostly_rounding(&sums),
                              .unfinished = request->tolerance > 0 && !is_within_tolerance(&sums)};
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}
