/* The kernels of dense networks: matmul with packed weights, LayerNorm, softmax and attention.
 * They take any sizes and alignment, and allocate nothing. */
#ifndef SW_KERNELS_DENSE_DENSE_H
#define SW_KERNELS_DENSE_DENSE_H

#include "kernels/isa.h"

/* A dense layer, with its weights packed for one set of kernels. */
typedef struct sw_linear sw_linear;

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

/* Scaled dot-product attention within one sequence. Every row has `width` floats. */
typedef struct {
    size_t n_queries, n_keys, width;
    sw_strided queries; /* each is replaced by its weighted sum of the values */
    sw_strided keys, values;
    float scale; /* of the scores */
} sw_attention;

enum { SW_ATTENTION_STRIP = 4, SW_MOST_QUERY_TILE = 32 };

/* The floats of scratch memory that `attend` needs, for at most these sizes. */
size_t sw_attention_scratch(size_t n_keys, size_t width);

typedef struct {
    size_t panel_width;

    /* Each result is summed in one fixed order, so it does not depend on the other rows.
     * Takes up to 256 kB of stack. */
    void (*multiply)(const sw_linear *linear, const sw_linear_pass *pass);

    /* In place: (row - mean) / sqrt(variance + epsilon) * gain + bias. */
    void (*layer_norm)(float *row, size_t width, const float *gain, const float *bias,
                       float epsilon);

    /* In place: the softmax of scale * row, for scale > 0. Minus infinity gives 0. */
    void (*softmax)(float *row, size_t width, float scale);

    void (*attend)(const sw_attention *attention, float *scratch);
} sw_dense_kernels;

extern const sw_dense_kernels sw_dense_scalar, sw_dense_avx2, sw_dense_avx512;

const sw_dense_kernels *sw_dense_kernels_for(sw_isa isa);

/* Inputs are padded with zeros to a multiple of this. */
enum { SW_DEPTH_STEP = 8 };

/* Outputs are cut into panels of `panel_width`, each stored as [input][output]. */
struct sw_linear {
    const sw_dense_kernels *kernels;
    size_t n_out, n_in;
    float *panels;     /* sw_linear_size floats */
    const float *bias; /* NULL, or [n_out] */
};

size_t sw_linear_size(const sw_linear *linear);

/* Packs the weights of `count` outputs from `first`, which starts a panel; the last must end a
 * panel or the layer. Output first + o takes weights[o * out_stride + i * in_stride] of input i. */
void sw_linear_pack(const sw_linear *linear, size_t first, size_t count, const float *weights,
                    size_t out_stride, size_t in_stride);

static inline void sw_linear_run(const sw_linear *linear, sw_linear_pass pass)
{
    linear->kernels->multiply(linear, &pass);
}

#endif
