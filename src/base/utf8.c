#include "base/utf8.h"

#include <string.h>
#include <utf8proc.h>

#include "base/error.h"

size_t sw_utf8_valid_size(const char *bytes, size_t size)
{
    const utf8proc_uint8_t *data = (const utf8proc_uint8_t *)bytes;
    size_t at = 0;

    while (at < size) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t step =
            data[at] < 0x80 ? 1 : utf8proc_iterate(data + at, (utf8proc_ssize_t)(size - at), &code);

        if (step <= 0)
            break;
        at += (size_t)step;
    }
    return at;
}

size_t sw_utf8_count(const char *bytes, size_t size)
{
    size_t count = 0;

    for (size_t at = 0; at < size; at++)
        count += !sw_utf8_continues(bytes[at]);
    return count;
}

size_t sw_utf8_skip(const char *text, size_t count)
{
    size_t at = 0;

    for (; text[at]; at++)
        if (!sw_utf8_continues(text[at]) && count-- == 0)
            break;
    return at;
}

/* ---- Spans ---- */

enum { QUOTED_SIZE = 60 };

sw_span sw_span_of(const char *text)
{
    return (sw_span){text, strlen(text)};
}

sw_span sw_span_start(sw_span span)
{
    if (span.size > QUOTED_SIZE)
        for (span.size = QUOTED_SIZE; span.size && sw_utf8_continues(span.bytes[span.size]);)
            span.size--;
    return span;
}

/* The size of the space at one end of `span`, or 0. */
static size_t space_size(sw_span span, bool at_end)
{
    static const char *const wide[] = {"\u00A0", "\u2009", "\u200B", "\u202F", "\u3000", "\uFEFF"};

    if (span.size == 0)
        return 0;

    const unsigned char edge = (unsigned char)span.bytes[at_end ? span.size - 1 : 0];

    if (edge < 0x80)
        return edge == ' ' || (edge >= '\t' && edge <= '\r');
    for (size_t i = 0; i < SW_LENGTH(wide); i++) {
        const size_t size = strlen(wide[i]);

        if (size <= span.size &&
            !memcmp(span.bytes + (at_end ? span.size - size : 0), wide[i], size))
            return size;
    }
    return 0;
}

sw_span sw_span_trim(sw_span span)
{
    for (size_t size; (size = space_size(span, false)); span.size -= size)
        span.bytes += size;
    for (size_t size; (size = space_size(span, true));)
        span.size -= size;
    return span;
}

bool sw_span_equals(sw_span span, const char *text)
{
    return strlen(text) == span.size && (span.size == 0 || !memcmp(span.bytes, text, span.size));
}

bool sw_span_is_like(sw_span span, const char *lower_case)
{
    for (size_t i = 0; i < span.size; i++) {
        const char byte = span.bytes[i];

        if (!lower_case[i] || lower_case[i] != (byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte))
            return false;
    }
    return !lower_case[span.size];
}

bool sw_span_is_among(sw_span span, const char *const *lower_case)
{
    while (*lower_case && !sw_span_is_like(span, *lower_case))
        lower_case++;
    return *lower_case != NULL;
}

bool sw_span_opens(sw_span span, const char *start)
{
    return strlen(start) <= span.size &&
           sw_span_equals((sw_span){span.bytes, strlen(start)}, start);
}
