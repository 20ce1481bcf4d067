/* The values of the trees that have a table. */
#ifndef SW_TREES_EXACT_TABLE_VALUES_H
#define SW_TREES_EXACT_TABLE_VALUES_H

#include "trees/exact/tables.h"

/* Adds to the job's totals whatever no table holds. */
typedef shapwise_status (*sw_walk_fn)(const void *walker, const sw_values_job *job,
                                      const sw_work *work, shapwise_error *error);

/* Fills the players' totals with those trees' part, and then calls `walk` if anything is left. */
shapwise_status sw_table_values_run(const sw_tables *tables, sw_walk_fn walk, const void *walker,
                                    const sw_values_job *job, const sw_work *work,
                                    shapwise_error *error);

#endif
