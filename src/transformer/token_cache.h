/* The first layer's input, queries, keys and values depend on one token alone. This computes them
 * once for the tokens that recur in a call, up to a fixed number. */
#ifndef SW_TRANSFORMER_TOKEN_CACHE_H
#define SW_TRANSFORMER_TOKEN_CACHE_H

#include "transformer/layer.h"

enum { SW_CACHED_INPUTS = 3 };

typedef struct sw_token_slot sw_token_slot;

/* Start from `{0}`, which is an empty cache. */
typedef struct {
    const sw_encoder *encoder;
    size_t n_slots, n_seen, n_cached;
    sw_token_slot *slots;       /* a hash table of the tokens seen */
    sw_encoder_token *tokens;   /* [n_cached], resolved */
    sw_projections projections; /* the inputs follow, as a fourth matrix */
} sw_token_cache;

/* Free the cache even after a failure. */
shapwise_status sw_token_cache_fill(const sw_encoder *encoder, const sw_sequences *sequences,
                                    const sw_work *work, sw_token_cache *cache,
                                    shapwise_error *error);
void sw_token_cache_free(sw_token_cache *cache);

/* A resolved token's row among the projections' queries, or NULL. */
const float *sw_token_cache_find(const sw_token_cache *cache, sw_encoder_token token);

#endif
