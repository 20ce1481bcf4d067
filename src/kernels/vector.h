/* Vectors of SW_LANES floats, so that a kernel is written once for every width. Define SW_LANES
 * before including this. The compiler gives +, -, *, / and comparisons, also with a scalar; a
 * width that the file's flags lack still works, slowly. */
#ifndef SW_KERNELS_VECTOR_H
#define SW_KERNELS_VECTOR_H

#include <stdint.h>
#include <string.h>

#ifndef SW_LANES
#define SW_LANES 4
#endif

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define SW_INLINE static inline __attribute__((always_inline))

/* Sums stay in registers only if every loop over them is unrolled whole. */
#ifdef __clang__
#define SW_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define SW_UNROLLED _Pragma("GCC unroll 16")
#endif

typedef float vec __attribute__((vector_size(SW_LANES * sizeof(float))));

/* A vector's bits. Comparisons give one, with all bits set in the lanes where they hold. */
typedef int32_t vec_bits __attribute__((vector_size(SW_LANES * sizeof(float))));

SW_INLINE vec vec_of(float value)
{
    return value - (vec){0};
}

SW_INLINE vec vec_load(const float *from)
{
    vec loaded;

    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

SW_INLINE void vec_store(float *to, vec value)
{
    memcpy(to, &value, sizeof value);
}

/* The first `count` lanes, or all if there are fewer; `fill` in the others. */
SW_INLINE vec vec_load_some(const float *from, size_t count, float fill)
{
    if (count >= SW_LANES)
        return vec_load(from);

    vec loaded = vec_of(fill);

    memcpy(&loaded, from, count * sizeof *from);
    return loaded;
}

SW_INLINE void vec_store_some(float *to, size_t count, vec value)
{
    if (count >= SW_LANES)
        vec_store(to, value);
    else
        memcpy(to, &value, count * sizeof *to);
}

/* a * b + c, rounded once where the processor can. */
SW_INLINE vec vec_fma(vec a, vec b, vec c)
{
#if SW_LANES == 16 && defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif SW_LANES == 8 && defined(__AVX2__) && defined(__FMA__)
    return _mm256_fmadd_ps(a, b, c);
#elif SW_LANES == 4 && defined(__aarch64__)
    return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
#else
    return a * b + c;
#endif
}

/* The same, for a sum that must keep its register through a long unrolled loop. Left to itself,
 * GCC moves such sums about and spills them. */
SW_INLINE vec vec_accumulate(vec a, vec b, vec sum)
{
#if (SW_LANES == 16 && defined(__AVX512F__)) || (SW_LANES == 8 && defined(__FMA__))
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return vec_fma(a, b, sum);
#endif
}

/* `value`, with zero in the lanes that `mask` sets. */
SW_INLINE vec vec_zero_where(vec_bits mask, vec value)
{
    return (vec)(~mask & (vec_bits)value);
}

/* `b` in the lanes where either is NaN. */
SW_INLINE vec vec_max(vec a, vec b)
{
#if SW_LANES == 16 && defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif SW_LANES == 8 && defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    const vec_bits greater = a > b;

    return (vec)((greater & (vec_bits)a) | (~greater & (vec_bits)b));
#endif
}

SW_INLINE vec vec_abs(vec value)
{
    return (vec)((vec_bits)value & INT32_MAX);
}

SW_INLINE float vec_sum(vec value)
{
    float sum = value[0];

    for (int lane = 1; lane < SW_LANES; lane++)
        sum += value[lane];
    return sum;
}

typedef float quad __attribute__((vector_size(4 * sizeof(float))));

/* The same by halves, which is quicker, and rounds otherwise. */
SW_INLINE float vec_tree_sum(vec value)
{
    quad parts[SW_LANES / 4];

    memcpy(parts, &value, sizeof value);
    for (int i = 1; i < SW_LANES / 4; i++)
        parts[0] += parts[i];
    parts[0] += (quad){parts[0][2], parts[0][3], parts[0][2], parts[0][3]};
    return parts[0][0] + parts[0][1];
}

SW_INLINE float vec_largest(vec value)
{
#if SW_LANES == 16 && defined(__AVX512F__)
    return _mm512_reduce_max_ps(value);
#elif SW_LANES == 8 && defined(__AVX2__)
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));

    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
#else
    float largest = value[0];

    for (int lane = 1; lane < SW_LANES; lane++)
        largest = value[lane] > largest ? value[lane] : largest;
    return largest;
#endif
}

/* e^x for x <= 0, within 3e-7 of its value. Below e^-60 it gives 0, which keeps slow subnormal
 * numbers out of the products that follow. */
SW_INLINE vec vec_exp(vec x)
{
    /* Adding this rounds to an integer n, and leaves n + 127 in the low bits. */
    const vec shift = vec_of(0x1.8p23F + 127);
    const vec shifted = vec_fma(x, vec_of(1.44269504F), shift), n = shifted - shift;
    const vec power_of_two = (vec)(((vec_bits)shifted & 0xFF) << 23);

    /* The rest, x - n ln 2, with ln 2 in two parts; then its Taylor series. */
    const vec rest = vec_fma(n, vec_of(2.12194440e-4F), vec_fma(n, vec_of(-0.693359375F), x));
    vec series = vec_fma(rest, vec_of(1.0F / 720), vec_of(1.0F / 120));

    series = vec_fma(series, rest, vec_of(1.0F / 24));
    series = vec_fma(series, rest, vec_of(1.0F / 6));
    series = vec_fma(series, rest, vec_of(0.5F));
    series = vec_fma(series, rest, vec_of(1));
    series = vec_fma(series, rest, vec_of(1));
    return vec_zero_where(x < -60.0F, series * power_of_two);
}

#endif
