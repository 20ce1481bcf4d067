/* The exact tree method's explainer: table_exact.c prepares it, and table_exact_run.c uses it. */
#ifndef SW_TREES_METHOD_H
#define SW_TREES_METHOD_H

#include "tabular/options.h"
#include "trees/exact/background_values.h"
#include "trees/exact/path_values.h"

typedef enum { SW_EXACT_NO_INTERVAL, SW_EXACT_ENSEMBLE, SW_EXACT_SAMPLING } sw_exact_interval;

typedef struct {
    sw_arena arena;
    sw_table_options options;
    sw_plan plan;
    const sw_path_values *paths; /* one of these two */
    sw_background *background;
    const double *means; /* [n_scores] */

    sw_exact_interval interval;
    double level, t;
} sw_exact_explainer;

shapwise_status sw_exact_run(const void *explainer, const sw_call *call, shapwise_results *results,
                             shapwise_error *error);

#endif
