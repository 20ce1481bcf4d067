/* Exact values of a forest: path-dependent (path.c), or against a background (background.h).
 * Both kinds look shallow trees up in tables, and walk the others.
 *
 * What the leaves of a split give a row depends only on the row's failure pattern there
 * (background.h), and a short path has few patterns. So all are solved once, and a row then costs
 * one look-up for each such split, or for each small subtree of them. Which trees get a table
 * follows from the model alone, never from the batch, since a table and the walk that it replaces
 * round differently. */
#ifndef SW_TREES_EXACT_VALUES_H
#define SW_TREES_EXACT_VALUES_H

#include "kernels/trees/trees.h"
#include "tabular/background.h"
#include "tabular/groups.h"
#include "trees/forest/forest.h"

/* ---- plan.c: the forest laid out for its players, once for both kinds ---- */

/* A tree's leaves for one score. They are centred and scaled into [-1, 1], which changes no value
 * and lets float32 serve any model. */
typedef struct {
    const float *leaves; /* [n_splits][2], by side; 0 where the child is a split */
    double scale;        /* 0 if all leaves are equal */
} sw_plan_leaves;

typedef struct {
    const sw_split *splits;
    size_t n_splits;
    size_t n_slots;
    const uint32_t *players; /* [n_slots] */
    size_t n_places;         /* the most players on one path */
    size_t score, width;
    const sw_plan_leaves *scores; /* [width] */
} sw_tree_plan;

typedef struct {
    size_t size;
    const uint32_t *members;
} sw_team;

typedef struct {
    const sw_forest *forest;
    const sw_groups *players; /* the caller's */

    /* The players that trees are laid out for, by key: the caller's, and then any teams. */
    const sw_groups *groups;
    const sw_team *teams; /* [groups->n_players], if the forest has statistics */

    const sw_tree_kernels *kernels;
    const sw_tree_plan *trees; /* [forest->n_trees] */
    size_t n_slots, n_places;  /* the most of any tree */

    /* The most splits on one path whose side 1 is still to be walked. The smaller side goes first,
     * so this grows only as the logarithm of a tree's size. */
    size_t n_waiting;

    const double *means;  /* [n_scores]: each score's mean under the covers, if there are covers */
    const double *scales; /* [n_scores]: the sum of its trees' scales */
} sw_forest_plan;

/* The values wanted of one score. A row's terms are its players and then, if asked for, its pairs
 * of players. No row's numbers depend on the other rows or on the threads. */
typedef struct {
    size_t score;
    bool pairs;
    size_t n_rows;
    const double *cells; /* [n_rows][n_columns] */
    double *totals;      /* [n_rows][terms], zero at first: the sum over trees */
    double *squares;     /* NULL, or the same for the square of each tree's part */
} sw_values_job;

/* The plan borrows `forest` and `groups`, and lives in `arena`. */
shapwise_status sw_forest_plan_make(const sw_forest *forest, const sw_groups *groups,
                                    const sw_tree_kernels *kernels, sw_arena *arena,
                                    sw_forest_plan *plan, shapwise_error *error);

/* NULL if the tree adds only a constant, or nothing, to that score. */
const sw_plan_leaves *sw_plan_leaves_of(const sw_tree_plan *tree, size_t score);

/* Fills terms[sw_term_count(n_slots, pairs)] with the row's term for each of the tree's. */
void sw_plan_list_terms(const sw_forest_plan *plan, const sw_tree_plan *tree, bool pairs,
                        size_t *terms);

/* Turns cells[n_rows][n_columns] into keys[blocks][n_keys][block]. */
void sw_plan_prepare_blocks(const sw_forest_plan *plan, const double *cells, size_t n_rows,
                            int32_t *keys);

/* ---- The values ---- */

enum { SW_TABLE_BYTES = 64 << 20, SW_KEPT_PATTERN_BYTES = 160 << 20 };

/* No path of a tree with a table has more players. */
enum { SW_MOST_TABLE_PLACES = 10, SW_MOST_SPAN_BITS = SW_MOST_TABLE_PLACES + 1 };

/* An entry has a number for each player. A look-up's entries follow those of the one before. */
typedef struct {
    size_t n_entries; /* for each score; 0 if the tree has no table */
    float *entries;   /* [width][n_entries][SW_MOST_LANES] */

    /* As in sw_table_sum. */
    const uint8_t *spans;
    const sw_rank_test *tests;
    bool two_bytes;
} sw_tree_table;

typedef struct sw_tree_values sw_tree_values;
typedef shapwise_status (*sw_values_fn)(const sw_tree_values *values, const sw_values_job *job,
                                        const sw_work *work, shapwise_error *error);

/* A kind of values keeps this as the first member of its own state. */
struct sw_tree_values {
    const sw_forest_plan *plan;
    const sw_tree_table *tables; /* [n_trees] */
    size_t n_tables, n_entries;  /* the trees that have one, and all their entries */
    size_t n_splits;             /* the most of any of those */
    const double *linear_means;  /* of the background, for the forest's linear term; else 0 */
    bool by_leaf;                /* the tables are symmetric.c's */
    bool by_teams;               /* the trees' terms are those of the plan's teams */
    sw_values_fn walk;           /* adds to the job's totals whatever no table holds */
};

/* Both make at most `table_bytes` of tables, borrow `plan`, and live in `arena`. Path-dependent
 * values require covers. A background also keeps up to `kept_bytes` of patterns, but borrows no
 * rows. */
shapwise_status sw_path_values_prepare(const sw_forest_plan *plan, size_t table_bytes,
                                       const sw_work *work, sw_arena *arena,
                                       const sw_tree_values **values, shapwise_error *error);
shapwise_status sw_background_values_prepare(const sw_forest_plan *plan,
                                             const sw_table_background *background,
                                             size_t kept_bytes, size_t table_bytes,
                                             const sw_work *work, sw_arena *arena,
                                             const sw_tree_values **values, shapwise_error *error);

shapwise_status sw_tree_values_run(const sw_tree_values *values, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error);

/* ---- For the kinds of values ---- */

/* Frees a task's memory. Fails if that ran out, or if the pool's job has been stopped. */
shapwise_status sw_end_task(sw_arena *arena, shapwise_error *error);

/* Fills points[count] and weights[count] of Gauss-Legendre quadrature on [0, 1]. */
void sw_quadrature_rule(size_t count, double *points, double *weights);

/* Fills one tree's table. Start from `{.tree, .table}`. */
typedef struct {
    const sw_tree_plan *tree;
    const sw_tree_table *table;
    const sw_split *split;
    uint32_t players[SW_MOST_TABLE_PLACES]; /* by place, on the path to it */

    /* The split's look-up, and for each of the split's patterns a list of entries, from 1. */
    const sw_split *root;
    size_t span, first_entry;
    uint32_t n_entries;
    uint16_t first[1 << SW_MOST_SPAN_BITS], next[1 << SW_MOST_SPAN_BITS];
} sw_table_writer;

/* Has no `walk` yet, and tables of zeros, of at most `most_bytes` in all, for the trees that they
 * speed up. */
sw_tree_values sw_tree_values_make(const sw_forest_plan *plan, bool by_leaf, size_t most_bytes,
                                   sw_arena *arena);

/* Call this for each split of the tree in order. */
void sw_table_writer_next(sw_table_writer *writer, const sw_split *split);

/* Adds terms[places] for a pattern of the current split, and the tree's `offset`th score. */
void sw_table_writer_put(const sw_table_writer *writer, size_t offset, uint32_t pattern,
                         const double *terms);

/* How many of a tree's first terms come from its table. Tables hold no pairs, but serve the players
 * beside them too, so that a player's value is the same with and without pairs. */
static inline size_t sw_tables_terms(const sw_tree_values *values, size_t tree)
{
    return values->tables[tree].n_entries ? values->plan->trees[tree].n_slots : 0;
}

/* Whether the job needs no walk of the tree. */
static inline bool sw_tables_serve(const sw_tree_values *values, size_t tree,
                                   const sw_values_job *job)
{
    return !job->pairs && values->tables[tree].n_entries > 0;
}

/* ---- symmetric.c ---- */

/* 0 if the tree is better off without a table. */
size_t sw_leaf_table_entries(const sw_tree_plan *tree);

/* `integral` has the tree's quadrature, and scratch. Check the arena. */
void sw_leaf_table_fill(const sw_tree_kernels *kernels, const sw_tree_plan *tree,
                        const sw_tree_table *table, sw_integral integral, sw_arena *scratch);
shapwise_status sw_leaf_tables_add(const sw_tree_values *values, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error);

/* ---- teams.c and mixtures.c, for statistics. Check the arena. ---- */

/* Sets the plan's `groups` and `teams`. */
void sw_plan_form_teams(sw_forest_plan *plan, sw_arena *arena);

/* Has `run` find the teams' terms, and shares them out. */
shapwise_status sw_run_for_teams(sw_values_fn run, const sw_tree_values *values,
                                 const sw_values_job *job, const sw_work *work,
                                 shapwise_error *error);

sw_tree_values *sw_mixture_values_make(const sw_forest_plan *plan,
                                       const sw_table_background *background, sw_arena *arena);

#endif
