/* All of the library's own allocation: single blocks, arenas and growing text. Sizes are
 * overflow-checked, and zero items is no failure. */
#ifndef SW_BASE_MEMORY_H
#define SW_BASE_MEMORY_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { SW_ALIGNMENT = 64 };

void *sw_calloc(size_t count, size_t size);

/* Not zeroed; aligned to SW_ALIGNMENT. Not for sw_grow. */
void *sw_aligned_alloc(size_t count, size_t size);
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

typedef struct sw_arena_block sw_arena_block;

/* Allocations that are freed together. Start from `{0}`. A failure gives NULL and sets `failed`, so
 * several allocations need one check. Not thread-safe. */
typedef struct {
    sw_arena_block *blocks;
    char *spare;
    size_t spare_size;
    bool failed;
} sw_arena;

/* Zeroed, and aligned for any standard type. */
void *sw_arena_alloc(sw_arena *arena, size_t count, size_t size);

/* These copy their argument. NULL gives NULL, without failing. */
void *sw_arena_copy(sw_arena *arena, const void *items, size_t count, size_t size);
char *sw_arena_strdup(sw_arena *arena, const char *text);
char *sw_arena_strndup(sw_arena *arena, const char *bytes, size_t size);
const char **sw_arena_strings(sw_arena *arena, const char *const *texts, size_t count);

/* Not for fractions, whose decimal mark follows the locale: see base/number.h. */
SW_PRINTF(2) char *sw_arena_printf(sw_arena *arena, const char *format, ...);
char *sw_arena_vprintf(sw_arena *arena, const char *format, va_list arguments);

/* Takes over all of `other`'s memory, and its failure. `other` is left empty. */
void sw_arena_adopt(sw_arena *arena, sw_arena *other);

/* Leaves the arena empty and usable. */
void sw_arena_free(sw_arena *arena);

/* Growing text. Start from `{0}`. After a failed allocation, `failed` is set and additions do
 * nothing, so many need one check. */
typedef struct {
    char *bytes; /* NULL, or followed by a NUL */
    size_t size, capacity;
    bool failed;
} sw_buffer;

void sw_buffer_add(sw_buffer *buffer, const void *bytes, size_t size);
void sw_buffer_add_text(sw_buffer *buffer, const char *text);
void sw_buffer_add_char(sw_buffer *buffer, char byte);

/* Fractions get a decimal point in any locale. */
SW_PRINTF(2) void sw_buffer_printf(sw_buffer *buffer, const char *format, ...);

/* The text so far; never NULL. */
const char *sw_buffer_text(const sw_buffer *buffer);

/* Shortens the text to `size` bytes, and keeps the memory. */
void sw_buffer_truncate(sw_buffer *buffer, size_t size);

/* Frees the buffer, and returns its text in `arena`. A failed buffer fails the arena. */
const char *sw_buffer_move(sw_buffer *buffer, sw_arena *arena);
void sw_buffer_free(sw_buffer *buffer);

#endif
