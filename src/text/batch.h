/* Token sequences being gathered for a model. Start from `sw_batch batch = {0}`. After a failed
 * allocation, `failed` is set and additions do nothing. */
#ifndef SW_TEXT_BATCH_H
#define SW_TEXT_BATCH_H

#include "tokenizer/tokenizer.h"
#include "transformer/encoder.h"

typedef struct {
    size_t count; /* finished sequences */
    size_t *starts;
    sw_encoder_token *tokens;
    size_t n_tokens, token_capacity, start_capacity;
    bool failed;
} sw_batch;

/* Adds a token to the open sequence, after the one before it. */
void sw_batch_add(sw_batch *batch, int32_t id, uint8_t type);

/* The same, at a position of the caller's choice. */
void sw_batch_add_at(sw_batch *batch, int32_t id, uint8_t type, size_t position);

/* Finishes the open sequence. */
void sw_batch_close(sw_batch *batch);

/* Adds a whole encoded text as one sequence. */
void sw_batch_add_text(sw_batch *batch, const sw_tokens *tokens);

/* The finished sequences. The view holds until the next addition. */
sw_sequences sw_batch_view(const sw_batch *batch);

/* Empties the batch, and keeps its memory. */
void sw_batch_clear(sw_batch *batch);
void sw_batch_free(sw_batch *batch);

static inline size_t sw_sequence_length(const sw_sequences *sequences, size_t number)
{
    return sequences->starts[number + 1] - sequences->starts[number];
}

#endif
