#include "trees/exact/background.h"

#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "trees/exact/background_tables.h"

enum { READER_BYTES = 192 << 20, PREDICTED_NUMBERS = 1 << 16 };

typedef struct {
    sw_background *background;
    sw_background_reader *readers;
    size_t tree_words; /* the most that one tree may keep */
} keeping;

sw_work sw_background_work(const sw_background *background, const sw_work *work)
{
    const size_t n_rows = background->rows.n_rows;
    const size_t own_bytes = n_rows * background->plan->groups->n_columns * sizeof(double);
    const size_t readers =
        sw_max_size(READER_BYTES, own_bytes) / (n_rows * sw_pattern_row_bytes(background->plan));
    sw_work bounded = *work;

    if (!background->all_kept)
        bounded.threads = sw_min_size(work->threads, sw_max_size(readers, 1));
    return bounded;
}

sw_background_reader sw_background_reader_make(const sw_background *background, sw_arena *arena)
{
    sw_background_reader reader = {.background = background};

    if (!background->all_kept) {
        reader.walk = sw_pattern_walk_make(background->plan, &background->rows, arena);
        reader.tally = sw_pattern_tally_make(background->plan, background->rows.stride, arena);
    }
    return reader;
}

void sw_background_reader_start(sw_background_reader *reader, size_t tree)
{
    reader->kept = reader->background->kept[tree];
    if (!reader->kept)
        sw_pattern_walk_start(&reader->walk, &reader->background->plan->trees[tree]);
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
        const sw_patterns rows = sw_pattern_walk_at(&reader->walk, split);

        patterns = sw_patterns_distinct(&reader->tally, &rows, split->n_above + 1, NULL);
    }
    if (!reader->kept)
        sw_pattern_walk_leave(&reader->walk, split);
    return patterns;
}

static void pack(const sw_patterns *patterns, uint32_t *words)
{
    const size_t size = patterns->count * sizeof *words;

    *words++ = (uint32_t)patterns->count;
    for (size_t word = 0; word < patterns->n_words; word++, words += patterns->count)
        memcpy(words, patterns->words + word * patterns->stride, size);
    memcpy(words, patterns->counts, size);
}

/* Gives up early on a tree whose first splits show that it is too large. */
static bool may_fit(size_t size, double done, size_t most)
{
    return size <= most && (double)size <= (double)most * (0.05 + 2 * done);
}

static shapwise_status keep_tree(void *context, size_t number, size_t lane, shapwise_error *error)
{
    const keeping *k = context;
    const sw_plan_tree *tree = &k->background->plan->trees[number];
    uint32_t *words = NULL;
    size_t size = 0, capacity = 0;
    bool fits = true;

    sw_background_reader_start(&k->readers[lane], number);
    for (size_t i = 0; i < tree->n_splits && fits; i++) {
        const sw_patterns patterns = sw_background_reader_next(&k->readers[lane], &tree->splits[i]);
        const size_t added = patterns.count ? 1 + (patterns.n_words + 1) * patterns.count : 0;
        uint32_t *grown = sw_grow(words, &capacity, size + added + SW_MOST_LANES, sizeof *words);

        if (!grown || sw_pool_job_stopped()) {
            sw_free(grown ? grown : words);
            return grown ? sw_fail(error, SHAPWISE_CANCELLED, "cancelled") : sw_no_memory(error);
        }
        words = grown;
        if (added)
            pack(&patterns, words + size);
        size += added;
        fits = may_fit(size, (double)(i + 1) / (double)tree->n_splits, k->tree_words);
    }

    /* An exact copy, since a grown array may be half empty. */
    uint32_t *kept = fits ? sw_calloc(size + SW_MOST_LANES, sizeof *kept) : NULL;

    if (kept && words)
        memcpy(kept, words, size * sizeof *kept);
    k->background->kept[number] = kept;
    sw_free(words);
    return fits && !kept ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status keep_patterns(sw_background *background, size_t kept_bytes,
                                     const sw_work *work, shapwise_error *error)
{
    const size_t n_trees = background->plan->forest->n_trees;
    const sw_work bounded = sw_background_work(background, work);
    const size_t n_lanes = sw_pool_lanes(&bounded, n_trees);
    sw_arena arena = {0};
    keeping k = {background, sw_arena_alloc(&arena, n_lanes, sizeof *k.readers),
                 kept_bytes / sizeof(uint32_t) / sw_max_size(n_trees, 1)};

    for (size_t lane = 0; k.readers && lane < n_lanes; lane++)
        k.readers[lane] = sw_background_reader_make(background, &arena);

    const shapwise_status status =
        arena.failed ? sw_no_memory(error) : sw_pool_run(&bounded, n_trees, keep_tree, &k, error);

    background->all_kept = true;
    for (size_t t = 0; t < n_trees; t++)
        background->all_kept &= background->kept[t] != NULL;
    sw_arena_free(&arena);
    return status;
}

static shapwise_status find_means(const sw_forest *forest, const double *cells, size_t n_rows,
                                  const sw_work *work, double *means, shapwise_error *error)
{
    const size_t n_outputs = forest->signature.n_outputs;
    const size_t batch = sw_min_size(n_rows, sw_pieces(PREDICTED_NUMBERS, n_outputs));
    const size_t first_score = n_outputs - forest->n_scores; /* of two classes, the second */
    double *raw = sw_calloc(batch, n_outputs * sizeof *raw);
    shapwise_status status = raw ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t first = 0; status == SHAPWISE_OK && first < n_rows; first += batch) {
        const size_t count = sw_min_size(batch, n_rows - first);
        const sw_work part = sw_work_part(work, first / batch, sw_pieces(n_rows, batch));

        status = sw_forest_predict(forest, cells + first * forest->signature.n_columns, count,
                                   &part, raw, error);
        for (size_t row = 0; row < count; row++)
            for (size_t score = 0; score < forest->n_scores; score++)
                means[score] += raw[row * n_outputs + first_score + score];
    }
    for (size_t score = 0; score < forest->n_scores; score++)
        means[score] /= (double)n_rows;
    sw_free(raw);
    return status;
}

static shapwise_status read_rows(sw_background *made, const double *cells, size_t n_rows,
                                 const sw_work *work, shapwise_error *error)
{
    const sw_forest *forest = made->plan->forest;
    double *means = sw_arena_alloc(&made->arena, forest->n_scores, sizeof *means);

    if (n_rows > INT32_MAX)
        return sw_fail(error, SHAPWISE_USAGE, "the background has over 2^31 rows; give a sample");
    made->means = means;
    made->rows = sw_key_table_make(made->plan, n_rows, &made->arena);
    made->weights = sw_shapley_weights_make(made->plan->n_places, &made->arena);
    made->kept = sw_arena_alloc(&made->arena, forest->n_trees, sizeof *made->kept);
    if (made->arena.failed)
        return sw_no_memory(error);
    sw_forest_prepare(forest, cells, n_rows, made->rows.keys, 1, made->rows.stride);
    return find_means(forest, cells, n_rows, work, means, error);
}

shapwise_status sw_background_create(const sw_plan *plan, const double *cells, size_t n_rows,
                                     size_t kept_bytes, size_t table_bytes, const sw_work *work,
                                     sw_background **background, shapwise_error *error)
{
    const sw_work reading = sw_work_slice(work, 0, 0.2), walking = sw_work_slice(work, 0.2, 0.9);
    const sw_work solving = sw_work_slice(work, 0.9, 1);
    sw_background *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->plan = plan;

    shapwise_status status = read_rows(made, cells, n_rows, &reading, error);

    if (status == SHAPWISE_OK)
        status = keep_patterns(made, kept_bytes, &walking, error);
    if (status == SHAPWISE_OK)
        status = sw_background_tables_make(made, table_bytes, &solving, error);
    if (status == SHAPWISE_OK)
        *background = made;
    else
        sw_background_free(made);
    return status;
}

void sw_background_free(sw_background *background)
{
    if (!background)
        return;
    for (size_t t = 0; background->kept && t < background->plan->forest->n_trees; t++)
        sw_free(background->kept[t]);
    sw_arena_free(&background->arena);
    sw_free(background);
}
