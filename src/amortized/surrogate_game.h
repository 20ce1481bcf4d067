/* The game that the explainers imitate: the surrogate's scores for one row, with absent columns
 * masked. Its outputs are [parts][n_outputs], with the identity link. */
#ifndef SW_AMORTIZED_SURROGATE_GAME_H
#define SW_AMORTIZED_SURROGATE_GAME_H

#include "amortized/trained.h"
#include "core/game.h"
#include "tabular/groups.h"

typedef struct {
    const sw_trained *trained;
    size_t n_players;

    /* [n_players][the first layer's stride]: what each player adds to that layer's sums. */
    const float *effects;
} sw_surrogate_game;

/* Without `groups`, each column is a player. Unused columns are always absent. The game borrows
 * `state`, and lives in `arena`. */
shapwise_status sw_surrogate_game_create(const sw_trained *trained, const sw_groups *groups,
                                         const double *cells, sw_arena *arena,
                                         sw_surrogate_game *state, sw_game *game,
                                         shapwise_error *error);

#endif
