/* Exact Shapley values and pair interactions against every row of a background, by failure
 * patterns. background_tree.h has the method. */
#ifndef SW_TREES_EXACT_BACKGROUND_VALUES_H
#define SW_TREES_EXACT_BACKGROUND_VALUES_H

#include "trees/exact/background.h"

shapwise_status sw_background_values_run(const sw_background *background, const sw_values_job *job,
                                         const sw_work *work, shapwise_error *error);

#endif
