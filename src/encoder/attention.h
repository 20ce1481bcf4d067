/* Scaled dot-product attention within one sequence, as two products with packed matrices. */
#ifndef SW_ENCODER_ATTENTION_H
#define SW_ENCODER_ATTENTION_H

#include "kernels/dense.h"

/* Every row has `width` floats. */
typedef struct {
    size_t n_queries, n_keys, width;
    sw_strided queries; /* each is replaced by its weighted sum of the values */
    sw_strided keys, values;
    float scale; /* of the scores */
} sw_attention;

/* The floats of scratch memory that sw_attend needs, for at most these sizes. */
size_t sw_attention_scratch(const sw_dense_kernels *kernels, size_t n_keys, size_t width);

void sw_attend(const sw_dense_kernels *kernels, const sw_attention *attention, float *scratch);

#endif
