/* Where results go, and in which format. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "arguments.h"
#include "destination.h"

typedef struct {
    destination to;
    const char *format;
    shapwise_writer *writer;
    bool shows_errors; /* whether the user already sees bad rows and notes in the output */
    bool quiet;
    size_t bad_rows, notes_said;
} output;

/* `path` may be NULL. `fallback` is the format where nothing else names one, or NULL to choose by
 * whether the output is a terminal. `out` must not move afterwards, and needs output_close also
 * after a failure. */
shapwise_status output_open(output *out, const arguments *given, const char *path,
                            const char *fallback, shapwise_error *error);
shapwise_status output_write(output *out, const shapwise_results *results, shapwise_error *error);

/* Finishes the output if `status` is success, frees it, and returns the first failure. */
shapwise_status output_close(output *out, shapwise_status status, shapwise_error *error);

#endif
