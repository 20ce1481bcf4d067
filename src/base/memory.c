#include "base/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/system/process.h"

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

    return bytes ? sw_system_allocate_zeroed(bytes) : NULL;
}

void *sw_aligned_alloc(size_t count, size_t size)
{
    const size_t bytes = checked_size(count, size);

    return bytes ? sw_system_allocate_aligned(bytes) : NULL;
}

void sw_free(void *memory)
{
    sw_system_free(memory);
}

void *sw_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;

    const size_t larger = sw_max_size(sw_max_size(needed, 8), *capacity + *capacity / 2);
    const size_t bytes = checked_size(larger, size);
    void *moved = bytes ? sw_system_resize(items, bytes) : NULL;

    if (moved)
        *capacity = larger;
    return moved;
}

/* ---- Arenas ---- */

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

/* ---- Growing text ---- */

enum { LEAST_CAPACITY = 128 }; /* most texts are short, and then never move */

/* Lengthens the text by `size` bytes, and returns where they go. */
static char *extend(sw_buffer *buffer, size_t size)
{
    if (buffer->failed)
        return NULL;
    if (size >= buffer->capacity - buffer->size) {
        const size_t needed = sw_max_size(buffer->size + size + 1, LEAST_CAPACITY);
        char *moved =
            size <= PTRDIFF_MAX ? sw_grow(buffer->bytes, &buffer->capacity, needed, 1) : NULL;

        if (!moved) {
            buffer->failed = true;
            return NULL;
        }
        buffer->bytes = moved;
    }
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
    return buffer->bytes + buffer->size - size;
}

void sw_buffer_add(sw_buffer *buffer, const void *bytes, size_t size)
{
    char *place = extend(buffer, size);

    if (place && size)
        memcpy(place, bytes, size);
}

void sw_buffer_add_text(sw_buffer *buffer, const char *text)
{
    sw_buffer_add(buffer, text, strlen(text));
}

void sw_buffer_add_char(sw_buffer *buffer, char byte)
{
    sw_buffer_add(buffer, &byte, 1);
}

void sw_buffer_printf(sw_buffer *buffer, const char *format, ...)
{
    const sw_locale previous = sw_locale_enter();
    va_list arguments;

    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *place = extend(buffer, size);

    if (place) {
        va_start(arguments, format);
        (void)vsnprintf(place, size + 1, format, arguments);
        va_end(arguments);
    }
    sw_locale_leave(previous);
}

const char *sw_buffer_text(const sw_buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

void sw_buffer_truncate(sw_buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = '\0';
    }
}

const char *sw_buffer_move(sw_buffer *buffer, sw_arena *arena)
{
    const char *text =
        buffer->failed ? NULL : sw_arena_strndup(arena, sw_buffer_text(buffer), buffer->size);

    arena->failed |= buffer->failed;
    sw_buffer_free(buffer);
    return text;
}

void sw_buffer_free(sw_buffer *buffer)
{
    sw_free(buffer->bytes);
    *buffer = (sw_buffer){0};
}
