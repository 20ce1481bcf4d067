/* Asking a classifier: for token sequences, which are gathered and remembered, or for whole rows.
 */
#ifndef SW_TEXT_SCORER_H
#define SW_TEXT_SCORER_H

#include "core/rows.h"
#include "text/classifier.h"
#include "text/memo.h"

/* Start from `{0}`. A failed allocation shows in `tokens.failed`. */
typedef struct {
    size_t count, length;     /* finished sequences, and the open one's tokens */
    sw_buffer starts, tokens; /* the arrays of an sw_sequences */
} sw_token_batch;

/* Adds a token to the open sequence, after the one before it. */
void sw_token_batch_add(sw_token_batch *batch, int32_t id, uint8_t type);

/* Adds a token as it is, with its own position and mark. */
void sw_token_batch_put(sw_token_batch *batch, sw_encoder_token token);

/* Adds `id` with the type and mark of a text's token. */
void sw_token_batch_add_like(sw_token_batch *batch, int32_t id, const sw_token *like,
                             size_t position);

/* Adds a whole text, and finishes it. */
void sw_token_batch_add_text(sw_token_batch *batch, const sw_tokens *tokens);

/* Finishes the open sequence. */
void sw_token_batch_close(sw_token_batch *batch);

/* The finished sequences. The view holds until the next addition. */
sw_sequences sw_token_batch_view(const sw_token_batch *batch);
void sw_token_batch_free(sw_token_batch *batch);

/* Asks a classifier for them all, and remembers nothing. A failed batch fails it. */
shapwise_status sw_token_batch_score(const sw_token_batch *batch, const sw_classifier *classifier,
                                     const sw_work *work, double *raw, shapwise_error *error);

/* Fails with SHAPWISE_INVALID unless all of a model's scores are finite. */
shapwise_status sw_check_finite(const double *raw, size_t count, shapwise_error *error);

/* A classifier that scores each token sequence once. Its memory is bounded, so after some 800,000
 * sequences (fewer with many outputs) it starts afresh. One thread uses it. */
typedef struct sw_scorer {
    const sw_classifier *classifier;
    uint64_t n_scored; /* the sequences that were new to it */
    sw_memo memo;

    /* NULL, or a longer-lived scorer of the same classifier, which is asked in its place. That
     * saves only time: `n_scored` counts what it knew as well. */
    struct sw_scorer *backing;
} sw_scorer;

/* Free it by forgetting its memo. */
sw_scorer sw_scorer_make(const sw_classifier *classifier);

/* Fills raw[batch->count][n_outputs]. A failed batch, or a score that is not finite, fails it. */
shapwise_status sw_scorer_score(sw_scorer *scorer, const sw_token_batch *batch, const sw_work *work,
                                double *raw, shapwise_error *error);

/* Fills raw[n_outputs] for one whole text. */
shapwise_status sw_scorer_score_text(sw_scorer *scorer, const sw_tokens *tokens,
                                     const sw_work *work, double *raw, shapwise_error *error);

/* Fills raw[count][n_outputs] for the good rows, in f32 and many at a time. A row that cannot be
 * scored gets a message in outcomes[row].failure, in `arena`. */
shapwise_status sw_text_predict(const sw_classifier *classifier, const sw_row *rows, size_t count,
                                const sw_work *work, double *raw, sw_outcome *outcomes,
                                sw_arena *arena, shapwise_error *error);

#endif
