/* Preparing a background: the patterns that are kept, and the tables of shallow trees. */
#include "trees/exact/background.h"

#include <math.h>

#include "base/memory.h"
#include "base/pool.h"

enum { READER_BYTES = 192 << 20 };

/* Weights become counts of this many rows in all, which is finer than float32. */
static const double total_weight = 0x1p31;

/* One thread's part in preparing the trees. */
typedef struct {
    sw_background *background;
    size_t tree_bytes; /* the most that one tree may keep */
    sw_background_reader reader;
    sw_leaf_game game;
    sw_buffer packed;
    sw_arena kept;
} preparer;

sw_work sw_background_work(const sw_background *background, const sw_work *work)
{
    const size_t n_rows = background->rows.n_rows;
    const size_t own_bytes = n_rows * background->base.plan->groups->n_columns * sizeof(double);
    const size_t readers = sw_max_size(READER_BYTES, own_bytes) /
                           (n_rows * sw_pattern_row_bytes(background->base.plan));
    sw_work bounded = *work;

    if (!background->all_kept)
        bounded.threads = sw_min_size(work->threads, sw_max_size(readers, 1));
    return bounded;
}

sw_background_reader sw_background_reader_make(const sw_background *background, sw_arena *arena)
{
    sw_background_reader reader = {.background = background};

    if (background->all_kept)
        return reader;
    reader.walk = sw_pattern_walk_make(background->base.plan, &background->rows, arena);
    if (background->row_weights) {
        reader.ids = sw_arena_alloc(arena, background->rows.n_rows, sizeof *reader.ids);
        reader.sums = sw_arena_alloc(arena, background->rows.n_rows, sizeof *reader.sums);
    }
    return reader;
}

static void weigh_patterns(const sw_background_reader *reader, size_t count)
{
    for (size_t row = 0; row < reader->background->rows.n_rows; row++)
        reader->sums[reader->ids[row]] += reader->background->row_weights[row];
    for (size_t i = 0; i < count; i++) {
        reader->walk.counts[i] = (uint32_t)round(reader->sums[i]);
        reader->sums[i] = 0;
    }
}

void sw_background_reader_start(sw_background_reader *reader, size_t tree)
{
    reader->kept = reader->background->kept[tree];
    if (!reader->kept)
        sw_pattern_walk_start(&reader->walk, &reader->background->base.plan->trees[tree]);
}

sw_patterns sw_background_reader_next(sw_background_reader *reader, const sw_split *split)
{
    sw_patterns patterns = {0};

    if (split->n_inner < 2 && reader->kept) {
        const size_t count = *reader->kept, n_words = sw_pattern_words(split->n_above);
        const uint32_t *words = reader->kept + 1;

        patterns = (sw_patterns){count, n_words, count, words, words + n_words * count};
        reader->kept = patterns.counts + count;
    } else if (split->n_inner < 2) {
        patterns = sw_patterns_distinct(&reader->walk, split, reader->ids);
        if (reader->ids)
            weigh_patterns(reader, patterns.count);
    }
    if (!reader->kept)
        sw_pattern_walk_leave(&reader->walk, split);
    return patterns;
}

static void pack(const sw_patterns *patterns, sw_buffer *packed)
{
    const uint32_t count = (uint32_t)patterns->count;

    sw_buffer_add(packed, &count, sizeof count);
    for (size_t word = 0; word < patterns->n_words; word++)
        sw_buffer_add(packed, patterns->words + word * patterns->stride, count * sizeof count);
    sw_buffer_add(packed, patterns->counts, count * sizeof count);
}

/* Gives up early on a tree whose first splits show that it is too large. */
static bool may_fit(size_t size, double done, size_t most)
{
    return size <= most && (double)size <= (double)most * (0.05 + 2 * done);
}

static void keep_patterns(preparer *own, size_t number)
{
    static const uint32_t padding[SW_MOST_LANES] = {0};
    const sw_tree_plan *tree = &own->background->base.plan->trees[number];
    sw_buffer *packed = &own->packed;

    sw_buffer_truncate(packed, 0);
    sw_background_reader_start(&own->reader, number);
    for (size_t i = 0; i < tree->n_splits; i++) {
        const sw_patterns patterns = sw_background_reader_next(&own->reader, &tree->splits[i]);

        if (patterns.count > 0)
            pack(&patterns, packed);
        if (sw_pool_job_stopped() ||
            !may_fit(packed->size, (double)(i + 1) / (double)tree->n_splits, own->tree_bytes))
            return;
    }
    sw_buffer_add(packed, padding, sizeof padding);
    if (!packed->failed)
        own->background->kept[number] = sw_arena_copy(&own->kept, packed->bytes, packed->size, 1);
}

static void fill_table(preparer *own, size_t number)
{
    const sw_background *background = own->background;
    const sw_tree_plan *tree = &background->base.plan->trees[number];
    const double share = background->share;
    sw_table_writer writer = {.tree = tree, .table = &background->base.tables[number]};

    sw_background_reader_start(&own->reader, number);
    for (size_t i = 0; i < tree->n_splits; i++) {
        const uint32_t n_patterns = sw_split_patterns(&tree->splits[i]);

        sw_table_writer_next(&writer, &tree->splits[i]);
        own->game.split = &tree->splits[i];
        own->game.background = sw_background_reader_next(&own->reader, &tree->splits[i]);
        for (size_t offset = 0; offset < tree->width; offset++) {
            own->game.leaves[0] = share * tree->scores[offset].leaves[2 * i];
            own->game.leaves[1] = share * tree->scores[offset].leaves[2 * i + 1];
            for (uint32_t pattern = 0; pattern < n_patterns; pattern++)
                if (sw_leaf_game_solve(&own->game, &(sw_patterns){1, 1, 1, &pattern, NULL}, 0))
                    sw_table_writer_put(&writer, offset, pattern, own->game.terms);
        }
    }
}

static shapwise_status prepare_tree(void *context, size_t number, size_t lane,
                                    shapwise_error *error)
{
    preparer *own = (preparer *)context + lane;

    keep_patterns(own, number);
    if (sw_pool_job_stopped())
        return sw_fail(error, SHAPWISE_CANCELLED, "cancelled");
    if (own->background->base.tables[number].n_entries > 0)
        fill_table(own, number);
    return own->packed.failed || own->kept.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status prepare_trees(sw_background *background, size_t kept_bytes,
                                     const sw_work *work, sw_arena *arena, shapwise_error *error)
{
    const sw_forest_plan *plan = background->base.plan;
    const sw_work bounded = sw_background_work(background, work);
    const size_t n_trees = plan->forest->n_trees, n_lanes = sw_pool_lanes(&bounded, n_trees);
    sw_arena scratch = {0};
    preparer *lanes = sw_arena_alloc(&scratch, n_lanes, sizeof *lanes);

    for (size_t lane = 0; lanes && lane < n_lanes; lane++)
        lanes[lane] = (preparer){background, kept_bytes / n_trees,
                                 sw_background_reader_make(background, &scratch),
                                 .game = sw_leaf_game_make(background, false, &scratch)};

    const shapwise_status status = scratch.failed
                                       ? sw_no_memory(error)
                                       : sw_pool_run(&bounded, n_trees, prepare_tree, lanes, error);

    for (size_t lane = 0; lanes && lane < n_lanes; lane++) {
        sw_buffer_free(&lanes[lane].packed);
        sw_arena_adopt(arena, &lanes[lane].kept);
    }
    background->all_kept = true;
    for (size_t t = 0; t < n_trees; t++)
        background->all_kept &= background->kept[t] != NULL;
    sw_arena_free(&scratch);
    return status;
}

static shapwise_status prepare_patterns(sw_background *made, const sw_table_background *background,
                                        size_t kept_bytes, const sw_work *work, sw_arena *arena,
                                        shapwise_error *error)
{
    const sw_forest_plan *plan = made->base.plan;
    const size_t n_rows = background->count;
    double *row_weights = sw_arena_copy(arena, background->weights, n_rows, sizeof *row_weights);

    for (size_t row = 0; row_weights && row < n_rows; row++)
        row_weights[row] *= total_weight / (double)n_rows;
    made->row_weights = row_weights;
    made->share = 1 / (row_weights ? total_weight : (double)n_rows);
    made->rows = sw_key_table_make(plan, n_rows, arena);
    made->weights = sw_shapley_weights_make(plan->n_places, arena);
    made->kept = sw_arena_alloc(arena, plan->forest->n_trees, sizeof *made->kept);
    if (arena->failed)
        return sw_no_memory(error);
    sw_forest_prepare(plan->forest, background->cells, n_rows, made->rows.keys, 1,
                      made->rows.stride);
    return prepare_trees(made, kept_bytes, work, arena, error);
}

shapwise_status sw_background_values_prepare(const sw_forest_plan *plan,
                                             const sw_table_background *background,
                                             size_t kept_bytes, size_t table_bytes,
                                             const sw_work *work, sw_arena *arena,
                                             const sw_tree_values **values, shapwise_error *error)
{
    const sw_forest *forest = plan->forest;
    const bool joint = sw_forest_joins_players(forest, plan->players->player);
    sw_background *own = sw_arena_alloc(arena, 1, sizeof *own);

    if (background->count > INT32_MAX)
        return sw_fail(error, SHAPWISE_USAGE, "the background has over 2^31 rows; give a sample");
    if (!own)
        return sw_no_memory(error);
    own->base = sw_tree_values_make(plan, false, joint ? 0 : table_bytes, arena);
    own->base.walk = sw_background_walk;

    sw_tree_values *made = joint ? sw_mixture_values_make(plan, background, arena) : &own->base;

    if (arena->failed)
        return sw_no_memory(error);
    *values = made;

    const shapwise_status status =
        sw_linear_means(&forest->linear, &forest->signature, background->cells, background->weights,
                        background->count, arena, &made->linear_means, error);

    if (status != SHAPWISE_OK || forest->depth == 0 || joint)
        return status;
    return prepare_patterns(own, background, kept_bytes, work, arena, error);
}
