/* What the formats share: the wording of a record, the summary of many, and what a format is. */
#ifndef SW_REPORT_REPORT_H
#define SW_REPORT_REPORT_H

#include "report/summary/summary.h"

/* ---- wording.c: what the numbers mean, in plain words, for the terminal and the page alike ----
 */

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
    bool log_odds;    /* its "log_odds" members are shown in place of its values */
    const char *unit; /* what a feature is: "word", "feature", ... */
    const char *values, *intervals, *pairs; /* sentences */
} sw_wording;

/* The texts live in `arena`, and are never NULL. */
sw_wording sw_wording_of(const shapwise_record *record, sw_arena *arena);

/* Whether its pairs have a direction. */
bool sw_is_directed(const shapwise_record *record);

/* Whether an interval leaves its value's sign open. False for NaN. */
static inline bool sw_spans_zero(double low, double high)
{
    return low <= 0 && high >= 0 && low < high;
}

sw_wording sw_summary_wording(const sw_summary_group *group, sw_arena *arena);

/* ---- Formats: writer.c lists them ---- */

typedef struct {
    sw_buffer text; /* the writer passes it on and empties it; its failure fails the write */
    shapwise_error refusal; /* empty, or why the format cannot hold these records */
    size_t width;
    bool color;
    bool as_values;    /* "jsonl" gives values, not text */
    bool summary_only; /* the only records that arrive are bad rows */
    bool settled; /* from now on `add` only reads the state, so threads can share the records */
    const sw_summary *summary; /* so far */
    size_t group; /* the summary's group of the explanation being added, if it is shown */
    void *state;  /* the format's own: zeroed at first */
} sw_stream;

typedef struct {
    const char *name;
    size_t state_size;
    bool shows_summary; /* also when it was not asked for */

    /* Takes the first of `count` records, or a run of them, and returns how many. */
    size_t (*add)(sw_stream *output, const shapwise_record *records, size_t count);

    /* The summary is sorted, and is empty unless it was asked for or is always shown. */
    void (*finish)(sw_stream *output, const sw_summary *summary);

    /* Frees what the state points to. May be NULL. */
    void (*clear)(void *state);
} sw_format;

/* The files of page/, which cmake/embed.cmake compiles in. */
extern const char sw_page_style[], sw_page_script[];

extern const sw_format sw_format_jsonl, sw_format_pretty, sw_format_csv, sw_format_html;

#endif
