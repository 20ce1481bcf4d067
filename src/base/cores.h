/* How many cores this process may use. */
#ifndef SW_BASE_CORES_H
#define SW_BASE_CORES_H

#include <stddef.h>

/* The affinity mask's cores, or the container's quota if that is less. At least 1. */
size_t sw_usable_cores(void);

#endif
