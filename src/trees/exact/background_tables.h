/* Tables of values against a background. */
#ifndef SW_TREES_EXACT_BACKGROUND_TABLES_H
#define SW_TREES_EXACT_BACKGROUND_TABLES_H

#include "trees/exact/background.h"

/* Gives the background its `tables`, of at most `most_bytes`. All else of it must be ready. */
shapwise_status sw_background_tables_make(sw_background *background, size_t most_bytes,
                                          const sw_work *work, shapwise_error *error);

#endif
