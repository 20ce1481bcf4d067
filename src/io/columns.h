/* Matching a table's columns to a model's. */
#ifndef SW_IO_COLUMNS_H
#define SW_IO_COLUMNS_H

#include "core/signature.h"
#include "io/names.h"

/* An index of the model's column names. Check `arena->failed` afterwards. */
sw_names sw_columns_index(const sw_signature *signature, sw_arena *arena);

/* Fills positions[n_columns]. A model without names takes the columns in order, if they are as
 * many, leaving out an unnamed index and those marked in `spare`, which may be NULL. */
shapwise_status sw_columns_find(const sw_signature *signature, const sw_names *table,
                                const bool *spare, size_t *positions, shapwise_error *error);

#endif
