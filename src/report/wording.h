/* What an explanation's numbers mean, in plain words, for the terminal and the page alike. */
#ifndef SW_REPORT_WORDING_H
#define SW_REPORT_WORDING_H

#include "core/results.h"

/* A value for people: a string without its quotes, a list with commas. Never NULL. */
const char *sw_report_value(const shapwise_value *value, sw_arena *arena);

/* The kept columns as "id 17 · name Ada"; empty if there are none. */
const char *sw_report_kept(const shapwise_record *record, sw_arena *arena);

/* What the model makes of a word. */
typedef struct {
    const char *spelling; /* as its tokenizer normalises it */
    bool unknown;         /* it sees only its unknown token */
} sw_word_reading;

sw_word_reading sw_word_reading_of(const shapwise_record *record, size_t word);

/* What a feature is: "word", "feature", ... The text is static. */
const char *sw_report_unit(bool of_text, const shapwise_value *method);

typedef struct {
    bool surrogate;   /* it explains a trained imitation of the model */
    bool directed;    /* its pairs have a direction */
    bool exact;       /* its intervals have no width, because nothing was sampled */
    const char *unit; /* what a feature is: "word", "feature", ... */
    const char *values, *intervals, *pairs; /* sentences */
} sw_wording;

/* The texts live in `arena`, and are never NULL. */
sw_wording sw_wording_of(const shapwise_record *record, sw_arena *arena);

/* Whether an interval leaves its value's sign open. False for NaN. */
static inline bool sw_spans_zero(double low, double high)
{
    return low <= 0 && high >= 0 && low < high;
}

#endif
