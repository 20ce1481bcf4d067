/* Exact path-dependent Shapley values and pair interactions: where a split's player is absent, a
 * row goes both ways, in the shares of the training rows. kernels/trees_quadrature.h has the
 * method. A row costs the splits times half the players on a path, or less with tables.h. */
#ifndef SW_TREES_EXACT_PATH_VALUES_H
#define SW_TREES_EXACT_PATH_VALUES_H

#include "trees/exact/tables.h"

typedef struct sw_path_values sw_path_values;

/* Requires covers. Makes at most `table_bytes` of tables. The result borrows `plan`, and lives in
 * `arena`. */
shapwise_status sw_path_values_prepare(const sw_plan *plan, size_t table_bytes, const sw_work *work,
                                       sw_arena *arena, const sw_path_values **values,
                                       shapwise_error *error);

shapwise_status sw_path_values_run(const sw_path_values *values, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error);

#endif
