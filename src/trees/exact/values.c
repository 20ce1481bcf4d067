/* The tables of shallow trees: which trees get one, and the values that they give a batch. */
#include "trees/exact/values.h"

#include <string.h>

#include "base/memory.h"
#include "base/pool.h"

/* Look-ups beat the walks only while an entry is one cache line, and a table fits the second-level
 * cache beside the rows. */
enum { MOST_ENTRIES = 4096 };

/* 0 if the tree is better off without a table. */
static size_t count_entries(const sw_forest_plan *plan, const sw_tree_plan *tree)
{
    size_t count = 0;

    if (plan->groups->n_players > SW_MOST_LANES || tree->n_places > SW_MOST_TABLE_PLACES)
        return 0;
    for (size_t i = 0; i < tree->n_splits && count <= MOST_ENTRIES; i++)
        count += sw_split_patterns(&tree->splits[i]);
    return count <= MOST_ENTRIES ? count : 0;
}

sw_tree_values sw_tree_values_make(const sw_forest_plan *plan, bool by_leaf, size_t most_bytes,
                                   sw_arena *arena)
{
    sw_tree_table *trees = sw_arena_alloc(arena, plan->forest->n_trees, sizeof *trees);
    sw_tree_values values = {.plan = plan, .tables = trees, .by_leaf = by_leaf};
    size_t room = most_bytes / sizeof(float);

    for (size_t t = 0; t < plan->forest->n_trees && !arena->failed; t++) {
        const sw_tree_plan *tree = &plan->trees[t];
        const size_t n_entries = by_leaf ? sw_leaf_table_entries(tree) : count_entries(plan, tree);
        const size_t size = tree->width * n_entries * (by_leaf ? tree->n_slots : SW_MOST_LANES);

        if (size == 0 || size > room)
            continue;
        room -= size;
        trees[t] = (sw_tree_table){n_entries, sw_alloc_lanes(arena, size, 1)};
        values.n_tables++;
        values.n_splits = sw_max_size(values.n_splits, tree->n_splits);
    }
    return values;
}

void sw_table_writer_next(sw_table_writer *writer, const sw_split *split)
{
    writer->first_entry += writer->split ? sw_split_patterns(writer->split) : 0;
    writer->split = split;
    writer->players[split->place] = writer->tree->players[split->slot];
}

void sw_table_writer_put(const sw_table_writer *writer, size_t offset, uint32_t pattern,
                         const double *terms)
{
    const size_t number = offset * writer->table->n_entries + writer->first_entry + pattern;
    float *entry = writer->table->entries + number * SW_MOST_LANES;

    for (size_t place = 0; place < sw_split_places(writer->split); place++)
        entry[writer->players[place]] = (float)terms[place];
}

/* Each task fetches every table into its cache, so tasks are large. */
enum { MOST_TASK_ROWS = 4096, TASK_KEYS = 1 << 17 };

typedef struct {
    const sw_tree_values *values;
    const sw_values_job *job;
    size_t task_rows; /* whole blocks */
} run;

/* Reading a table from end to end is faster than missing its lines one by one. */
static void fetch(const float *entries, size_t n_entries)
{
    for (size_t i = 0; i < n_entries; i++)
        __builtin_prefetch(entries + i * SW_MOST_LANES, 0, 2);
}

static void add_tree(const run *r, size_t number, sw_table_sum *sum)
{
    const sw_tree_plan *tree = &r->values->plan->trees[number];
    const sw_tree_table *table = &r->values->tables[number];
    const sw_plan_leaves *leaves = sw_plan_leaves_of(tree, r->job->score);

    if (!leaves || table->n_entries == 0)
        return;
    sum->splits = tree->splits;
    sum->n_splits = tree->n_splits;
    sum->scale = leaves->scale;
    sum->entries =
        table->entries + (r->job->score - tree->score) * table->n_entries * SW_MOST_LANES;
    if (sum->n_rows * tree->n_splits > 2 * table->n_entries)
        fetch(sum->entries, table->n_entries);
    r->values->plan->kernels->sum_entries(sum);
}

/* Copies a task's numbers from lines[n_rows][SW_MOST_LANES] to the job's rows. */
static void copy_out(const run *r, const double *lines, size_t start, size_t n_rows, double *rows)
{
    const size_t n_players = r->values->plan->groups->n_players;
    const size_t n_terms = sw_term_count(n_players, r->job->pairs);

    for (size_t row = 0; row < n_rows; row++)
        memcpy(rows + (start + row) * n_terms, lines + row * SW_MOST_LANES,
               n_players * sizeof *rows);
}

static shapwise_status run_task(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_values_job *job = r->job;
    const sw_forest_plan *plan = r->values->plan;
    const size_t start = task * r->task_rows, block = plan->kernels->block;
    sw_table_sum sum = {.sets = plan->forest->sets, .n_columns = plan->groups->n_columns};
    sw_arena arena = {0};

    (void)lane;
    sum.n_rows = sw_min_size(r->task_rows, job->n_rows - start);
    sum.keys = sw_alloc_lanes(&arena, r->task_rows, sum.n_columns);
    sum.totals = sw_alloc_lanes(&arena, 2 * r->task_rows, SW_MOST_LANES);
    sum.squares = job->squares ? sw_alloc_lanes(&arena, 2 * r->task_rows, SW_MOST_LANES) : NULL;
    sum.frames = sw_alloc_lanes(&arena, plan->forest->depth + 1, 2 * block);
    sum.offsets = sw_alloc_lanes(&arena, r->values->n_splits, block);
    if (!arena.failed) {
        sw_plan_prepare_blocks(plan, job->cells + start * plan->players->n_columns, sum.n_rows,
                               sum.keys);
        for (size_t t = 0; t < plan->forest->n_trees && !sw_pool_job_stopped(); t++)
            add_tree(r, t, &sum);
        copy_out(r, sum.totals, start, sum.n_rows, job->totals);
        if (job->squares)
            copy_out(r, sum.squares, start, sum.n_rows, job->squares);
    }
    return sw_end_task(&arena, error);
}

shapwise_status sw_end_task(sw_arena *arena, shapwise_error *error)
{
    const bool failed = arena->failed;

    sw_arena_free(arena);
    if (failed)
        return sw_no_memory(error);
    return sw_pool_job_stopped() ? sw_fail(error, SHAPWISE_CANCELLED, "cancelled") : SHAPWISE_OK;
}

/* As few equal tasks as give each thread the same number. */
static size_t choose_task_rows(const sw_forest_plan *plan, size_t n_rows, size_t threads)
{
    const size_t most = sw_min_size(MOST_TASK_ROWS, sw_pieces(TASK_KEYS, plan->groups->n_columns));
    const size_t n_tasks = threads * sw_pieces(n_rows, most * threads);

    return sw_pieces(n_rows, n_tasks * plan->kernels->block) * plan->kernels->block;
}

static shapwise_status add_tables(const sw_tree_values *values, const sw_values_job *job,
                                  const sw_work *work, shapwise_error *error)
{
    run r = {values, job,
             choose_task_rows(values->plan, job->n_rows, sw_max_size(work->threads, 1))};

    return sw_pool_run_light(work, sw_pieces(job->n_rows, r.task_rows), run_task, &r, error);
}

static shapwise_status add_trees(const sw_tree_values *values, const sw_values_job *job,
                                 const sw_work *work, shapwise_error *error)
{
    const size_t n_trees = values->plan->forest->n_trees;
    const double share = (double)values->n_tables / (double)n_trees * (job->pairs ? 0.1 : 1);
    const sw_work looking = sw_work_slice(work, 0, share), walking = sw_work_slice(work, share, 1);

    if (job->n_rows == 0 || values->plan->forest->depth == 0)
        return SHAPWISE_OK;

    const sw_values_fn add = values->by_leaf ? sw_leaf_tables_add : add_tables;
    const shapwise_status status =
        values->n_tables > 0 ? add(values, job, &looking, error) : SHAPWISE_OK;
    const bool finished = values->n_tables == n_trees && !job->pairs;

    return status != SHAPWISE_OK || finished ? status : values->walk(values, job, &walking, error);
}

shapwise_status sw_tree_values_run(const sw_tree_values *values, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error)
{
    const sw_linear_term *linear = &values->plan->forest->linear;
    const sw_groups *groups = values->plan->players;
    const size_t n_terms = sw_term_count(groups->n_players, job->pairs);
    const shapwise_status status = values->by_teams
                                       ? sw_run_for_teams(add_trees, values, job, work, error)
                                       : add_trees(values, job, work, error);

    for (size_t row = 0; linear->count > 0 && row < job->n_rows; row++)
        sw_linear_add_values(linear, job->score, job->cells + row * groups->n_columns,
                             values->linear_means, groups->player, job->totals + row * n_terms);
    return status;
}
