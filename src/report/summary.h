/* Each feature's mean over the rows, gathered as they stream by. Start from `{0}`. */
#ifndef SW_REPORT_SUMMARY_H
#define SW_REPORT_SUMMARY_H

#include "base/stats.h"
#include "report/wording.h"

/* A row is one observation. A word that it holds several times counts with its mean there. */
typedef struct {
    const char *name;
    uint64_t count;                       /* occurrences */
    bool unknown;                         /* a word that the model does not know */
    sw_moments value, size, lower, upper; /* over rows; `size` is the absolute value */
    double row_sums[4], row_count;        /* of the row being added, in the order above */
} sw_summary_feature;

/* The rows that may be averaged: those of one game, output, scale and kind of value. */
typedef struct {
    shapwise_record like; /* what they share: output, scale, interval, and the first one's method */
    bool words;
    const char *unit; /* rows that were explained by sentences have no words to average */
    uint64_t game;    /* a hash of the model and of what stands in for absent features */
    sw_moments prediction, base;
    uint64_t n_rows, n_cut, n_noted;
    uint64_t last_row; /* the summary's count of rows when the group last grew */
    const char *first_note;
    const char *notes; /* once sorted: what the means leave out, in sentences; else NULL */

    size_t count, capacity;
    sw_summary_feature *features;
    size_t n_slots;
    size_t *slots; /* a hash table of the features' numbers plus one */
} sw_summary_group;

typedef struct {
    sw_arena arena; /* its failure is the summary's */
    size_t count, capacity;
    sw_summary_group *groups;
    uint64_t n_rows, n_bad_rows, last_index;

} sw_summary;

/* Takes an explanation, and returns the number of its group; or counts a bad row. */
size_t sw_summary_add(sw_summary *summary, const shapwise_record *record);

/* Puts the largest mean absolute values first. A word's is weighted by how often it occurs, so that
 * words seen once do not lead. Writes the notes. Nothing can be added afterwards. */
void sw_summary_sort(sw_summary *summary);

sw_wording sw_summary_wording(const sw_summary_group *group, sw_arena *arena);

typedef struct {
    double low, high; /* NaN without intervals */
    bool reversed;
} sw_summary_ends;

/* Bounds are averaged game by game, and only then sorted. */
sw_summary_ends sw_summary_mean_ends(const sw_summary_feature *feature);

/* NaN for no values. */
double sw_summary_mean(const sw_moments *moments);

/* Adds the group's members, with at most `limit` features. */
void sw_summary_put(const sw_summary_group *group, size_t limit, sw_builder *object);
void sw_summary_free(sw_summary *summary);

#endif
