/* The first layer's input, queries, keys and values depend on one token alone. This computes them
 * once for the tokens that recur in a call, up to a fixed number. */
#ifndef SW_TRANSFORMER_TOKEN_CACHE_H
#define SW_TRANSFORMER_TOKEN_CACHE_H

#include "transformer/arch/arch.h"

typedef struct sw_token_slot sw_token_slot;

/* Start from `{0}`, which is an empty cache. */
typedef struct {
    const sw_encoder *encoder;
    size_t n_slots, n_seen, n_cached;
    sw_token_slot *slots;       /* a hash table of the tokens seen */
    sw_encoder_token *tokens;   /* [n_cached] */
    sw_projections projections; /* the inputs follow, as a fourth matrix */
} sw_token_cache;

/* Free the cache even after a failure. */
shapwise_status sw_token_cache_fill(const sw_encoder *encoder, const sw_encoder_token *tokens,
                                    size_t n_tokens, const sw_work *work, sw_token_cache *cache,
                                    shapwise_error *error);
void sw_token_cache_free(sw_token_cache *cache);

/* Fills the batch's `states`, and their projections in the first layer. Overwrites `narrow`. */
void sw_token_cache_start(const sw_token_cache *cache, sw_token_batch *batch,
                          sw_projections projections);

#endif
