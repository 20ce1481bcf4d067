/* Normal random numbers, by Box and Muller's method. */
#ifndef TESTS_SUPPORT_NORMAL_H
#define TESTS_SUPPORT_NORMAL_H

#include <math.h>

#include "base/random.h"

static inline double random_normal(sw_random *random)
{
    const double radius = sqrt(-2 * log(1 - sw_random_uniform(random)));

    return radius * cos(2 * M_PI * sw_random_uniform(random));
}

#endif
