/* Glyphs and their widths; then styled text, paragraphs, numbers and tables made of them. */
#include "report/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "base/number.h"
#include "base/system/process.h"

/* ---- Glyphs ---- */

enum { EMOJI_SELECTOR = 0xFE0F, FIRST_FLAG_LETTER = 0x1F1E6, LAST_FLAG_LETTER = 0x1F1FF };

/* The bytes of the character, or 0 if they are invalid. */
static size_t decode(const char *text, size_t size, utf8proc_int32_t *code)
{
    const utf8proc_ssize_t step =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, code);

    return step > 0 ? (size_t)step : 0;
}

static bool is_unsafe(utf8proc_int32_t code)
{
    const bool separates_or_overrides = code >= 0x2028 && code <= 0x202E;
    const bool isolates = code >= 0x2066 && code <= 0x2069;

    return code < 0x20 || (code >= 0x7F && code < 0xA0) || separates_or_overrides || isolates;
}

static sw_glyph escaped(unsigned code, size_t size)
{
    sw_glyph glyph = {.size = size};
    const char *form = code < 0x100 ? "\\x%02x" : "\\u%04x";

    if (code == '\t' || code == '\n' || code == '\r')
        form = code == '\t' ? "\\t" : code == '\n' ? "\\n" : "\\r";
    glyph.width = (size_t)snprintf(glyph.stand_in, sizeof glyph.stand_in, form, code);
    return glyph;
}

sw_glyph sw_glyph_at(const char *text, size_t size)
{
    utf8proc_int32_t code, next, state = 0;
    sw_glyph glyph = {.size = decode(text, size, &code)};

    if (!glyph.size)
        return escaped((unsigned char)*text, 1);
    if (is_unsafe(code))
        return escaped((unsigned)code, glyph.size);

    const utf8proc_property_t *facts = utf8proc_get_property(code);
    bool wide = facts->charwidth == 2 || (code >= FIRST_FLAG_LETTER && code <= LAST_FLAG_LETTER);

    glyph.width = facts->charwidth;
    glyph.right_to_left = facts->bidi_class == UTF8PROC_BIDI_CLASS_R ||
                          facts->bidi_class == UTF8PROC_BIDI_CLASS_AL ||
                          facts->bidi_class == UTF8PROC_BIDI_CLASS_AN;
    for (size_t step; (step = decode(text + glyph.size, size - glyph.size, &next)); code = next) {
        if (is_unsafe(next) || utf8proc_grapheme_break_stateful(code, next, &state))
            break;
        glyph.size += step;
        glyph.width += (size_t)utf8proc_charwidth(next);
        wide |= next == EMOJI_SELECTOR;
    }
    if (wide) /* however many characters an emoji joins */
        glyph.width = 2;
    return glyph;
}

void sw_glyph_put(sw_buffer *out, const sw_glyph *glyph, const char *text)
{
    if (*glyph->stand_in)
        sw_buffer_add_text(out, glyph->stand_in);
    else
        sw_buffer_add(out, text, glyph->size);
}

size_t sw_glyphs_width(const char *text, size_t size)
{
    size_t width = 0;

    for (size_t at = 0; at < size;) {
        const sw_glyph glyph = sw_glyph_at(text + at, size - at);

        width += glyph.width;
        at += glyph.size;
    }
    return width;
}

/* ---- Text ---- */

enum { NARROWEST_COLUMN = 6 };

/* Orange and blue stay apart in every common kind of colour blindness. Each background sets the
 * ink too, so that it suits dark and light terminals. */
static const char *const codes[] = {[SW_STYLE_BOLD] = "1",
                                    [SW_STYLE_DIM] = "38;5;244",
                                    [SW_STYLE_WARNING] = "1;38;5;169",
                                    [SW_STYLE_RAISES] = "38;5;208",
                                    [SW_STYLE_LOWERS] = "38;5;33",
                                    [SW_STYLE_ON_RAISES] = "38;5;16;48;5;223",
                                    "38;5;16;48;5;216",
                                    "38;5;16;48;5;215",
                                    "1;38;5;16;48;5;208",
                                    [SW_STYLE_ON_LOWERS] = "38;5;16;48;5;153",
                                    "38;5;16;48;5;117",
                                    "38;5;16;48;5;75",
                                    "1;38;5;16;48;5;33"};

static void set_style(sw_terminal *terminal, sw_style style, bool on)
{
    if (terminal->color && style != SW_STYLE_PLAIN) {
        sw_buffer_add_text(terminal->out, "\x1b[");
        sw_buffer_add_text(terminal->out, on ? codes[style] : "0");
        sw_buffer_add_char(terminal->out, 'm');
    }
}

typedef struct {
    size_t size;
    bool right_to_left;
} written;

/* Writes glyphs while they end by column `limit`. */
static written write_glyphs(sw_terminal *terminal, sw_style style, const char *text, size_t size,
                            size_t limit)
{
    written done = {0};

    if (size == 0)
        return done;
    set_style(terminal, style, true);
    while (done.size < size) {
        const sw_glyph glyph = sw_glyph_at(text + done.size, size - done.size);

        if (terminal->column + glyph.width > limit)
            break;
        sw_glyph_put(terminal->out, &glyph, text + done.size);
        terminal->column += glyph.width;
        done.size += glyph.size;
        done.right_to_left |= glyph.right_to_left;
    }
    set_style(terminal, style, false);
    return done;
}

/* Without the mark, numbers that follow Hebrew or Arabic would join its run and change places. */
static void close_direction(sw_terminal *terminal, written done)
{
    if (done.right_to_left)
        sw_buffer_add_text(terminal->out, "\u200E");
}

size_t sw_terminal_width(const char *text)
{
    return sw_glyphs_width(text, strlen(text));
}

void sw_terminal_text(sw_terminal *terminal, sw_style style, const char *text)
{
    close_direction(terminal, write_glyphs(terminal, style, text, strlen(text), SIZE_MAX));
}

void sw_terminal_repeat(sw_terminal *terminal, sw_style style, const char *symbol, size_t count)
{
    if (count == 0)
        return;
    set_style(terminal, style, true);
    for (size_t i = 0; i < count; i++)
        sw_terminal_text(terminal, SW_STYLE_PLAIN, symbol);
    set_style(terminal, style, false);
}

void sw_terminal_pad_to(sw_terminal *terminal, size_t column)
{
    for (; terminal->column < column; terminal->column++)
        sw_buffer_add_char(terminal->out, ' ');
}

void sw_terminal_newline(sw_terminal *terminal)
{
    sw_buffer *out = terminal->out;

    while (out->size && out->bytes[out->size - 1] == ' ')
        sw_buffer_truncate(out, out->size - 1);
    sw_buffer_add_char(out, '\n');
    terminal->column = 0;
}

void sw_terminal_cell(sw_terminal *terminal, sw_style style, const char *text, size_t width,
                      bool flush_right)
{
    const size_t needed = sw_terminal_width(text), end = terminal->column + width;

    if (needed <= width) {
        if (flush_right)
            sw_terminal_pad_to(terminal, end - needed);
        sw_terminal_text(terminal, style, text);
    } else if (width) {
        close_direction(terminal, write_glyphs(terminal, style, text, strlen(text), end - 1));
        sw_terminal_text(terminal, style, "…");
    }
    sw_terminal_pad_to(terminal, end);
}

size_t sw_terminal_fill(sw_terminal *terminal, sw_style style, const char *text, size_t size)
{
    const size_t least = size ? terminal->column + sw_glyph_at(text, size).width : 0;

    return write_glyphs(terminal, style, text, size, sw_max_size(terminal->width, least)).size;
}

/* The bytes of `text` that a line of `room` columns takes, breaking at a space if it can. */
static size_t line_size(const char *text, size_t size, size_t room)
{
    size_t at = 0, last_space = 0;

    for (size_t width = 0; at < size;) {
        const sw_glyph glyph = sw_glyph_at(text + at, size - at);

        if (text[at] == ' ')
            last_space = at;
        if ((width += glyph.width) > room && at)
            return last_space ? last_space : at;
        at += glyph.size;
    }
    return size;
}

void sw_terminal_paragraph(sw_terminal *terminal, sw_style style, size_t indent, const char *text)
{
    const char *end = text + strlen(text);

    do {
        sw_terminal_pad_to(terminal, indent);

        const size_t room = terminal->width - sw_min_size(terminal->column, terminal->width);
        const size_t size = line_size(text, (size_t)(end - text), room);

        close_direction(terminal, write_glyphs(terminal, style, text, size, SIZE_MAX));
        sw_terminal_newline(terminal);
        text += size + strspn(text + size, " ");
    } while (text < end);
}

const char *sw_terminal_format(sw_terminal *terminal, const char *format, ...)
{
    const sw_locale previous = sw_locale_enter();
    const char *text;
    va_list arguments;

    va_start(arguments, format);
    text = sw_arena_vprintf(&terminal->arena, format, arguments);
    va_end(arguments);
    sw_locale_leave(previous);
    return text ? text : "";
}

const char *sw_terminal_number(sw_terminal *terminal, double number, double largest, double gap,
                               bool sign)
{
    largest = isnormal(largest) ? fabs(largest) : 0.1;
    if (isnan(number))
        return "-";

    const double noise = 1e-14 * fmax(largest, fabs(number));

    if (fabs(number) < noise)
        number = 0;
    sign &= number != 0;

    const bool scientific = largest >= 1e15 || largest < 1e-4;
    const double lead = floor(log10(scientific && isnormal(number) ? fabs(number) : largest));
    const double last = fmin(lead - 2, fabs(gap) > noise ? floor(log10(fabs(gap))) : INFINITY);

    if (scientific)
        return sw_terminal_format(terminal, sign ? "%+.*e" : "%.*e", (int)(lead - last),
                                  number + 0.0);
    if (number != 0 && fabs(number) <= pow(10, fmin(last, 0)) / 2)
        return sw_terminal_format(terminal, sign ? "%+.1g" : "%.1g", number);
    return sw_terminal_format(terminal, sign ? "%+.*f" : "%.*f", (int)fmax(0, -last), number + 0.0);
}

void sw_terminal_spell_out(sw_terminal *terminal, const char *text, size_t width)
{
    if (text && sw_terminal_width(text) > width)
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT + SW_GAP, text);
}

static void narrow_to_fit(const char *alignment, size_t *widths, size_t room)
{
    for (;;) {
        size_t total = 0, widest = NARROWEST_COLUMN, *chosen = NULL;

        for (size_t c = 0; alignment[c]; c++) {
            total += widths[c] + (c && widths[c] ? SW_GAP : 0);
            if (alignment[c] != 'r' && widths[c] > widest)
                widest = *(chosen = &widths[c]);
        }
        if (total <= room || !chosen)
            return;
        --*chosen;
    }
}

size_t sw_column_width(const sw_cell *cells, size_t n_rows, size_t n_columns, size_t column)
{
    size_t widest = 0;

    for (size_t i = column; i < n_rows * n_columns; i += n_columns)
        widest = sw_max_size(widest, cells[i].text ? sw_terminal_width(cells[i].text) : 0);
    return widest;
}

void sw_terminal_table(sw_terminal *terminal, const char *alignment, const sw_cell *cells,
                       size_t n_rows)
{
    const size_t n_columns = strlen(alignment), room = terminal->width - SW_INDENT;
    size_t *widths = sw_arena_alloc(&terminal->arena, n_columns, sizeof *widths);

    if (!widths)
        return;
    for (size_t c = 0; c < n_columns; c++)
        widths[c] = sw_min_size(sw_column_width(cells, n_rows, n_columns, c), room);
    narrow_to_fit(alignment, widths, room);
    for (const sw_cell *row = cells; row < cells + n_rows * n_columns; row += n_columns) {
        for (size_t c = 0; c < n_columns; c++) {
            if (!widths[c])
                continue;
            sw_terminal_pad_to(terminal, terminal->column ? terminal->column + SW_GAP : SW_INDENT);
            sw_terminal_cell(terminal, row[c].style, row[c].text ? row[c].text : "", widths[c],
                             alignment[c] == 'r');
        }
        sw_terminal_newline(terminal);
        for (size_t c = 0; c < n_columns; c++)
            if (alignment[c] == 'w')
                sw_terminal_spell_out(terminal, row[c].text, widths[c]);
    }
}
