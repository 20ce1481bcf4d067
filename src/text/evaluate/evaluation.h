/* Evaluating sets of explanations on the texts that all of them explain, each text once. */
#ifndef SW_TEXT_EVALUATE_EVALUATION_H
#define SW_TEXT_EVALUATE_EVALUATION_H

#include "text/evaluate/trial.h"

/* Adds an error record for each bad line of a set and each text that cannot be evaluated, and the
 * evaluation records, which carry  `method`. Fails if no text is left, or if the
 * reference has a bad line or shares no text. Check the results' arena afterwards. */
shapwise_status sw_evaluate(const sw_trial_plan *plan, const shapwise_value *method, bool per_row,
                            const sw_work *work, shapwise_results *results, shapwise_error *error);

#endif
