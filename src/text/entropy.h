/* Uncertainty reweighting: Algorithms 1 and 2 of "Suboptimal Shapley Value Explanations".
 *
 *     phi_i = the mean over m walks of f(x1) - H(x'_i) f(x2)
 *
 * The mean divides by m, not by the weights, so the values are a ranking score: they do not add up
 * to the prediction, and a word that the model ignores does not get zero. */
#ifndef SW_TEXT_ENTROPY_H
#define SW_TEXT_ENTROPY_H

#include "estimators/estimate.h"
#include "text/game.h"

/* As sw_estimate_shapley, with `samples` as m, on probabilities. Requires a softmax, and a
 * `default_cap`. `base` is the mean score without any word. `plain` gets a series for each
 * target: the Shapley values of the same walks, with H = 1. */
shapwise_status sw_entropy_estimate(sw_text_game *game, const sw_request *request, sw_arena *arena,
                                    sw_estimate *estimate, const sw_series **plain,
                                    shapwise_error *error);

#endif
