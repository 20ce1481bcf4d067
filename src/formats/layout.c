#include "formats/layout.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "formats/cells.h"

enum {
    HEAD_RECORDS = SW_MOST_TITLES + 24,
    LONGEST_NAME = 500 /* a longer field is not worth normalising */
};

/* What matters of a record near the top of the file. Data are numbers and missing markers. */
typedef struct {
    sw_place start;
    uint64_t line;
    size_t width, n_filled, n_data, n_known;
    size_t n_coded;  /* single words with a digit, such as ids and dates */
    size_t n_spaced; /* fields that follow a separator and a space */
    bool after_blank, comment, wordy, lettered, wrapped;
    bool opens_with_data, opens_empty, opens_with_zero, ends_empty;
    bool counts; /* 0, 1, 2 and so on, as pandas heads a frame without names */
} outline;

/* The top of the file, under one separator. */
typedef struct {
    char separator;
    size_t count;
    outline records[HEAD_RECORDS];
    uint64_t damaged;
} head;

static size_t count_any(sw_span text, char first, char last)
{
    size_t count = 0;

    for (size_t i = 0; i < text.size; i++)
        count += text.bytes[i] >= first && text.bytes[i] <= last;
    return count;
}

static void outline_field(const sw_csv *csv, size_t i, const sw_names *expected, outline *record,
                          sw_arena *scratch)
{
    const sw_span field = sw_span_trim(csv->fields[i]);
    const bool data = field.size && (sw_cell_is_missing(field) || sw_cell_marks(field));
    const size_t n_spaces = count_any(field, ' ', ' ');
    double number;

    if (i == 0) {
        record->opens_with_data = data;
        record->opens_empty = !field.size;
        record->opens_with_zero = sw_span_equals(field, "0");
    }
    record->ends_empty = !field.size;
    record->n_spaced += i && sw_span_opens(csv->fields[i], " ");
    if (!field.size) {
        record->counts &= i == 0;
        return;
    }
    record->counts &= sw_number_parse(field.bytes, field.size, &number) &&
                      number == (double)record->n_filled && !count_any(field, '.', '.');
    record->n_filled++;
    record->n_data += data;
    record->n_coded += !n_spaces && count_any(field, '0', '9');
    record->lettered |=
        count_any(field, 'A', 'z') || sw_utf8_count(field.bytes, field.size) < field.size;
    record->wordy |= n_spaces > 1;
    record->n_known += (data || field.size > LONGEST_NAME ? sw_names_find_exact(expected, field)
                                                          : sw_names_find(expected, field, scratch))
                           .count > 0;
}

static shapwise_status read_head(sw_lines *lines, const sw_names *expected, char separator,
                                 head *top, shapwise_error *error)
{
    sw_csv csv = {.lines = lines, .separator = separator};
    shapwise_status status = SHAPWISE_OK;

    top->separator = separator;
    top->damaged = 0;
    for (top->count = 0; status == SHAPWISE_OK && top->count < HEAD_RECORDS; top->count++) {
        const sw_place start = sw_lines_place(lines);
        outline *record = &top->records[top->count];
        sw_arena scratch = {0};

        if ((status = sw_csv_next(&csv, error)) != SHAPWISE_OK || !csv.count)
            break;
        *record = (outline){.start = start,
                            .line = csv.line,
                            .width = csv.count,
                            .after_blank = csv.after_blank,
                            .comment = sw_span_opens(csv.fields[0], "# "),
                            .wrapped = csv.wrapped && !csv.stray_quotes,
                            .counts = true};
        if (csv.damaged && !top->damaged)
            top->damaged = csv.line;
        if (csv.count > SW_MOST_FIELDS)
            status = sw_fail(error, SHAPWISE_INVALID,
                             "line %" PRIu64 " has over %d fields; give one row a line", csv.line,
                             SW_MOST_FIELDS);
        for (size_t i = 0; status == SHAPWISE_OK && i < csv.count; i++)
            outline_field(&csv, i, expected, record, &scratch);
        if (scratch.failed)
            status = sw_no_memory(error);
        sw_arena_free(&scratch);
    }
    sw_csv_free(&csv);
    return status;
}

static size_t count_as_wide(const head *top, size_t first, size_t width)
{
    size_t count = 0;

    for (size_t i = first; i < top->count; i++)
        count += top->records[i].width == width;
    return count;
}

/* ---- A header that has expected names ---- */

/* One name below the first line may be a cell or a text that happens to read so. */
static bool is_by_chance(const head *top, size_t i, bool by_default)
{
    const outline *record = &top->records[i], *above = record - (i > 0);
    const bool apart = record->after_blank || above->comment;
    const bool among_rows =
        !apart && above->width == record->width && above->n_filled >= record->n_filled;
    const size_t n_fitting =
        count_as_wide(top, i + 1, record->width) + count_as_wide(top, i + 1, record->width + 1);

    if (i == 0 || record->n_known > 1)
        return false;
    if (record->comment || (among_rows && record->n_data))
        return true;
    if (by_default && record->width == 1 && i + 1 < top->count && record[1].after_blank)
        return true;
    return by_default && ((among_rows && (record->width == 1 || !above->n_coded)) ||
                          record->n_spaced || 2 * n_fitting <= top->count - i - 1);
}

/* A title such as "Age" or "Text" may name a column too, but it has fewer cells. */
static bool is_better(const outline *record, const outline *best)
{
    if (record->n_known != best->n_known)
        return record->n_known > best->n_known;
    if (record->line == best->line)
        return record->width > best->width;
    return best->n_filled + best->opens_empty == 1 && record->n_filled + record->opens_empty > 1;
}

/* `top->count` if there is none. */
static size_t find_named(const head *top, bool by_default)
{
    size_t best = top->count;

    for (size_t i = 0; i < top->count && i <= SW_MOST_TITLES; i++)
        if (top->records[i].n_known && !is_by_chance(top, i, by_default) &&
            (best == top->count || is_better(&top->records[i], &top->records[best])))
            best = i;
    return best;
}

/* ---- A table without them ---- */

/* How many records have the commonest width above 1. */
static size_t find_width(const head *top, size_t *width)
{
    size_t most = 0;

    *width = 1;
    for (size_t i = 0; i < top->count; i++) {
        const size_t count = count_as_wide(top, 0, top->records[i].width);

        if (top->records[i].width > 1 && count >= most) {
            most = count;
            *width = top->records[i].width;
        }
    }
    return most;
}

/* A title is of another width than the table, or was padded to it. It never opens with a number. */
static bool is_title(const outline *record, const outline *next, size_t width)
{
    if (record->comment || record->opens_with_data)
        return record->comment;
    if (record->width != width) /* but the header above row names lacks just one field */
        return record->width + 1 != width || record->n_filled == 1 || record->n_data ||
               !next->n_data;
    return !record->n_data && !next->n_data &&
           ((next->after_blank && record->n_filled == 1) ||
            (record->ends_empty && record->n_filled < next->n_filled + next->opens_empty));
}

static sw_header judge_header(const outline *first, const outline *next, bool numbers)
{
    const bool indexed = first->opens_empty && next->opens_with_zero;

    if (first->counts)
        return indexed && numbers ? SW_HEADER_LIKELY : SW_HEADER_DOUBTFUL;
    if (first->n_data)
        return SW_HEADER_NONE;
    if (numbers)
        return first->lettered && (next->n_data || next == first) ? SW_HEADER_LIKELY
                                                                  : SW_HEADER_DOUBTFUL;
    return first->width > 1 && !first->wordy && !first->n_coded && next->n_coded &&
                   first->n_filled + indexed >= next->n_filled
               ? SW_HEADER_LIKELY
               : SW_HEADER_DOUBTFUL;
}

/* Sentences have commas too, but seldom as many in each, with no space or number beside them. */
static bool is_tabular(const head *top, size_t first, size_t width)
{
    size_t count = 0;

    for (const outline *record = top->records + first; record < top->records + top->count; record++)
        count += record->width == width &&
                 (record->n_spaced + 1 < width || record->n_data || top->separator == '\t');
    return width > 1 && count > (width == 2 && top->separator != '\t') &&
           2 * count >= top->count - first + (count < 2) && 3 * count > top->count;
}

/* ---- The whole ---- */

static sw_layout describe(const head *top, size_t first, sw_header kind, bool tabs)
{
    const outline *header = &top->records[first];
    size_t n_wider = 0, n_overhanging = 0;
    sw_layout layout = {.separator = top->separator,
                        .sparing = (top->separator == '\t' || (tabs && !top->separator)) &&
                                   !header->wrapped,
                        .start = header->start,
                        .line = header->line,
                        .header = kind,
                        .padded = header->width > 1 && header->n_spaced + 1 == header->width,
                        .width = header->width,
                        .damaged = top->damaged};

    for (const outline *row = top->records; row < top->records + top->count; row++) {
        const bool wider = row > header && row->width == header->width + 1;

        n_wider += wider;
        n_overhanging += wider && row->ends_empty;
        if (row < header && row->width == header->width && !row->comment &&
            2 * row->n_data > row->width - row->opens_with_data && row->width > 1)
            layout.row_above = row->line;
    }

    const size_t n_fitting = count_as_wide(top, first + 1, header->width);

    layout.row_names = header->wrapped && !n_fitting && n_overhanging < n_wider;
    if (layout.row_names || n_overhanging > n_fitting)
        layout.width++;
    else if (header->ends_empty && count_as_wide(top, first + 1, header->width - 1) > n_fitting)
        layout.width--;
    return layout;
}

static sw_layout describe_unnamed(const head *top, const sw_layout_request *request)
{
    const outline *records = top->records;
    size_t width, first = 0;

    find_width(top, &width);
    while (first + 1 < top->count && is_title(&records[first], &records[first + 1], width))
        first++;

    const outline *next = &records[first + (first + 1 < top->count)];
    sw_layout layout = describe(top, first, judge_header(&records[first], next, request->n_numbers),
                                request->tabs);

    layout.tabular = is_tabular(top, first, width);
    return layout;
}

shapwise_status sw_layout_find(sw_lines *lines, const sw_layout_request *request, sw_layout *layout,
                               shapwise_error *error)
{
    /* Commas also stand in numbers and sentences, so a later separator wins a tie of widths. */
    static const char separators[] = {'\0', ',', '|', ';', '\t'};
    const sw_place start = sw_lines_hold(lines);
    shapwise_status status = SHAPWISE_OK;
    outline named = {0};
    size_t most_alike = 0, width;
    head top;

    *layout = (sw_layout){.start = start, .header = SW_HEADER_DOUBTFUL};
    for (size_t i = 0; status == SHAPWISE_OK && i < sizeof separators; i++) {
        status = read_head(lines, request->expected, separators[i], &top, error);
        sw_lines_return(lines, start);
        if (status != SHAPWISE_OK || !top.count)
            continue;

        const size_t at = find_named(&top, request->by_default), alike = find_width(&top, &width);

        if (at < top.count && is_better(&top.records[at], &named)) {
            named = top.records[at];
            *layout = describe(&top, at, SW_HEADER_NAMED, request->tabs);
        } else if (!named.n_known && (i == 0 || (alike && alike >= most_alike))) {
            const sw_layout other = describe_unnamed(&top, request);

            /* A model of one column takes 1,5 below a lone name for one number. */
            const bool one_number = request->n_numbers == 1 && other.header == SW_HEADER_NONE &&
                                    layout->header == SW_HEADER_LIKELY && other.separator == ',';

            if (i == 0 || (request->n_numbers ? !one_number : other.tabular)) {
                *layout = other;
                most_alike = alike;
            }
        }
    }
    sw_lines_release(lines);
    return status;
}
