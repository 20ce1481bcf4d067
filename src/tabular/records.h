/* The parts of a record that every table method fills alike. */
#ifndef SW_TABULAR_RECORDS_H
#define SW_TABULAR_RECORDS_H

#include "core/method.h"
#include "tabular/groups.h"

/* What the records of one call share. It lives in the results' arena. */
typedef struct {
    const sw_table_players *players;
    const shapwise_rows *rows;
    shapwise_results *results;
    const char *const *names, *const *outputs;
    const shapwise_value *const *details;
    const shapwise_value *method;
    const double *data;        /* [rows][n_players] */
    const char *const *labels; /* the same, or NULL if no column has labels */
} sw_table_records;

/* Copies `method`, and whatever else the records of `rows` will point to. */
shapwise_status sw_table_records_begin(const sw_table_players *players, const shapwise_rows *rows,
                                       const shapwise_value *method, shapwise_results *results,
                                       sw_table_records *records, shapwise_error *error);

/* Adds an explanation of `output` for the batch's good row `row`, with its names, data, labels,
 * groups and method. The caller fills in the scale and the numbers. NULL if memory ran out. */
shapwise_record *sw_table_records_add(const sw_table_records *records, size_t row, size_t output);

/* Mixes a row's cells into `seed`. All NaNs are one missing cell, and the two zeros one number. */
uint64_t sw_table_row_seed(uint64_t seed, const double *cells, size_t n_columns);

/* Adds "background": {"rows", "hash"} to a "method", with a hash of any "weights". */
shapwise_status sw_method_put_background(sw_builder *object, const shapwise_rows *background,
                                         shapwise_error *error);

#endif
