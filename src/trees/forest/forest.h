/* A tree ensemble, in one validated form for every library:
 *
 *     score[s] = base[s] + the sum over trees of the leaf that the row reaches + a linear term
 *
 * Trees test keys, not cells. sw_forest_prepare turns each cell into a 32-bit key, and in doing so
 * applies the library's input precision and its rules for zeros and category codes. Keys keep the
 * outcome of every test exactly, float64 thresholds included. builder.h makes a forest. */
#ifndef SW_TREES_FOREST_FOREST_H
#define SW_TREES_FOREST_FOREST_H

#include "base/memory.h"
#include "base/pool.h"
#include "core/signature.h"
#include "kernels/isa.h"
#include "kernels/trees/trees.h"
#include "trees/forest/linear.h"
#include "trees/forest/recipe.h"
#include "trees/forest/statistics.h"

/* In a column of number splits, the key of a missing cell. Every other key is smaller, and adding 1
 * wraps it round to the smallest. In a column of set splits, keys are bit numbers from 0. */
#define SW_KEY_MISSING INT32_MAX

typedef struct {
    uint32_t root, n_nodes; /* its nodes are consecutive, and children come after their parent */
    uint32_t depth;         /* the edges on its longest path; 0 for a lone leaf */
    uint32_t score, width;  /* a leaf holds `width` values, for the scores from `score` on */
} sw_tree;

/* How one column's cells become keys. A column has number splits or set splits, never both. */
typedef struct {
    sw_node_kind kind;    /* of its splits; SW_NODE_LEAF if it has none, and then its key is 0 */
    bool zero_is_missing; /* magnitudes up to SW_NEARLY_ZERO count as missing */

    /* Sorted and distinct: the members of its sets, or its thresholds unless they are `single`.
     * In a column of sets, level i has key i, any other code has key n_levels, and a missing cell
     * n_levels + 1. Each set has a bit for all of these. */
    size_t n_levels;
    double *levels;

    size_t lookup; /* a statistic's */
} sw_key_rule;

/* A byte can number a small tree's leaves. */
enum { SW_MOST_SMALL_NODES = 2 * 256 - 1 };

static inline bool sw_is_small(const sw_tree *tree)
{
    return tree->n_nodes <= SW_MOST_SMALL_NODES;
}

typedef struct {
    const sw_sweep_step *steps; /* [n_nodes / 2]; NULL unless the tree can be swept */
    const uint32_t *values;     /* for each leaf from the left, where its values start */
} sw_swept_tree;

/* Small trees test ranks, of which a vector holds four times as many as of keys. The thresholds of
 * a key are cut into lines, and a row's rank in a line is how many of them it is above. */
typedef struct {
    size_t n_lines, n_tests;
    const sw_rank_line *lines;
    const uint64_t *codes; /* [n_tests], sorted: they identify the distinct tests of keys */
    const sw_rank_test *tests;

    const sw_swept_tree *swept; /* [n_trees] */
    size_t n_swept, n_steps;    /* the trees that have steps, and those */
} sw_ranks;

/* LightGBM's kZeroThreshold. */
#define SW_NEARLY_ZERO ((double)1e-35F)

/* What is done to a cell before it is looked up in a set. */
typedef enum { SW_CODES_EXACT, SW_CODES_FLOOR, SW_CODES_TRUNCATE } sw_code_rounding;

/* How the model's library reads a row. */
typedef struct {
    bool single; /* cells are first rounded to float32 */
    sw_code_rounding codes;
    bool has_marker; /* a cell equal to `marker` is missing, as NaN is */
    double marker;
    bool absent_is_missing; /* an entry that a sparse row lacks is missing, not zero */
} sw_input_rules;

typedef struct {
    sw_arena arena;
    const char *library;
    const char *iterations; /* "best" or "all" if training stopped early, else NULL */
    const char *steps;      /* NULL, or the identity of what makes its derived columns */
    const char *note;       /* NULL, or what its file could not say; static */
    sw_signature signature;
    sw_isa isa; /* of its kernels; no prediction depends on it */
    sw_input_rules input;

    /* A split's `column` is a key: one for each column, and then one for each statistic. */
    size_t n_keys;
    sw_key_rule *rules; /* [n_keys] */
    sw_statistics statistics;
    const sw_lookup *lookups;

    /* Scores are the raw outputs, except that `two_classes` has just one: see sw_forest_output. */
    size_t n_scores;
    const double *base; /* [n_scores] */
    sw_linear_term linear;
    sw_recipe recipe; /* only trees/pipeline.c follows it: rows come here with all their cells */

    /* Above 1 for a bagged forest, else 0. Each member is n_trees / n_members consecutive trees,
     * and its own score is base + n_members * (the sum of its trees). */
    size_t n_members;

    size_t n_trees, n_nodes, n_values, n_set_words;
    size_t depth;   /* the deepest tree's */
    bool symmetric; /* in each tree, all nodes of a level are leaves or make one test of a number */
    sw_tree *trees;
    sw_node *nodes;
    double *covers; /* [n_nodes], each finite and at least 0; NULL if the model has none */
    double *values; /* finite */
    uint32_t *sets; /* bit k, low bit first, says that key k goes right */
    sw_ranks ranks;
} sw_forest;

/* raw[output] = offset + sign * scores[score]. Shapley values need only the sign. */
typedef struct {
    size_t score;
    double sign, offset;
} sw_output_score;

static inline sw_output_score sw_forest_output(const sw_forest *forest, size_t output)
{
    if (!forest->signature.two_classes)
        return (sw_output_score){output, 1, 0};
    if (output == 1)
        return (sw_output_score){0, 1, 0};
    return (sw_output_score){0, -1, forest->signature.link == SW_LINK_PROBABILITY ? 1 : 0};
}

/* The 32-bit words in each set of a column. With one, a set fits a register. */
static inline size_t sw_set_words(const sw_key_rule *rule)
{
    return (rule->n_levels + 2 + 31) / 32;
}

/* Whether a key takes a split's right child. For numbers this is one wrapping addition and one
 * signed comparison, missing cells included. */
static inline bool sw_goes_right(const sw_forest *forest, const sw_node *node, int32_t key)
{
    const uint32_t bits = (uint32_t)key;

    if (node->kind == SW_NODE_SET)
        return (forest->sets[node->set + bits / 32] >> (bits % 32)) & 1;
    return (int32_t)(bits + node->missing_left) > node->threshold;
}

/* Requires a key beyond the columns. */
static inline const sw_lookup *sw_forest_lookup(const sw_forest *forest, size_t key)
{
    return &forest->lookups[forest->rules[key].lookup];
}

/* The key's column, or the first of its statistic's. */
static inline size_t sw_forest_source(const sw_forest *forest, size_t key)
{
    return key < forest->signature.n_columns ? key
                                             : (size_t)sw_forest_lookup(forest, key)->columns[0];
}

/* Whether some statistic is of several players, given each column's. */
static inline bool sw_forest_joins_players(const sw_forest *forest, const uint32_t *player)
{
    for (size_t i = 0; i < forest->statistics.n_lookups; i++)
        if (sw_lookup_joins_players(&forest->lookups[i], player))
            return true;
    return false;
}

/* Zeroed room for count * size 32-bit items, at the start of a cache line. */
void *sw_alloc_lanes(sw_arena *arena, size_t count, size_t size);

/* Turns cells[n_rows][n_columns] into keys[row * row_step + key * column_step]. So steps of
 * (n_keys, 1) keep rows together, and (1, n_rows) put rows in vector lanes. */
void sw_forest_prepare(const sw_forest *forest, const double *cells, size_t n_rows, int32_t *keys,
                       size_t row_step, size_t column_step);

/* Turns keys[n_keys][stride] into ranks[n_lines][stride]. `n_rows` is a multiple of the kernels'
 * block. */
void sw_forest_rank(const sw_forest *forest, const sw_tree_kernels *kernels, const int32_t *keys,
                    size_t n_rows, size_t stride, int8_t *ranks);

/* Requires a test of a number that a small tree makes. */
sw_rank_test sw_rank_test_of(const sw_forest *forest, uint32_t column, unsigned missing_left,
                             int32_t threshold);

/* The largest cell that goes left at a number split. */
double sw_node_threshold(const sw_forest *forest, const sw_node *node);

/* The forest's predictions, which borrow it. */
sw_predictor sw_forest_predictor(const sw_forest *forest);

/* That predictor's `walker`. */
const struct sw_walker *sw_forest_walker(const void *context, const struct sw_groups *groups,
                                         sw_arena *arena);

void sw_forest_free(sw_forest *forest);

#endif
