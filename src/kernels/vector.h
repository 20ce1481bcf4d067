/* Vectors of SW_LANES floats, so that a kernel is written once for every width. Define SW_LANES
 * before including this. The compiler gives +, -, *, / and comparisons, also with a scalar; a
 * width that the file's flags lack still works, slowly. */
#ifndef SW_KERNELS_VECTOR_H
#define SW_KERNELS_VECTOR_H

#include <math.h>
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

/* The intrinsic of this width, where the file's flags have it. */
#if SW_LANES == 16 && defined(__AVX512F__)
#define SW_X86(name) _mm512_##name
#elif SW_LANES == 8 && defined(__AVX2__)
#define SW_X86(name) _mm256_##name
#elif SW_LANES == 4 && defined(__aarch64__)
#define SW_NEON
#endif

#define SW_INLINE static inline __attribute__((always_inline))

/* Sums stay in registers only if every loop over them is unrolled whole. */
#ifdef __clang__
#define SW_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define SW_UNROLLED _Pragma("GCC unroll 16")
#endif

#define SW_VECTOR __attribute__((vector_size(SW_LANES * sizeof(float))))

/* Comparisons give vec_bits, with all bits set in the lanes where they hold. */
typedef float vec SW_VECTOR;
typedef int32_t vec_bits SW_VECTOR;
typedef uint32_t vec_words SW_VECTOR;

/* The same, as views of arrays at any alignment. */
typedef float vec_u SW_VECTOR __attribute__((aligned(4), may_alias));
typedef int32_t vec_bits_u SW_VECTOR __attribute__((aligned(4), may_alias));
typedef uint32_t vec_words_u SW_VECTOR __attribute__((aligned(4), may_alias));

SW_INLINE vec vec_of(float value)
{
    return value - (vec){0};
}

SW_INLINE vec vec_load(const float *from)
{
    return *(const vec_u *)from;
}

SW_INLINE void vec_store(float *to, vec value)
{
    *(vec_u *)to = value;
}

SW_INLINE vec_words words_load(const uint32_t *from)
{
    return *(const vec_words_u *)from;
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
#ifdef SW_X86
    return SW_X86(fmadd_ps)(a, b, c);
#elif defined(SW_NEON)
    return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
#else
    return a * b + c;
#endif
}

/* The same for one number `a`, and a sum that must keep its register through a long unrolled loop.
 * Left to itself, GCC moves such sums about and spills them. */
SW_INLINE vec vec_accumulate(float a, vec b, vec sum)
{
#ifdef SW_X86
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(vec_of(a)), "v"(b));
    return sum;
#elif defined(SW_NEON)
    return (vec)vfmaq_n_f32((float32x4_t)sum, (float32x4_t)b, a);
#else
    return vec_fma(vec_of(a), b, sum);
#endif
}

/* `value`, with zero in the lanes that `mask` sets. */
SW_INLINE vec vec_zero_where(vec_bits mask, vec value)
{
    return (vec)(~mask & (vec_bits)value);
}

SW_INLINE vec vec_choose(vec_bits mask, vec yes, vec no)
{
    return (vec)((mask & (vec_bits)yes) | (~mask & (vec_bits)no));
}

/* One bit for each lane of a mask. */
SW_INLINE uint32_t vec_mask_bits(vec_bits mask)
{
#if defined(SW_X86) && SW_LANES == 16
    return _mm512_movepi32_mask((__m512i)mask);
#elif defined(SW_X86)
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#elif defined(SW_NEON)
    return vaddvq_u32((uint32x4_t)(mask & (vec_bits){1, 2, 4, 8}));
#else
    uint32_t bits = 0;

    for (size_t lane = 0; lane < SW_LANES; lane++)
        bits |= (uint32_t)mask[lane] & 1U << lane;
    return bits;
#endif
}

/* vec_max and vec_min give `b` in the lanes where either is NaN. */
#ifdef SW_X86
#define vec_max SW_X86(max_ps)
#define vec_min SW_X86(min_ps)
#define vec_sqrt SW_X86(sqrt_ps)
#else
SW_INLINE vec vec_max(vec a, vec b)
{
    return vec_choose(a > b, a, b);
}

SW_INLINE vec vec_min(vec a, vec b)
{
    return vec_choose(a < b, a, b);
}

SW_INLINE vec vec_sqrt(vec x)
{
#ifdef SW_NEON
    return (vec)vsqrtq_f32((float32x4_t)x);
#else
    for (int lane = 0; lane < SW_LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
#endif
}
#endif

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

/* The sum of a vector's quads. */
SW_INLINE quad vec_fold(vec value)
{
    quad parts[SW_LANES / 4];

    memcpy(parts, &value, sizeof value);
    for (int i = 1; i < SW_LANES / 4; i++)
        parts[0] += parts[i];
    return parts[0];
}

/* As vec_sum, but by halves, which is quicker, and rounds otherwise. */
SW_INLINE float vec_tree_sum(vec value)
{
    quad sums = vec_fold(value);

    sums += (quad){sums[2], sums[3], sums[2], sums[3]};
    return sums[0] + sums[1];
}

/* The sums of four vectors' lanes. */
SW_INLINE quad vec_four_sums(vec a, vec b, vec c, vec d)
{
#ifdef SW_X86
    const vec ab = SW_X86(unpacklo_ps)(a, b) + SW_X86(unpackhi_ps)(a, b);
    const vec cd = SW_X86(unpacklo_ps)(c, d) + SW_X86(unpackhi_ps)(c, d);

    return vec_fold(SW_X86(shuffle_ps)(ab, cd, 0x44) + SW_X86(shuffle_ps)(ab, cd, 0xEE));
#else
    return (quad){vec_sum(a), vec_sum(b), vec_sum(c), vec_sum(d)};
#endif
}

SW_INLINE float vec_largest(vec value)
{
#if defined(SW_X86) && SW_LANES == 16
    return _mm512_reduce_max_ps(value);
#elif defined(SW_X86)
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));

    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
#elif defined(SW_NEON)
    return vmaxvq_f32((float32x4_t)value);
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

SW_INLINE void transpose_square(const float *from, size_t from_stride, float *to, size_t to_stride)
{
    quad rows[4], pairs[4];

    for (size_t i = 0; i < 4; i++)
        memcpy(&rows[i], from + i * from_stride, sizeof *rows);
    for (size_t i = 0; i < 4; i += 2) {
        pairs[i] = (quad){rows[i][0], rows[i + 1][0], rows[i][1], rows[i + 1][1]};
        pairs[i + 1] = (quad){rows[i][2], rows[i + 1][2], rows[i][3], rows[i + 1][3]};
    }
    for (size_t i = 0; i < 2; i++) {
        const quad even = {pairs[i][0], pairs[i][1], pairs[i + 2][0], pairs[i + 2][1]};
        const quad odd = {pairs[i][2], pairs[i][3], pairs[i + 2][2], pairs[i + 2][3]};

        memcpy(to + 2 * i * to_stride, &even, sizeof even);
        memcpy(to + (2 * i + 1) * to_stride, &odd, sizeof odd);
    }
}

/* to[column * to_stride + row] = from[row * from_stride + column] */
static inline void transpose(const float *from, size_t from_stride, size_t n_rows, size_t n_columns,
                             float *to, size_t to_stride)
{
    const size_t whole_rows = n_rows / 4 * 4, whole_columns = n_columns / 4 * 4;

    /* A cache line of each row at a time, since rows far apart may evict each other. */
    for (size_t first = 0; first < whole_columns; first += 16)
        for (size_t row = 0; row < whole_rows; row += 4)
            for (size_t column = first; column < first + 16 && column < whole_columns; column += 4)
                transpose_square(from + row * from_stride + column, from_stride,
                                 to + column * to_stride + row, to_stride);
    for (size_t row = whole_rows; row < n_rows; row++)
        for (size_t column = 0; column < whole_columns; column++)
            to[column * to_stride + row] = from[row * from_stride + column];
    for (size_t column = whole_columns; column < n_columns; column++)
        for (size_t row = 0; row < n_rows; row++)
            to[column * to_stride + row] = from[row * from_stride + column];
}

#endif
