#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/locale.h"
#include "base/memory.h"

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
    const locale_t previous = sw_locale_enter();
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
