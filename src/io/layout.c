#include "io/layout.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "io/cell.h"

enum {
    HEAD_ROWS = 40,    /* the header is among so many records */
    LONGEST_NAME = 500 /* a longer field is not worth normalising */
};

/* A record near the top of the file, under one separator. */
typedef struct {
    sw_place start;
    size_t width, n_filled, n_numbers, n_known;
    bool after_blank;
    bool indexed;  /* only its first field is empty */
    bool unlikely; /* as a header: it is a comment, or has a number, a date or a time */
} outline;

bool sw_sample_wants_more(const sw_lines *lines, sw_place start, size_t n_rows)
{
    return n_rows < SW_SAMPLE_ROWS || sw_lines_place(lines).offset - start.offset < SW_SAMPLE_BYTES;
}

static bool is_date_or_time(sw_span field)
{
    for (size_t i = 0; i < field.size; i++)
        if (!strchr(i ? "0123456789-/.: " : "0123456789", field.bytes[i]))
            return false;
    return field.size > 0;
}

static shapwise_status outline_record(const sw_delimited *splitter, const sw_names *expected,
                                      outline *record, shapwise_error *error)
{
    sw_arena scratch = {0};

    record->width = splitter->count;
    record->after_blank = splitter->line > record->start.lines_before + 1;
    record->unlikely = sw_span_opens(splitter->fields[0], "# ");
    for (size_t i = 0; i < splitter->count; i++) {
        const sw_span field = sw_span_trim(splitter->fields[i]);
        const bool number = sw_cell_readings(field).marks;

        record->n_filled += field.size > 0;
        record->n_numbers += number;
        record->unlikely |= number || is_date_or_time(field);
        record->n_known += field.size && (number || field.size > LONGEST_NAME
                                              ? sw_names_find_exact(expected, field)
                                              : sw_names_find(expected, field, &scratch))
                                             .count;
    }
    record->indexed =
        record->n_filled + 1 == record->width && !sw_span_trim(splitter->fields[0]).size;

    const bool failed = scratch.failed;

    sw_arena_free(&scratch);
    return failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status outline_head(sw_delimited *splitter, const sw_names *expected,
                                    outline head[HEAD_ROWS], size_t *count, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (*count = 0; status == SHAPWISE_OK && *count < HEAD_ROWS; ++*count) {
        head[*count] = (outline){.start = sw_lines_place(splitter->lines)};
        status = sw_delimited_next(splitter, error);
        if (status != SHAPWISE_OK || splitter->count == 0)
            break;
        if (splitter->count > SW_MOST_FIELDS)
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s: line %" PRIu64 " has over %d fields; give one row a line",
                           sw_lines_name(splitter->lines), splitter->line, SW_MOST_FIELDS);
        status = outline_record(splitter, expected, &head[*count], error);
    }
    return status;
}

static size_t count_as_wide(const outline *head, size_t count, size_t width)
{
    size_t alike = 0;

    for (size_t i = 0; i < count; i++)
        alike += head[i].width == width;
    return alike;
}

/* The first record of the commonest width, but for titles that were padded to it. */
static size_t first_of_body(const outline *head, size_t count)
{
    size_t width = 0, first = 0;

    for (size_t i = 0; i < count; i++)
        if (count_as_wide(head, count, head[i].width) >= count_as_wide(head, count, width))
            width = head[i].width;
    while (head[first].width != width)
        first++;
    if (first && head[first - 1].width + 1 == width && head[first - 1].n_filled > 1)
        return first - 1; /* the rows have row names, or end in a separator */
    for (size_t i = first; i < count && !head[i].n_numbers; i++)
        if (head[i].width == width &&
            head[i].n_filled + head[i].indexed > sw_min_size(width / 2, 2))
            return i;
    return first;
}

/* The best match wins, since a title such as "Age" or "Text" may name a column too. */
static size_t best_match(const outline *head, size_t count)
{
    size_t best = 0;

    for (size_t i = 1; i < count; i++) {
        const bool below_title = head[best].width == 1 && head[i].n_filled > 1 &&
                                 count_as_wide(head + i, count - i, head[i].width) == count - i;

        if (head[i].n_known > head[best].n_known ||
            (head[i].n_known == head[best].n_known && below_title))
            best = i;
    }
    return best;
}

static size_t find_header(const outline *head, size_t count)
{
    const size_t best = best_match(head, count), first = first_of_body(head, count);

    /* One name in the midst of full rows is a cell that happens to read like it. */
    const bool by_chance = head[best].n_known == 1 && first < best && !head[best].after_blank &&
                           head[first].width == head[best].width && head[first].width > 1 &&
                           head[first].n_filled >= head[best].n_filled &&
                           (head[best].unlikely || !head[first].unlikely);

    return head[best].n_known && !by_chance ? best : first;
}

static void read_header(const sw_delimited *splitter, sw_layout *layout)
{
    layout->padded = splitter->count > 1;
    for (size_t i = 0; i < splitter->count; i++) {
        const sw_span field = splitter->fields[i];

        layout->padded &= i == 0 || (field.size && field.bytes[0] == ' ');
        layout->wordy |= memchr(field.bytes, ' ', field.size) != NULL;
    }
}

/* Measures the rows against the header, and finds what a TSV file means by its quotes. */
static shapwise_status read_body(sw_delimited *splitter, sw_layout *layout, shapwise_error *error)
{
    size_t n_wrapped = 0, n_stray = 0, n_wider = 0;
    shapwise_status status;

    sw_lines_return(splitter->lines, layout->start);
    splitter->quotes = SW_QUOTES_WRAP;
    status = sw_delimited_next(splitter, error);
    read_header(splitter, layout);

    const bool wraps_all = splitter->wrapped;

    splitter->quotes = layout->quotes = wraps_all ? SW_QUOTES_WRAP : layout->quotes;
    while (status == SHAPWISE_OK &&
           sw_sample_wants_more(splitter->lines, layout->start, layout->n_rows) &&
           (status = sw_delimited_next(splitter, error)) == SHAPWISE_OK && splitter->count) {
        const bool wider = splitter->count == layout->width + 1;

        layout->n_rows++;
        layout->n_fitting += splitter->count == layout->width;
        layout->n_overhanging += wider && !sw_span_trim(splitter->fields[layout->width]).size;
        n_wider += wider;
        n_wrapped += splitter->wrapped;
        n_stray += splitter->stray_quotes;
    }
    layout->row_names = wraps_all && n_wider == layout->n_rows && layout->n_overhanging < n_wider;
    if (layout->quotes == SW_QUOTES_UNKNOWN && n_wrapped + n_stray)
        layout->quotes = n_wrapped > n_stray ? SW_QUOTES_WRAP : SW_QUOTES_ORDINARY;
    return status;
}

static shapwise_status try_separator(sw_lines *lines, const sw_names *expected, char separator,
                                     char hint, sw_layout *layout, shapwise_error *error)
{
    sw_delimited splitter = {.lines = lines, .separator = separator};
    outline head[HEAD_ROWS];
    size_t count;
    shapwise_status status = outline_head(&splitter, expected, head, &count, error);

    *layout = (sw_layout){.start = sw_lines_place(lines)};
    if (status == SHAPWISE_OK && count) {
        const outline *header = &head[find_header(head, count)];
        const bool tabs = (separator ? separator : hint) == '\t';

        *layout = (sw_layout){.separator = separator,
                              .quotes = tabs ? SW_QUOTES_UNKNOWN : SW_QUOTES_WRAP,
                              .start = header->start,
                              .titled = header != head,
                              .headless = header->n_numbers && !header->n_known,
                              .unlikely = header->unlikely,
                              .n_known = header->n_known,
                              .width = header->width};
        status = read_body(&splitter, layout, error);
    }
    sw_delimited_free(&splitter);
    return status;
}

/* The share of the rows that a layout of several columns accounts for, if that is most of them. */
static double fit(const sw_layout *layout)
{
    const double share =
        (double)(layout->n_fitting + layout->n_overhanging + 1) / (double)(layout->n_rows + 1);

    return layout->width < 2 ? 0 : layout->row_names ? 1 : share > 0.5 ? share : 0;
}

static bool is_better(const sw_layout *new, const sw_layout *old, size_t n_expected)
{
    if (new->n_known != old->n_known)
        return new->n_known > old->n_known;
    if (new->n_known) /* a title is narrower than the header */
        return new->width > old->width;
    if (new->width > 1 && new->headless && !old->headless && !old->titled && old->width == 1 &&
        n_expected == 1)
        return false; /* one name, above numbers with decimal commas */
    if (!fit(new) || !fit(old))
        return fit(new) > fit(old);
    if (new->headless != old->headless)
        return old->headless;

    /* Commas also stand in numbers and in sentences; the other separators hardly do. */
    return old->separator == ',' ? fit(new) >= fit(old) : fit(new) > fit(old);
}

shapwise_status sw_layout_find(sw_lines *lines, const sw_names *expected, char hint,
                               sw_layout *layout, shapwise_error *error)
{
    const char separators[] = {hint == '\t' ? '\t' : ',', hint == '\t' ? ',' : '\t', ';', '|'};
    const sw_place start = sw_lines_hold(lines);
    shapwise_status status = try_separator(lines, expected, '\0', hint, layout, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < sizeof separators; i++) {
        sw_layout other;

        sw_lines_return(lines, start);
        status = try_separator(lines, expected, separators[i], hint, &other, error);
        if (status == SHAPWISE_OK && is_better(&other, layout, expected->count))
            *layout = other;
    }
    sw_lines_return(lines, start);
    sw_lines_release(lines);
    return status;
}
