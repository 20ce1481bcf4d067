/* Shuffles without memory, and the coalitions of each size in such an order. */
#include "estimators/coalitions.h"

#include <math.h>

#include "base/random.h"
#include "estimators/index.h"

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

/* In a larger stratum, independent picks almost never meet. */
static const double MOST_RANKED = 0x1p36;

/* The middle size's pairs hold two of its coalitions each. */
static bool is_middle(const sw_strata *strata, size_t size)
{
    return 2 * size == strata->n_players;
}

sw_strata sw_strata_open(size_t n_players, uint64_t seed, bool repeats, sw_arena *arena)
{
    const size_t count = n_players / 2 + 1;
    const sw_strata strata = {.n_players = n_players,
                              .seed = seed,
                              .repeats = repeats,
                              .population = sw_arena_alloc(arena, count, sizeof(double)),
                              .taken = sw_arena_alloc(arena, count, sizeof(double)),
                              .quota = sw_arena_alloc(arena, count, sizeof(double))};

    for (size_t size = 1; !arena->failed && size < count; size++) {
        const double pairs_per_set = is_middle(&strata, size) ? 0.5 : 1;

        strata.population[size] = pairs_per_set * sw_binomial(n_players, size);

        /* A coalition's weights in the Shapley values spread by 1 / sqrt(size * (n - size)), so
         * this is Neyman's allocation for worths that vary alike at every size. */
        strata.quota[size] = pairs_per_set / sqrt((double)(size * (n_players - size)));
    }
    return strata;
}

size_t sw_strata_neediest(const sw_strata *strata)
{
    size_t neediest = 0;
    double lowest = INFINITY;

    for (size_t size = 1; size <= strata->n_players / 2; size++) {
        const double taken = strata->taken[size], filled = taken / strata->quota[size];

        if (filled < lowest && (strata->repeats || taken < strata->population[size])) {
            lowest = filled;
            neediest = size;
        }
    }
    return neediest;
}

/* The subset of this `rank` among the `count` of its size. All numbers are whole, and exact. */
static void unrank(size_t n, size_t size, double count, double rank, uint8_t *mask)
{
    for (size_t i = 0; i < n; i++) {
        const double holding = count * (double)size / (double)(n - i);

        mask[i] = rank < holding;
        rank -= mask[i] ? 0 : holding;
        count = mask[i] ? holding : count - holding;
        size -= mask[i];
    }
}

void sw_coalition_of_size(size_t n, size_t size, double population, double ranked, uint64_t seed,
                          uint64_t number, uint8_t *mask)
{
    if (ranked > MOST_RANKED)
        sw_random_subset(&(sw_random){sw_mix(seed + number)}, n, size, mask);
    else
        unrank(n, size, population, (double)sw_shuffled(seed, (uint64_t)ranked, number), mask);
}

/* The first half of the middle size holds the first player: one coalition of each pair. */
void sw_strata_member(const sw_strata *strata, size_t size, uint64_t number, uint8_t *mask)
{
    const double pairs = strata->population[size];

    sw_coalition_of_size(strata->n_players, size, is_middle(strata, size) ? 2 * pairs : pairs,
                         pairs, sw_mix(strata->seed + size), number, mask);
}

double sw_strata_share(const sw_strata *strata, size_t size)
{
    return (is_middle(strata, size) ? 0.5 : 1) / strata->taken[size];
}

double sw_strata_unseen(const sw_strata *strata, size_t size)
{
    return strata->repeats ? 1 : 1 - strata->taken[size] / strata->population[size];
}
