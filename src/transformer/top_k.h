/* The highest of many scores. */
#ifndef SW_TRANSFORMER_TOP_K_H
#define SW_TRANSFORMER_TOP_K_H

#include <stddef.h>
#include <stdint.h>

/* Fills best[k] with the indices of the highest scores, highest first, and the lower index among
 * equals. Requires 1 <= k <= count. Takes O(count log k) steps. */
void sw_top_k(const float *scores, size_t count, size_t k, uint32_t *best);

#endif
