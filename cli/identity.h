/* All that decides a run's output: a line for each thing, with its name, a tab and its hash. */
#ifndef CLI_IDENTITY_H
#define CLI_IDENTITY_H

#include "arguments.h"

typedef struct {
    char text[4096];
    bool known; /* false if something could not be hashed, such as a pipe */
} identity;

void identity_find(const arguments *given, const shapwise_model *model, identity *found);

/* Refuses to continue the file at `path` if anything differs from `earlier`, and names it. */
shapwise_status identity_compare(const identity *now, const char *earlier, const char *path,
                                 shapwise_error *error);

#endif
