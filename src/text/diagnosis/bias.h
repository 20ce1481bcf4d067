/* How a stand-in changes a player's directional bias. The two texts differ in one player, so the
 * difference of their games is small, and far fewer calls measure it than would either game. */
#ifndef SW_TEXT_DIAGNOSIS_BIAS_H
#define SW_TEXT_DIAGNOSIS_BIAS_H

#include "estimators/estimate.h"
#include "text/game.h"

typedef struct {
    double bias, se, half_width; /* the last two are 0 if nothing was sampled */
} sw_bias_change;

typedef struct {
    sw_text_game *game; /* its baseline leaves absent players out */
    size_t player;
    sw_stand_in stand_in;
} sw_substitution;

/* Fills changes[n_targets]. Of the request it takes the outputs, which must be known, the level,
 * the seed, the work, and as its budget the coalitions to score in each text: SW_BIAS_FEWEST or
 * more. */
shapwise_status sw_bias_change_measure(const sw_substitution *substitution,
                                       const sw_request *request, sw_bias_change *changes,
                                       shapwise_error *error);

/* Fills importances[n_targets]: g(the stand-in alone) - g(none). */
shapwise_status sw_bias_importance(const sw_substitution *substitution, const sw_request *request,
                                   double *importances, shapwise_error *error);

#endif
