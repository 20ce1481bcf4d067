/* Seeded random numbers (SplitMix64), the same on every platform. Start from
 * `sw_random random = {seed}`; derive separate streams' seeds with sw_hash. */
#ifndef SW_BASE_RANDOM_H
#define SW_BASE_RANDOM_H

#include "base/hash.h"

typedef struct {
    uint64_t state;
} sw_random;

static inline uint64_t sw_random_next(sw_random *random)
{
    random->state += 0x9E3779B97F4A7C15U;
    return sw_mix(random->state);
}

/* Uniform on [0, 1). */
static inline double sw_random_uniform(sw_random *random)
{
    return (double)(sw_random_next(random) >> 11) * 0x1p-53;
}

/* Uniform on 0 .. bound - 1. Requires bound > 0. */
static inline uint64_t sw_random_below(sw_random *random, uint64_t bound)
{
    const uint64_t uneven = -bound % bound; /* these first values would favour small results */
    uint64_t word;

    do
        word = sw_random_next(random);
    while (word < uneven);
    return word % bound;
}

/* Fills `order` with a uniform permutation of 0 .. count - 1. */
static inline void sw_random_order(sw_random *random, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = sw_random_below(random, i + 1);

        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

/* Fills mask[count] with a uniform set of `size` ones. */
static inline void sw_random_subset(sw_random *random, size_t count, size_t size, uint8_t *mask)
{
    for (size_t i = 0; i < count; i++) {
        mask[i] = sw_random_uniform(random) * (double)(count - i) < (double)size;
        size -= mask[i];
    }
}

#endif
