#include "base/random.h"

uint64_t sw_random_below(sw_random *random, uint64_t bound)
{
    const uint64_t uneven = -bound % bound; /* these first values would favour small results */
    uint64_t word;

    do
        word = sw_random_next(random);
    while (word < uneven);
    return word % bound;
}

void sw_random_order(sw_random *random, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++) {
        const size_t other = sw_random_below(random, i + 1);

        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
}

void sw_random_subset(sw_random *random, size_t count, size_t size, uint8_t *mask)
{
    for (size_t i = 0; i < count; i++) {
        mask[i] = sw_random_uniform(random) * (double)(count - i) < (double)size;
        size -= mask[i];
    }
}
