/* Matching a table's columns and categories to a model's. */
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

/* The code of the one label that is the same number, as "2" is for 2.0; NaN if there is none. */
double sw_column_code_of_number(const sw_column *column, double number);

#endif
