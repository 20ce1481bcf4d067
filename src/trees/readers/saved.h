/* Our own files: see forest_format.h. */
#ifndef SW_TREES_READERS_SAVED_H
#define SW_TREES_READERS_SAVED_H

#include "trees/forest/builder.h"
#include "trees/forest/format.h"

/* `file` was parsed from `bytes`. Says what to do with another kind of safetensors file. */
shapwise_status sw_saved_read(const sw_safetensors *file, const void *bytes, sw_forest **forest,
                              shapwise_error *error);

/* Reads the "model" entry of the metadata into `spec`, whose strings live in `arena`. */
shapwise_status sw_saved_read_description(const char *json, sw_arena *arena, sw_forest_spec *spec,
                                          shapwise_error *error);

#endif
