/* The kernels of dense networks: matmul with packed weights, LayerNorm, softmax and attention.
 * They take any sizes and alignment, and allocate nothing. */
#ifndef SW_KERNELS_DENSE_DENSE_H
#define SW_KERNELS_DENSE_DENSE_H

#include <stdint.h>

#include "kernels/isa.h"

/* The arithmetic of large matmuls. */
typedef enum {
    SW_PRECISION_F32,
    SW_PRECISION_BF16,
    SW_PRECISION_INT8,
    SW_PRECISION_COUNT
} sw_precision;

/* NULL beyond the last. */
const char *sw_precision_name(sw_precision precision);

/* F32 for NULL, or for a name that is none of theirs. */
sw_precision sw_precision_named(const char *name);

typedef enum {
    SW_ACTIVATION_NONE,
    SW_ACTIVATION_RELU,
    SW_ACTIVATION_GELU,     /* by the error function */
    SW_ACTIVATION_GELU_TANH /* its approximation by tanh */
} sw_activation;

/* Rows that start `stride` floats apart. */
typedef struct {
    float *data;
    size_t stride;
} sw_strided;

/* y = activation(x * weights' + bias), or with `accumulate`, y = activation(y + ...). */
typedef struct {
    size_t n_rows;
    const float *x;
    size_t x_stride;
    sw_strided y;
    bool accumulate;
    sw_activation activation;
} sw_linear_pass;

/* What is added to the score of a query and a key: the entries of their rows for the bucket of
 * their distance, which is the query's position less the key's. A stride may be 0. */
typedef struct {
    const uint16_t *buckets;     /* points at distance 0 */
    sw_strided by_query, by_key; /* either's data may be NULL */
} sw_relative_scores;

/* Scaled dot-product attention within one sequence. Every row has `width` floats. */
typedef struct {
    size_t n_queries, n_keys, width;
    sw_strided queries; /* each is replaced by its weighted sum of the values */
    sw_strided keys, values;
    float scale; /* of the products */

    /* The rest needs the queries and keys to be of the same tokens. */
    const int32_t *positions; /* in any order, and with any gaps */
    size_t window;            /* if not 0, a query sees only the keys less than this far away */
    sw_relative_scores relative;
} sw_attention;

enum { SW_ATTENTION_STRIP = 6, SW_MOST_QUERY_TILE = 32 };

/* The floats of scratch memory that `attend` needs, for at most these sizes. */
size_t sw_attention_scratch(size_t n_keys, size_t width);

typedef struct {
    /* In place: (row - mean) / sqrt(variance + epsilon) * gain + bias. */
    void (*layer_norm)(float *row, size_t width, const float *gain, const float *bias,
                       float epsilon);

    /* In place: the softmax of scale * row, for scale > 0. Minus infinity gives 0. */
    void (*softmax)(float *row, size_t width, float scale);

    void (*attend)(const sw_attention *attention, float *scratch);
} sw_dense_kernels;

extern const sw_dense_kernels sw_dense_scalar, sw_dense_avx2, sw_dense_avx512;

const sw_dense_kernels *sw_dense_kernels_for(sw_isa isa);

/* One tile of rows, times one slice of a panel. */
typedef struct {
    size_t n_rows, n_blocks;
    const void *rows, *lines;
    const void *upcoming; /* weights to fetch meanwhile */
    const void *scales;   /* the panel's first line */
    const float *bias;    /* [panel_width] */
    bool accumulate;
    sw_activation activation;
} sw_matmul_tile;

/* A matmul at one precision. Its outputs are cut into panels, its rows into tiles, and its inputs
 * into blocks. A panel is lines of one 32-bit word an output: one of scales, and then each block's.
 * Quantized kernels multiply each input by its factor as they pack it. */
typedef struct {
    const char *name;
    size_t panel_width, tile_rows, block_inputs;
    size_t block_lines, block_words; /* of a panel, and of a tile */
    size_t slice_blocks;             /* at most so many are summed in one go */
    size_t fetched_words;            /* of `upcoming`, for each block */

    /* Packs weights[count][n_in] into a panel of zeros. */
    void (*pack_panel)(const float *weights, size_t count, const float *factors, size_t n_in,
                       void *panel);
    void (*pack_row)(const float *x, const float *factors, size_t n_in, size_t row, void *tile);

    /* May write the whole tile. */
    void (*multiply)(const sw_matmul_tile *tile, float *y, size_t stride);
} sw_matmul_kernels;

enum { SW_MOST_PANEL_WIDTH = 32, SW_MOST_TILE_ROWS = 12 };

/* The packed rows that stay in the second cache while the panels pass by. */
enum { SW_GROUP_WORDS = 64 * 1024 };

extern const sw_matmul_kernels sw_f32_scalar, sw_f32_avx2, sw_f32_avx512;
extern const sw_matmul_kernels sw_int8_scalar, sw_int8_dotprod;
extern const sw_matmul_kernels sw_int8_avx2, sw_int8_avx512, sw_int8_vnni;
extern const sw_matmul_kernels sw_bf16_scalar, sw_bf16_avx2, sw_bf16_avx512, sw_bf16_native;

/* The fastest that run within `isa`, and that agree with the portable ones. */
const sw_matmul_kernels *sw_matmul_kernels_for(sw_isa isa, sw_precision precision);

/* Whether two sets of one precision give the same small matmul, up to f32's rounding. */
bool sw_matmul_kernels_agree(const sw_matmul_kernels *one, const sw_matmul_kernels *other);

/* A linear layer, with its weights packed for one set of kernels. */
typedef struct {
    const sw_matmul_kernels *kernels;
    size_t n_out, n_in;
    void *panels;         /* sw_linear_size words */
    const float *factors; /* NULL in f32; else [n_in], which the weights were divided by */
    const float *bias;    /* NULL, or [n_out] */
} sw_linear;

size_t sw_linear_size(const sw_linear *linear);

/* Packs weights[count][n_in], for the outputs from `first`, which starts a panel; the last must
 * end a panel or the layer. `inverses` are those of the layer's factors. */
void sw_linear_pack(const sw_linear *linear, size_t first, size_t count, const float *weights,
                    const float *inverses);

/* Each result is summed in one fixed order, so it does not depend on the other rows. Takes 256 kB
 * of stack. */
void sw_linear_run(const sw_linear *linear, sw_linear_pass pass);

#endif
