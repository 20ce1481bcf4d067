/* A row's text, its words marked by their background or, without colour, by signs beneath. A pair
 * stands side by side. */
#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "core/options.h"
#include "report/terminal.h"

enum { NARROWEST_SIDE = 32, WIDEST_SIDE = 60 };

static const char white_space[] = " \t\r\n";

/* Shares of the largest value, below which a word is left unmarked. */
static const double faintest_shade = 0.04, faintest_sign = 0.1;

size_t sw_get_place(const shapwise_value *object, const char *key)
{
    const double number = sw_get_number(object, key, 0);

    return number > 0 && number <= UINT32_MAX ? (size_t)number : 0;
}

sw_span sw_report_extent(const shapwise_record *record, const shapwise_value *extent)
{
    const char *text = sw_get_place(extent, "side") ? record->text_pair : record->text;
    const size_t start = sw_get_place(extent, "start"), end = sw_get_place(extent, "end");

    if (!text || end <= start)
        return sw_span_of("");
    text += sw_utf8_skip(text, start);
    return (sw_span){text, sw_utf8_skip(text, end - start)};
}

typedef struct {
    sw_terminal *terminal;
    sw_buffer signs;  /* the line beneath the current one */
    sw_buffer widths; /* a size_t for each finished line */
    bool after_space;
    const char *brackets[2]; /* where the explained span opens and closes, until they are drawn */
} flow;

static void newline(flow *text)
{
    sw_buffer_add(&text->widths, (const char *)&text->terminal->column, sizeof(size_t));
    sw_terminal_newline(text->terminal);
}

static void end_line(flow *text)
{
    newline(text);
    if (text->signs.size) {
        sw_terminal_text(text->terminal, SW_STYLE_PLAIN, text->signs.bytes);
        newline(text);
        sw_buffer_truncate(&text->signs, 0);
    }
}

static void underline(flow *text, size_t from, char sign)
{
    for (size_t at = text->signs.size; sign && at < text->terminal->column; at++)
        sw_buffer_add(&text->signs, at < from ? " " : &sign, 1);
}

/* Adds text that has no white space. A space before it takes `gap_style`. */
static void add_piece(flow *text, const char *bytes, size_t size, sw_style style, char sign,
                      sw_style gap_style)
{
    sw_terminal *terminal = text->terminal;
    const size_t width = sw_glyphs_width(bytes, size);

    /* A column stays free for punctuation, which should not start a line. */
    if (terminal->column > SW_INDENT &&
        terminal->column + width + (text->after_space ? 2 : 0) > terminal->width)
        end_line(text);
    else if (terminal->column > SW_INDENT && text->after_space)
        sw_terminal_text(terminal, gap_style, " ");
    text->after_space = false;
    for (size_t at = 0; at < size;) {
        if (at)
            end_line(text);
        sw_terminal_pad_to(terminal, SW_INDENT);

        const size_t from = terminal->column;

        at += sw_terminal_fill(terminal, style, bytes + at, size - at);
        underline(text, from, sign);
    }
}

static void add_stretch(flow *text, const char *bytes, size_t size, sw_style style, char sign)
{
    for (size_t at = 0; at < size;) {
        size_t end = at;

        while (end < size && !strchr(white_space, bytes[end]))
            end++;
        if (end > at)
            add_piece(text, bytes + at, end - at, style, sign, at ? style : SW_STYLE_PLAIN);
        text->after_space |= end < size;
        at = end + 1;
    }
}

/* The same for a part of the row's text, which may hold an end of the explained span. */
static void add_part(flow *text, const char *start, const char *end, sw_style style, char sign)
{
    static const char *const marks[] = {"⟦", "⟧"};

    for (size_t k = 0; k < 2; k++) {
        const char *edge = text->brackets[k];

        if (!edge || edge < start || edge > end || (k == 0 && edge == end))
            continue;
        add_stretch(text, start, (size_t)(edge - start), k && !style ? SW_STYLE_BOLD : style, sign);
        add_piece(text, marks[k], strlen(marks[k]), SW_STYLE_BOLD, 0, SW_STYLE_PLAIN);
        text->brackets[k] = NULL;
        start = edge;
    }
    add_stretch(text, start, (size_t)(end - start), style, sign);
}

static void add_word(flow *text, const char *start, const char *end, const shapwise_record *record,
                     size_t word, double largest)
{
    const double value = record->values ? record->values[word] : 0;
    const bool unsure = record->low && sw_spans_zero(record->low[word], record->high[word]);
    const double share = unsure || !isfinite(value) || largest == 0 ? 0 : fabs(value) / largest;
    const size_t shade = sw_min_size((size_t)(share * SW_SHADES), SW_SHADES - 1);
    const sw_style first_shade = value > 0 ? SW_STYLE_ON_RAISES : SW_STYLE_ON_LOWERS;
    const char *sign = text->terminal->color || share < faintest_sign ? "" : value > 0 ? "+" : "-";

    add_part(text, start, end,
             share < faintest_shade ? SW_STYLE_PLAIN : (sw_style)(first_shade + shade), *sign);
}

/* What the model never read is not worth a screenful. */
static void add_unread(flow *text, const char *start, const char *end)
{
    const size_t count = sw_utf8_count(start, (size_t)(end - start));
    const char *note = sw_terminal_format(text->terminal, " [%zu characters, unread] ", count);

    if (count)
        add_stretch(text, note, strlen(note), SW_STYLE_DIM, 0);
}

/* An audit's "rest" is the sum of all other words, and has no place in the text. */
static double largest_value(const shapwise_record *record)
{
    double largest = 0;

    for (size_t i = 0; record->values && i < record->n_features; i++)
        if (isfinite(record->values[i]) &&
            strcmp(sw_get_string(sw_feature_details(record, i), "unit", ""), "rest") != 0)
            largest = fmax(largest, fabs(record->values[i]));
    return largest;
}

/* Marks the words from `*word` on that lie in this side. Without offsets, they are searched for. */
static void add_side(flow *text, const shapwise_record *record, uint8_t side, size_t *word)
{
    const char *whole = side ? record->text_pair : record->text, *end = whole + strlen(whole);
    const int64_t cut = side ? record->pair_truncated_at : record->truncated_at;
    const double largest = largest_value(record);
    const sw_span span = sw_report_extent(record, sw_get(record->details, "span"));
    uint64_t offset = sw_get_place(record->details, side ? "pair_read_from" : "read_from");
    const char *rest = whole + sw_utf8_skip(whole, offset);

    if (span.size && side == sw_get_place(sw_get(record->details, "span"), "side")) {
        text->brackets[0] = span.bytes;
        text->brackets[1] = span.bytes + span.size;
    }
    add_unread(text, whole, rest);
    for (; *word < record->n_features; ++*word) {
        const size_t i = *word;
        const char *start = record->start ? NULL : strstr(rest, record->names[i]);
        size_t size = strlen(record->names[i]);

        if (record->start && (record->side && record->side[i]) == side) {
            if (record->start[i] < offset)
                continue;
            start = rest + sw_utf8_skip(rest, record->start[i] - offset);
            size = sw_utf8_skip(start, record->end[i] - record->start[i]);
            offset = record->end[i];
        }
        if (!start)
            break;
        add_part(text, rest, start, SW_STYLE_PLAIN, 0);
        add_word(text, start, start + size, record, i, largest);
        rest = start + size;
    }

    const char *read = cut < 0 ? end : whole + sw_utf8_skip(whole, (size_t)cut);

    add_part(text, rest, read > rest ? read : rest, SW_STYLE_PLAIN, 0);
    add_unread(text, read > rest ? read : rest, end);
    if (text->terminal->column)
        end_line(text);
}

/* Returns the widths of its lines, in the terminal's arena. */
static const char *draw_side(sw_terminal *terminal, const shapwise_record *record, uint8_t side,
                             size_t *word)
{
    flow text = {.terminal = terminal};

    if (record->text_pair) {
        const bool held =
            sw_chosen(sw_get_string(record->details, "held", NULL), side ? "text_pair" : "text");

        sw_terminal_pad_to(terminal, SW_INDENT);
        sw_terminal_text(terminal, SW_STYLE_DIM, side ? "paired with" : "text");
        sw_terminal_text(terminal, SW_STYLE_DIM, held ? " (held fixed)" : "");
        newline(&text);
    }
    add_side(&text, record, side, word);
    terminal->arena.failed |= text.signs.failed;
    sw_buffer_free(&text.signs);
    return sw_buffer_move(&text.widths, &terminal->arena);
}

/* Copies the next line of `*lines`, if there is one. */
static void copy_line(sw_terminal *terminal, const char **lines)
{
    const size_t size = strcspn(*lines, "\n");

    sw_buffer_add(terminal->out, *lines, size);
    *lines += size + ((*lines)[size] != 0);
}

/* A terminal would run right-to-left lines of both columns together. */
static bool reads_leftwards(const char *text)
{
    for (size_t size = strlen(text); size;) {
        const sw_glyph glyph = sw_glyph_at(text, size);

        if (glyph.right_to_left)
            return true;
        text += glyph.size;
        size -= glyph.size;
    }
    return false;
}

static void draw_side_by_side(sw_terminal *terminal, const shapwise_record *record, size_t width)
{
    sw_buffer *const out = terminal->out, sides[2] = {0};
    const size_t full_width = terminal->width;
    const char *widths[2];
    size_t word = 0;

    terminal->width = width;
    for (uint8_t side = 0; side < 2; side++) {
        terminal->out = &sides[side];
        widths[side] = draw_side(terminal, record, side, &word);
        terminal->arena.failed |= sides[side].failed;
    }
    terminal->out = out;
    terminal->width = full_width;

    const char *left = sw_buffer_text(&sides[0]), *right = sw_buffer_text(&sides[1]);

    for (size_t line = 0; !terminal->arena.failed && (*left || *right); line++) {
        if (*left)
            memcpy(&terminal->column, widths[0] + line * sizeof(size_t), sizeof(size_t));
        copy_line(terminal, &left);
        sw_terminal_pad_to(terminal, width + 1);
        sw_terminal_text(terminal, SW_STYLE_DIM, "│");
        copy_line(terminal, &right);
        sw_terminal_newline(terminal);
    }
    sw_buffer_free(&sides[0]);
    sw_buffer_free(&sides[1]);
}

void sw_view_text(sw_terminal *terminal, const shapwise_record *record)
{
    const size_t half = terminal->width / 2 - 1;
    size_t word = 0;

    if (record->text_pair && half >= NARROWEST_SIDE && !reads_leftwards(record->text)) {
        draw_side_by_side(terminal, record, sw_min_size(half, WIDEST_SIDE));
        return;
    }
    draw_side(terminal, record, 0, &word);
    if (record->text_pair)
        draw_side(terminal, record, 1, &word);
}

static void draw_labelled(sw_terminal *terminal, const char *label, const char *whole, sw_span span)
{
    flow text = {.terminal = terminal};

    if (span.size) {
        text.brackets[0] = span.bytes;
        text.brackets[1] = span.bytes + span.size;
    }
    add_stretch(&text, label, strlen(label), SW_STYLE_DIM, 0);
    add_part(&text, whole, whole + strlen(whole), SW_STYLE_PLAIN, 0);
    sw_terminal_newline(terminal);
    sw_buffer_free(&text.widths);
}

void sw_view_response(sw_terminal *terminal, const shapwise_record *record)
{
    const shapwise_record response = {.text = sw_get_string(record->details, "response", "")};
    const char *query = sw_get_string(record->details, "query", "");

    if (*query)
        draw_labelled(terminal, "Query: ", query, sw_span_of(""));
    draw_labelled(terminal, "Response: ", response.text,
                  sw_report_extent(&response, sw_get(record->details, "response_span")));
}
