/* A text with its words marked: by their background, or without colour by signs beneath them. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "report/glyph.h"
#include "report/view.h"
#include "report/wording.h"

static const char white_space[] = " \t\r\n";

/* Shares of the largest value, below which a word is left unmarked. */
static const double faintest_shade = 0.04, faintest_sign = 0.1;

typedef struct {
    sw_terminal *terminal;
    sw_buffer signs; /* the line beneath the current one */
    bool after_space;
} flow;

static void end_line(flow *text)
{
    sw_terminal_newline(text->terminal);
    if (text->signs.size) {
        sw_terminal_text(text->terminal, SW_STYLE_PLAIN, text->signs.bytes);
        sw_terminal_newline(text->terminal);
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

static void add_word(flow *text, const char *bytes, size_t size, const shapwise_record *record,
                     size_t word, double largest)
{
    const double value = record->values ? record->values[word] : 0;
    const bool unsure = record->low && sw_spans_zero(record->low[word], record->high[word]);
    const double share = unsure || !isfinite(value) || largest == 0 ? 0 : fabs(value) / largest;
    const size_t shade = sw_min_size((size_t)(share * SW_SHADES), SW_SHADES - 1);
    const sw_style first_shade = value > 0 ? SW_STYLE_ON_RAISES : SW_STYLE_ON_LOWERS;
    const char *sign = text->terminal->color || share < faintest_sign ? "" : value > 0 ? "+" : "-";

    add_stretch(text, bytes, size,
                share < faintest_shade ? SW_STYLE_PLAIN : (sw_style)(first_shade + shade), *sign);
}

/* What the model never read is not worth a screenful. */
static void add_unread(flow *text, const char *rest)
{
    const size_t count = sw_utf8_count(rest, strlen(rest));
    const char *note = sw_terminal_format(text->terminal, " [%zu more characters, unread]", count);

    if (count)
        add_stretch(text, note, strlen(note), SW_STYLE_DIM, 0);
}

/* Marks the words from `*word` on that lie in `rest`. Without offsets, they are searched for. */
static void add_side(flow *text, const shapwise_record *record, uint8_t side, size_t *word,
                     double largest)
{
    const char *rest = side ? record->text_pair : record->text;
    const int64_t cut = side ? record->pair_truncated_at : record->truncated_at;
    uint64_t offset = 0;

    if (!rest)
        return;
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
        add_stretch(text, rest, (size_t)(start - rest), SW_STYLE_PLAIN, 0);
        add_word(text, start, size, record, i, largest);
        rest = start + size;
    }
    if (cut >= 0)
        add_unread(text, rest);
    else
        add_stretch(text, rest, strlen(rest), SW_STYLE_PLAIN, 0);
    if (text->terminal->column)
        end_line(text);
}

void sw_view_text(sw_terminal *terminal, const shapwise_record *record)
{
    flow text = {.terminal = terminal};
    double largest = 0;
    size_t word = 0;

    for (size_t i = 0; record->values && i < record->n_features; i++)
        if (isfinite(record->values[i]))
            largest = fmax(largest, fabs(record->values[i]));
    if (record->text)
        add_side(&text, record, 0, &word, largest);
    if (record->text_pair) {
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, "paired with");
        add_side(&text, record, 1, &word, largest);
    }
    terminal->arena.failed |= text.signs.failed;
    sw_buffer_free(&text.signs);
}
