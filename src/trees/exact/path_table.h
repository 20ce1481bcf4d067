/* A tree's table of path-dependent values.
 *
 * At a leaf, let z be the product of the shares of a player's edges, and o be 1 if the row passes
 * all of the player's tests and else 0. With u = t o + (1 - t) z, a player gains the leaf times the
 * integral over t of (o - z) / u times the product of all players' u. */
#ifndef SW_TREES_EXACT_PATH_TABLE_H
#define SW_TREES_EXACT_PATH_TABLE_H

#include "trees/exact/tables.h"

/* The rule must be the exact one for the tree's longest path. */
void sw_path_table_fill(const sw_plan_tree *tree, size_t n_points, const double *points,
                        const double *weights, const sw_tree_table *table);

#endif
