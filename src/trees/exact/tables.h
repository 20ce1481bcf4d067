/* Dense tables of shallow trees' values, for both kinds of values.
 *
 * What the leaves of a split give a row depends only on the row's failure pattern there
 * (patterns.h), and a short path has few patterns. So all are solved once, and a row then costs one
 * look-up for each such split. Which trees get a table follows from the model alone, never from the
 * batch, since a table and the walk that it replaces round differently. */
#ifndef SW_TREES_EXACT_TABLES_H
#define SW_TREES_EXACT_TABLES_H

#include "trees/exact/plan.h"

enum { SW_TABLE_BYTES = 64 << 20 };

/* No path of a tree with a table has more players. */
enum { SW_MOST_TABLE_PLACES = 10 };

/* An entry has a number for each player. A split's entries follow those of the splits before it. */
typedef struct {
    size_t n_entries; /* for each score; 0 if the tree has no table */
    float *entries;   /* [width][n_entries][SW_MOST_LANES] */
} sw_tree_table;

typedef struct {
    const sw_plan *plan;
    const sw_tree_table *trees; /* [n_trees] */
    size_t count;               /* the trees that have a table */
    size_t n_splits;            /* the most of any of those */
} sw_tables;

/* Fills one tree's table. Start from `{.tree, .table}`. */
typedef struct {
    const sw_plan_tree *tree;
    const sw_tree_table *table;
    const sw_split *split;
    size_t first_entry;                     /* the split's */
    uint32_t players[SW_MOST_TABLE_PLACES]; /* by place, on the path to it */
} sw_table_writer;

/* Makes tables of zeros, of at most `most_bytes` in all, for the trees that they speed up. */
sw_tables sw_tables_make(const sw_plan *plan, size_t most_bytes, sw_arena *arena);

/* Call this for each split of the tree in order. */
void sw_table_writer_next(sw_table_writer *writer, const sw_split *split);

/* Stores terms[places] for a pattern of the current split, and the tree's `offset`th score. */
void sw_table_writer_put(const sw_table_writer *writer, size_t offset, uint32_t pattern,
                         const double *terms);

/* How many of a tree's first terms come from its table. Tables hold no pairs, but serve the players
 * beside them too, so that a player's value is the same with and without pairs. */
static inline size_t sw_tables_terms(const sw_tables *tables, size_t tree)
{
    return tables->trees[tree].n_entries ? tables->plan->trees[tree].n_slots : 0;
}

/* Whether the job needs no walk of the tree. */
static inline bool sw_tables_serve(const sw_tables *tables, size_t tree, const sw_values_job *job)
{
    return !job->pairs && tables->trees[tree].n_entries > 0;
}

#endif
