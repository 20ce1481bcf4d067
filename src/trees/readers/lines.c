#include "trees/readers/lines.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/number.h"

sw_span sw_span_skip(sw_span span, size_t count)
{
    if (count > span.size)
        count = span.size;
    return count > 0 ? (sw_span){span.bytes + count, span.size - count} : span;
}

sw_span sw_span_take(sw_span *rest, char separator)
{
    const char *found = rest->size > 0 ? memchr(rest->bytes, separator, rest->size) : NULL;
    const sw_span taken = {rest->bytes, found ? (size_t)(found - rest->bytes) : rest->size};

    *rest = sw_span_skip(*rest, taken.size + 1);
    return taken;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

sw_span sw_span_line(sw_span *rest)
{
    sw_span line = sw_span_take(rest, '\n');

    while (line.size > 0 && is_blank(line.bytes[line.size - 1]))
        line.size--;
    return line;
}

sw_span sw_span_word(sw_span *rest)
{
    sw_span word = sw_span_take(rest, ' ');

    while (word.size == 0 && rest->size > 0)
        word = sw_span_take(rest, ' ');
    return word;
}

size_t sw_span_count_words(sw_span span)
{
    size_t count = 0;

    while (sw_span_word(&span).size > 0)
        count++;
    return count;
}

sw_span sw_span_field(sw_span text, const char *prefix)
{
    while (text.size > 0) {
        const sw_span line = sw_span_line(&text);

        if (sw_span_opens(line, prefix))
            return sw_span_skip(line, strlen(prefix));
    }
    return (sw_span){0};
}

double sw_span_number(sw_span span)
{
    double number;

    return sw_number_parse(span.bytes, span.size, &number) ? number : NAN;
}

size_t sw_span_count(sw_span span)
{
    const double number = sw_span_number(span);

    return number >= 0 && number <= INT32_MAX && number == floor(number) ? (size_t)number
                                                                         : SIZE_MAX;
}
