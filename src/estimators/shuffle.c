#include "estimators/shuffle.h"

#include "base/random.h"

enum { ROUNDS = 6 };

/* A keyed permutation of the numbers of 2 * half_bits bits: a Feistel network. */
static uint64_t scramble(sw_random keys, unsigned half_bits, uint64_t number)
{
    const uint64_t half = ((uint64_t)1 << half_bits) - 1;
    uint64_t left = number >> half_bits, right = number & half;

    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t mixed = left ^ (sw_mix(sw_random_next(&keys) + right) & half);

        left = right;
        right = mixed;
    }
    return left << half_bits | right;
}

/* Cycle walking (Black and Rogaway, "Ciphers with Arbitrary Finite Domains", 2002). */
uint64_t sw_shuffled(uint64_t seed, uint64_t count, uint64_t position)
{
    sw_random keys = {sw_mix(seed) ^ sw_mix(~(position / count))};
    const uint64_t turn = sw_random_next(&keys) % count;
    uint64_t item = position % count;
    unsigned half_bits = 1;

    while (half_bits < 32 && (count - 1) >> 2 * half_bits)
        half_bits++;
    do
        item = scramble(keys, half_bits, item);
    while (item >= count);

    /* A small network favours some orders. After a random turn, no item is favoured. */
    return item >= turn ? item - turn : item + (count - turn);
}
