/* The loops of small dense networks. Their weights need no packing, so they suit training, and a
 * batch of one row. A row's results do not depend on the other rows. */
#ifndef SW_KERNELS_MLP_MLP_H
#define SW_KERNELS_MLP_MLP_H

#include "kernels/isa.h"

/* Every `width` and `count` below is a multiple of this. Any alignment will do. */
enum { SW_MLP_PAD = 16 };

/* c[r][j] = bias[j] + the sum over k of a(r, k) * b[k][j]. Strides count floats. */
typedef struct {
    size_t rows, depth, width;
    const float *a; /* a(r, k) = a[r * a_stride + k * a_step] */
    size_t a_stride, a_step;
    const float *b;
    size_t b_stride;
    const float *bias; /* NULL for zeros */
    float *c;
    size_t c_stride;
} sw_mlp_matmul;

/* One step of AdamW ("Decoupled Weight Decay Regularization", Loshchilov and Hutter). */
typedef struct {
    float shrink;           /* 1 - rate * decay */
    float rate, epsilon;    /* with the bias corrections folded in */
    float keep_1, keep_2;   /* beta 1 and beta 2 */
    float blend_1, blend_2; /* their complements, rounded from doubles */
} sw_adamw_step;

/* Works in place. Unless `slopes` is NULL, it gets the derivatives. */
typedef void (*sw_activate_fn)(float *values, float *slopes, size_t count);

typedef struct {
    void (*multiply)(const sw_mlp_matmul *matmul);

    /* The same numbers for finite `b`, skipping the zeros of `a`: faster after a ReLU. */
    void (*multiply_sparse)(const sw_mlp_matmul *matmul);

    /* c[r][j] *= the sum over k of a[r][k] * b[j][k]. Here `depth` is padded too, and `a_step`
     * and `bias` are unused. */
    void (*multiply_back)(const sw_mlp_matmul *matmul);

    sw_activate_fn relu;
    sw_activate_fn leaky; /* x / 100 below zero */

    /* x t^2 (3 - 2t), with t = x/4 + 1/2 clamped to [0, 1]: near GELU, without an exponential. */
    sw_activate_fn smooth;

    void (*adamw)(const sw_adamw_step *step, const float *gradient, size_t count, float *weights,
                  float *means, float *squares);
} sw_mlp_kernels;

/* Requires sw_isa_runs(isa). */
const sw_mlp_kernels *sw_mlp_kernels_for(sw_isa isa);

extern const sw_mlp_kernels sw_mlp_scalar, sw_mlp_avx2, sw_mlp_avx512;

#endif
