/* The terminal's view of each kind of record. pretty.c lists them. */
#ifndef SW_REPORT_VIEW_H
#define SW_REPORT_VIEW_H

#include "report/summary.h"
#include "report/terminal.h"

/* Draws records of one kind, and ends its last line. Evaluations and predictions come in runs, so
 * that they can share a table; the other kinds come one at a time. */
typedef void sw_view(sw_terminal *terminal, const shapwise_record *records, size_t count);

sw_view sw_view_error, sw_view_explanation, sw_view_predictions, sw_view_description;
sw_view sw_view_diagnosis;  /* view_diagnosis.c */
sw_view sw_view_evaluation; /* view_evaluation.c */

void sw_view_summary(sw_terminal *terminal, const sw_summary_group *group);

enum { SW_KEY_SIZE = 5 };

#define SW_UNKNOWN_MARK "[unknown]"

/* How to read an explanation's view. A sentence that does not apply is empty. */
void sw_view_key(sw_terminal *terminal, const shapwise_record *record,
                 const char *sentences[SW_KEY_SIZE]);

/* Parts that views share. */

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

/* The text and its pair, each word marked by its value, if the record has values. */
void sw_view_text(sw_terminal *terminal, const shapwise_record *record);
void sw_view_notes(sw_terminal *terminal, const shapwise_record *record);

typedef struct {
    const char *name;
    const char *detail;      /* NULL, or a second column, such as a table's cell */
    double value, low, high; /* NaN ends for no interval */
    bool reversed;
} sw_bar;

typedef struct {
    const char *name, *detail, *value, *interval;
} sw_bar_titles;

/* A line for each bar: its name, its numbers and its picture. */
void sw_view_bars(sw_terminal *terminal, const sw_bar_titles *titles, const sw_bar *bars,
                  size_t count);

#endif
