/* A forest's identity. */
#ifndef SW_TREES_FOREST_DIGEST_H
#define SW_TREES_FOREST_DIGEST_H

#include "base/hash.h"
#include "trees/forest/forest.h"

/* Hashes all that decides a forest's numbers: its trees, its rules for input and its categories'
 * labels. The names of its columns and outputs are left out, since not every file keeps them. */
shapwise_status sw_forest_digest(const sw_forest *forest, char digest[SW_DIGEST_SIZE],
                                 shapwise_error *error);

#endif
