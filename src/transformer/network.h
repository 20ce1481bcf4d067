/* An encoder's sizes and weights, as the loader fills them in and the forward pass reads them. */
#ifndef SW_TRANSFORMER_NETWORK_H
#define SW_TRANSFORMER_NETWORK_H

#include "base/memory.h"
#include "transformer/encoder.h"
#include "transformer/family.h"
#include "transformer/product.h"

typedef struct {
    sw_product query, key, value, output, expand, contract;
    sw_norm attention_norm, final_norm;
} sw_layer;

/* The forms of a layer's products. Queries, keys and values share the first. */
typedef enum { SW_PROJECT, SW_OUTPUT, SW_EXPAND, SW_CONTRACT, SW_N_FORMS } sw_layer_form;

typedef struct sw_twin sw_twin;

struct sw_encoder {
    sw_arena arena;
    float *weights; /* one block, which every weight below points into */
    sw_checkpoint checkpoint;
    sw_twin *twin; /* of an encoder that rounds, and of that twin itself */

    sw_encoder_facts facts;
    sw_head head;
    const sw_family *family;
    const sw_dense_kernels *kernels;
    const sw_quantized_kernels *rounding; /* NULL for f32 */
    size_t n_heads, inner_width;
    size_t first_position; /* the row of `positions` for position 0 */
    float epsilon;
    sw_activation activation;

    sw_stored_tensor
        words; /* [vocabulary_size][width]: a text needs few, so they stay in the file */
    const float *positions, *types; /* [first_position + max_tokens][width], [n_types][width] */
    sw_norm embedding_norm;
    sw_layer *layers;
    sw_onednn *onednn[SW_N_FORMS]; /* for the whole layers; NULL where it cannot serve */

    /* A classifier's last layer has these, one for each head, in place of `key` and `value`.
     * The keys' weights are transposed: they map a head's query to the width of a token. */
    sw_linear *head_keys, *head_values;

    sw_linear head_dense; /* the pooler, or the language model's transform */
    sw_norm head_norm;    /* language models only */
    sw_product decoder;   /* to the labels, or to the vocabulary */
};

static inline size_t sw_head_width(const sw_encoder *encoder)
{
    return encoder->facts.width / encoder->n_heads;
}

/* So many floats, padded so that the next array of a block is aligned too. */
static inline size_t sw_whole_lines(size_t n_floats)
{
    const size_t line = SW_ALIGNMENT / sizeof(float);

    return sw_pieces(n_floats, line) * line;
}

/* The layers in which every token has a query, a key and a value. */
static inline size_t sw_whole_layers(const sw_encoder *encoder)
{
    return encoder->facts.n_layers - (encoder->head == SW_HEAD_CLASSIFIER);
}

#endif
