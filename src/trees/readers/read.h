/* A tree model's file, recognised by its content. */
#ifndef SW_TREES_READERS_READ_H
#define SW_TREES_READERS_READ_H

#include "core/options.h"
#include "trees/forest/forest.h"

/* Of `options`, it reads "iterations" and "category-columns". Messages start with `name`. */
shapwise_status sw_forest_read(const char *name, const void *bytes, size_t size,
                               const shapwise_options *options, sw_forest **forest,
                               shapwise_error *error);

#endif
