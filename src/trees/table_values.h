/* The values of the trees that have a table. */
#ifndef SW_TREES_TABLE_VALUES_H
#define SW_TREES_TABLE_VALUES_H

#include "trees/tables.h"

/* Fills the players' totals with those trees' part, and takes its share off the start of `work`.
 * `finished` says whether nothing is left for a walk to add. */
shapwise_status sw_table_values_run(const sw_tables *tables, const sw_values_job *job,
                                    sw_work *work, bool *finished, shapwise_error *error);

#endif
