/* How each family of checkpoints spells its settings and tensors. */
#ifndef SW_TRANSFORMER_FAMILY_H
#define SW_TRANSFORMER_FAMILY_H

#include "kernels/dense.h"

typedef struct {
    const char *prefix; /* of the body's tensors; a checkpoint may leave it out */

    /* Keys of config.json. Without `types`, the model has no type embeddings; without `epsilon`,
     * it is 1e-12. */
    struct {
        const char *width, *n_layers, *n_heads, *inner_width, *activation, *types, *epsilon;
    } keys;
    bool positions_follow_pad; /* the first position is the pad token's id plus one */

    /* Modules of a layer, after `layers` and the layer's number. */
    const char *layers;
    const char *query, *key, *value, *output, *attention_norm, *expand, *contract, *final_norm;

    /* The classifier: a dense layer on the first token, tanh or ReLU, and the labels' layer. */
    const char *pooler, *classifier;
    bool pooler_uses_relu;

    /* The language model: a dense layer, the activation, a norm, and the vocabulary's layer. */
    const char *transform, *transform_norm, *decoder;
    const char *decoder_bias; /* the module that holds it, where the decoder does not */
    bool transform_uses_gelu; /* whatever the config's activation */
} sw_family;

/* By config.json's "model_type"; NULL if it is not supported. */
const sw_family *sw_family_find(const char *model_type);

#endif
