/* Walks from no words to all, in random orders. Step k of a walk is the coalition of its first k
 * players: x2 of "Suboptimal Shapley Value Explanations" for the player who joins next, and x1 for
 * the one who has just joined. So n calls serve all n players, where the paper makes 2n. */
#ifndef SW_TEXT_WALKS_H
#define SW_TEXT_WALKS_H

#include "base/random.h"
#include "text/game.h"

typedef struct {
    sw_text_game *game; /* with at least one player */
    sw_random random;
    bool scored;   /* whether to fill `raw` */
    bool in_turn;  /* take the game's draws one after another, not at random */
    uint64_t done; /* walks so far */
} sw_walker;

/* The arrays are [count][n_players], by step; the full coalition is no step. */
typedef struct {
    size_t count;
    size_t *players;        /* who joins next */
    sw_stand_in *stand_ins; /* what stands in for that player until then */
    double *raw;            /* [count][n_players][n_outputs] */
} sw_walks;

/* Takes the next walks, into `arena`: at least one, and at most `wanted` or what memory allows.
 * `work` stands for all that are wanted. */
shapwise_status sw_walks_take(sw_walker *walker, uint64_t wanted, const sw_work *work,
                              sw_arena *arena, sw_walks *walks, shapwise_error *error);

/* entropy.c. As sw_estimate_shapley, with `samples` as m, on probabilities. Requires a softmax, and
 * a `default_cap`. `base` is the mean score without any word. `plain` gets a series for each
 * target: the Shapley values of the same walks, with H = 1. */
shapwise_status sw_entropy_estimate(sw_text_game *game, const sw_request *request, sw_arena *arena,
                                    sw_estimate *estimate, const sw_series **plain,
                                    shapwise_error *error);

#endif
