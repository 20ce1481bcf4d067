/* Allocations that are freed together. Start from `sw_arena arena = {0}`.
 * A failure gives NULL and sets `failed`, so several allocations need one check. Not thread-safe.
 */
#ifndef SW_BASE_ARENA_H
#define SW_BASE_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct sw_arena_block sw_arena_block;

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

#endif
