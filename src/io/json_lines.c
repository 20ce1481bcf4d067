#include "io/json_lines.h"

#include <string.h>

enum { MOST_TITLES = 40 };

static bool holds_no_value(sw_span text)
{
    return text.size == 0 || sw_span_opens(text, "#") || sw_span_opens(text, "//") ||
           sw_span_opens(text, "```") || sw_span_equals(text, "[") || sw_span_equals(text, "]");
}

/* What is left of a damaged row still has one of these. */
static bool is_title(sw_span text)
{
    return !memchr(text.bytes, '{', text.size) && !memchr(text.bytes, '}', text.size) &&
           !memmem(text.bytes, text.size, "\":", 2) && !sw_span_opens(text, "[");
}

/* Moves to the first object, if only titles stand above it. */
static shapwise_status skip_titles(sw_lines *lines, shapwise_error *error)
{
    const sw_place start = sw_lines_hold(lines);
    sw_place place;
    sw_line line;
    shapwise_status status;

    do {
        place = sw_lines_place(lines);
        status = sw_lines_next(lines, &line, error);
        line.text = sw_span_trim(line.text);
    } while (line.text.bytes && line.number <= MOST_TITLES &&
             (holds_no_value(line.text) || is_title(line.text)));
    sw_lines_return(lines, sw_span_opens(line.text, "{") ? place : start);
    sw_lines_release(lines);
    return status;
}

shapwise_status sw_json_lines_next(sw_lines *lines, sw_line *line, shapwise_error *error)
{
    shapwise_status status =
        sw_lines_place(lines).lines_before ? SHAPWISE_OK : skip_titles(lines, error);

    *line = (sw_line){0};
    while (status == SHAPWISE_OK) {
        status = sw_lines_next(lines, line, error);
        line->text = sw_span_trim(line->text);
        if (!line->text.bytes || !holds_no_value(line->text))
            break;
    }
    line->text.size -=
        line->text.bytes && line->text.size > 1 && line->text.bytes[line->text.size - 1] == ',';
    return status;
}
