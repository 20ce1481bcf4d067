/* A dense layer, in one of the ways to hold its weights. Each layer keeps to one, so a row's result
 * never depends on how many rows there are. */
#ifndef SW_TRANSFORMER_PRODUCT_H
#define SW_TRANSFORMER_PRODUCT_H

#include "kernels/dense/quantized.h"
#include "kernels/onednn.h"
#include "transformer/checkpoint.h"

typedef struct {
    const float *gain, *bias;
} sw_norm;

typedef struct {
    sw_product_form form;
    const sw_dense_kernels *kernels;
    const sw_quantized_kernels *rounding; /* NULL for f32 */
    const sw_onednn *onednn;              /* NULL for our kernels */
    const sw_norm *input_norm;            /* what makes its inputs, if a LayerNorm does */

    sw_stored_tensor stored;
    const float *bias;
    float *packed; /* NULL to read the stored weights at each use, which needs plain f32 */
} sw_product;

/* The floats that `packed` needs. */
size_t sw_product_size(const sw_product *product);

/* Fills `packed` from the stored weights. The input's norm must be in memory. */
shapwise_status sw_product_pack(const sw_product *product, shapwise_error *error);

/* With oneDNN, the conditions of sw_onednn_run apply. */
shapwise_status sw_product_run(const sw_product *product, float *x, size_t n_rows, float *y,
                               shapwise_error *error);

#endif
