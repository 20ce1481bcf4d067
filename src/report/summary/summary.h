/* Each feature's mean over the rows, or its change between two sets of rows. Records stream by:
 * groups.c finds a row's group, and means.c adds its values. At the end, tests.c and changes.c
 * draw the conclusions, and lines.c and notes.c put them. */
#ifndef SW_REPORT_SUMMARY_H
#define SW_REPORT_SUMMARY_H

#include "base/stats.h"
#include "formats/terms.h"

enum { SW_EXAMPLES = 3, SW_FEWEST_TESTED = 5 };

/* A number that rests on rows, and the test of whether it lies beyond +-margin. NaN where there
 * are too few rows. */
typedef struct {
    double estimate, se, low, high, margin;
    double p, q; /* q is the least false-discovery rate at which it would be flagged */
    bool flagged;
    double weight; /* its claim to come first */
    int tier;      /* which goes before that: flagged, tested or neither */
} sw_test;

typedef struct {
    uint64_t index, row; /* the record's index, and the summary's count of rows */
    double value;
    char *text;          /* the passage around a word, or NULL */
    uint32_t start, end; /* the word's place in it, in code points */
} sw_example;

/* What is averaged: a value, and its absolute value. */
enum { SW_VALUE, SW_SIZE, SW_MEASURES };

/* Of the rows that both sets of a comparison have. */
typedef struct {
    sw_moments before, after, change;
} sw_paired;

/* A row is one observation. A word that it holds several times counts with its mean there. */
typedef struct {
    const char *name;
    uint64_t count;                       /* occurrences */
    bool unknown;                         /* a word that the model does not know */
    sw_moments value, size, lower, upper; /* over rows; `size` is the absolute value */
    size_t n_words;                       /* above 1 for a phrase */
    double noise;                         /* the sum of the rows' sampling variances */
    sw_example examples[SW_EXAMPLES];     /* the strongest first */
    size_t n_examples;
    sw_paired *paired; /* NULL, or [SW_MEASURES] */
    sw_test test;

    struct {
        double count, value, size, lower, upper, se;
        bool stored;
    } row; /* sums over the row being added */
} sw_summary_feature;

typedef struct {
    const sw_summary_feature *before, *after;
    int measure;
    sw_test test;
} sw_change;

typedef enum { SW_UNJUDGED, SW_RIGHT, SW_WRONG } sw_verdict;

/* The rows that may be averaged: those of one game, output, scale and kind of value, and then of
 * one value of the columns that the options name. */
typedef struct sw_summary_group {
    const struct sw_summary *summary;

    /* What they share: output, scale, interval, an empty text if they have one, and the first one's
     * method. */
    shapwise_record like;
    const char *unit; /* rows that were explained by sentences have no words to average */
    bool rough;       /* an audit's values, whose sizes are overstated by their errors */
    bool by_mean;     /* those, and a loss: the means are shown and ranked, and not the sizes */
    bool partial;     /* long texts that have words only where those mattered: no means */
    const shapwise_value *by;
    sw_verdict verdict;
    const char *title; /* those two in words, or "" */
    bool second;       /* it is of a comparison's second set */
    uint64_t key;      /* a hash of all that */
    size_t number;     /* in order of arrival */
    size_t family;     /* the number of the first group that differs only in `title` */

    sw_moments prediction, base;
    sw_moments size;   /* of a row's average feature: the default margin */
    sw_moments others; /* in an audit of terms, of the one other word that each text has valued */
    uint64_t n_rows, n_cut, n_noted;
    uint64_t last_row; /* the summary's count of rows when the group last grew */
    const char *first_note;

    size_t count, capacity;
    sw_summary_feature *features;
    struct lh_table *numbers; /* from a feature's name to its place among them, before the sort */

    /* Once finished. */
    const char *notes; /* what the means leave out, in sentences; or NULL */
    size_t n_tested, n_flagged;
    const struct sw_summary_group *before; /* in a comparison, which then has `changes` */
    sw_change *changes;
    size_t n_changes;
    sw_test drift; /* of the mean prediction, if the summary is one of drift */
} sw_summary_group;

/* What has been seen of true labels in results that were not judged when they were made. */
typedef struct {
    const char *labels[2];
    bool many;     /* there is a third */
    bool named;    /* one of them is an explained output */
    bool doubtful; /* with a third class, some row's predicted one is unknown */
} sw_labels_seen;

typedef struct sw_summary {
    sw_arena arena;         /* its failure is the summary's */
    shapwise_error refusal; /* empty, or why these rows have no summary */
    sw_strings by;
    const char *truth;
    sw_terms terms;
    double level, fdr, margin; /* a margin of 0 stands for the default */

    size_t count, capacity;
    sw_summary_group *groups;
    size_t n_hidden; /* once finished: the groups after the first `count`, which are not shown */
    uint64_t n_rows, n_bad_rows, last_index;
    uint64_t n_termless, n_cut_termless; /* texts without a term, which are in no group */
    sw_labels_seen seen;

    bool drift;                  /* the sets are two tables under one model, and are not paired */
    size_t n_sets;               /* of a comparison, begun so far */
    struct lh_table *first_rows; /* the values of its first set, by a hash of the row */
    size_t n_unpaired, n_paired; /* records without a partner, so far; pairs */
    size_t n_repeated;           /* records whose row their own set has had before */
} sw_summary;

/* ---- For the writer. Start from `{0}`; check `arena` and `refusal` after each step ---- */

/* Copies what it needs of the options. */
shapwise_status sw_summary_open(sw_summary *summary, const shapwise_options *options,
                                shapwise_error *error);

/* Begins one of a comparison's two sets. Memory then grows with the first one's values. */
void sw_summary_begin_set(sw_summary *summary);

/* Takes an explanation, and returns the `number` of its group; or counts a bad row. */
size_t sw_summary_add(sw_summary *summary, const shapwise_record *record);

/* Tests, orders the groups and their features, and writes the notes. Nothing can be added
 * afterwards. */
void sw_summary_sort(sw_summary *summary);
void sw_summary_free(sw_summary *summary);

/* ---- For the formats: lines.c ---- */

typedef struct {
    double low, high; /* NaN without intervals */
    bool reversed;
} sw_summary_ends;

/* The mean of the rows' own intervals. Bounds are averaged game by game, and only then sorted. */
sw_summary_ends sw_summary_mean_ends(const sw_summary_feature *feature);

/* NaN for no values. */
double sw_summary_mean(const sw_moments *moments);
double sw_measure_of(const sw_summary_feature *feature, int measure);

/* Adds the members of the group's line, with at most `limit` features. */
void sw_summary_put(const sw_summary_group *group, size_t limit, sw_builder *object);

/* What its numbers and flags mean, in sentences. Never NULL. */
const char *sw_summary_key(const sw_summary_group *group, sw_arena *arena);

/* ---- For the formats: table.c gives each line's cells, as the members of an object ---- */

typedef void sw_cells_fn(const shapwise_value *cells, sw_buffer *text);

void sw_summary_write_header(const sw_summary *summary, sw_cells_fn *write, sw_buffer *text);
void sw_summary_write_bad_row(const sw_summary *summary, const shapwise_record *record,
                              sw_cells_fn *write, sw_buffer *text);
void sw_summary_write_table(const sw_summary *summary, sw_cells_fn *write, sw_buffer *text);

/* ---- Between the files ---- */

#define sw_summary_refuse(summary, ...)                                                            \
    (*(summary)->refusal.message ? (void)0 : sw_error_set(&(summary)->refusal, __VA_ARGS__))

/* groups.c. NULL on failure. */
sw_summary_group *sw_summary_find_group(sw_summary *summary, const shapwise_record *record,
                                        bool of_terms);

/* Whether some of its words were not looked at, but only the sentences that hold them. */
bool sw_is_partial(const shapwise_record *record, bool of_terms);

/* The first of the rules for absent features in which two methods differ, or NULL. */
const char *sw_other_rule(const shapwise_value *a, const shapwise_value *b);
void sw_summary_check_labels(sw_summary *summary);

/* means.c. NULL if the group has no such feature. Requires that it is not sorted yet. */
sw_summary_feature *sw_summary_feature_named(const sw_summary_group *group, const char *name);

/* notes.c. */
const char *sw_summary_notes(sw_summary *summary, const sw_summary_group *group);

/* tests.c. The variance of one row's value. */
double sw_row_variance(const sw_moments *moments, double noise);

/* Completes a test that has its estimate, se and margin. `tested_se` is NaN to leave it untested.
 */
void sw_test_complete(sw_test *test, double tested_se, double degrees, double level);
void sw_test_means(sw_summary_group *group);

/* For qsort: which comes first. */
int sw_test_order(const sw_test *a, const sw_test *b);

/* Sets `q` and `flagged` of all tests that the summary shows, and counts them. */
void sw_flag_discoveries(sw_summary *summary);

/* changes.c. Takes a row's features, which still hold its sums. */
void sw_pair_row(sw_summary *summary, sw_summary_group *group, const shapwise_record *record,
                 sw_summary_feature *const *features, size_t count);

/* How many of SW_MEASURES a comparison has for each feature. */
int sw_measures_compared(const sw_summary_group *group);

/* For qsort. */
int sw_change_order(const void *a, const void *b);

/* Leaves the groups of the second set that the first has too, with their changes. */
void sw_find_changes(sw_summary *summary);

#endif
