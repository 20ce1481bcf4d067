/* What the first lines of a CSV or TSV file show of its separator and its header. */
#ifndef SW_FORMATS_LAYOUT_H
#define SW_FORMATS_LAYOUT_H

#include "formats/csv.h"
#include "formats/names.h"

typedef enum {
    SW_HEADER_NAMED,    /* it has names that were expected */
    SW_HEADER_LIKELY,   /* it has none, but it is words above numbers */
    SW_HEADER_DOUBTFUL, /* it may as well be a row */
    SW_HEADER_NONE      /* it holds numbers */
} sw_header;

typedef struct {
    const sw_names *expected; /* the columns by which the header is known */
    bool by_default;          /* they are only the default "text", which any cell might say */
    size_t n_numbers;         /* the model's columns; 0 for texts */
    bool tabs;                /* the format was given as TSV */
} sw_layout_request;

typedef struct {
    char separator; /* NUL for one column */
    bool sparing;   /* as in sw_csv */
    sw_place start; /* of the table's first record, below any titles */
    uint64_t line;  /* that record's */
    sw_header header;
    bool padded;    /* a space follows each separator */
    bool row_names; /* each row starts with one more field, as R writes them */
    size_t width;   /* of most rows; a separator at the line's end may set it off the header's */

    bool tabular;       /* its separators do not stand as they do in sentences */
    uint64_t row_above; /* a line above the header that looks like a row, or 0 */
    uint64_t damaged;   /* the first line that is not valid text, or 0 */
} sw_layout;

/* The header is the line with most of the expected names, under any separator. Without one, the
 * separator is that which gives most lines the same width. `lines` stays where it is. */
shapwise_status sw_layout_find(sw_lines *lines, const sw_layout_request *request, sw_layout *layout,
                               shapwise_error *error);

#endif
