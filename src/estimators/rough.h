/* Shapley values for means over many games: unbiased, from as little as one walk, and without
 * intervals. Their errors are independent between games, so they show in the games' spread. */
#ifndef SW_ESTIMATORS_ROUGH_H
#define SW_ESTIMATORS_ROUGH_H

#include "estimators/estimate.h"

/* As sw_estimate_shapley, for the players that wanted[n_players] marks; the others get 0. It makes
 * `samples` walks, or those that `budget` allows, or else spends about a call for each player.
 * Requires draws of equal weight. */
shapwise_status sw_estimate_roughly(const sw_game *game, const sw_request *request,
                                    const bool *wanted, sw_arena *arena, sw_estimate *estimate,
                                    shapwise_error *error);

#endif
