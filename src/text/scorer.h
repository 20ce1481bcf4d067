/* A classifier that remembers: it scores each token sequence once. Its memory is bounded, so after
 * some 800,000 sequences (fewer with many outputs) it starts afresh. One thread uses it. */
#ifndef SW_TEXT_SCORER_H
#define SW_TEXT_SCORER_H

#include <stdatomic.h>

#include "text/batch.h"
#include "text/classifier.h"
#include "text/memo.h"

typedef struct {
    const sw_classifier *classifier;
    uint64_t n_scored; /* the sequences that were new to it */
    sw_memo memo;
    sw_batch unseen;
} sw_scorer;

/* Remembers from text to text, for a classifier whose scores are the same bits whenever they are
 * asked for. Threads may share it: one that finds it busy does without. */
typedef struct {
    atomic_bool busy;
    sw_scorer scorer;
} sw_shared_scorer;

sw_scorer sw_scorer_make(const sw_classifier *classifier);

/* Fills raw[batch->count][n_outputs]. A failed batch, or a score that is not finite, fails it. */
shapwise_status sw_scorer_score(sw_scorer *scorer, const sw_batch *batch, const sw_work *work,
                                double *raw, shapwise_error *error);

/* The same, for sequences that other texts have too. `shared` is NULL, or has the same classifier.
 * It saves only time: `n_scored` counts what it knew as well. */
shapwise_status sw_scorer_score_through(sw_scorer *scorer, sw_shared_scorer *shared,
                                        const sw_batch *batch, const sw_work *work, double *raw,
                                        shapwise_error *error);
void sw_scorer_free(sw_scorer *scorer);

/* Fails with SHAPWISE_INVALID unless all the scores are finite. */
shapwise_status sw_check_finite_scores(const double *raw, size_t count, shapwise_error *error);

#endif
