/* A block of rows in vector lanes, and which way each goes at a split. */
#ifndef SW_KERNELS_TREES_SPLITS_H
#define SW_KERNELS_TREES_SPLITS_H

#include "kernels/trees/trees.h"
#include "kernels/vector.h"

enum { VECTORS = 4, BLOCK = VECTORS * SW_LANES, LINE_VECTORS = SW_MOST_LANES / SW_LANES };

/* Fills right[count] with the masks of the rows that take the right child. */
SW_INLINE void test_keys(const sw_split *split, const uint32_t *sets, const int32_t *keys,
                         size_t count, vec_bits_u *right)
{
    const vec_words_u *lanes = (const vec_words_u *)keys;

    if (__builtin_expect(split->kind == SW_TEST_NUMBER, 1)) {
        for (size_t v = 0; v < count; v++)
            right[v] = (vec_bits_u)(lanes[v] + split->missing_left) > split->threshold;
    } else if (split->kind == SW_TEST_SMALL_SET) {
        for (size_t v = 0; v < count; v++)
            right[v] = -(vec_bits_u)((((vec_words_u){0} + split->members) >> lanes[v]) & 1);
    } else {
        for (size_t v = 0; v < count; v++) {
            vec_words_u members = {0};

            for (size_t lane = 0; lane < SW_LANES; lane++)
                members[lane] = sets[split->set + lanes[v][lane] / 32];
            right[v] = -(vec_bits_u)((members >> (lanes[v] & 31)) & 1);
        }
    }
}

#endif
