/* A hash table of a call's tokens, and the first layer's work on those that recur. */
#include "transformer/token_cache.h"

#include <string.h>

#include "base/hash.h"

enum { MAX_SEEN = 1 << 15, MAX_CACHED = 2048, TASK_ROWS = 24 };

struct sw_token_slot {
    sw_encoder_token token;
    bool seen, cached;
    uint16_t row;
};

/* The token's slot, or the empty one where it belongs. At least half of the slots are empty. */
static sw_token_slot *slot_of(const sw_token_cache *cache, sw_encoder_token token)
{
    const uint64_t key = (uint64_t)token.id << 32 | (uint64_t)token.position << 16 | token.type;

    for (size_t i = sw_mix(key) % cache->n_slots;; i = (i + 1) % cache->n_slots) {
        sw_token_slot *slot = &cache->slots[i];

        if (!slot->seen || (slot->token.id == token.id && slot->token.position == token.position &&
                            slot->token.type == token.type))
            return slot;
    }
}

static void notice(sw_token_cache *cache, sw_encoder_token token)
{
    sw_token_slot *slot = slot_of(cache, token);

    if (!slot->seen && cache->n_seen < MAX_SEEN) {
        *slot = (sw_token_slot){.token = token, .seen = true};
        cache->n_seen++;
    } else if (slot->seen && !slot->cached && cache->n_cached < MAX_CACHED) {
        slot->cached = true;
        slot->row = (uint16_t)cache->n_cached;
        cache->tokens[cache->n_cached++] = token;
    }
}

static shapwise_status project(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const sw_token_cache *cache = context;
    const sw_network *network = cache->encoder->network;
    const sw_transformer_block *block = network->architecture->block;
    const size_t width = network->facts.width, first = task * TASK_ROWS;
    const size_t n_rows = sw_min_size(cache->n_cached - first, TASK_ROWS);
    const sw_projections part = {cache->projections.queries + first * width,
                                 cache->projections.gap};
    float *states = part.queries + 3 * part.gap;
    sw_token_batch batch = sw_empty_batch(cache->encoder, error);

    (void)lane;
    for (size_t row = 0; row < n_rows; row++)
        block->embed(&batch, cache->tokens[first + row], states + row * width);
    block->project(&batch, &network->layers[0], states, n_rows, part);
    return batch.status;
}

shapwise_status sw_token_cache_fill(const sw_encoder *encoder, const sw_encoder_token *tokens,
                                    size_t n_tokens, const sw_work *work, sw_token_cache *cache,
                                    shapwise_error *error)
{
    cache->encoder = encoder;
    cache->n_slots = 2 * sw_min_size(n_tokens, MAX_SEEN);
    cache->slots = sw_calloc(cache->n_slots, sizeof *cache->slots);
    cache->tokens = sw_calloc(sw_min_size(n_tokens, MAX_CACHED), sizeof *cache->tokens);
    if (!cache->slots || !cache->tokens)
        return sw_no_memory(error);
    for (size_t i = 0; i < n_tokens && cache->n_cached < MAX_CACHED; i++)
        notice(cache, tokens[i]);
    cache->projections.gap = cache->n_cached * encoder->facts.width;
    cache->projections.queries = sw_aligned_alloc(4 * cache->projections.gap, sizeof(float));
    if (!cache->projections.queries)
        return sw_no_memory(error);
    return sw_pool_run(work, sw_pieces(cache->n_cached, TASK_ROWS), project, cache, error);
}

void sw_token_cache_free(sw_token_cache *cache)
{
    sw_free(cache->slots);
    sw_free(cache->tokens);
    sw_free(cache->projections.queries);
}

/* A token's row among the projections' queries, or NULL. */
static const float *find(const sw_token_cache *cache, sw_encoder_token token)
{
    const sw_token_slot *slot = cache->n_cached ? slot_of(cache, token) : NULL;

    if (!slot || !slot->cached)
        return NULL;
    return cache->projections.queries + slot->row * cache->encoder->facts.width;
}

/* Projects the rows that the cache lacks, side by side, and then spreads them out from the end. */
void sw_token_cache_start(const sw_token_cache *cache, sw_token_batch *batch,
                          sw_projections projections)
{
    const sw_network *network = batch->network;
    const sw_transformer_block *block = network->architecture->block;
    const size_t width = network->facts.width, size = width * sizeof(float);
    size_t n_missing = 0;

    for (size_t row = 0; row < batch->n_rows; row++)
        if (!find(cache, batch->tokens[row]))
            block->embed(batch, batch->tokens[row], batch->narrow + n_missing++ * width);
    block->project(batch, &network->layers[0], batch->narrow, n_missing, projections);
    for (size_t row = batch->n_rows; row-- > 0 && batch->status == SHAPWISE_OK;) {
        const float *cached = find(cache, batch->tokens[row]);
        const float *from = cached ? cached : projections.queries + --n_missing * width;
        const size_t gap = cached ? cache->projections.gap : projections.gap;

        for (size_t part = 0; part < 3; part++)
            memmove(projections.queries + part * projections.gap + row * width, from + part * gap,
                    size);
        memcpy(batch->states + row * width,
               cached ? cached + 3 * gap : batch->narrow + n_missing * width, size);
    }
}
