/* Activations, LayerNorm and softmax, for each vector width. */
#ifndef SW_KERNELS_DENSE_ROWWISE_H
#define SW_KERNELS_DENSE_ROWWISE_H

#include "kernels/dense/dense.h"
#include "kernels/vector.h"

/* P(Z > a) for a standard normal Z and a >= 0 (Abramowitz and Stegun, 7.1.26). */
SW_INLINE vec normal_tail(vec a)
{
    const vec t = 1.0F / vec_fma(a, vec_of(0.3275911F * 0.70710678F), vec_of(1));
    vec series = vec_fma(t, vec_of(1.061405429F / 2), vec_of(-1.453152027F / 2));

    series = vec_fma(series, t, vec_of(1.421413741F / 2));
    series = vec_fma(series, t, vec_of(-0.284496736F / 2));
    series = vec_fma(series, t, vec_of(0.254829592F / 2));
    return series * t * vec_exp(a * a * -0.5F);
}

/* Its stand-in, (1 - tanh(sqrt(2 / pi) (a + 0.044715 a^3))) / 2. */
SW_INLINE vec tanh_tail(vec a)
{
    const vec odds = vec_exp(vec_fma(a * a, vec_of(0.044715F), vec_of(1)) * a * -1.59576912F);

    return odds / (odds + 1.0F);
}

/* GELU is x P(Z < x), which is ReLU less |x| times the tail beyond |x|. */
SW_INLINE vec activated(sw_activation activation, vec x)
{
    const vec rectified = vec_zero_where(x < 0.0F, x), size = vec_abs(x);

    if (activation == SW_ACTIVATION_GELU)
        return vec_fma(-size, normal_tail(size), rectified);
    if (activation == SW_ACTIVATION_GELU_TANH)
        return vec_fma(-size, tanh_tail(size), rectified);
    return activation == SW_ACTIVATION_RELU ? rectified : x;
}

/* GELU within 1e-4, for results that are rounded far more coarsely. The tail's eighth root is
 * nearly a polynomial, here a minimax fit up to 5. */
SW_INLINE vec coarse_gelu(vec x)
{
    const vec minus = vec_max(vec_of(-5), (vec)((vec_bits)x | INT32_MIN));
    vec tail = vec_fma(minus, vec_of(0.00064341871F), vec_of(-0.001882109F));

    tail = vec_fma(tail, minus, vec_of(-0.034446402F));
    tail = vec_fma(tail, minus, vec_of(0.090687498F));
    tail = vec_fma(tail, minus, vec_of(0.91700404F));
    tail *= tail;
    tail *= tail;
    return vec_fma(minus * tail, tail, vec_max(vec_of(0), x));
}

/* `count` is a multiple of SW_LANES. */
static inline void activate(sw_activation activation, float *values, size_t count)
{
    for (size_t i = 0; i < count; i += SW_LANES)
        vec_store(values + i, activated(activation, vec_load(values + i)));
}

static inline void layer_norm(float *row, size_t width, const float *gain, const float *bias,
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

static inline void softmax(float *row, size_t width, float scale)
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
