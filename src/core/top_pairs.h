/* The option "top-pairs". */
#ifndef SW_CORE_TOP_PAIRS_H
#define SW_CORE_TOP_PAIRS_H

#include "core/method.h"

/* Leaves each record its `count` strongest pairs, strongest first. Check the arena afterwards. */
void sw_keep_top_pairs(shapwise_results *results, size_t count);

/* The same for what a method gives. A wide table goes a few rows at a time, so that only those
 * ever have all their pairs. */
shapwise_status sw_run_for_top_pairs(const sw_method *method, const void *state,
                                     const sw_call *call, size_t count, shapwise_results *results,
                                     shapwise_error *error);

#endif
