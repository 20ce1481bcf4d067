/* Checking and measuring UTF-8. */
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

#endif
