/* Text as a terminal shows it: one user-perceived character at a time. */
#ifndef SW_REPORT_GLYPH_H
#define SW_REPORT_GLYPH_H

#include "base/memory.h"

typedef struct {
    size_t size, width; /* in bytes and in columns */
    bool right_to_left;
    char stand_in[12]; /* empty, or the escape to show for a control or a direction override */
} sw_glyph;

/* The first glyph of text[size]. Requires size > 0. */
sw_glyph sw_glyph_at(const char *text, size_t size);

/* Appends the glyph that starts `text`, or its stand-in. */
void sw_glyph_put(sw_buffer *out, const sw_glyph *glyph, const char *text);

/* The columns of all glyphs. */
size_t sw_glyphs_width(const char *text, size_t size);

#endif
