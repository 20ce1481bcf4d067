/* Failures, and what the command says on standard error. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include <stdio.h>

#include "shapwise.h"

#define fail(error, status, ...)                                                                   \
    ((void)snprintf((error)->message, sizeof(error)->message, __VA_ARGS__), status)

/* Prints "shapwise: " and one line, with any control character made harmless. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

#endif
