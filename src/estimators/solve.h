/* What sw_estimate_shapley and sw_estimate_interactions share. */
#ifndef SW_ESTIMATORS_SOLVE_H
#define SW_ESTIMATORS_SOLVE_H

#include "estimators/figures.h"

/* What is wanted besides the Shapley values, and on which scale. */
typedef struct {
    size_t count;
    const sw_index *indices[SW_MAX_PARTS - 1];
    sw_scale scale;
} sw_extras;

/* Start from `{0}`, and free its arena. */
typedef struct {
    sw_arena arena;
    sw_job job;
    sw_figures figures;
} sw_solution;

/* Runs a job whose parts are the Shapley values, then the extras. The former go into `estimate`. */
shapwise_status sw_solve(const sw_game *game, const sw_request *request, const sw_extras *extras,
                         sw_solution *solution, sw_arena *arena, sw_estimate *estimate,
                         shapwise_error *error);

#endif
