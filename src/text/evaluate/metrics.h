/* The metrics of a ranking of words: how far it agrees with another, and what a model says when its
 * top words are removed, or are all that is left ("Suboptimal Shapley Value Explanations",
 * Appendix G). */
#ifndef SW_TEXT_EVALUATE_METRICS_H
#define SW_TEXT_EVALUATE_METRICS_H

#include "base/memory.h"
#include "core/game.h"

typedef enum {
    SW_LOG_ODDS, /* needs a probability */
    SW_COMPREHENSIVENESS,
    SW_SUFFICIENCY,
    SW_SPEARMAN, /* from here on, they need a reference */
    SW_OVERLAP,
    SW_N_METRICS
} sw_metric;

typedef struct {
    size_t n_words;
    double metrics[SW_N_METRICS]; /* NaN where undefined */
} sw_metrics;

/* How many of `count` words are the top `percent`: max(1, floor(percent * count / 100)). */
size_t sw_top_count(size_t percent, size_t count);

/* The words by signed score, highest first, the earlier among equals. NULL if the arena fails. */
size_t *sw_rank_order(const double *scores, size_t count, sw_arena *arena);

/* A word shares the places `first` .. `first + count`, from 0, with those of equal score. */
typedef struct {
    size_t first, count;
} sw_rank;

/* Each word's rank. NULL if the arena fails. */
sw_rank *sw_ranks(const double *scores, size_t count, sw_arena *arena);

/* Spearman's rho, with mean ranks for ties. NaN if either ranking is all ties. */
double sw_spearman(const sw_rank *a, const sw_rank *b, size_t count);

/* The share of one ranking's `top` words that are among the other's, averaged over all ways of
 * breaking ties, so that word order decides nothing. NaN if `reference` is all ties. */
double sw_top_overlap(const sw_rank *ranks, const sw_rank *reference, size_t count, size_t top);

/* One output of a game that has at least one player. Its response is averaged over the draws. */
typedef struct {
    const sw_game *game;
    size_t output;
    size_t n_draws;        /* at least 1 */
    const uint64_t *draws; /* NULL for a deterministic game */
} sw_removal;

/* Takes all of the game's draws if there are at most `samples`, and otherwise that many, at random.
 * Check the arena afterwards. */
sw_removal sw_removal_make(const sw_game *game, size_t output, size_t samples, uint64_t seed,
                           sw_arena *arena);

/* The players in the order in which they go, and in which they are kept. An explanation has one
 * order for both. */
typedef struct {
    const size_t *removed, *kept;
} sw_orders;

/* Fills measured[n_tops], for the top percents[n_tops] of the players. It leaves those that need a
 * reference NaN. */
shapwise_status sw_removal_measure(const sw_removal *removal, sw_orders orders,
                                   const size_t *percents, size_t n_tops, const sw_work *work,
                                   sw_arena *arena, sw_metrics *measured, shapwise_error *error);

enum { SW_GREEDY_ROUNDS = 32, SW_GREEDY_DRAWS = 4 };

/* Two greedy searches, for the first `count` places of each order: remove the player whose loss
 * lowers the response most, and keep the one who raises it most. To bound the cost, a round takes
 * ceil(players / SW_GREEDY_ROUNDS) players, and looks at no more than SW_GREEDY_DRAWS draws. */
shapwise_status sw_removal_search(const sw_removal *removal, size_t count, const sw_work *work,
                                  sw_arena *arena, sw_orders *orders, shapwise_error *error);

#endif
