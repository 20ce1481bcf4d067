/* What the tree kernels add to vector.h. */
#ifndef SW_KERNELS_TREES_LANES_H
#define SW_KERNELS_TREES_LANES_H

#include "kernels/trees/trees.h"
#include "kernels/vector.h"

/* Views of arrays of 32-bit numbers, at any alignment. */
#define VIEW __attribute__((vector_size(sizeof(vec)), aligned(4), may_alias))

typedef float floats VIEW;
typedef uint32_t words VIEW;
typedef int32_t ints VIEW; /* also masks: all bits or none */

enum { VECTORS = 4, BLOCK = VECTORS * SW_LANES, LINE_VECTORS = SW_MOST_LANES / SW_LANES };

/* One bit for each lane. */
SW_INLINE uint32_t mask_bits(ints mask)
{
#if SW_LANES == 16 && defined(__AVX512DQ__)
    return _mm512_movepi32_mask((__m512i)mask);
#elif SW_LANES == 8 && defined(__AVX2__)
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
#else
    uint32_t bits = 0;

    for (size_t lane = 0; lane < SW_LANES; lane++)
        bits |= (uint32_t)mask[lane] & 1U << lane;
    return bits;
#endif
}

SW_INLINE floats choose(ints mask, floats yes, floats no)
{
    return (floats)((mask & (ints)yes) | (~mask & (ints)no));
}

SW_INLINE void add_scaled(const float *restrict sums, size_t count, double scale,
                          double *restrict totals, double *restrict squares)
{
    for (size_t i = 0; i < count; i++)
        totals[i] += scale * sums[i];
    for (size_t i = 0; squares && i < count; i++)
        squares[i] += (scale * sums[i]) * (scale * sums[i]);
}

/* Fills right[count] with the masks of the rows that take the right child. */
SW_INLINE void test_keys(const sw_split *split, const uint32_t *sets, const int32_t *keys,
                         size_t count, ints *right)
{
    const words *lanes = (const words *)keys;

    if (__builtin_expect(split->kind == SW_TEST_NUMBER, 1)) {
        for (size_t v = 0; v < count; v++)
            right[v] = (ints)(lanes[v] + split->missing_left) > split->threshold;
    } else if (split->kind == SW_TEST_SMALL_SET) {
        for (size_t v = 0; v < count; v++)
            right[v] = -(ints)((((words){0} + split->members) >> lanes[v]) & 1);
    } else {
        for (size_t v = 0; v < count; v++) {
            words members = {0};

            for (size_t lane = 0; lane < SW_LANES; lane++)
                members[lane] = sets[split->set + lanes[v][lane] / 32];
            right[v] = -(ints)((members >> (lanes[v] & 31)) & 1);
        }
    }
}

#endif
