/* Writing CSV (RFC 4180) in which text stays text, in a spreadsheet and on a terminal. */
#ifndef SW_REPORT_CSV_CELL_H
#define SW_REPORT_CSV_CELL_H

#include "core/value.h"

/* Each adds a cell and a comma. NULL and NaN are empty cells. */
void sw_csv_text(sw_buffer *csv, const char *text);
void sw_csv_number(sw_buffer *csv, double number);
void sw_csv_value(sw_buffer *csv, const shapwise_value *value);

/* Turns the last comma into a line end. */
void sw_csv_end_line(sw_buffer *csv);

#endif
