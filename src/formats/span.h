/* A borrowed stretch of text, which need not end in a NUL. */
#ifndef SW_FORMATS_SPAN_H
#define SW_FORMATS_SPAN_H

#include "base/arena.h"

typedef struct {
    const char *bytes;
    size_t size;
} sw_span;

/* The arguments for "%.*s" in a message, which quotes only the start of a long text. */
#define SW_QUOTED(span) (int)sw_span_start(span).size, (span).bytes

sw_span sw_span_of(const char *text);

/* Its first few dozen bytes, ending between two characters. */
sw_span sw_span_start(sw_span span);

/* Without the white space at either end, no-break and zero-width spaces included. */
sw_span sw_span_trim(sw_span span);
bool sw_span_equals(sw_span span, const char *text);

bool sw_span_opens(sw_span span, const char *start);

/* Whether it equals a text, whatever the case of its ASCII letters. */
bool sw_span_is_like(sw_span span, const char *lower_case);

#endif
