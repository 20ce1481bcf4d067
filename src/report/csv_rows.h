/* Records of rows as CSV in long form: a line for each feature, pair or predicted output. */
#ifndef SW_REPORT_CSV_ROWS_H
#define SW_REPORT_CSV_ROWS_H

#include "core/value.h"

/* The columns, which the first good record decides. */
typedef struct {
    unsigned groups;            /* bits, each for some columns */
    const shapwise_value *keep; /* its keys are the kept columns; may be NULL */
} sw_csv_columns;

/* Chooses the columns, and writes the header. */
void sw_csv_rows_start(const shapwise_record *first, sw_csv_columns *columns, sw_arena *arena,
                       sw_buffer *csv);

/* Refuses a record that needs other columns. */
shapwise_status sw_csv_rows_add(const shapwise_record *record, const sw_csv_columns *columns,
                                sw_buffer *csv, shapwise_error *error);

#endif
