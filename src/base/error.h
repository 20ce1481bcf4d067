/* Failing with a message. Every function here accepts a NULL `error`. */
#ifndef SW_BASE_ERROR_H
#define SW_BASE_ERROR_H

#include "shapwise.h"

#ifdef __clang__
#define SW_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#else /* where plain printf may mean Microsoft's dialect */
#define SW_PRINTF(format_at) __attribute__((format(gnu_printf, format_at, (format_at) + 1)))
#endif
#define SW_LENGTH(array) (sizeof(array) / sizeof *(array))

SW_PRINTF(2) void sw_error_set(shapwise_error *error, const char *format, ...);

/* Puts "context: " before the message. */
SW_PRINTF(2) void sw_error_prefix(shapwise_error *error, const char *format, ...);

/* Sets the message and yields `status`. A macro, so that static analysis sees the value. */
#define sw_fail(error, status, ...) (sw_error_set((error), __VA_ARGS__), (shapwise_status)(status))

static inline shapwise_status sw_no_memory(shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_NO_MEMORY, "out of memory; free some, or use a smaller input");
}

#endif
