/* The file that takes the output's bytes. Those that an earlier run left in it are never written
 * again: they are compared, so a continued file cannot be a mixture of two different runs. */
#ifndef CLI_DESTINATION_H
#define CLI_DESTINATION_H

#include <stdbool.h>
#include <stdint.h>

#include "shapwise.h"

typedef struct {
    const char *path;  /* NULL for standard output */
    int descriptor;    /* -1 until the first write, so that an early failure spares an old file */
    bool regular;      /* a named file, not a device or a pipe */
    uint64_t position; /* how much of the output has been given */
    uint64_t kept;     /* the size of the earlier run's file */
    shapwise_status status; /* of the first failure */
    shapwise_error failure;
} destination;

/* `path` may be NULL or "-". */
destination destination_at(const char *path);

/* Whether it is a regular file, or will be one. */
bool destination_can_be_continued(const destination *to);

/* Keeps what the file holds, if it exists. */
shapwise_status destination_continue(destination *to, shapwise_error *error);

/* A shapwise_sink_fn. A regular file takes all of the bytes, or none. */
int destination_write(void *context, const char *bytes, size_t size);

/* Returns its own failure, if it had one, or else `status`. */
shapwise_status destination_status(const destination *to, shapwise_status status,
                                   shapwise_error *error);

/* `status` says whether the output is complete. */
shapwise_status destination_close(destination *to, shapwise_status status, shapwise_error *error);

#endif
