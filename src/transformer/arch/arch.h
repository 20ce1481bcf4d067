/* An architecture: how its checkpoints spell their settings and tensors, and how its layers are
 * composed. To add one, describe it in a file of this folder, and list it in load.c. */
#ifndef SW_TRANSFORMER_ARCH_ARCH_H
#define SW_TRANSFORMER_ARCH_ARCH_H

#include "transformer/network.h"

/* The steps of a forward pass. The runner chooses the rows that each gets, and caches what the
 * first two give, so only `attend` may let one row affect another. */
typedef struct {
    /* Fills the network's embeddings and `layers`. */
    void (*load)(sw_loader *loader);

    /* The first layer's input. */
    void (*embed)(sw_batch *batch, sw_encoder_token token, float *state);
    void (*project)(sw_batch *batch, const sw_layer *layer, const float *states, size_t n_rows,
                    sw_projections projections);
    void (*attend)(sw_batch *batch, sw_projections projections);

    /* All that follows attention, which updates `states`. The batch's `wide` starts with the
     * attention's results, and may be overwritten. */
    void (*finish)(sw_batch *batch, const sw_layer *layer, float *states, size_t n_rows);

    /* Whether `project` and `attend` are just the three linear layers and sw_attend. Then the
     * runner may fold the last layer. */
    bool plain_attention;
} sw_transformer_block;

/* Keys of config.json. Without `types`, the model has no type embeddings; without `epsilon`, it is
 * 1e-12. */
typedef struct {
    const char *width, *n_layers, *n_heads, *inner_width, *activation, *types, *epsilon;
} sw_config_keys;

/* Modules of a layer, after `layers` and the layer's number. */
typedef struct {
    const char *layers, *query, *key, *value, *output, *attention_norm;
    const char *expand, *contract, *feed_forward_norm;
} sw_layer_modules;

struct sw_architecture {
    const char *prefix; /* of the body's tensors; a checkpoint may leave it out */
    const sw_config_keys *keys;
    const sw_layer_modules *modules;
    const sw_transformer_block *block;

    /* Either may be NULL. The first reads settings of its own, after those of `keys`. The second
     * turns one sequence's positions into rows of their table. */
    void (*configure)(sw_loader *loader);
    void (*number_positions)(const sw_network *network, sw_encoder_token *tokens, size_t count);

    struct {
        const char *pooler, *labels;
        bool uses_relu; /* after the pooler, in place of tanh */
    } classifier;

    struct {
        const char *transform, *norm, *decoder;
        const char *decoder_bias; /* the module that holds it, where the decoder does not */
        bool uses_gelu;           /* after the transform, whatever the config's activation */
    } language_model;
};

extern const sw_architecture sw_bert, sw_distilbert, sw_roberta;

/* What others take from BERT. */
extern const sw_transformer_block sw_bert_block;
extern const sw_config_keys sw_bert_keys;
extern const sw_layer_modules sw_bert_modules;

#endif
