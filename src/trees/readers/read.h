/* A tree model's file, recognised by its content. */
#ifndef SW_TREES_READERS_READ_H
#define SW_TREES_READERS_READ_H

#include "trees/forest.h"

/* `iterations` is the option's value, or NULL. Messages start with `name`. */
shapwise_status sw_forest_read(const char *name, const void *bytes, size_t size,
                               const char *iterations, sw_forest **forest, shapwise_error *error);

#endif
