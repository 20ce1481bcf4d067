/* What a model says when a text's top words are removed, or are all that is left. The metrics are
 * those of "Suboptimal Shapley Value Explanations", Appendix G. */
#ifndef SW_TEXT_EVALUATE_REMOVAL_H
#define SW_TEXT_EVALUATE_REMOVAL_H

#include "base/memory.h"
#include "core/game.h"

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

typedef struct {
    double log_odds; /* NaN unless the response is a probability */
    double comprehensiveness, sufficiency;
} sw_faithfulness;

/* Fills measured[n_tops], for the top percents[n_tops] of the players. */
shapwise_status sw_removal_measure(const sw_removal *removal, sw_orders orders,
                                   const size_t *percents, size_t n_tops, const sw_work *work,
                                   sw_faithfulness *measured, shapwise_error *error);

enum { SW_GREEDY_ROUNDS = 32, SW_GREEDY_DRAWS = 4 };

/* Two greedy searches, for the first `count` places of each order: remove the player whose loss
 * lowers the response most, and keep the one who raises it most. To bound the cost, a round takes
 * ceil(players / SW_GREEDY_ROUNDS) players, and looks at no more than SW_GREEDY_DRAWS draws. */
shapwise_status sw_removal_search(const sw_removal *removal, size_t count, const sw_work *work,
                                  sw_arena *arena, sw_orders *orders, shapwise_error *error);

#endif
