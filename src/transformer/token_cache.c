#include "transformer/token_cache.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/pool.h"

enum { MAX_SEEN = 1 << 15, MAX_CACHED = 2048, TASK_ROWS = SW_ONEDNN_ROW_STEP };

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
    const sw_encoder *encoder = cache->encoder;
    const size_t width = encoder->facts.width, first = task * TASK_ROWS;
    const size_t n_rows = sw_min_size(cache->n_cached - first, TASK_ROWS);
    const sw_projections part = {cache->projections.queries + first * width,
                                 cache->projections.gap};
    float *states = part.queries + SW_CACHED_INPUTS * part.gap;
    shapwise_status status = SHAPWISE_OK;

    (void)lane;
    for (size_t row = 0; row < n_rows && status == SHAPWISE_OK; row++)
        status = sw_embed(encoder, cache->tokens[first + row], states + row * width, error);
    return status == SHAPWISE_OK
               ? sw_layer_project(&encoder->layers[0], states, n_rows, part, error)
               : status;
}

shapwise_status sw_token_cache_fill(const sw_encoder *encoder, const sw_sequences *sequences,
                                    const sw_work *work, sw_token_cache *cache,
                                    shapwise_error *error)
{
    const size_t n_tokens = sequences->starts[sequences->count] - sequences->starts[0];

    if (sequences->count < 2 || sw_whole_layers(encoder) == 0)
        return SHAPWISE_OK;
    cache->encoder = encoder;
    cache->n_slots = 2 * sw_min_size(n_tokens, MAX_SEEN);
    cache->slots = sw_calloc(cache->n_slots, sizeof *cache->slots);
    cache->tokens = sw_calloc(sw_min_size(n_tokens, MAX_CACHED), sizeof *cache->tokens);
    if (!cache->slots || !cache->tokens)
        return sw_no_memory(error);
    for (size_t s = 0; s < sequences->count && cache->n_cached < MAX_CACHED; s++) {
        size_t n_pads = 0;

        for (size_t i = sequences->starts[s]; i < sequences->starts[s + 1]; i++)
            notice(cache, sw_resolve_token(encoder, sequences->tokens[i], &n_pads));
    }
    cache->projections.gap = sw_onednn_room(cache->n_cached) * encoder->facts.width;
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
    *cache = (sw_token_cache){0};
}

const float *sw_token_cache_find(const sw_token_cache *cache, sw_encoder_token token)
{
    const sw_token_slot *slot = cache->n_cached ? slot_of(cache, token) : NULL;

    if (!slot || !slot->cached)
        return NULL;
    return cache->projections.queries + slot->row * cache->encoder->facts.width;
}
