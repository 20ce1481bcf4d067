/* A network's sizes and weights, and the blocks that architectures and heads build it from: first
 * to load it (settings.c, checkpoint.c, weights.c), then to run it (blocks.c). */
#ifndef SW_TRANSFORMER_NETWORK_H
#define SW_TRANSFORMER_NETWORK_H

#include "base/json_read.h"
#include "transformer/encoder.h"
#include "transformer/linear.h"

enum { SW_MAX_SHARDS = 512 };

typedef struct sw_network sw_network;
typedef struct sw_architecture sw_architecture;
typedef struct sw_head_kind sw_head_kind;

typedef struct {
    sw_linear_layer query, key, value, output, expand, contract;
    sw_linear_layer gate; /* if it has outputs, they multiply those of `expand` */
    sw_norm attention_norm, feed_forward_norm;

    /* A folded layer (see runner.c) has these, one for each attention head, in place of `key` and
     * `value`. The keys' are transposed: they map a head's query to the width of a token. */
    sw_linear_layer *head_keys, *head_values;
} sw_layer;

/* What stands before a head's last layer: a square linear layer, an activation, and perhaps a norm.
 */
typedef struct {
    const char *dense, *norm; /* without `dense`, there is nothing */

    /* config.json's, if there is a key and it has that; else this; else the body's. */
    const char *activation_key, *activation;
    const char *bias_key; /* if there is one, `dense` has a bias only where config.json says so */
} sw_transform_modules;

typedef struct {
    sw_linear_layer dense;
    sw_activation activation; /* none stands for tanh, which the kernels lack */
    sw_norm norm;
} sw_transform;

/* A network at one precision. */
struct sw_encoder {
    sw_network *network;
    sw_encoder_facts facts;
};

struct sw_network {
    sw_encoder as_loaded, in_f32;
    sw_arena arena;
    const char *paths[SW_MAX_SHARDS + 1]; /* the facts' `weight_files` */
    sw_safetensors *files[SW_MAX_SHARDS + 1];
    sw_linear_layers linear_layers;
    const sw_dense_kernels *kernels;
    const sw_matmul_kernels *f32_kernels, *quantizer; /* the second is NULL in f32 */

    const sw_architecture *architecture;
    sw_encoder_facts facts;
    void *mechanism; /* the settings and tables of an architecture that has its own */
    size_t n_heads, head_width, inner_width, embedding_width;
    size_t room; /* the floats that each row needs of a batch's `wide`, beyond the usual */
    size_t first_position; /* the row of `positions` for position 0 */
    float epsilon;
    sw_activation activation;
    bool unbiased_norms;

    /* Rows of `embedding_width`. A text needs few of the words, so they stay in the file. */
    sw_stored_tensor words;
    const float *positions, *types; /* either may be NULL */
    sw_norm embedding_norm;
    sw_linear_layer widen; /* if the widths differ */
    sw_layer *layers;
    sw_norm final_norm;    /* if it has a width */
    size_t n_whole_layers; /* all, or all but the last if that is folded */

    const sw_head_kind *head;
    const void *head_weights;
    size_t head_cost; /* multiply-adds, for each token that it reads */
    bool averages;    /* it gets each sequence's mean state in place of the first token's */
};

/* ---- Loading. The first failure stays in `status`, and later steps do nothing. ---- */

typedef struct {
    const char *folder;
    json_object *config;
    sw_network *network;
    sw_work work;
    shapwise_status status;
    shapwise_error *error;
} sw_loader;

#define sw_load_refuse(loader, ...)                                                                \
    ((loader)->status = (loader)->status                                                           \
                            ? (loader)->status                                                     \
                            : sw_fail((loader)->error, SHAPWISE_INVALID, __VA_ARGS__))

void sw_load_bad_setting(sw_loader *loader, const char *key);
void sw_load_unsupported(sw_loader *loader, const char *what, const char *value);

/* Settings of config.json. Each fallback is transformers', for a key that is absent or null. A size
 * is from 1 to `most`, or 0 if that is its fallback; with a fallback of -1, it must be there. */
bool sw_load_flag(sw_loader *loader, const char *key, bool fallback);
size_t sw_load_size(sw_loader *loader, const char *key, int64_t fallback, int most);
sw_activation sw_load_activation(sw_loader *loader, const char *name);

/* Zeroed, and part of the network. NULL after any failure. */
void *sw_load_alloc(sw_loader *loader, size_t count, size_t size);

/* Opens the folder's one safetensors file, or its shards. */
void sw_load_checkpoint(sw_loader *loader);

/* A module's "weight" or "bias", if it is there: with or without the architecture's prefix, or as
 * "gamma" or "beta". */
sw_stored_tensor sw_load_find(const sw_loader *loader, const char *module, const char *parameter);

/* One that must be there, as a matrix or, if `n_rows` is 0, a vector. It stays in its file. */
sw_stored_tensor sw_load_require(sw_loader *loader, const char *module, const char *parameter,
                                 size_t n_rows, size_t n_columns);

/* The same, in memory. */
const float *sw_load_floats(sw_loader *loader, const char *module, const char *parameter,
                            size_t n_rows, size_t n_columns);
sw_norm sw_load_norm_of(sw_loader *loader, const char *module, size_t width);

static inline sw_norm sw_load_norm(sw_loader *loader, const char *module)
{
    return sw_load_norm_of(loader, module, loader->network->facts.width);
}

void sw_load_words(sw_loader *loader, const char *module);

typedef struct {
    char text[96];
} sw_module_name;

sw_module_name sw_in_layer(const sw_network *network, size_t layer, const char *module);

/* A layer that is worth quantizing. A small one needs only its sizes. */
static inline sw_linear_layer sw_large_linear(const sw_network *network, size_t n_out, size_t n_in,
                                              const sw_norm *input_norm)
{
    return (sw_linear_layer){
        .n_out = n_out, .n_in = n_in, .input_norm = input_norm, .quantizer = network->quantizer};
}

/* The first finds a layer's weights and bias, after which it can run from the checkpoint. The
 * second lists it for packing. The third does both. */
void sw_load_find_linear(sw_loader *loader, const char *module, sw_linear_layer *layer);
void sw_load_add_linear(sw_loader *loader, sw_linear_layer *layer);
void sw_load_linear(sw_loader *loader, const char *module, sw_linear_layer *layer);

/* Layers of one shape, whose weights lie one after another in one module. */
void sw_load_stacked(sw_loader *loader, const char *module, sw_linear_layer *const *layers,
                     size_t count);

/* Adds its cost to the head's. */
void sw_load_transform(sw_loader *loader, const sw_transform_modules *modules,
                       sw_transform *transform);

/* A layer's keys and values, whole or folded, as the runner will need them. */
void sw_load_keys_and_values(sw_loader *loader, const char *keys, const char *values,
                             sw_layer *layer);

/* ---- Running. Again, the first failure stays. ---- */

/* Queries, keys and values: three matrices that start `gap` floats apart. */
typedef struct {
    float *queries;
    size_t gap;
} sw_projections;

/* Neighbouring sequences, with their tokens as rows, without padding. */
typedef struct {
    const sw_network *network;
    bool in_f32;
    sw_work work; /* has other threads only if this batch is its call's one */
    shapwise_status status;
    shapwise_error *error;

    size_t count, n_rows;
    const size_t *starts;           /* [count + 1], indices into the call's tokens */
    const sw_encoder_token *tokens; /* [n_rows], as the architecture numbers them */
    const int32_t *positions;       /* [n_rows], as the caller does */

    float *states, *narrow; /* room for [n_rows][width] each */
    float *wide;            /* room for the projections, the inner rows, or a head's scratch */
    float *attention;       /* scratch for the kernel: enough for the longest sequence */
} sw_batch;

/* y = activation(layer(x)), and y += layer(x), for rows that lie side by side. */
void sw_apply_linear(sw_batch *batch, const sw_linear_layer *layer, sw_activation activation,
                     const float *x, size_t n_rows, float *y);
void sw_add_linear(sw_batch *batch, const sw_linear_layer *layer, const float *x, size_t n_rows,
                   float *y);
void sw_run_linear(sw_batch *batch, const sw_linear_layer *layer, sw_linear_pass pass);

void sw_normalize(const sw_batch *batch, const sw_norm *norm, float *states, size_t n_rows);

/* A copy, if the family has no such transform. */
void sw_apply_transform(sw_batch *batch, const sw_transform *transform, const float *x,
                        size_t n_rows, float *y);

/* A token's word, type and position, summed and normalized. */
void sw_embed(sw_batch *batch, sw_encoder_token token, float *state);

/* A layer's three linear layers. */
void sw_project(sw_batch *batch, const sw_layer *layer, const float *states, size_t n_rows,
                sw_projections projections);

/* One head's attention within each sequence, which replaces the queries by what they find. `kind`
 * has the window, the relative scores for the batch's rows, and any scale but the usual. */
void sw_attend_head(sw_batch *batch, sw_projections projections, size_t head, sw_attention kind);

/* Fails unless every score is finite. */
void sw_check_scores(sw_batch *batch, const float *scores, size_t count);

#endif
