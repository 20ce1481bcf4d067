#include "base/utf8.h"

#include <utf8proc.h>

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
