/* The names of a forest's columns, labels and outputs. */
#ifndef SW_TREES_FOREST_SIGNATURE_H
#define SW_TREES_FOREST_SIGNATURE_H

#include "base/arena.h"
#include "core/signature.h"

/* Copies `given` into `arena`, makes up the names that it lacks, and refuses any not in UTF-8. */
shapwise_status sw_forest_copy_signature(const sw_signature *given, sw_arena *arena,
                                         sw_signature *copy, shapwise_error *error);

#endif
