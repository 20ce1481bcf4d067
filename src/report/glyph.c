#include "report/glyph.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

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
