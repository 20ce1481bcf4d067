/* A batch's values: from the tables, and then from the walks. */
#include "trees/exact/values.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"

/* Each task fetches every table into its cache, which about a row for each entry hides. */
enum { FEWEST_TASK_ROWS = 1024, MOST_TASK_ROWS = 4096, TASK_KEYS = 1 << 16 };

/* So many trees are summed in float32 before their sum joins the totals. */
enum { RUN_TREES = 16 };

typedef struct {
    const sw_tree_values *values;
    const sw_values_job *job;
    size_t task_rows; /* whole blocks */
} run;

static size_t block_rows(const sw_forest_plan *plan)
{
    return SW_TABLE_BLOCKS * plan->kernels->block;
}

/* 0 if the tree's table adds nothing to the job's score. */
static double table_scale(const run *r, size_t number)
{
    const sw_plan_leaves *leaves =
        sw_plan_leaves_of(&r->values->plan->trees[number], r->job->score);

    return leaves && r->values->tables[number].n_entries > 0 ? leaves->scale : 0;
}

/* The first tree from `number` on that does add something, or the number of trees. */
static size_t find_table(const run *r, size_t number)
{
    while (number < r->values->plan->forest->n_trees && table_scale(r, number) == 0)
        number++;
    return number;
}

static const float *entries_of(const run *r, size_t number)
{
    const sw_tree_table *table = &r->values->tables[number];
    const size_t offset = r->job->score - r->values->plan->trees[number].score;

    return table->entries + offset * table->n_entries * SW_MOST_LANES;
}

static void add_tree(const run *r, size_t number, size_t next, sw_table_sum *sum)
{
    const sw_tree_plan *tree = &r->values->plan->trees[number];

    sum->splits = tree->splits;
    sum->spans = r->values->tables[number].spans;
    sum->tests = r->values->tables[number].tests;
    sum->two_bytes = r->values->tables[number].two_bytes;
    sum->n_splits = tree->n_splits;
    sum->weight = (float)(table_scale(r, number) / sum->scale);
    sum->entries = entries_of(r, number);
    sum->n_ahead = 0;

    /* Many rows read most of a table, which is faster from end to end than line by line. */
    if (next < r->values->plan->forest->n_trees &&
        sum->n_rows * tree->n_splits > 8 * r->values->tables[next].n_entries) {
        sum->ahead = entries_of(r, next);
        sum->n_ahead = r->values->tables[next].n_entries;
    }
    r->values->plan->kernels->sum_entries(sum);
}

/* Adds a run of trees from `first` on, and returns the next. Squares need each tree's own part, and
 * a bagged forest's values are the same with and without them. */
static size_t add_run(const run *r, size_t first, sw_table_sum *sum)
{
    const sw_forest *forest = r->values->plan->forest;
    const size_t most = r->job->squares || forest->n_members > 1 ? 1 : RUN_TREES;
    size_t trees[RUN_TREES + 1] = {first}, count = 0;

    for (sum->scale = 0; trees[count] < forest->n_trees && count < most; count++) {
        sum->scale = fmax(sum->scale, table_scale(r, trees[count]));
        trees[count + 1] = find_table(r, trees[count] + 1);
    }
    for (size_t i = 0; i < count; i++) {
        sum->opens = i == 0;
        sum->closes = i + 1 == count;
        add_tree(r, trees[i], trees[i + 1], sum);
    }
    return trees[count];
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
    const size_t start = task * r->task_rows, block = block_rows(plan);
    const sw_forest *forest = plan->forest;

    /* Lines that lie a power of two apart would crowd into a few sets of the cache. */
    sw_table_sum sum = {.sets = forest->sets,
                        .n_rows = sw_min_size(r->task_rows, job->n_rows - start),
                        .stride = r->task_rows + SW_ALIGNMENT};
    sw_arena arena = {0};
    int32_t *keys = sw_alloc_lanes(&arena, forest->n_keys, sum.stride);
    int8_t *ranks = sw_alloc_lanes(&arena, forest->ranks.n_lines, sum.stride / 4);

    (void)lane;
    sum.keys = keys;
    sum.ranks = ranks;
    sum.totals = sw_alloc_lanes(&arena, 2 * sum.n_rows, SW_MOST_LANES);
    sum.squares = job->squares ? sw_alloc_lanes(&arena, 2 * sum.n_rows, SW_MOST_LANES) : NULL;
    sum.partials = sw_alloc_lanes(&arena, sum.n_rows, SW_MOST_LANES);
    sum.frames = sw_alloc_lanes(&arena, forest->depth + 1, block / 4);
    sum.numbers = sw_alloc_lanes(&arena, r->values->n_splits + 1, block / 2);
    if (!arena.failed) {
        sw_forest_prepare(forest, job->cells + start * plan->players->n_columns, sum.n_rows, keys,
                          1, sum.stride);
        sw_forest_rank(forest, plan->kernels, keys,
                       sw_pieces(sum.n_rows, plan->kernels->block) * plan->kernels->block,
                       sum.stride, ranks);
        for (size_t t = find_table(r, 0); t < plan->forest->n_trees && !sw_pool_job_stopped();)
            t = add_run(r, t, &sum);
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
static size_t choose_task_rows(const sw_tree_values *values, size_t n_rows, size_t threads)
{
    const sw_forest_plan *plan = values->plan;
    const size_t hiding = sw_max_size(values->n_entries / values->n_tables, FEWEST_TASK_ROWS);
    const size_t most = sw_min_size(sw_min_size(hiding, MOST_TASK_ROWS),
                                    sw_pieces(TASK_KEYS, plan->groups->n_columns));
    const size_t n_tasks = threads * sw_pieces(n_rows, most * threads);

    return sw_pieces(n_rows, n_tasks * block_rows(plan)) * block_rows(plan);
}

static shapwise_status add_tables(const sw_tree_values *values, const sw_values_job *job,
                                  const sw_work *work, shapwise_error *error)
{
    run r = {values, job, choose_task_rows(values, job->n_rows, sw_max_size(work->threads, 1))};

    return sw_pool_run_short(work, sw_pieces(job->n_rows, r.task_rows), run_task, &r, error);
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
