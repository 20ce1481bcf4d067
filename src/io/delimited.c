#include "io/delimited.h"

#include <string.h>

#include "base/memory.h"

enum { LONGEST_RECORD = 16 << 20 }; /* of several lines; past it, a quote counts as unclosed */

typedef struct {
    sw_line line;
    size_t at;
    bool sound;  /* every opening quote so far was closed at the end of its field */
    bool needed; /* some wrapped field held a separator, a quote or a line end */
} cursor;

static void add_field(sw_delimited *splitter, sw_span field)
{
    sw_span *fields = splitter->fields;

    if (splitter->count > SW_MOST_FIELDS)
        return;
    if (splitter->count == splitter->capacity)
        fields = sw_grow(fields, &splitter->capacity, splitter->count + 1, sizeof *fields);
    splitter->text.failed |= !fields;
    if (fields) {
        splitter->fields = fields;
        fields[splitter->count++] = field;
    }
}

/* Where the field that starts at `at` ends, if it is not wrapped. */
static size_t field_end(const sw_delimited *splitter, sw_span line, size_t at)
{
    if (!splitter->separator)
        return line.size;
    while (at < line.size && line.bytes[at] != splitter->separator)
        at++;
    return at;
}

static size_t skip_padding(const sw_delimited *splitter, sw_span line, size_t at)
{
    return at + (splitter->padded && at && at < line.size && line.bytes[at] == ' ');
}

static size_t skip_spaces(sw_span line, size_t at)
{
    while (at < line.size && line.bytes[at] == ' ')
        at++;
    return at;
}

static void split_plainly(sw_delimited *splitter, const sw_line *line)
{
    splitter->count = 0;
    splitter->damaged = line->damaged;
    splitter->wrapped = false;
    for (size_t at = 0, end; at <= line->text.size; at = end + 1) {
        at = skip_padding(splitter, line->text, at);
        end = field_end(splitter, line->text, at);
        add_field(splitter, (sw_span){line->text.bytes + at, end - at});
    }
}

/* Whether a record from an earlier line crossed this line's end inside quotes, and then failed. So
 * would this one, and following each to its end would take quadratic time. */
static bool is_known_to_fail(const sw_delimited *splitter, uint64_t line)
{
    return splitter->line > splitter->failed_from && line < splitter->failed_to;
}

/* Copies a wrapped field, from after its opening quote, and stops at the separator behind it. */
static shapwise_status copy_wrapped(sw_delimited *splitter, cursor *from, shapwise_error *error)
{
    for (;;) {
        const sw_span line = from->line.text;
        const char *quote = memchr(line.bytes + from->at, '"', line.size - from->at);
        const size_t end = quote ? (size_t)(quote - line.bytes) : line.size;

        sw_buffer_add(&splitter->text, line.bytes + from->at, end - from->at);
        if (quote && (end + 1 == line.size || quote[1] != '"')) {
            from->at = skip_spaces(line, end + 1);
            from->sound = field_end(splitter, line, from->at) == from->at;
            return SHAPWISE_OK;
        }
        if (!quote && is_known_to_fail(splitter, from->line.number)) {
            from->sound = false;
            return SHAPWISE_OK;
        }
        sw_buffer_add_char(&splitter->text, quote ? '"' : '\n');
        from->at = quote ? end + 2 : 0;

        const shapwise_status status =
            quote ? SHAPWISE_OK : sw_lines_next(splitter->lines, &from->line, error);

        splitter->damaged |= from->line.damaged;
        from->sound = from->line.text.bytes && (quote || splitter->text.size < LONGEST_RECORD);
        if (status != SHAPWISE_OK || !from->sound)
            return status;
    }
}

/* Copies the fields into `text`, one after the other, and notes only their sizes. */
static shapwise_status copy_fields(sw_delimited *splitter, cursor *from, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (; status == SHAPWISE_OK && from->sound && from->at <= from->line.text.size; from->at++) {
        const sw_span line = from->line.text;
        const size_t start = splitter->text.size, opening = skip_spaces(line, from->at);

        if (opening < line.size && line.bytes[opening] == '"') {
            from->at = opening + 1;
            splitter->wrapped = true;
            status = copy_wrapped(splitter, from, error);

            /* Excel also wraps a tab-separated field for its commas. */
            from->needed |= strpbrk(sw_buffer_text(&splitter->text) + start, "\t\n\",") != NULL;
        } else {
            const size_t at = skip_padding(splitter, line, from->at);

            from->at = field_end(splitter, line, at);
            sw_buffer_add(&splitter->text, line.bytes + at, from->at - at);
            splitter->stray_quotes |= memchr(line.bytes + at, '"', from->at - at) != NULL;
        }
        add_field(splitter, (sw_span){NULL, splitter->text.size - start});
    }
    return status;
}

static size_t count_plainly(const sw_delimited *splitter, sw_span line)
{
    size_t count = 0;

    for (size_t at = 0; at <= line.size; at = field_end(splitter, line, at) + 1)
        count++;
    return count;
}

/* Says whether the record that starts with `first` holds up when quotes wrap its fields. */
static shapwise_status split_wrapped(sw_delimited *splitter, const sw_line *first, bool *sound,
                                     shapwise_error *error)
{
    const size_t plain_count = count_plainly(splitter, first->text);
    cursor from = {.line = *first, .sound = true};

    splitter->count = 0;
    splitter->damaged = first->damaged;
    sw_buffer_truncate(&splitter->text, 0);

    const shapwise_status status = copy_fields(splitter, &from, error);
    const char *bytes = sw_buffer_text(&splitter->text);

    for (size_t i = 0; i < splitter->count; bytes += splitter->fields[i++].size)
        splitter->fields[i].bytes = bytes;
    *sound = from.sound && status == SHAPWISE_OK;
    if (*sound && splitter->quotes == SW_QUOTES_UNKNOWN) {
        const bool whole_rows = from.line.number > first->number && plain_count > 1 &&
                                plain_count == splitter->count &&
                                count_plainly(splitter, from.line.text) == plain_count;

        *sound = from.needed && !whole_rows && !splitter->stray_quotes;
    }
    if (!*sound && from.line.number > first->number) {
        splitter->failed_from = first->number;
        splitter->failed_to = from.line.number;
    }
    splitter->stray_quotes |= !from.sound;
    return status;
}

static shapwise_status read_record(sw_delimited *splitter, shapwise_error *error)
{
    const sw_place start = sw_lines_hold(splitter->lines);
    sw_line line;
    shapwise_status status = sw_lines_next(splitter->lines, &line, error);
    bool done = false;

    splitter->count = 0;
    splitter->line = line.number;
    splitter->wrapped = splitter->stray_quotes = false;
    if (line.text.bytes && splitter->quotes != SW_QUOTES_ORDINARY &&
        memchr(line.text.bytes, '"', line.text.size)) {
        status = split_wrapped(splitter, &line, &done, error);
        if (status == SHAPWISE_OK && !done) {
            sw_lines_return(splitter->lines, start);
            status = sw_lines_next(splitter->lines, &line, error);
        }
    }
    if (status == SHAPWISE_OK && line.text.bytes && !done)
        split_plainly(splitter, &line);
    sw_lines_release(splitter->lines);
    return status == SHAPWISE_OK && splitter->text.failed ? sw_no_memory(error) : status;
}

/* Spreadsheets write an empty row as bare separators. A lone "" is one empty cell. */
static bool is_blank(const sw_delimited *splitter)
{
    for (size_t i = 0; i < splitter->count; i++)
        if (sw_span_trim(splitter->fields[i]).size)
            return false;
    return splitter->separator || !splitter->wrapped;
}

shapwise_status sw_delimited_next(sw_delimited *splitter, shapwise_error *error)
{
    shapwise_status status;

    do
        status = read_record(splitter, error);
    while (status == SHAPWISE_OK && splitter->count && is_blank(splitter));
    return status;
}

void sw_delimited_free(sw_delimited *splitter)
{
    sw_free(splitter->fields);
    sw_buffer_free(&splitter->text);
}
