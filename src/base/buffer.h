/* Growing text. Start from `sw_buffer buffer = {0}`. After a failed allocation, `failed` is set
 * and additions do nothing, so many need one check. */
#ifndef SW_BASE_BUFFER_H
#define SW_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"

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
