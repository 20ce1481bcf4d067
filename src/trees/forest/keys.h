/* The keys of forest.h: from thresholds and sets to tests on keys, and back. */
#ifndef SW_TREES_FOREST_KEYS_H
#define SW_TREES_FOREST_KEYS_H

#include "trees/forest/forest.h"

/* The `threshold` of a number split in a forest of `single` cells. */
int32_t sw_single_threshold(double threshold, bool missing_left);

/* Finds each column's levels, and gives all other splits their tests. Until then, such a node's
 * `set` is a place in `pending`, which holds a count and then that many numbers: one threshold, or
 * the members of a set. `rules` are the forest's own. */
shapwise_status sw_forest_assign_keys(sw_forest *forest, sw_key_rule *rules, const double *pending,
                                      shapwise_error *error);

/* The largest cell that goes left at a number split. */
double sw_node_threshold(const sw_forest *forest, const sw_node *node);

#endif
