/* Path-dependent values of symmetric trees. A row's leaf tells its way at every split of such a
 * tree, so the values are found once for each leaf, and a row costs one look-up. */
#include "trees/exact/values.h"

#include "base/pool.h"

/* A table takes as long to fill as a row for each leaf takes to explain. */
enum { MOST_DEPTH = 10 };

enum { TASK_ROWS = 512 };

/* A table's entries are [width][n_slots][leaves], where bit i of a leaf is its way at level i + 1.
 * A tree's first splits are one of each level, from the root down. */
size_t sw_leaf_table_entries(const sw_tree_plan *tree)
{
    return tree->n_splits > 0 && tree->n_splits >> MOST_DEPTH == 0 ? tree->n_splits + 1 : 0;
}

/* The walk is given rows whose keys are their ways. */
void sw_leaf_table_fill(const sw_tree_kernels *kernels, const sw_tree_plan *tree,
                        const sw_tree_table *table, sw_integral integral, sw_arena *scratch)
{
    const size_t n_leaves = table->n_entries, depth = (size_t)__builtin_ctzll(n_leaves);
    sw_split *splits = sw_arena_copy(scratch, tree->splits, tree->n_splits, sizeof *splits);
    int32_t *keys = sw_alloc_lanes(scratch, depth, kernels->block);

    if (scratch->failed)
        return;
    for (sw_split *split = splits; split < splits + tree->n_splits; split++) {
        split->column = split->level - 1;
        split->threshold = split->missing_left = 0;
    }
    integral.splits = splits;
    integral.keys = keys;
    integral.n_rows = sw_min_size(n_leaves, kernels->block);
    for (size_t first = 0; first < n_leaves; first += integral.n_rows) {
        for (size_t level = 0; level < depth; level++)
            for (size_t row = 0; row < integral.n_rows; row++)
                keys[level * kernels->block + row] = (int32_t)((first + row) >> level & 1);
        for (size_t offset = 0; offset < tree->width; offset++) {
            float *entries = table->entries + offset * tree->n_slots * n_leaves + first;

            integral.leaves = tree->scores[offset].leaves;
            kernels->integrate(&integral);
            for (size_t slot = 0; slot < tree->n_slots; slot++) {
                for (size_t row = 0; row < integral.n_rows; row++) {
                    entries[slot * n_leaves + row] = integral.sums[slot * kernels->block + row];
                    integral.sums[slot * kernels->block + row] = 0;
                }
            }
        }
    }
}

typedef struct {
    const sw_tree_values *values;
    const sw_values_job *job;
    size_t task_rows; /* whole lines */
} run;

typedef struct {
    size_t n_rows, stride;
    int32_t *keys;    /* [n_keys][stride] */
    uint32_t *leaves; /* [stride] */
    double *totals;   /* [n_players][stride] */
} task_rows;

static void add_tree(const run *r, size_t number, const task_rows *rows)
{
    const sw_forest_plan *plan = r->values->plan;
    const sw_tree_plan *tree = &plan->trees[number];
    const sw_tree_table *table = &r->values->tables[number];
    const sw_plan_leaves *leaves = sw_plan_leaves_of(tree, r->job->score);

    if (!leaves || table->n_entries == 0)
        return;
    for (size_t level = 0; table->n_entries >> level > 1; level++) {
        const sw_split *split = &tree->splits[level];
        const sw_marking marking = {.split = split,
                                    .keys = rows->keys + split->column * rows->stride,
                                    .n_rows = rows->stride,
                                    .side = split->right_side,
                                    .bit = 1U << level,
                                    .kept = (1U << level) - 1};

        plan->kernels->mark(&marking, rows->leaves, rows->leaves);
    }
    for (size_t slot = 0; slot < tree->n_slots; slot++) {
        const size_t line = (r->job->score - tree->score) * tree->n_slots + slot;

        plan->kernels->add_entries(table->entries + line * table->n_entries, table->n_entries,
                                   rows->leaves, rows->stride, leaves->scale,
                                   rows->totals + tree->players[slot] * rows->stride);
    }
}

static shapwise_status run_task(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_forest *forest = r->values->plan->forest;
    const size_t start = task * r->task_rows, n_players = r->values->plan->groups->n_players;
    const size_t n_terms = sw_term_count(n_players, r->job->pairs);
    task_rows rows = {sw_min_size(r->task_rows, r->job->n_rows - start), .stride = r->task_rows};
    sw_arena arena = {0};

    (void)lane;
    rows.keys = sw_alloc_lanes(&arena, forest->n_keys, rows.stride);
    rows.leaves = sw_alloc_lanes(&arena, 1, rows.stride);
    rows.totals = sw_alloc_lanes(&arena, 2 * n_players, rows.stride);
    if (arena.failed)
        return sw_end_task(&arena, error);
    sw_forest_prepare(forest, r->job->cells + start * forest->signature.n_columns, rows.n_rows,
                      rows.keys, 1, rows.stride);
    for (size_t t = 0; t < forest->n_trees && !sw_pool_job_stopped(); t++)
        add_tree(r, t, &rows);
    for (size_t row = 0; row < rows.n_rows; row++)
        for (size_t player = 0; player < n_players; player++)
            r->job->totals[(start + row) * n_terms + player] =
                rows.totals[player * rows.stride + row];
    return sw_end_task(&arena, error);
}

/* An odd number of lines keeps the columns from meeting in the cache. */
shapwise_status sw_leaf_tables_add(const sw_tree_values *values, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error)
{
    enum { TASK_KEYS = 1 << 20 };
    const size_t share = sw_pieces(job->n_rows, sw_max_size(work->threads, 1));
    const size_t most = sw_min_size(TASK_ROWS, sw_pieces(TASK_KEYS, values->plan->forest->n_keys));
    run r = {values, job, (sw_pieces(sw_min_size(share, most), SW_MOST_LANES) | 1) * SW_MOST_LANES};

    return sw_pool_run_light(work, sw_pieces(job->n_rows, r.task_rows), run_task, &r, error);
}
