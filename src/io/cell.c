#include "io/cell.h"

#include <string.h>

#include "base/number.h"

enum { LONGEST_CELL = 400, GROUP = 3 };

static bool is_digit(sw_span text, size_t at)
{
    return at < text.size && text.bytes[at] >= '0' && text.bytes[at] <= '9';
}

/* The size of whichever of `options` stands at `at`, or 0. */
static size_t match_any(sw_span text, size_t at, const char *const *options, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t size = strlen(options[i]);

        if (size <= text.size - at && memcmp(text.bytes + at, options[i], size) == 0)
            return size;
    }
    return 0;
}

/* Copies the digits before the decimal mark, without the marks between groups of three. */
static void copy_whole_part(sw_span cell, const char *grouping, size_t *at, char **end)
{
    const char *const marks[] = {grouping, " ", "'", "\u00A0", "\u2009", "\u202F", "\u2019"};
    const size_t first = *at;

    while (is_digit(cell, *at))
        *(*end)++ = cell.bytes[(*at)++];
    if (*at == first || *at - first > GROUP || cell.bytes[first] == '0')
        return;
    for (size_t size; (size = match_any(cell, *at, marks, SW_LENGTH(marks)));) {
        size_t digits = 0;

        while (is_digit(cell, *at + size + digits))
            digits++;
        if (digits != GROUP)
            return;
        memcpy(*end, cell.bytes + *at + size, GROUP);
        *end += GROUP;
        *at += size + GROUP;
    }
}

static bool parse_with(sw_span cell, char mark, double *number)
{
    static const char *const minuses[] = {"-", "\u2212", "\u2013"};
    char plain[LONGEST_CELL], *end = plain;
    size_t at = match_any(cell, 0, minuses, SW_LENGTH(minuses));

    if (cell.size == 0 || cell.size > sizeof plain)
        return false;
    if (at)
        *end++ = '-';
    else
        at = cell.bytes[0] == '+';
    copy_whole_part(cell, mark == '.' ? "," : ".", &at, &end);
    if (at < cell.size && cell.bytes[at] == mark) {
        *end++ = '.';
        at++;
    }
    for (; at < cell.size; at++) {
        if (!is_digit(cell, at) && !strchr("eE+-", cell.bytes[at]))
            return false;
        *end++ = cell.bytes[at];
    }
    return sw_number_parse(plain, (size_t)(end - plain), number);
}

sw_readings sw_cell_readings(sw_span cell)
{
    sw_readings found = {0};

    if (cell.size && sw_number_parse(cell.bytes, cell.size, &found.with_point)) {
        const char *point = memchr(cell.bytes, '.', cell.size);

        found.with_comma = found.with_point;
        found.marks =
            !point || parse_with(cell, ',', &found.with_comma) ? SW_MARK_EITHER : SW_MARK_POINT;
    } else if (sw_span_is_like(cell, "true") || sw_span_is_like(cell, "false")) {
        found.with_point = found.with_comma = sw_span_is_like(cell, "true");
        found.marks = SW_MARK_EITHER;
    } else {
        found.marks = (parse_with(cell, '.', &found.with_point) ? SW_MARK_POINT : 0) |
                      (parse_with(cell, ',', &found.with_comma) ? SW_MARK_COMMA : 0);
    }
    return found;
}

bool sw_old_is_missing(sw_span cell)
{
    static const char *const markers[] = {"",     "?",   "na",   "n/a",  "#n/a",
                                          "<na>", "nan", "null", "none", "\\n"};

    for (size_t i = 0; !is_digit(cell, 0) && i < SW_LENGTH(markers); i++)
        if (sw_span_is_like(cell, markers[i]))
            return true;
    return false;
}
