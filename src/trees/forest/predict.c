/* A forest's predictions. They share no code with its values, which are checked against them. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/trees/trees.h"
#include "trees/forest/forest.h"

/* Rows go through each tree a block at a time, so that the tree and the keys stay in cache. */
enum { MOST_ROWS = 512, FEWEST_ROWS = 32, MOST_KEYS = UINT16_MAX };
enum { GROUP = 8, STRIDE = 3 };

/* Symmetric trees are always swept, in blocks that share the cost of fetching their statistics. */
enum { SWEPT_KEYS = 1 << 18, FEWEST_SWEPT_ROWS = 4 * SW_MOST_LANES };

/* Walking one row down a tree takes as long as ranking a block by about this many thresholds, or
 * as sweeping it over twice as many splits. */
enum { TESTS_PER_WALK = 16 };

typedef struct {
    const sw_forest *forest;
    const double *cells;
    size_t n_rows;
    size_t n_parts; /* the trees are summed in this many equal runs: 1, or one for each member */
    double *raw;    /* [n_rows][n_parts][n_outputs] */
    const sw_tree_kernels *kernels;
    size_t block_rows; /* a multiple of the kernels' block, or below one */
} prediction;

/* A row on its way down a tree. */
typedef struct {
    uint32_t node;
    uint16_t row, keys; /* in the block: its number, and its first key's */
} walker;

static inline uint32_t child_for(const sw_forest *forest, const sw_node *node, const int32_t *keys,
                                 bool has_sets)
{
    const uint32_t key = (uint32_t)keys[node->column];

    /* Masks choose by the node's kind, which no branch could foresee, and keep a row at its leaf.
     */
    const uint32_t by_number = ((int32_t)(key + node->missing_left) > node->threshold) & node->kind;
    const uint32_t is_set = node->kind == SW_NODE_SET;

    if (!has_sets)
        return node->left + by_number;
    return node->left + by_number +
           (forest->sets[(node->set + key / 32) & -is_set] >> key % 32 & is_set);
}

/* Takes a few rows down a few levels. No step waits for another row's, or branches on a side. */
static inline void advance(const sw_forest *forest, const int32_t *keys, bool has_sets,
                           walker *group)
{
    for (size_t level = 0; level < STRIDE; level++)
        for (size_t i = 0; i < GROUP; i++)
            group[i].node =
                child_for(forest, &forest->nodes[group[i].node], keys + group[i].keys, has_sets);
}

/* Rows drop out once at their leaf, so a lopsided tree costs its mean depth, not its greatest. */
static inline void find_leaves(const sw_forest *forest, const sw_tree *tree, const int32_t *keys,
                               size_t n_rows, bool has_sets, uint32_t *leaves)
{
    walker moving[MOST_ROWS + GROUP];

    for (size_t row = 0; row < n_rows; row++)
        moving[row] = (walker){tree->root, (uint16_t)row, (uint16_t)(row * forest->n_keys)};
    for (size_t n_moving = n_rows, kept = 0; n_moving > 0; n_moving = kept, kept = 0) {
        for (size_t i = n_moving; i % GROUP != 0; i++)
            moving[i] = moving[0];
        for (size_t first = 0; first < n_moving; first += GROUP)
            advance(forest, keys, has_sets, moving + first);
        for (size_t i = 0; i < n_moving; i++) {
            const walker at = moving[i];

            leaves[at.row] = at.node;
            moving[kept] = at;
            kept += forest->nodes[at.node].kind != SW_NODE_LEAF;
        }
    }
}

/* For a row alone. With no branch on its path, the processor overlaps one tree with the next. */
static uint32_t find_leaf(const sw_forest *forest, const sw_tree *tree, const int32_t *keys)
{
    uint32_t node = tree->root;

    for (uint32_t level = 0; level < tree->depth; level++)
        node = child_for(forest, &forest->nodes[node], keys, forest->n_set_words > 0);
    return node;
}

static void add_leaves(const sw_forest *forest, const sw_tree *tree, const uint32_t *leaves,
                       size_t n_rows, double *sums, size_t row_step)
{
    for (size_t k = 0; k < tree->width; k++) {
        const double *values = forest->values + k;
        double *sum = sums + tree->score + k;

        /* A symmetric tree's leaves have their values in order, which saves reading the nodes. */
        if (forest->symmetric) {
            const uint32_t first = tree->root + tree->n_nodes / 2;
            const size_t width = tree->width;

            values += forest->nodes[first].value;
            for (size_t row = 0; row < n_rows; row++)
                sum[row * row_step] += values[(leaves[row] - first) * width];
            continue;
        }
        for (size_t row = 0; row < n_rows; row++)
            sum[row * row_step] += values[forest->nodes[leaves[row]].value];
    }
}

/* The rows to sweep, in whole blocks of the kernels; or 0 if walking them is faster. */
static size_t swept_rows(const prediction *job, size_t n_rows)
{
    const sw_forest *forest = job->forest;
    const size_t n_blocks = sw_pieces(n_rows, job->kernels->block);
    const sw_ranks *ranks = &forest->ranks;
    const bool faster =
        (ranks->n_tests + ranks->n_steps / 2) * n_blocks < TESTS_PER_WALK * ranks->n_swept * n_rows;

    if (forest->symmetric)
        return n_rows > 1 ? n_blocks * job->kernels->block : 0;
    if (!faster || n_rows == 1 || job->block_rows < job->kernels->block)
        return 0;
    return n_blocks * job->kernels->block;
}

static void sweep_tree(const prediction *job, size_t number, const int8_t *ranks, size_t swept,
                       size_t n_rows, double *sums, size_t row_step)
{
    const sw_forest *forest = job->forest;
    const sw_tree *tree = &forest->trees[number];
    const sw_swept_tree *own = &forest->ranks.swept[number];
    _Alignas(SW_ALIGNMENT) uint8_t leaves[MOST_ROWS];
    double values[UINT8_MAX + 1];

    job->kernels->sweep(own->steps, tree->n_nodes / 2, ranks, swept, leaves);
    for (size_t k = 0; k < tree->width; k++) {
        double *sum = sums + tree->score + k;

        for (size_t leaf = 0; leaf <= tree->n_nodes / 2; leaf++)
            values[leaf] = forest->values[own->values[leaf] + k];
        for (size_t row = 0; row < n_rows; row++)
            sum[row * row_step] += values[leaves[row]];
    }
}

/* Sweeps take rows in vector lanes, and walks take each row's keys together. */
static void prepare_rows(const prediction *job, const double *cells, size_t n_rows, size_t swept,
                         int32_t *keys, int8_t *ranks)
{
    const sw_forest *forest = job->forest;

    if (swept)
        sw_forest_prepare(forest, cells, n_rows, keys, 1, swept);
    for (size_t column = 0; swept > n_rows && column < forest->n_keys; column++)
        memset(keys + column * swept + n_rows, 0, (swept - n_rows) * sizeof *keys);
    if (swept && !forest->symmetric)
        sw_forest_rank(forest, job->kernels, keys, swept, swept, ranks);
    if (!swept || (!forest->symmetric && forest->ranks.n_swept < forest->n_trees))
        sw_forest_prepare(forest, cells, n_rows, keys, forest->n_keys, 1);
}

static void add_trees(const prediction *job, const double *cells, size_t n_rows, int32_t *keys,
                      double *raw)
{
    const sw_forest *forest = job->forest;
    const size_t n_outputs = forest->signature.n_outputs, row_step = job->n_parts * n_outputs;
    const size_t part_trees = forest->n_trees / job->n_parts, swept = swept_rows(job, n_rows);
    int8_t *ranks = (int8_t *)(keys + job->block_rows * forest->n_keys);
    _Alignas(SW_ALIGNMENT) uint32_t leaves[MOST_ROWS];

    prepare_rows(job, cells, n_rows, swept, keys, ranks);
    for (size_t t = 0; t < forest->n_trees; t++) {
        const sw_tree *tree = &forest->trees[t];
        double *sums = raw + t / part_trees * n_outputs;

        if (swept && forest->ranks.swept[t].steps) {
            sweep_tree(job, t, ranks, swept, n_rows, sums, row_step);
            continue;
        }
        if (swept && forest->symmetric)
            job->kernels->sweep_levels(
                &(sw_sweep){forest->nodes, tree->root, tree->n_nodes, swept, keys}, leaves);
        else if (n_rows == 1)
            leaves[0] = find_leaf(forest, tree, keys);
        else if (forest->n_set_words > 0)
            find_leaves(forest, tree, keys, n_rows, true, leaves);
        else
            find_leaves(forest, tree, keys, n_rows, false, leaves);
        add_leaves(forest, tree, leaves, n_rows, sums, row_step);
    }
}

/* A hundred hundredths add up to a little over 1. */
static double without_overshoot(double probability)
{
    return fabs(probability - 1) < 1e-12 ? 1 : probability;
}

/* Turns one row's sums of leaves [n_scores] into its raw scores [n_outputs]. */
static void finish_scores(const prediction *job, double *raw)
{
    const sw_forest *forest = job->forest;

    for (size_t s = 0; s < forest->n_scores; s++) {
        raw[s] = forest->base[s] + (double)job->n_parts * raw[s];
        if (forest->signature.link == SW_LINK_PROBABILITY)
            raw[s] = without_overshoot(raw[s]);
    }
    if (forest->signature.two_classes) {
        raw[1] = raw[0];
        raw[0] = sw_forest_output(forest, 0).offset - raw[1];
    }
}

static shapwise_status predict_block(void *context, size_t block, size_t lane,
                                     shapwise_error *error)
{
    const prediction *job = context;
    const sw_forest *forest = job->forest;
    const size_t n_columns = forest->signature.n_columns, n_outputs = forest->signature.n_outputs;
    const size_t first = block * job->block_rows, row_step = job->n_parts * n_outputs;
    const size_t n_rows = sw_min_size(job->block_rows, job->n_rows - first);
    const size_t n_lines =
        forest->symmetric ? 0 : forest->ranks.n_lines; /* ranks follow the keys */
    int32_t *keys = sw_aligned_alloc(job->block_rows, forest->n_keys * sizeof *keys + n_lines);
    double *raw = job->raw + first * row_step;

    (void)lane;
    if (!keys)
        return sw_no_memory(error);
    memset(raw, 0, n_rows * row_step * sizeof *raw);
    add_trees(job, job->cells + first * n_columns, n_rows, keys, raw);
    for (size_t row = 0; forest->linear.count > 0 && row < n_rows; row++)
        for (size_t s = 0; s < forest->n_scores; s++)
            raw[row * row_step + s] +=
                sw_linear_score(&forest->linear, s, job->cells + (first + row) * n_columns);
    for (size_t at = 0; at < n_rows * row_step; at += n_outputs)
        finish_scores(job, raw + at);
    sw_free(keys);
    return SHAPWISE_OK;
}

static shapwise_status predict(prediction job, const sw_work *work, shapwise_error *error)
{
    const size_t n_keys = job.forest->n_keys;
    const size_t share = sw_pieces(job.n_rows, sw_max_size(work->threads, 1));
    const size_t most = job.forest->symmetric ? sw_max_size(SWEPT_KEYS / n_keys, FEWEST_SWEPT_ROWS)
                                              : sw_pieces(MOST_KEYS, n_keys);
    const size_t fitting = sw_min_size(most, MOST_ROWS);

    if (job.n_rows == 0)
        return SHAPWISE_OK;
    job.kernels = sw_tree_kernels_for(job.forest->isa);

    const size_t block = job.kernels->block;

    job.block_rows = fitting < block
                         ? fitting
                         : block * sw_min_size(sw_pieces(sw_max_size(share, FEWEST_ROWS), block),
                                               fitting / block);
    return sw_pool_run_short(work, sw_pieces(job.n_rows, job.block_rows), predict_block, &job,
                             error);
}

static shapwise_status score(const void *forest, const double *cells, size_t n_rows,
                             const sw_work *work, double *raw, shapwise_error *error)
{
    return predict((prediction){forest, cells, n_rows, .n_parts = 1, .raw = raw}, work, error);
}

static shapwise_status score_members(const void *forest, const double *cells, size_t n_rows,
                                     const sw_work *work, double *raw, shapwise_error *error)
{
    const size_t n_members = ((const sw_forest *)forest)->n_members;

    return predict((prediction){forest, cells, n_rows, n_members, .raw = raw}, work, error);
}

sw_predictor sw_forest_predictor(const sw_forest *forest)
{
    /* Under any other link, the members' scores average to the model's, but not their responses. */
    const sw_link link = forest->signature.link;
    const bool bagged =
        forest->n_members > 0 && (link == SW_LINK_IDENTITY || link == SW_LINK_PROBABILITY);

    return (sw_predictor){.signature = &forest->signature,
                          .score = score,
                          .n_members = bagged ? forest->n_members : 0,
                          .score_members = bagged ? score_members : NULL,
                          .context = forest,
                          .native = true,
                          .additive = true,
                          .walker = sw_forest_walker};
}
