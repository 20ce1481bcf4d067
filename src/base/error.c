#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

/* A message may quote invalid input, or be cut inside a character. */
static void keep_one_valid_line(char *message)
{
    const size_t size = strlen(message);

    for (size_t at = sw_utf8_valid_size(message, size); at < size;
         at += sw_utf8_valid_size(message + at, size - at))
        message[at] = '?';
    for (char *end = strpbrk(message, "\r\n"); end; end = strpbrk(end, "\r\n"))
        *end = ' ';
}

void sw_error_set(shapwise_error *error, const char *format, ...)
{
    shapwise_error fresh; /* the arguments may point into `error` */
    va_list arguments;

    if (!error)
        return;
    va_start(arguments, format);
    (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    keep_one_valid_line(fresh.message);
    *error = fresh;
}

void sw_error_prefix(shapwise_error *error, const char *format, ...)
{
    char context[sizeof error->message / 2];
    va_list arguments;

    if (!error)
        return;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    sw_error_set(error, "%s: %s", context, error->message);
}
