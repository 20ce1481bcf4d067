/* All of the library's own allocation. Sizes are overflow-checked, and zero items is no failure. */
#ifndef SW_BASE_MEMORY_H
#define SW_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SW_ALIGNMENT = 64 };

void *sw_calloc(size_t count, size_t size);

/* Not zeroed; aligned to SW_ALIGNMENT. */
void *sw_aligned_alloc(size_t count, size_t size);
char *sw_strdup(const char *text);
void sw_free(void *memory);

/* Returns `items`, moved if need be to hold `needed` items, or NULL with `items` untouched.
 * New items are not zeroed. */
void *sw_grow(void *items, size_t *capacity, size_t needed, size_t size);

/* For tests: the allocation after the next `count` fails, once. A negative count disarms it.
 * Returns whether the previous setting was still waiting to fail. */
bool sw_fail_allocation_after(int64_t count);

static inline size_t sw_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t sw_max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* How many pieces of `piece` items cover `count` items. */
static inline size_t sw_pieces(size_t count, size_t piece)
{
    return count / piece + (count % piece != 0);
}

#endif
