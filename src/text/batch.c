#include "text/batch.h"

#include "base/memory.h"

void sw_batch_add(sw_batch *batch, int32_t id, uint8_t type)
{
    const size_t start = batch->count ? batch->starts[batch->count] : 0;

    sw_batch_add_at(batch, id, type, batch->n_tokens - start);
}

void sw_batch_add_at(sw_batch *batch, int32_t id, uint8_t type, size_t position)
{
    sw_encoder_token *tokens = batch->failed ? NULL
                                             : sw_grow(batch->tokens, &batch->token_capacity,
                                                       batch->n_tokens + 1, sizeof *tokens);

    if (!tokens) {
        batch->failed = true;
        return;
    }
    batch->tokens = tokens;
    tokens[batch->n_tokens++] = (sw_encoder_token){(uint32_t)id, (uint16_t)position, type};
}

void sw_batch_close(sw_batch *batch)
{
    size_t *starts = batch->failed ? NULL
                                   : sw_grow(batch->starts, &batch->start_capacity,
                                             batch->count + 2, sizeof *starts);

    if (!starts) {
        batch->failed = true;
        return;
    }
    batch->starts = starts;
    starts[0] = 0;
    starts[++batch->count] = batch->n_tokens;
}

void sw_batch_add_text(sw_batch *batch, const sw_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        sw_batch_add(batch, tokens->items[i].id, tokens->items[i].type);
    sw_batch_close(batch);
}

sw_sequences sw_batch_view(const sw_batch *batch)
{
    return (sw_sequences){batch->count, batch->starts, batch->tokens};
}

void sw_batch_clear(sw_batch *batch)
{
    batch->count = batch->n_tokens = 0;
    batch->failed = false;
}

void sw_batch_free(sw_batch *batch)
{
    sw_free(batch->starts);
    sw_free(batch->tokens);
    *batch = (sw_batch){0};
}
