#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int64_t allocations_before_failure = -1;

bool sw_fail_allocation_after(int64_t count)
{
    return atomic_exchange(&allocations_before_failure, count) >= 0;
}

/* The bytes to ask for, or 0 if the allocation must fail. */
static size_t checked_size(size_t count, size_t size)
{
    size_t bytes;

    if (atomic_load_explicit(&allocations_before_failure, memory_order_relaxed) >= 0 &&
        atomic_fetch_sub(&allocations_before_failure, 1) == 0)
        return 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        return 0;
    return sw_max_size(bytes, 1);
}

void *sw_calloc(size_t count, size_t size)
{
    const size_t bytes = checked_size(count, size);

    return bytes ? calloc(1, bytes) : NULL;
}

void *sw_aligned_alloc(size_t count, size_t size)
{
    const size_t bytes = checked_size(count, size);
    void *memory;

    return bytes && posix_memalign(&memory, SW_ALIGNMENT, bytes) == 0 ? memory : NULL;
}

char *sw_strdup(const char *text)
{
    const size_t size = strlen(text) + 1;
    char *copy = sw_calloc(size, 1);

    return copy ? memcpy(copy, text, size) : NULL;
}

void sw_free(void *memory)
{
    free(memory);
}

void *sw_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;

    const size_t larger = sw_max_size(sw_max_size(needed, 8), *capacity + *capacity / 2);
    const size_t bytes = checked_size(larger, size);
    void *moved = bytes ? realloc(items, bytes) : NULL;

    if (moved)
        *capacity = larger;
    return moved;
}
