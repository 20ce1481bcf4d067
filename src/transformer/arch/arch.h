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

    /* The first layer's input, and any layer's queries, keys and values. After the first layer,
     * `project` may overwrite the batch's `narrow`. */
    void (*embed)(sw_batch *batch, sw_encoder_token token, float *state);
    void (*project)(sw_batch *batch, const sw_layer *layer, const float *states, size_t n_rows,
                    sw_projections projections);
    void (*attend)(sw_batch *batch, size_t layer, sw_projections projections);

    /* All that follows attention, which updates `states`. The batch's `wide` starts with the
     * attention's results. It may be overwritten, and so may `spare`, of the size of `states`. */
    void (*finish)(sw_batch *batch, const sw_layer *layer, float *states, float *spare,
                   size_t n_rows);

    /* Whether `project` and `attend` are just the three linear layers and dot products. Then the
     * runner may fold the last layer. */
    bool plain_attention;
} sw_transformer_block;

/* Keys of config.json. Without `types`, the model has no type embeddings; without `epsilon`, it is
 * the default. */
typedef struct {
    const char *width, *n_layers, *n_heads, *inner_width, *activation, *types, *epsilon;
} sw_config_keys;

/* What transformers takes for the keys that config.json lacks. */
typedef struct {
    int width, n_heads, inner_width, n_types, max_tokens;
    double epsilon;
} sw_config_defaults;

/* Modules of a layer, after `layers` and the layer's number. */
typedef struct {
    const char *layers, *query, *key, *value, *output, *attention_norm;
    const char *expand, *contract, *feed_forward_norm;
} sw_layer_modules;

struct sw_architecture {
    const char *prefix; /* of the body's tensors; a checkpoint may leave it out */
    const sw_config_keys *keys;
    const sw_config_defaults *defaults;
    const sw_layer_modules *modules;
    const sw_transformer_block *block;

    /* Either may be NULL. The first reads settings of its own, after those of `keys`. The second
     * turns one sequence's positions into rows of their table. */
    void (*configure)(sw_loader *loader);
    void (*number_positions)(const sw_network *network, sw_encoder_token *tokens, size_t count);

    /* Before the last layer of a head for entities or answers, and that layer's module for answers
     * if it is not "qa_outputs". */
    sw_transform_modules token_transform;
    const char *answer_module;

    struct {
        sw_transform_modules transform;
        const char *labels;
        const char *pooling_key; /* if config.json chooses between "cls" and "mean" */
    } classifier;

    struct {
        sw_transform_modules before;
        const char *decoder;      /* NULL if the family is not supported as one */
        const char *decoder_bias; /* the module that holds it, where the decoder does not */
    } language_model;
};

extern const sw_architecture sw_bert, sw_deberta, sw_distilbert, sw_electra, sw_modernbert,
    sw_mpnet, sw_roberta;

/* What others take from BERT. */
extern const sw_transformer_block sw_bert_block;
extern const sw_config_keys sw_bert_keys;
extern const sw_config_defaults sw_bert_defaults;
extern const sw_layer_modules sw_bert_modules;

void sw_bert_load_embeddings(sw_loader *loader, bool has_positions);
void sw_bert_load_layers(sw_loader *loader);
void sw_bert_attend(sw_batch *batch, size_t layer, sw_projections projections);
void sw_bert_finish(sw_batch *batch, const sw_layer *layer, float *states, float *spare,
                    size_t n_rows);

/* And from RoBERTa. */
void sw_roberta_start_after(sw_loader *loader, size_t pad);
void sw_roberta_number_positions(const sw_network *network, sw_encoder_token *tokens, size_t count);

#endif
