/* The option "top-pairs". */
#ifndef SW_API_TOP_PAIRS_H
#define SW_API_TOP_PAIRS_H

#include "core/results.h"

/* Leaves each record its `count` strongest pairs, strongest first. Check the arena afterwards. */
void sw_keep_top_pairs(shapwise_results *results, size_t count);

#endif
