#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

/* Under AddressSanitizer nothing shares a block, so that each overrun is seen. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_SHARED = 0 };
#else
enum { LARGEST_SHARED = 512 };
#endif
enum { SHARED_BLOCK_SIZE = 4096 };

struct sw_arena_block {
    sw_arena_block *next;
    _Alignas(max_align_t) char bytes[];
};

static char *add_block(sw_arena *arena, size_t size)
{
    sw_arena_block *block = size <= PTRDIFF_MAX ? sw_calloc(1, sizeof *block + size) : NULL;

    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return block->bytes;
}

void *sw_arena_alloc(sw_arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    bytes = sw_max_size(bytes, 1);
    if (bytes > LARGEST_SHARED)
        return add_block(arena, bytes);

    bytes = sw_pieces(bytes, _Alignof(max_align_t)) * _Alignof(max_align_t);
    if (bytes > arena->spare_size) {
        char *fresh = add_block(arena, SHARED_BLOCK_SIZE);

        if (!fresh)
            return NULL;
        arena->spare = fresh;
        arena->spare_size = SHARED_BLOCK_SIZE;
    }
    arena->spare += bytes;
    arena->spare_size -= bytes;
    return arena->spare - bytes;
}

void *sw_arena_copy(sw_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = items ? sw_arena_alloc(arena, count, size) : NULL;

    return copy ? memcpy(copy, items, count * size) : NULL;
}

char *sw_arena_strndup(sw_arena *arena, const char *bytes, size_t size)
{
    char *copy = bytes ? sw_arena_alloc(arena, size + 1, 1) : NULL;

    return copy ? memcpy(copy, bytes, size) : NULL;
}

char *sw_arena_strdup(sw_arena *arena, const char *text)
{
    return text ? sw_arena_strndup(arena, text, strlen(text)) : NULL;
}

const char **sw_arena_strings(sw_arena *arena, const char *const *texts, size_t count)
{
    const char **copies = texts ? sw_arena_alloc(arena, count, sizeof *copies) : NULL;

    for (size_t i = 0; copies && i < count; i++)
        copies[i] = sw_arena_strdup(arena, texts[i]);
    return copies;
}

char *sw_arena_vprintf(sw_arena *arena, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);

    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *text = sw_arena_alloc(arena, size, 1);

    if (text)
        (void)vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *sw_arena_printf(sw_arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = sw_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void sw_arena_adopt(sw_arena *arena, sw_arena *other)
{
    sw_arena_block **end = &other->blocks;

    while (*end)
        end = &(*end)->next;
    *end = arena->blocks;
    arena->blocks = other->blocks;
    arena->failed |= other->failed;
    *other = (sw_arena){0};
}

void sw_arena_free(sw_arena *arena)
{
    sw_arena_block *block = arena->blocks;

    *arena = (sw_arena){0};
    while (block) {
        sw_arena_block *next = block->next;

        sw_free(block);
        block = next;
    }
}
