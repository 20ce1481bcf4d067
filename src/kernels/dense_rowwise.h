/* LayerNorm and softmax, for each vector width. */
#ifndef SW_KERNELS_DENSE_ROWWISE_H
#define SW_KERNELS_DENSE_ROWWISE_H

#include <math.h>

#include "kernels/dense.h"
#include "kernels/vector.h"

static void layer_norm(float *row, size_t width, const float *gain, const float *bias,
                       float epsilon)
{
    vec sums = {0}, squares = {0};

    for (size_t i = 0; i < width; i += SW_LANES)
        sums += vec_load_some(row + i, width - i, 0);

    const float mean = vec_sum(sums) / (float)width;

    for (size_t i = 0; i < width; i += SW_LANES) {
        const vec deviation = vec_load_some(row + i, width - i, mean) - mean;

        squares += deviation * deviation;
    }

    const float scale = 1 / sqrtf(vec_sum(squares) / (float)width + epsilon);

    for (size_t i = 0; i < width; i += SW_LANES) {
        const size_t left = width - i;
        const vec standard = (vec_load_some(row + i, left, 0) - mean) * scale;

        vec_store_some(
            row + i, left,
            vec_fma(standard, vec_load_some(gain + i, left, 0), vec_load_some(bias + i, left, 0)));
    }
}

static void softmax(float *row, size_t width, float scale)
{
    vec highest = vec_of(-INFINITY), sums = {0};

    for (size_t i = 0; i < width; i += SW_LANES)
        highest = vec_max(vec_load_some(row + i, width - i, -INFINITY), highest);

    const float top = vec_largest(highest);

    for (size_t i = 0; i < width; i += SW_LANES) {
        const vec weight = vec_exp((vec_load_some(row + i, width - i, -INFINITY) - top) * scale);

        sums += weight;
        vec_store_some(row + i, width - i, weight);
    }

    const float share = 1 / vec_sum(sums);

    for (size_t i = 0; i < width; i += SW_LANES)
        vec_store_some(row + i, width - i, vec_load_some(row + i, width - i, 0) * share);
}

#endif
