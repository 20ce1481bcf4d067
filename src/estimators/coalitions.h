/* Sampling without replacement, in random orders that are never stored. */
#ifndef SW_ESTIMATORS_COALITIONS_H
#define SW_ESTIMATORS_COALITIONS_H

#include "base/memory.h"

/* Item `position` of an endless run of random orders of 0 .. count - 1. Requires count > 0. */
uint64_t sw_shuffled(uint64_t seed, uint64_t count, uint64_t position);

/* Writes coalition `number`, in a random order of the first `ranked` of its size's `population`. */
void sw_coalition_of_size(size_t n, size_t size, double population, double ranked, uint64_t seed,
                          uint64_t number, uint8_t *mask);

/* The coalitions between none and all, by size. Each comes paired with its complement, so the
 * strata are the sizes 1 .. n / 2 of the smaller one. */
typedef struct {
    size_t n_players;
    uint64_t seed;
    bool repeats; /* a pair may come again, once the rest of its stratum has */

    /* By size: how many pairs there are, how many were taken, and the part that it
     * should get. */
    double *population, *taken, *quota;
} sw_strata;

/* Requires at least two players. Check the arena. */
sw_strata sw_strata_open(size_t n_players, uint64_t seed, bool repeats, sw_arena *arena);

/* The size that is furthest behind its quota, or 0 if no pair is left. */
size_t sw_strata_neediest(const sw_strata *strata);

/* Writes the smaller coalition of pair `number`, in a random order of its stratum. */
void sw_strata_member(const sw_strata *strata, size_t size, uint64_t number, uint8_t *mask);

/* A taken coalition's weight in the sample's mean over its size. */
double sw_strata_share(const sw_strata *strata, size_t size);

/* The part of the stratum that remains unknown. */
double sw_strata_unseen(const sw_strata *strata, size_t size);

#endif
