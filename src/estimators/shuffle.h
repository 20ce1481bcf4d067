/* Random orders that are never stored, so that sampling without replacement takes no memory. */
#ifndef SW_ESTIMATORS_SHUFFLE_H
#define SW_ESTIMATORS_SHUFFLE_H

#include <stdint.h>

/* Item `position` of an endless run of random orders of 0 .. count - 1. Requires count > 0. */
uint64_t sw_shuffled(uint64_t seed, uint64_t count, uint64_t position);

#endif
