/* Shapley values and interactions of any game, with their sampling intervals. */
#ifndef SW_ESTIMATORS_ESTIMATE_H
#define SW_ESTIMATORS_ESTIMATE_H

#include "base/memory.h"
#include "core/correlations.h"
#include "core/game.h"
#include "core/options.h"
#include "core/results.h"

/* In a request's outputs: the one that scores highest when all players are present. */
#define SW_TOP_OUTPUT SIZE_MAX

typedef struct {
    const char *estimator; /* NULL for auto */
    uint64_t budget;       /* the most calls (one coalition, one draw); 0 if the user gave none */

    /* The calls to make when the user gave no budget or samples; 0 lets the estimator choose. It
     * is raised to the least that works. A run that may stop can spend many times as much. */
    uint64_t default_budget;
    uint64_t default_cap; /* 0, or the most that the estimator may choose for that */
    uint64_t samples;     /* draws, at n_players calls each (pairs: its square); 0 if not given */
    double tolerance;     /* 0, or the half-width at which to stop */
    size_t settle;        /* 0, or stop once the order of so many strongest values is firm */
    double level;
    bool intervals;
    bool cheap_calls; /* a call takes microseconds: auto spends more, and fits no proxy */
    bool sparse;      /* a call takes about a second, and few players matter: auto spends less */
    uint64_t seed;    /* the row's own */

    sw_scale scale;
    size_t n_targets;
    const size_t *outputs;  /* [n_targets]: outputs of the game, or SW_TOP_OUTPUT */
    const sw_scale *scales; /* NULL, or [n_targets]: each target's own; for values alone */
    const double *bases;    /* NULL, or [n_outputs]: the empty coalition's exact worth, if known */
    sw_work work;
} sw_request;

/* Whether the run has a goal, and stops once it is met. With two, both must be. */
static inline bool sw_may_stop(const sw_request *request)
{
    return request->tolerance > 0 || request->settle > 0;
}

/* Estimates with their errors. Without intervals, all but `values` are NULL. */
typedef struct {
    const double *values, *se, *low, *high;
} sw_series;

typedef struct {
    size_t output;
    double base, prediction; /* base plus all values equals the prediction */
    sw_series shapley;       /* [n_players] */
    sw_correlations correlations;
} sw_target_estimate;

typedef struct {
    size_t n_players, n_targets;
    const sw_target_estimate *targets;
    sw_scale scale;
    double level;

    const char *estimator; /* the one that ran; static */
    uint64_t calls, budget;
    uint64_t draws; /* how many were made, repeats included; 0 for a deterministic game */
    uint64_t given_budget, given_samples; /* the request's: a note's remedy raises them */
    double tolerance;                     /* as requested */
    size_t settle;
    bool exact;           /* nothing was sampled or rounded */
    bool unfinished;      /* the budget ran out before the goal or the stopping rule was met */
    bool mostly_rounding; /* so more calls would hardly narrow the intervals */
} sw_estimate;

/* Lists "auto" and the estimators' names, ending with NULL. */
const char *sw_estimator_choice(size_t number);

/* Takes the estimator, budget, samples, goals, level and seed from the options, and wants
 * intervals unless "interval" is "none". The caller then mixes the row's content into the seed,
 * and sets the scale, the targets, the work and any hints. */
sw_request sw_request_from_options(const shapwise_options *options);

/* Explains all targets from the same coalitions. Everything in `estimate` lives in `arena`.
 * Fails with SHAPWISE_USAGE if the budget is too small for this game, naming the least that would
 * do, and with SHAPWISE_INVALID if a score is not finite: both concern one row only. */
shapwise_status sw_estimate_shapley(const sw_game *game, const sw_request *request, sw_arena *arena,
                                    sw_estimate *estimate, shapwise_error *error);

/* Copies one target into `record`: n_features, scale, base, prediction, additive, values, se, low,
 * high, and the interval. Adds a note where the intervals are too wide to rank the players, or
 * a goal was not reached. Check `results->arena.failed` afterwards. */
void sw_estimate_to_record(const sw_estimate *estimate, size_t target, shapwise_results *results,
                           shapwise_record *record);

/* Adds "estimator", "calls" and, where they apply, "budget", "draws", "tolerance" and "settle" to
 * an open "method" object. The caller adds "seed": the user's, not the row's. */
void sw_estimate_put_method(const sw_estimate *estimate, sw_builder *object);

/* ---- Interactions between all pairs of players; index.c defines them ---- */

typedef enum {
    SW_INTERACTION_SHAPLEY,   /* on the request's scale */
    SW_INTERACTION_ASYMMETRIC /* always on log p(y | S), so the link must give a probability */
} sw_interaction_index;

typedef struct {
    sw_series pairs; /* [n_pairs] */

    /* The asymmetric index only; [n_players]. `bias` is importance plus influence: the directional
     * bias of a player who stands in for a word. */
    sw_series importance, influence, bias;
} sw_target_interactions;

typedef struct {
    sw_estimate estimate; /* the Shapley values, from the same calls */
    sw_interaction_index index;

    /* The Shapley index lists each pair once, whole, with from < to; the asymmetric, both ways. */
    size_t n_pairs;
    const uint32_t *from, *to;
    const sw_target_interactions *targets; /* [estimate.n_targets] */
} sw_interactions;

/* The index that the option "index" chooses. */
sw_interaction_index sw_interaction_index_from_options(const shapwise_options *options);

/* Exact if that fits the budget, otherwise sampled. Otherwise as sw_estimate_shapley, but the
 * default budget grows with the number of pairs, so leave `default_budget` 0.
 * In a game with draws, the asymmetric index scores each coalition on `samples` draws. */
shapwise_status sw_estimate_interactions(const sw_game *game, const sw_request *request,
                                         sw_interaction_index index, sw_arena *arena,
                                         sw_interactions *interactions, shapwise_error *error);

/* Whether it may score half of all coalitions, or more. `index` is NULL for the Shapley values
 * alone. False if the request would fail. */
bool sw_estimate_is_dense(const sw_game *game, const sw_request *request,
                          const sw_interaction_index *index);

/* As sw_estimate_to_record, with the pairs too. Importance and influence go in feature_details,
 * after any members that the record has there already. */
void sw_interactions_to_record(const sw_interactions *interactions, size_t target,
                               shapwise_results *results, shapwise_record *record);

/* As sw_estimate_put_method, with "index" too. */
void sw_interactions_put_method(const sw_interactions *interactions, sw_builder *object);

#endif
