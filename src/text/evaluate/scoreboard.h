/* From the texts' metrics to evaluation records: each text's own, or the means over texts. */
#ifndef SW_TEXT_EVALUATE_SCOREBOARD_H
#define SW_TEXT_EVALUATE_SCOREBOARD_H

#include "base/stats.h"
#include "text/evaluate/trial.h"

typedef struct {
    sw_moments values[SW_N_METRICS];
    sw_moments differences[SW_N_METRICS]; /* from the first set, text by text */
} sw_tally;

typedef struct {
    const sw_trial_plan *plan;
    const shapwise_value *method; /* for every line */
    bool per_row;
    sw_tally *tallies; /* [sw_trial_lines], at first zero */
    size_t n_texts;
    size_t n_uneven; /* texts in which the sets differ in their number of words */
    shapwise_results *results;
} sw_scoreboard;

/* Counts a text's trial; with `per_row`, also adds its records. Check the results' arena. */
void sw_scoreboard_add(sw_scoreboard *board, const shapwise_record *record, const sw_trial *trial);

/* Adds the records of the means, unless `per_row`. The last evaluation record gets the notes.
 * Requires a text to have been counted. */
void sw_scoreboard_finish(sw_scoreboard *board, const char *const *notes, size_t n_notes);

#endif
