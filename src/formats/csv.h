/* Splitting the lines of a CSV or TSV file into fields (RFC 4180, and what people make of it).
 * No packaged parser serves: libcsv is LGPL, and it cannot step back from an unclosed quote. */
#ifndef SW_FORMATS_CSV_H
#define SW_FORMATS_CSV_H

#include "base/memory.h"
#include "formats/lines.h"

enum { SW_MOST_FIELDS = 1 << 23 }; /* a wider record is cut to one more than this */

/* Set the first group, and zero the rest. */
typedef struct {
    sw_lines *lines;
    char separator; /* NUL for a file of one column */
    bool sparing; /* quotes wrap a field only if it needs them, since many TSV files have no quoting
                   */

    /* The last record, which lives until the next. */
    size_t count; /* 0 at the end of the input */
    sw_span *fields;
    uint64_t line;
    bool after_blank;  /* a blank one stood above it */
    bool damaged;      /* it is not valid UTF-8 */
    bool wrapped;      /* some field stood between quotes */
    bool needed;       /* and held a comma, a tab, a quote or a line end */
    bool stray_quotes; /* some quote wrapped nothing */

    size_t capacity;
    sw_buffer text;
    uint64_t failed_from, failed_to; /* the lines of the last long record that did not hold up */
} sw_csv;

/* Reads the next record that is not blank. A quote that is never properly closed is taken as an
 * ordinary character, so that it cannot swallow the lines after it. */
shapwise_status sw_csv_next(sw_csv *csv, shapwise_error *error);
void sw_csv_free(sw_csv *csv);

#endif
