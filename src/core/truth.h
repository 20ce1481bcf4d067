/* True labels, and whether a model's predictions agree with them. */
#ifndef SW_CORE_TRUTH_H
#define SW_CORE_TRUTH_H

#include "core/method.h"

/* A kept cell as a label: its text, digits, "true" or "false". NULL if it is empty or absent. */
const char *sw_kept_label(const shapwise_value *keep, const char *column);

/* As `method->run`, but each record says whether the row's prediction is "correct" by the kept
 * column "truth". A label that the model cannot give makes a bad row. */
shapwise_status sw_run_with_truth(const sw_method *method, const void *state, const sw_call *call,
                                  const shapwise_model *model, const char *column,
                                  shapwise_results *results, shapwise_error *error);

#endif
