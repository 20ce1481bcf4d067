/* One vector for each sequence, pooled from its final states as sentence-transformers does. */
#ifndef SW_TRANSFORMER_HEADS_EMBEDDING_H
#define SW_TRANSFORMER_HEADS_EMBEDDING_H

#include "transformer/encoder.h"

typedef enum {
    SW_POOL_FIRST,
    SW_POOL_MAX,
    SW_POOL_MEAN,
    SW_POOL_ROOT_MEAN,     /* the sum, over the root of the count */
    SW_POOL_WEIGHTED_MEAN, /* by position, counted from 1 */
    SW_POOL_LAST,
    SW_POOL_COUNT
} sw_pooling_mode;

typedef struct {
    size_t n_modes;
    sw_pooling_mode modes[SW_POOL_COUNT];
    size_t first_position; /* earlier tokens, a prompt's, are attended to but not pooled */
} sw_pooling;

extern const struct sw_head_kind sw_embedding_head;

/* Fills vectors[count][n_modes][width]. A sequence's last token is always pooled. */
shapwise_status sw_encoder_embed(const sw_encoder *encoder, const sw_sequences *sequences,
                                 const sw_pooling *pooling, const sw_work *work, float *vectors,
                                 shapwise_error *error);

#endif
