/* Records of interval Shapley values, whether an estimator or a trained explainer gave them. */
#ifndef SW_AMORTIZED_BOUNDS_RECORDS_H
#define SW_AMORTIZED_BOUNDS_RECORDS_H

#include "estimators/estimate.h"
#include "tabular/used_players.h"

/* The game of a prediction's lower or upper bound. */
typedef struct {
    double base, prediction;
    const double *values;
} sw_bound;

/* Gives a record the midpoints, the sorted ends and their flags. `level` is NaN for a range. */
void sw_record_set_bounds(shapwise_record *record, sw_bound lower, sw_bound upper, double level,
                          sw_arena *arena);

/* How to estimate the games of rows, whose outputs are [parts][n_outputs]. */
typedef struct {
    sw_request request;   /* with the user's seed */
    bool bounds;          /* whether to explain all parts, or only the first */
    double level;         /* of the bounds */
    sw_used_players used; /* who play the games */
    const char *scale;
    const shapwise_value *method; /* the start of "method" */
} sw_part_estimation;

/* Adds a record for each of the call's targets, or one error if a score is not finite.
 * scores[n_outputs], the whole row's, say what is predicted. */
shapwise_status sw_estimate_parts(const sw_part_estimation *estimation, const sw_game *game,
                                  const sw_call *call, size_t row, const double *scores,
                                  const sw_table_records *records, shapwise_error *error);

/* The name of the response's scale, which is all that bounds and surrogates know. Refuses another.
 */
shapwise_status sw_choose_response_scale(const sw_setup *setup, bool raw_is_response,
                                         const char *what, const char **scale,
                                         shapwise_error *error);

#endif
