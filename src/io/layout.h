/* Working out, from its first lines, how a CSV or TSV file is laid out. */
#ifndef SW_IO_LAYOUT_H
#define SW_IO_LAYOUT_H

#include "io/delimited.h"
#include "io/names.h"

/* Decisions about a file rest on a sample: at least so many rows, and so many bytes. */
enum { SW_SAMPLE_ROWS = 50, SW_SAMPLE_BYTES = 1 << 17 };

typedef struct {
    char separator; /* NUL for one column */
    sw_quotes quotes;
    bool padded;
    sw_place start; /* of the header, or of the first row if there is none */
    bool titled;    /* something stands above it */
    bool headless;  /* it holds numbers, not names */
    bool unlikely;  /* it is a comment, or holds a number, a date or a time */
    bool wordy;     /* it holds spaces */
    size_t n_known; /* its names that were expected */
    size_t width;   /* its fields */

    /* Of the rows below it. */
    size_t n_rows, n_fitting; /* sampled, and as wide as the header */
    size_t n_overhanging;     /* with one more field, an empty one */
    bool row_names;           /* each starts with one more field, as R writes them */
} sw_layout;

/* The header is the line that has most of the `expected` names, under any separator; without any,
 * the first line that is as wide as the rest. `hint` is tried first. `lines` stays where it is. */
shapwise_status sw_layout_find(sw_lines *lines, const sw_names *expected, char hint,
                               sw_layout *layout, shapwise_error *error);

/* Whether a sample that began at `start` wants more than its `n_rows` rows. */
bool sw_sample_wants_more(const sw_lines *lines, sw_place start, size_t n_rows);

#endif
