#include "message.h"

#include <stdarg.h>

#include "progress.h"

void say(const char *format, ...)
{
    unsigned char line[2 * sizeof(shapwise_error)];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf((char *)line, sizeof line, format, arguments);
    va_end(arguments);
    for (unsigned char *at = line; *at; at++) {
        if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) /* the C1 controls */
            at[0] = at[1] = '?';
        else if (*at < 0x20 || *at == 0x7F)
            *at = '?';
    }
    progress_clear();
    (void)fprintf(stderr, "shapwise: %s\n", (const char *)line);
}
