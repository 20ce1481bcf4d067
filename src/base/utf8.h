/* Checking, measuring and comparing UTF-8 text. */
#ifndef SW_BASE_UTF8_H
#define SW_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>

/* Whether a byte is one of a character's later ones. */
static inline bool sw_utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* The size of the longest prefix that is valid UTF-8. */
size_t sw_utf8_valid_size(const char *bytes, size_t size);

/* The number of code points in `size` valid bytes. */
size_t sw_utf8_count(const char *bytes, size_t size);

/* The size in bytes of the first `count` code points, or of all `text` if it has fewer. */
size_t sw_utf8_skip(const char *text, size_t count);

/* A borrowed stretch of text, which need not end in a NUL. */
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

/* The same, for any of a list that ends in NULL. */
bool sw_span_is_among(sw_span span, const char *const *lower_case);

#endif
