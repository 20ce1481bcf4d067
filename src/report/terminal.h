/* Writing for a terminal, and the views that do. Every function here treats its text as a
 * stranger's: controls and direction overrides are shown as escapes, such as \x1b, and never
 * obeyed. */
#ifndef SW_REPORT_TERMINAL_H
#define SW_REPORT_TERMINAL_H

#include "base/utf8.h"
#include "report/report.h"

/* ---- terminal.c: glyphs, each one character as people see it ---- */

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

/* ---- terminal.c: styles, paragraphs and tables ---- */

typedef struct {
    sw_buffer *out;
    size_t width;  /* columns in a line */
    size_t column; /* columns used of the current line */
    bool color;
    sw_arena arena; /* scratch, emptied after each view; its failure fails the write */
} sw_terminal;

enum { SW_SHADES = 4, SW_INDENT = 2, SW_GAP = 2 };

typedef enum {
    SW_STYLE_PLAIN,
    SW_STYLE_BOLD,
    SW_STYLE_DIM,
    SW_STYLE_WARNING,
    SW_STYLE_RAISES, /* orange */
    SW_STYLE_LOWERS, /* blue */

    /* Backgrounds, each followed by its stronger shades. */
    SW_STYLE_ON_RAISES,
    SW_STYLE_ON_LOWERS = SW_STYLE_ON_RAISES + SW_SHADES
} sw_style;

/* The columns that `text` takes when written here. */
size_t sw_terminal_width(const char *text);

void sw_terminal_text(sw_terminal *terminal, sw_style style, const char *text);
void sw_terminal_repeat(sw_terminal *terminal, sw_style style, const char *symbol, size_t count);
void sw_terminal_pad_to(sw_terminal *terminal, size_t column);

/* Ends the line, without its trailing spaces. */
void sw_terminal_newline(sw_terminal *terminal);

/* Fills exactly `width` columns; a longer text ends in an ellipsis. */
void sw_terminal_cell(sw_terminal *terminal, sw_style style, const char *text, size_t width,
                      bool flush_right);

/* Writes `text` in full, on lines of its own, if a cell of `width` columns had to cut it. */
void sw_terminal_spell_out(sw_terminal *terminal, const char *text, size_t width);

/* Writes as much of text[size] as the line has room for, and returns how many bytes that was: at
 * least one character. It leaves the direction open, so that running text keeps its order. */
size_t sw_terminal_fill(sw_terminal *terminal, sw_style style, const char *text, size_t size);

/* Wraps `text` at spaces, each line starting at column `indent`, and ends the last line. */
void sw_terminal_paragraph(sw_terminal *terminal, sw_style style, size_t indent, const char *text);

/* Text in the scratch arena, with a decimal point in any locale. Never NULL. */
SW_PRINTF(2) const char *sw_terminal_format(sw_terminal *terminal, const char *format, ...);

/* `number`, with the decimals that give `largest` three digits, or with more if it takes them to
 * tell numbers apart that differ by `gap`; "-" for NaN. Only zero, and rounding noise, come out as
 * zero. Never NULL. */
const char *sw_terminal_number(sw_terminal *terminal, double number, double largest, double gap,
                               bool sign);

typedef struct {
    const char *text; /* NULL is blank */
    sw_style style;
} sw_cell;

/* The columns that the widest cell of one column of cells[n_rows][n_columns] takes. */
size_t sw_column_width(const sw_cell *cells, size_t n_rows, size_t n_columns, size_t column);

/* Lines up cells[n_rows][strlen(alignment)], indented. `alignment` has 'l' or 'r' for each column.
 * The widest left-aligned columns are cut until the table fits. A 'w' is like 'l', for names that
 * must be seen whole: one that is cut is spelt out beneath its line. */
void sw_terminal_table(sw_terminal *terminal, const char *alignment, const sw_cell *cells,
                       size_t n_rows);

/* ---- The view of each kind of record. Each ends its last line ---- */

/* It ends by saying how to read it, but for the sentences in `said`, to which it adds. */
void sw_view_explanation(sw_terminal *terminal, const shapwise_record *record, sw_buffer *said);
void sw_view_diagnosis(sw_terminal *terminal, const shapwise_record *record);
void sw_view_evaluation(sw_terminal *terminal, const shapwise_record *records, size_t count);
void sw_view_summary(sw_terminal *terminal, const sw_summary_group *group);

#define SW_UNKNOWN_MARK "[unknown]"

/* Parts that views share. */

/* view_text.c: the marked text, or both of a pair. */
void sw_view_text(sw_terminal *terminal, const shapwise_record *record);

/* A language model's query, and its response with the explained part in brackets. */
void sw_view_response(sw_terminal *terminal, const shapwise_record *record);

/* A member that counts or indexes; 0 if a stored record has anything else there. */
size_t sw_get_place(const shapwise_value *object, const char *key);

/* What an object's "start", "end" and "side" point to in the record's texts; perhaps nothing. */
sw_span sw_report_extent(const shapwise_record *record, const shapwise_value *extent);

/* A model's score, to three digits; to more where it would round to certainty, or to a score that
 * differs by `gap`. */
const char *sw_view_score(sw_terminal *terminal, double score, double gap);

/* An output's name; a bare number would be taken for a score. */
const char *sw_view_output(sw_terminal *terminal, const char *output);

/* Returns the columns that the title had. */
size_t sw_view_rule(sw_terminal *terminal, const char *title);
void sw_view_remark(sw_terminal *terminal, const char *label, const char *text);

/* A rule that names the row and its kept columns. */
void sw_view_heading(sw_terminal *terminal, const shapwise_record *record);

void sw_view_notes(sw_terminal *terminal, const shapwise_record *record);

typedef struct {
    const char *name;
    const char *detail;      /* NULL, or a second column, such as a table's cell */
    double value, low, high; /* NaN ends for no interval */
    bool reversed;
} sw_bar;

/* A line for each bar: its name, its detail, its value and its interval, which the `titles` name,
 * and then its picture. */
void sw_view_bars(sw_terminal *terminal, const char *const titles[4], const sw_bar *bars,
                  size_t count);

#endif
