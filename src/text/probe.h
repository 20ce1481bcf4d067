/* What a stand-in says about the class by itself: p(y | x') of "Suboptimal Shapley Value
 * Explanations", taken as the classifier's output for the stand-in alone. */
#ifndef SW_TEXT_PROBE_H
#define SW_TEXT_PROBE_H

#include "text/baselines/baseline.h"

/* Fills raw[count][n_outputs], scoring each stand-in as a whole single text. */
shapwise_status sw_probe_alone(sw_scorer *scorer, const sw_text_rules *rules,
                               const sw_stand_in *stand_ins, size_t count, const sw_work *work,
                               double *raw, shapwise_error *error);

/* The entropy of a softmax over raw[n_outputs], as a share of the largest possible (Eq. 23). */
double sw_probe_entropy(const double *raw, size_t n_outputs);

/* Picks chosen[count] from candidates[count][n_candidates] as `rules->choice` says (Eq. 20 and 21);
 * the first, among equals. */
shapwise_status sw_probe_choose(sw_scorer *scorer, const sw_text_rules *rules,
                                const sw_stand_in *candidates, size_t count, size_t n_candidates,
                                const sw_work *work, sw_stand_in *chosen, shapwise_error *error);

#endif
