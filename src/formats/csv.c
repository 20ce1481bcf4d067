/* Splitting the lines of a CSV or TSV file into fields (RFC 4180, and what people make of it).
 * No packaged parser serves. Debian's only one for C, libcsv, is under the LGPL, which would bind
 * the static library and the wheel; and it cannot step back from an unclosed quote. */
#include <string.h>

#include "formats/table.h"

enum { LONGEST_RECORD = 16 << 20 }; /* of several lines; past it, a quote counts as unclosed */

typedef struct {
    sw_line line;
    size_t at;
    bool sound; /* every opening quote so far was closed at the end of its field */
} cursor;

static void add_field(sw_csv *csv, sw_span field)
{
    sw_span *fields = csv->fields;

    if (csv->count > SW_MOST_FIELDS)
        return;
    if (csv->count == csv->capacity)
        fields = sw_grow(fields, &csv->capacity, csv->count + 1, sizeof *fields);
    csv->text.failed |= !fields;
    if (fields) {
        csv->fields = fields;
        fields[csv->count++] = field;
    }
}

/* Where the field that starts at `at` ends, if it is not wrapped. */
static size_t field_end(const sw_csv *csv, sw_span line, size_t at)
{
    if (!csv->separator)
        return line.size;
    while (at < line.size && line.bytes[at] != csv->separator)
        at++;
    return at;
}

static size_t skip_spaces(sw_span line, size_t at)
{
    while (at < line.size && line.bytes[at] == ' ')
        at++;
    return at;
}

static void split_plainly(sw_csv *csv, const sw_line *line)
{
    csv->count = 0;
    csv->damaged = line->damaged;
    csv->wrapped = false;
    for (size_t at = 0, end; at <= line->text.size; at = end + 1) {
        end = field_end(csv, line->text, at);
        add_field(csv, (sw_span){line->text.bytes + at, end - at});
    }
}

/* Whether a record from an earlier line crossed this line's end inside quotes, and then failed. So
 * would this one, and following each to its end would take quadratic time. */
static bool is_known_to_fail(const sw_csv *csv, uint64_t line)
{
    return csv->line > csv->failed_from && line < csv->failed_to;
}

/* Copies a wrapped field, from after its opening quote, and stops at the separator behind it. */
static shapwise_status copy_wrapped(sw_csv *csv, cursor *from, shapwise_error *error)
{
    for (;;) {
        const sw_span line = from->line.text;
        const char *quote = memchr(line.bytes + from->at, '"', line.size - from->at);
        const size_t end = quote ? (size_t)(quote - line.bytes) : line.size;

        sw_buffer_add(&csv->text, line.bytes + from->at, end - from->at);
        if (quote && (end + 1 == line.size || quote[1] != '"')) {
            from->at = skip_spaces(line, end + 1);
            from->sound = field_end(csv, line, from->at) == from->at;
            return SHAPWISE_OK;
        }
        if (!quote && is_known_to_fail(csv, from->line.number)) {
            from->sound = false;
            return SHAPWISE_OK;
        }
        sw_buffer_add(&csv->text, line.bytes + end, quote ? 1 : from->line.end_size);
        from->at = quote ? end + 2 : 0;

        const shapwise_status status =
            quote ? SHAPWISE_OK : sw_lines_next(csv->lines, &from->line, error);

        csv->damaged |= from->line.damaged;
        from->sound = from->line.text.bytes && (quote || csv->text.size < LONGEST_RECORD);
        if (status != SHAPWISE_OK || !from->sound)
            return status;
    }
}

/* Copies the fields into `text`, one after the other, and notes only their sizes. */
static shapwise_status copy_fields(sw_csv *csv, cursor *from, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (; status == SHAPWISE_OK && from->sound && from->at <= from->line.text.size; from->at++) {
        const sw_span line = from->line.text;
        const size_t start = csv->text.size, opening = skip_spaces(line, from->at);

        if (opening < line.size && line.bytes[opening] == '"') {
            from->at = opening + 1;
            csv->wrapped = true;
            status = copy_wrapped(csv, from, error);

            /* Excel also wraps a tab-separated field for its commas. */
            csv->needed |= strpbrk(sw_buffer_text(&csv->text) + start, "\t\r\n\",") != NULL;
        } else {
            const size_t size = field_end(csv, line, from->at) - from->at;

            sw_buffer_add(&csv->text, line.bytes + from->at, size);
            csv->stray_quotes |= memchr(line.bytes + from->at, '"', size) != NULL;
            from->at += size;
        }
        add_field(csv, (sw_span){NULL, csv->text.size - start});
    }
    return status;
}

static size_t count_plainly(const sw_csv *csv, sw_span line)
{
    size_t count = 0;

    for (size_t at = 0; at <= line.size; at = field_end(csv, line, at) + 1)
        count++;
    return count;
}

/* Says whether the record that starts with `first` holds up when quotes wrap its fields. */
static shapwise_status split_wrapped(sw_csv *csv, const sw_line *first, bool *sound,
                                     shapwise_error *error)
{
    const size_t plain_count = count_plainly(csv, first->text);
    cursor from = {.line = *first, .sound = true};

    csv->count = 0;
    csv->damaged = first->damaged;
    sw_buffer_truncate(&csv->text, 0);

    const shapwise_status status = copy_fields(csv, &from, error);
    const char *bytes = sw_buffer_text(&csv->text);

    for (size_t i = 0; i < csv->count; bytes += csv->fields[i++].size)
        csv->fields[i].bytes = bytes;
    *sound = from.sound && status == SHAPWISE_OK;
    if (*sound && csv->sparing) {
        const bool whole_rows = from.line.number > first->number && plain_count > 1 &&
                                plain_count == csv->count &&
                                count_plainly(csv, from.line.text) == plain_count;

        *sound = csv->needed && !whole_rows && !csv->stray_quotes;
    }
    if (!*sound && from.line.number > first->number) {
        csv->failed_from = first->number;
        csv->failed_to = from.line.number;
    }
    csv->stray_quotes |= !from.sound;
    return status;
}

static shapwise_status read_record(sw_csv *csv, shapwise_error *error)
{
    const sw_place start = sw_lines_hold(csv->lines);
    sw_line line;
    shapwise_status status = sw_lines_next(csv->lines, &line, error);
    bool done = false;

    csv->count = 0;
    csv->line = line.number;
    csv->wrapped = csv->needed = csv->stray_quotes = false;
    if (line.text.bytes && memchr(line.text.bytes, '"', line.text.size)) {
        status = split_wrapped(csv, &line, &done, error);
        if (status == SHAPWISE_OK && !done) {
            sw_lines_return(csv->lines, start);
            status = sw_lines_next(csv->lines, &line, error);
        }
    }
    if (status == SHAPWISE_OK && line.text.bytes && !done)
        split_plainly(csv, &line);
    sw_lines_release(csv->lines);
    return status == SHAPWISE_OK && csv->text.failed ? sw_no_memory(error) : status;
}

/* Spreadsheets write an empty row as bare separators. A lone "" is one empty cell. */
static bool is_blank(const sw_csv *csv)
{
    for (size_t i = 0; i < csv->count; i++)
        if (sw_span_trim(csv->fields[i]).size)
            return false;
    return csv->separator || !csv->wrapped;
}

shapwise_status sw_csv_next(sw_csv *csv, shapwise_error *error)
{
    shapwise_status status;

    csv->after_blank = false;
    while ((status = read_record(csv, error)) == SHAPWISE_OK && csv->count && is_blank(csv))
        csv->after_blank = true;
    return status;
}

void sw_csv_free(sw_csv *csv)
{
    sw_free(csv->fields);
    sw_buffer_free(&csv->text);
}
