/* Values against a background, for the trees that have no table and for pairs.
 *
 * Rows of one failure pattern get the same from a leaf. So each split that has a leaf gets a table
 * of its patterns' terms, and a row costs one look-up there: the work grows with the rows plus the
 * background's, not with their product. The table lists every pattern where those are few (the
 * dense form), and otherwise the ones that occur (the sparse form). Its entries are the same. */
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "trees/exact/background.h"

/* A tree's terms are cut into lines of SW_MOST_LANES. A split touches only some of them. */
typedef struct {
    sw_background_reader reader;
    sw_pattern_walk walk;
    sw_leaf_game game;
    uint32_t *ids;    /* [rows]: each row's entry in the table */
    uint32_t *slots;  /* by place, on the current path */
    size_t *offsets;  /* for each term of the split: where it is in the table, for entry 0 */
    uint32_t *lines;  /* the lines that the split touches */
    uint32_t *orders; /* by line: its number among those plus 1, or 0 */
    size_t n_lines;
    float *table; /* [n_lines][entries][SW_MOST_LANES] */
} lane_scratch;

static size_t line_count(size_t n_slots, bool pairs)
{
    return (sw_term_count(n_slots, pairs) + SW_MOST_LANES - 1) / SW_MOST_LANES;
}

/* An entry costs as much as finding the patterns of about this many rows. */
enum { ROWS_PER_DENSE_ENTRY = 32 };

/* One thread's memory for explaining `rows`, whose keys may change later. */
static lane_scratch make_lane(const sw_background *background, const sw_key_table *rows, bool pairs,
                              sw_arena *arena)
{
    const sw_forest_plan *plan = background->base.plan;
    const size_t n_lines = line_count(plan->n_slots, pairs);
    lane_scratch lane = {.reader = sw_background_reader_make(background, arena)};

    lane.walk = sw_pattern_walk_make(plan, rows, arena);
    lane.game = sw_leaf_game_make(background, pairs, arena);
    lane.ids = sw_arena_alloc(arena, rows->n_rows, sizeof *lane.ids);
    lane.slots = sw_arena_alloc(arena, plan->n_places, sizeof *lane.slots);
    lane.offsets = sw_arena_alloc(arena, sw_term_count(plan->n_places, pairs), sizeof(size_t));
    lane.lines = sw_arena_alloc(arena, n_lines, sizeof *lane.lines);
    lane.orders = sw_arena_alloc(arena, n_lines, sizeof *lane.orders);
    lane.table = sw_alloc_lanes(arena, n_lines, rows->n_rows * SW_MOST_LANES);
    return lane;
}

static size_t offset_of(lane_scratch *lane, size_t tree_term, size_t n_entries)
{
    const size_t line = tree_term / SW_MOST_LANES;

    if (!lane->orders[line]) {
        lane->lines[lane->n_lines++] = (uint32_t)line;
        lane->orders[line] = (uint32_t)lane->n_lines;
    }
    return (lane->orders[line] - 1) * n_entries * SW_MOST_LANES + tree_term % SW_MOST_LANES;
}

static void lay_out_table(lane_scratch *lane, size_t n_slots, size_t n_entries)
{
    const size_t n_places = sw_split_places(lane->game.split);
    const uint32_t *slots = lane->slots;

    lane->n_lines = 0;
    for (size_t place = 0; place < n_places; place++) {
        lane->offsets[place] = offset_of(lane, slots[place], n_entries);
        for (size_t other = 0; lane->game.pairs && other < place; other++)
            lane->offsets[sw_pair_term(n_places, place, other)] =
                offset_of(lane, sw_pair_term(n_slots, slots[place], slots[other]), n_entries);
    }
    for (size_t i = 0; i < lane->n_lines; i++)
        lane->orders[lane->lines[i]] = 0;
    memset(lane->table, 0, lane->n_lines * n_entries * SW_MOST_LANES * sizeof *lane->table);
}

static void fill_table(const lane_scratch *lane, const sw_patterns *entries)
{
    const size_t n_terms = sw_term_count(sw_split_places(lane->game.split), lane->game.pairs);

    for (size_t entry = 0; entry < entries->count; entry++) {
        if (!sw_leaf_game_solve(&lane->game, entries, entry))
            continue;
        for (size_t term = 0; term < n_terms; term++)
            lane->table[lane->offsets[term] + entry * SW_MOST_LANES] =
                (float)lane->game.terms[term];
    }
}

static void add_split(lane_scratch *lane, size_t n_slots, float *sums)
{
    const sw_split *split = lane->game.split;
    const size_t n_rows = lane->walk.rows->n_rows, n_bits = split->n_above + 1;
    const bool dense = n_bits < 32 && n_rows >> n_bits >= ROWS_PER_DENSE_ENTRY;
    const uint32_t *ids = dense ? sw_pattern_walk_at(&lane->walk, split).words : lane->ids;
    const sw_patterns entries = dense ? sw_patterns_all(&lane->walk, n_bits)
                                      : sw_patterns_distinct(&lane->walk, split, lane->ids);

    lay_out_table(lane, n_slots, entries.count);
    fill_table(lane, &entries);
    for (size_t i = 0; i < lane->n_lines; i++)
        lane->game.kernels->look_up(lane->table + i * entries.count * SW_MOST_LANES, ids, n_rows,
                                    sums + lane->lines[i] * n_rows * SW_MOST_LANES);
}

/* Fills sums[lines][n_rows][SW_MOST_LANES] with the tree's terms, before its leaves' scale. Stops
 * early if the pool's job has been stopped. */
static void sum_splits(lane_scratch *lane, size_t number, const sw_plan_leaves *leaves, float *sums)
{
    const sw_tree_plan *tree = &lane->walk.plan->trees[number];
    const size_t n_lines = line_count(tree->n_slots, lane->game.pairs);
    const double share = lane->reader.background->share;

    memset(sums, 0, n_lines * lane->walk.rows->n_rows * SW_MOST_LANES * sizeof *sums);
    sw_background_reader_start(&lane->reader, number);
    sw_pattern_walk_start(&lane->walk, tree);
    for (size_t i = 0; i < tree->n_splits && !sw_pool_job_stopped(); i++) {
        const sw_split *split = &tree->splits[i];

        lane->slots[split->place] = split->slot;
        lane->game.split = split;
        lane->game.leaves[0] = share * leaves->leaves[2 * i];
        lane->game.leaves[1] = share * leaves->leaves[2 * i + 1];
        lane->game.background = sw_background_reader_next(&lane->reader, split);
        if (split->n_inner < 2)
            add_split(lane, tree->n_slots, sums);
        sw_pattern_walk_leave(&lane->walk, split);
    }
}

/* ---- All trees ----
 *
 * Rows go in chunks, and trees in waves: the
 * threads each sum a tree of the wave, and then add the wave to the totals in the trees' order,
 * which keeps the rounding the same for any threads. */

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
    lane_scratch *lanes;
    wave_item *wave;
    size_t wave_size, wave_capacity;
} run;

static shapwise_status sum_tree(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_forest_plan *plan = r->background->base.plan;
    const wave_item *item = &r->wave[task];

    (void)error;
    sum_splits(&r->lanes[lane], item->tree, item->leaves, item->sums);
    sw_plan_list_terms(plan, &plan->trees[item->tree], r->job->pairs, item->terms);
    return SHAPWISE_OK;
}

static void collect_row(const run *r, const wave_item *item, size_t row)
{
    const sw_forest_plan *plan = r->background->base.plan;
    const size_t n_terms = sw_term_count(plan->trees[item->tree].n_slots, r->job->pairs);
    const size_t at = (r->first_row + row) * sw_term_count(plan->groups->n_players, r->job->pairs);
    double *totals = r->job->totals + at, *squares = r->job->squares ? r->job->squares + at : NULL;
    const size_t served = sw_tables_terms(&r->background->base, item->tree); /* within a line */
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
    const sw_forest_plan *plan = r->background->base.plan;

    for (r->wave_size = 0; tree < plan->forest->n_trees && r->wave_size < r->wave_capacity;
         tree++) {
        wave_item *item = &r->wave[r->wave_size];

        item->tree = tree;
        item->leaves = sw_plan_leaves_of(&plan->trees[tree], r->job->score);
        r->wave_size += item->leaves && !sw_tables_serve(&r->background->base, tree, r->job);
    }
    return tree;
}

static shapwise_status run_chunk(run *r, const sw_work *work, shapwise_error *error)
{
    const sw_forest *forest = r->background->base.plan->forest;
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
    const size_t n_lines = line_count(r->background->base.plan->n_slots, r->job->pairs);

    return sw_max_size(n_lines, 1) * SW_MOST_LANES * sizeof(float);
}

static size_t choose_chunk_rows(const run *r, size_t n_lanes)
{
    const size_t key_bytes = r->background->base.plan->groups->n_columns * sizeof(int32_t);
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

    return sw_min_size(sw_min_size(wanted, fitting), r->background->base.plan->forest->n_trees);
}

static void allocate(run *r, size_t n_lanes, sw_arena *arena)
{
    const sw_forest_plan *plan = r->background->base.plan;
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
        r->lanes[lane] = make_lane(r->background, &r->chunk, pairs, arena);
}

shapwise_status sw_background_walk(const sw_tree_values *base, const sw_values_job *job,
                                   const sw_work *work, shapwise_error *error)
{
    const sw_background *background = (const sw_background *)base;
    const sw_work bounded = sw_background_work(background, work);
    run r = {.background = background, .job = job};
    sw_arena arena = {0};

    allocate(&r, sw_pool_lanes(&bounded, background->base.plan->forest->n_trees), &arena);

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
