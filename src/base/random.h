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
uint64_t sw_random_below(sw_random *random, uint64_t bound);

/* Fills `order` with a uniform permutation of 0 .. count - 1. */
void sw_random_order(sw_random *random, size_t count, size_t *order);

/* Fills mask[count] with a uniform set of `size` ones. */
void sw_random_subset(sw_random *random, size_t count, size_t size, uint8_t *mask);

#endif
