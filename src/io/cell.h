/* Numbers as people and spreadsheets write them in a table. */
#ifndef SW_IO_CELL_H
#define SW_IO_CELL_H

#include "io/span.h"

/* Decimal marks, as bits. */
typedef enum { SW_MARK_POINT = 1, SW_MARK_COMMA = 2, SW_MARK_EITHER = 3 } sw_marks;

/* What a cell is worth under each decimal mark; the other mark may group thousands. */
typedef struct {
    unsigned marks; /* those under which it is a number; 0 for text */
    double with_point, with_comma;
} sw_readings;

/* Requires a trimmed cell. True and false are 1 and 0. */
sw_readings sw_cell_readings(sw_span cell);

/* Whether a trimmed cell is empty, or a usual marker such as NA or ?. */
bool sw_old_is_missing(sw_span cell);

#endif
