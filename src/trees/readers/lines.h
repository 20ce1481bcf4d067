/* Taking a text apart into lines, words and numbers. A span that was not found has NULL bytes. */
#ifndef SW_TREES_READERS_LINES_H
#define SW_TREES_READERS_LINES_H

#include "base/utf8.h"

sw_span sw_span_skip(sw_span span, size_t count);

/* Takes the text up to the next `separator`, and that too, off the front of `rest`. */
sw_span sw_span_take(sw_span *rest, char separator);

/* The same for a line, without white space at its end, and for a word between spaces. */
sw_span sw_span_line(sw_span *rest);
sw_span sw_span_word(sw_span *rest);
size_t sw_span_count_words(sw_span span);

/* What follows `prefix` on the first line that starts with it. */
sw_span sw_span_field(sw_span text, const char *prefix);

/* NaN if the span is not a number. */
double sw_span_number(sw_span span);

/* SIZE_MAX unless the span is a whole number from 0 to 2^31 - 1. */
size_t sw_span_count(sw_span span);

#endif
