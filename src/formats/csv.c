/* Splitting the lines of a CSV or TSV file into fields (RFC 4180, and what people make of it).
 * No packaged parser serves. Debian's only one for C, libcsv, is under the LGPL, which would bind
 * the static library and the wheel; and it cannot step back from an unclosed quote. */
#include <string.h>

#include "formats/table.h"

enum { LONGEST_RECORD = 16 << 20 }; /* of several lines; past it, a quote counts as unclosed */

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

static void split_plainly(sw_csv *csv, sw_line line)
{
    csv->count = 0;
    csv->damaged = line.damaged;
    csv->wrapped = false;
    for (size_t at = 0, end; line.text.bytes && at <= line.text.size; at = end + 1) {
        end = field_end(csv, line.text, at);
        add_field(csv, (sw_span){line.text.bytes + at, end - at});
    }
}

/* Whether a record from an earlier line crossed this line's end inside quotes, and then failed. So
 * would this one, and following each to its end would take quadratic time. */
static bool is_known_to_fail(const sw_csv *csv, uint64_t line)
{
    return csv->line > csv->failed_from && line < csv->failed_to;
}

/* Copies a wrapped field from `*at`, after its opening quote, and moves `line` and `at` behind it.
 * Says whether it was closed at the end of its field. */
static bool copy_wrapped(sw_csv *csv, sw_line *line, size_t *at)
{
    while (line->text.bytes) {
        const sw_span text = line->text;
        const char *quote = memchr(text.bytes + *at, '"', text.size - *at);
        const size_t end = quote ? (size_t)(quote - text.bytes) : text.size;

        sw_buffer_add(&csv->text, text.bytes + *at, end - *at + (quote ? 0 : line->end_size));
        if (!quote) {
            csv->cut = !line->end_size && line->number == csv->line && !csv->sparing;
            if (is_known_to_fail(csv, line->number) || csv->text.size >= LONGEST_RECORD)
                break;
            *line = sw_lines_next(csv->lines);
            *at = 0;
            csv->damaged |= line->damaged;
        } else if (end + 1 < text.size && quote[1] == '"') {
            sw_buffer_add_char(&csv->text, '"');
            *at = end + 2;
        } else {
            *at = skip_spaces(text, end + 1);
            return field_end(csv, text, *at) == *at;
        }
    }
    return false;
}

static size_t count_plainly(const sw_csv *csv, sw_span line)
{
    size_t count = 0;

    for (size_t at = 0; at <= line.size; at = field_end(csv, line, at) + 1)
        count++;
    return count;
}

/* Says whether the record that starts with `line` holds up when quotes wrap its fields. They are
 * copied into `text`, one after the other. */
static bool split_wrapped(sw_csv *csv, sw_line line)
{
    const size_t plain_count = count_plainly(csv, line.text);
    bool sound = true, needed = false;

    sw_buffer_truncate(&csv->text, 0);
    for (size_t at = 0; sound && at <= line.text.size; at++) {
        const size_t start = csv->text.size, opening = skip_spaces(line.text, at);

        if (opening < line.text.size && line.text.bytes[opening] == '"') {
            at = opening + 1;
            csv->wrapped = true;
            sound = copy_wrapped(csv, &line, &at);

            /* Excel also wraps a tab-separated field for its commas. */
            needed |= strpbrk(sw_buffer_text(&csv->text) + start, "\t\r\n\",") != NULL;
        } else {
            const size_t size = field_end(csv, line.text, at) - at;

            sw_buffer_add(&csv->text, line.text.bytes + at, size);
            csv->stray_quotes |= memchr(line.text.bytes + at, '"', size) != NULL;
            at += size;
        }
        add_field(csv, (sw_span){NULL, csv->text.size - start});
    }
    for (size_t i = 0, at = 0; i < csv->count; at += csv->fields[i++].size)
        csv->fields[i].bytes = sw_buffer_text(&csv->text) + at;
    csv->stray_quotes |= !sound;
    if (sound && csv->sparing) {
        const bool whole_rows = line.number > csv->line && plain_count > 1 &&
                                plain_count == csv->count &&
                                count_plainly(csv, line.text) == plain_count;

        sound = needed && !whole_rows && !csv->stray_quotes;
    }
    if (!sound && line.number > csv->line) {
        csv->failed_from = csv->line;
        csv->failed_to = line.number;
    }
    return sound;
}

static void read_record(sw_csv *csv)
{
    const sw_place start = sw_lines_hold(csv->lines);
    const sw_line line = sw_lines_next(csv->lines);

    csv->count = 0;
    csv->line = line.number;
    csv->damaged = line.damaged;
    csv->wrapped = csv->cut = csv->stray_quotes = false;
    if (!line.text.size || !memchr(line.text.bytes, '"', line.text.size)) {
        split_plainly(csv, line);
    } else if (!split_wrapped(csv, line)) {
        sw_lines_return(csv->lines, start);
        split_plainly(csv, sw_lines_next(csv->lines));
    }
    sw_lines_release(csv->lines, sw_lines_place(csv->lines));
}

/* Spreadsheets write an empty row as bare separators. A lone "" is one empty cell. */
static bool is_blank(const sw_csv *csv)
{
    for (size_t i = 0; i < csv->count; i++)
        if (sw_span_trim(csv->fields[i]).size)
            return false;
    return csv->separator || !csv->wrapped;
}

bool sw_csv_next(sw_csv *csv)
{
    csv->after_blank = false;
    for (read_record(csv); csv->count && is_blank(csv); read_record(csv))
        csv->after_blank = true;
    if (csv->text.failed)
        csv->count = 0;
    return csv->count > 0;
}
