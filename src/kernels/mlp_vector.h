/* What the perceptron kernels need beyond the vector layer:
 * - root, least and greatest, by lane. A NaN in the second argument comes through.
 * - sum_four: the sums of four vectors' lanes.
 * - nonzero_bits: a bit for each of 32 floats. */
#ifndef SW_KERNELS_MLP_VECTOR_H
#define SW_KERNELS_MLP_VECTOR_H

#include <math.h>

#include "kernels/vector.h"

#if SW_LANES == 16 && defined(__AVX512F__)

#define root _mm512_sqrt_ps
#define least _mm512_min_ps
#define greatest _mm512_max_ps

static inline void sum_four(vec a, vec b, vec c, vec d, float totals[4])
{
    const vec ab = _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b);
    const vec cd = _mm512_unpacklo_ps(c, d) + _mm512_unpackhi_ps(c, d);
    const vec quarters = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xEE);
    const __m256 halves = _mm512_castps512_ps256(quarters) + _mm512_extractf32x8_ps(quarters, 1);

    _mm_storeu_ps(totals, _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
}

static inline uint32_t nonzero_bits(const float *values)
{
    const uint32_t low = _mm512_cmp_ps_mask(_mm512_loadu_ps(values), vec_of(0), _CMP_NEQ_UQ);
    const uint32_t high = _mm512_cmp_ps_mask(_mm512_loadu_ps(values + 16), vec_of(0), _CMP_NEQ_UQ);

    return low | high << 16;
}

#elif SW_LANES == 8 && defined(__AVX2__)

#define root _mm256_sqrt_ps
#define least _mm256_min_ps
#define greatest _mm256_max_ps

static inline void sum_four(vec a, vec b, vec c, vec d, float totals[4])
{
    const vec ab = _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b);
    const vec cd = _mm256_unpacklo_ps(c, d) + _mm256_unpackhi_ps(c, d);
    const vec halves = _mm256_shuffle_ps(ab, cd, 0x44) + _mm256_shuffle_ps(ab, cd, 0xEE);

    _mm_storeu_ps(totals, _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
}

static inline uint32_t nonzero_bits(const float *values)
{
    uint32_t found = 0;

    for (int i = 0; i < 32; i += SW_LANES)
        found |= (uint32_t)_mm256_movemask_ps((vec)(_mm256_loadu_ps(values + i) != vec_of(0))) << i;
    return found;
}

#else

#define greatest vec_max

SW_INLINE vec least(vec a, vec b)
{
    return -vec_max(-a, -b);
}

SW_INLINE vec root(vec x)
{
    for (int lane = 0; lane < SW_LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
}

SW_INLINE void sum_four(vec a, vec b, vec c, vec d, float totals[4])
{
    memcpy(totals, (float[]){vec_sum(a), vec_sum(b), vec_sum(c), vec_sum(d)}, 4 * sizeof *totals);
}

SW_INLINE uint32_t nonzero_bits(const float *values)
{
    uint32_t found = 0;

    for (int i = 0; i < 32; i++)
        found |= (uint32_t)(values[i] != 0) << i;
    return found;
}

#endif
#endif
