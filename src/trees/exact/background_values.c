/* The trees that have a table go first. For the others, rows go in chunks, and trees in waves: the
 * threads each sum a tree of the wave, and then add the wave to the totals in the trees' order,
 * which keeps the rounding the same for any threads. */
#include "trees/exact/background_values.h"

#include "base/memory.h"
#include "base/pool.h"
#include "trees/exact/background_tree.h"
#include "trees/exact/table_values.h"

enum {
    CACHED_ROWS = 1 << 13,   /* whose sums stay in cache */
    REPEATED_ROWS = 1 << 16, /* where each chunk walks the background again */
    CHUNK_BYTES = 16 << 20,
    TREE_BYTES = 4 << 20,
    ALL_TREES_BYTES = 48 << 20,
    SMALL_WAVE_BYTES = 256 << 10,
    TREES_PER_THREAD = 4,
    COLLECTED_ROWS = 512
};

typedef struct {
    size_t tree;
    const sw_plan_leaves *leaves;
    float *sums;
    size_t *terms;
} wave_item;

typedef struct {
    const sw_background *background;
    const sw_values_job *job;
    sw_key_table chunk;
    size_t first_row;
    sw_background_lane *lanes;
    wave_item *wave;
    size_t wave_size, wave_capacity;
} run;

static shapwise_status sum_tree(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_plan *plan = r->background->plan;
    const wave_item *item = &r->wave[task];

    (void)error;
    sw_background_lane_sum(&r->lanes[lane], item->tree, item->leaves, item->sums);
    sw_plan_list_terms(plan, &plan->trees[item->tree], r->job->pairs, item->terms);
    return SHAPWISE_OK;
}

static void collect_row(const run *r, const wave_item *item, size_t row)
{
    const sw_plan *plan = r->background->plan;
    const size_t n_terms = sw_term_count(plan->trees[item->tree].n_slots, r->job->pairs);
    const size_t at = (r->first_row + row) * sw_term_count(plan->groups->n_players, r->job->pairs);
    double *totals = r->job->totals + at, *squares = r->job->squares ? r->job->squares + at : NULL;
    const size_t served = sw_tables_terms(&r->background->tables, item->tree); /* within a line */
    const double scale = item->leaves->scale;

    for (size_t first = 0; first < n_terms; first += SW_MOST_LANES) {
        const float *line = item->sums + first * r->chunk.n_rows + row * SW_MOST_LANES;
        const size_t *terms = item->terms + first;
        const size_t count = sw_min_size(SW_MOST_LANES, n_terms - first);
        const size_t start = first ? 0 : served;

        for (size_t i = start; i < count; i++)
            totals[terms[i]] += scale * line[i];
        for (size_t i = start; squares && i < count; i++)
            squares[terms[i]] += (scale * line[i]) * (scale * line[i]);
    }
}

static shapwise_status collect(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const size_t first = task * COLLECTED_ROWS;
    const size_t end = sw_min_size(first + COLLECTED_ROWS, r->chunk.n_rows);

    (void)lane;
    (void)error;
    for (size_t i = 0; i < r->wave_size; i++)
        for (size_t row = first; row < end; row++)
            collect_row(r, &r->wave[i], row);
    return SHAPWISE_OK;
}

/* Takes the trees that matter from `tree` on, and returns the first that it did not look at. */
static size_t fill_wave(run *r, size_t tree)
{
    const sw_plan *plan = r->background->plan;

    for (r->wave_size = 0; tree < plan->forest->n_trees && r->wave_size < r->wave_capacity;
         tree++) {
        wave_item *item = &r->wave[r->wave_size];

        item->tree = tree;
        item->leaves = sw_plan_leaves_of(&plan->trees[tree], r->job->score);
        r->wave_size += item->leaves && !sw_tables_serve(&r->background->tables, tree, r->job);
    }
    return tree;
}

static shapwise_status run_chunk(run *r, const sw_work *work, shapwise_error *error)
{
    const sw_forest *forest = r->background->plan->forest;
    const double n_trees = (double)forest->n_trees;
    shapwise_status status = SHAPWISE_OK;

    sw_forest_prepare(forest, r->job->cells + r->first_row * forest->signature.n_columns,
                      r->chunk.n_rows, r->chunk.keys, 1, r->chunk.stride);
    for (size_t tree = 0, end; status == SHAPWISE_OK && tree < forest->n_trees; tree = end) {
        end = fill_wave(r, tree);

        const sw_work part = sw_work_slice(work, (double)tree / n_trees, (double)end / n_trees);
        const sw_work silent = {.threads = work->threads};

        /* A tree that walks the background is slow, and only pool threads can be interrupted. */
        status = r->background->all_kept
                     ? sw_pool_run_light(&part, r->wave_size, sum_tree, r, error)
                     : sw_pool_run(&part, r->wave_size, sum_tree, r, error);
        if (status == SHAPWISE_OK)
            status = sw_pool_run_light(&silent, sw_pieces(r->chunk.n_rows, COLLECTED_ROWS), collect,
                                       r, error);
        if (status == SHAPWISE_OK)
            status = sw_work_report(&part, 1, error);
    }
    return status;
}

/* The bytes of one tree's sums for one row. */
static size_t sum_bytes(const run *r)
{
    const size_t n_lines = sw_line_count(r->background->plan->n_slots, r->job->pairs);

    return sw_max_size(n_lines, 1) * SW_MOST_LANES * sizeof(float);
}

static size_t choose_chunk_rows(const run *r, size_t n_lanes)
{
    const size_t key_bytes = r->background->plan->groups->n_columns * sizeof(int32_t);
    const size_t tree_bytes = sw_min_size(TREE_BYTES, ALL_TREES_BYTES / n_lanes);
    size_t most = r->background->all_kept ? CACHED_ROWS : REPEATED_ROWS;

    most = sw_min_size(most, sw_min_size(CHUNK_BYTES / key_bytes, tree_bytes / sum_bytes(r)));
    return sw_pieces(r->job->n_rows, sw_pieces(r->job->n_rows, sw_max_size(most, 1)));
}

/* Several trees for each thread even out their sizes. Few rows need few waves. */
static size_t choose_wave_capacity(const run *r, size_t n_lanes)
{
    const size_t tree_bytes = sum_bytes(r) * r->chunk.n_rows;
    const size_t evening = n_lanes > 1 ? TREES_PER_THREAD * n_lanes : 1;
    const size_t wanted = sw_max_size(evening, SMALL_WAVE_BYTES / tree_bytes);
    const size_t fitting = sw_max_size(ALL_TREES_BYTES / tree_bytes, n_lanes);

    return sw_min_size(sw_min_size(wanted, fitting), r->background->plan->forest->n_trees);
}

static void allocate(run *r, size_t n_lanes, sw_arena *arena)
{
    const sw_plan *plan = r->background->plan;
    const bool pairs = r->job->pairs;

    r->chunk = sw_key_table_make(plan, choose_chunk_rows(r, n_lanes), arena);
    r->wave_capacity = choose_wave_capacity(r, n_lanes);
    r->wave = sw_arena_alloc(arena, r->wave_capacity, sizeof *r->wave);
    r->lanes = sw_arena_alloc(arena, n_lanes, sizeof *r->lanes);
    for (size_t i = 0; r->wave && i < r->wave_capacity; i++) {
        r->wave[i].sums = sw_alloc_lanes(arena, r->chunk.n_rows, sum_bytes(r) / sizeof(float));
        r->wave[i].terms =
            sw_arena_alloc(arena, sw_term_count(plan->n_slots, pairs), sizeof(size_t));
    }
    for (size_t lane = 0; r->lanes && lane < n_lanes; lane++)
        r->lanes[lane] = sw_background_lane_make(r->background, &r->chunk, pairs, arena);
}

static shapwise_status run_waves(const void *walker, const sw_values_job *job, const sw_work *work,
                                 shapwise_error *error)
{
    const sw_background *background = walker;
    const sw_work bounded = sw_background_work(background, work);
    run r = {.background = background, .job = job};
    sw_arena arena = {0};

    allocate(&r, sw_pool_lanes(&bounded, background->plan->forest->n_trees), &arena);

    const size_t most = r.chunk.n_rows;
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    for (; status == SHAPWISE_OK && r.first_row < job->n_rows; r.first_row += most) {
        const sw_work part =
            sw_work_part(&bounded, r.first_row / most, sw_pieces(job->n_rows, most));

        r.chunk.n_rows = sw_min_size(most, job->n_rows - r.first_row);
        status = run_chunk(&r, &part, error);
    }
    sw_arena_free(&arena);
    return status;
}

shapwise_status sw_background_values_run(const sw_background *background, const sw_values_job *job,
                                         const sw_work *work, shapwise_error *error)
{
    return sw_table_values_run(&background->tables, run_waves, background, job, work, error);
}
