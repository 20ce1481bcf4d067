#include <math.h>
#include <string.h>

#include "trees/readers/lightgbm.h"

/* The parts of `decision_type`. */
enum { IS_CATEGORICAL = 1, DEFAULT_LEFT = 2, MISSING_SHIFT = 2 };
enum { MISSING_NONE, MISSING_ZERO, MISSING_NAN };

/* One tree's text and arrays. After a failure, further reads do nothing. */
typedef struct {
    sw_span text;
    sw_arena arena;
    shapwise_status status;
    shapwise_error *error;

    size_t n_splits, n_sets;
    const double *columns, *thresholds, *decisions, *left, *right, *split_counts;
    const double *values, *leaf_counts;
    const double *set_ends, *set_words;
} tree_text;

/* Reads a line of `count` numbers. Integers must lie within 32 bits. */
static const double *read_array(tree_text *in, const char *key, size_t count, bool integers)
{
    sw_span rest = sw_span_field(in->text, key);

    if (in->status != SHAPWISE_OK)
        return NULL;

    double *numbers =
        count <= rest.size ? sw_arena_alloc(&in->arena, count, sizeof *numbers) : NULL;
    bool good = numbers != NULL;

    for (size_t i = 0; good && i < count; i++) {
        const double number = numbers[i] = sw_span_number(sw_span_word(&rest));

        good = integers ? number == floor(number) && fabs(number) <= UINT32_MAX : !isnan(number);
    }
    if (in->arena.failed)
        in->status = sw_no_memory(in->error);
    else if (!good || rest.size > 0)
        in->status =
            sw_damaged(in->error, "%.*s should hold %zu numbers", (int)strlen(key) - 1, key, count);
    return numbers;
}

/* Counts may be absent, and mean nothing in a tree of one leaf. */
static const double *read_counts(tree_text *in, const char *key, size_t count)
{
    return in->n_splits > 0 && sw_span_field(in->text, key).size > 0
               ? read_array(in, key, count, false)
               : NULL;
}

static void read_arrays(tree_text *in)
{
    in->values = read_array(in, "leaf_value=", in->n_splits + 1, false);
    in->columns = read_array(in, "split_feature=", in->n_splits, true);
    in->thresholds = read_array(in, "threshold=", in->n_splits, false);
    in->decisions = read_array(in, "decision_type=", in->n_splits, true);
    in->left = read_array(in, "left_child=", in->n_splits, true);
    in->right = read_array(in, "right_child=", in->n_splits, true);
    in->split_counts = read_counts(in, "internal_count=", in->n_splits);
    in->leaf_counts = read_counts(in, "leaf_count=", in->n_splits + 1);
    if (in->n_sets == 0)
        return;
    in->set_ends = read_array(in, "cat_boundaries=", in->n_sets + 1, true);
    for (size_t i = 0; in->status == SHAPWISE_OK && i < in->n_sets; i++)
        if (in->set_ends[i] < 0 || in->set_ends[i] > in->set_ends[i + 1])
            in->status = sw_damaged(in->error, "cat_boundaries does not rise");
    if (in->status == SHAPWISE_OK)
        in->set_words = read_array(in, "cat_threshold=", (size_t)in->set_ends[in->n_sets], true);
}

/* The draft has the splits first, then the leaves. A negative child c is leaf -c - 1. */
static int64_t child_node(const tree_text *in, double child)
{
    const int64_t n_splits = (int64_t)in->n_splits, number = (int64_t)child;

    return number < 0 ? n_splits - number - 1 : number < n_splits ? number : -1;
}

static shapwise_status read_set(tree_text *in, size_t set, sw_draft_node *node)
{
    const double *words = in->set_words + (size_t)in->set_ends[set];
    const size_t n_words = (size_t)(in->set_ends[set + 1] - in->set_ends[set]);
    size_t count = 0;

    for (size_t i = 0; i < n_words; i++)
        count += (size_t)__builtin_popcount((uint32_t)(int64_t)words[i]);

    double *members = sw_arena_alloc(&in->arena, count, sizeof *members);

    if (!members)
        return sw_no_memory(in->error);
    for (size_t i = 0; i < n_words; i++)
        for (uint32_t bits = (uint32_t)(int64_t)words[i]; bits; bits &= bits - 1)
            members[node->n_members++] = (double)(32 * i + (size_t)__builtin_ctz(bits));
    node->members = members;
    return SHAPWISE_OK;
}

/* LightGBM reads a tiny cell as 0, so a tiny threshold must put all tiny cells on zero's side. */
static double flushed_threshold(double threshold)
{
    if (threshold < -SW_NEARLY_ZERO || threshold > SW_NEARLY_ZERO)
        return threshold;
    return threshold < 0 ? nextafter(-SW_NEARLY_ZERO, -INFINITY) : SW_NEARLY_ZERO;
}

static void read_test(const sw_lightgbm_trees *trees, double threshold, unsigned decision,
                      sw_draft_node *node)
{
    const unsigned missing = decision >> MISSING_SHIFT;

    node->threshold = flushed_threshold(threshold);
    node->missing_left = missing == MISSING_NONE ? threshold >= 0 : decision & DEFAULT_LEFT;
    if ((uint64_t)node->column < trees->n_columns) {
        trees->zero_is_missing[node->column] |= missing == MISSING_ZERO;
        trees->only_nan_is_missing[node->column] |= missing == MISSING_NAN;
    }
}

static shapwise_status read_splits(const sw_lightgbm_trees *trees, tree_text *in,
                                   sw_draft_node *nodes)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0, set = 0; status == SHAPWISE_OK && i < in->n_splits; i++) {
        const unsigned decision = (unsigned)(int64_t)in->decisions[i];

        nodes[i] = (sw_draft_node){.cover = in->split_counts ? in->split_counts[i] : NAN,
                                   .left = child_node(in, in->left[i]),
                                   .right = child_node(in, in->right[i]),
                                   .column = (int64_t)in->columns[i]};
        if (decision >> MISSING_SHIFT > MISSING_NAN)
            status = sw_damaged(in->error, "split %zu is of an unknown kind", i);
        else if (!(decision & IS_CATEGORICAL))
            read_test(trees, in->thresholds[i], decision, &nodes[i]);
        else if (set < in->n_sets && in->thresholds[i] == (double)set)
            status = read_set(in, set++, &nodes[i]);
        else
            status = sw_damaged(in->error, "split %zu has no set of categories", i);
    }
    return status;
}

static shapwise_status add_draft(const sw_lightgbm_trees *trees, tree_text *in, size_t score)
{
    const size_t n_leaves = in->n_splits + 1, n_nodes = in->n_splits + n_leaves;
    sw_draft_node *nodes = sw_arena_alloc(&in->arena, n_nodes, sizeof *nodes);
    double *values = sw_arena_alloc(&in->arena, n_leaves, sizeof *values);

    if (!nodes || !values)
        return sw_no_memory(in->error);
    for (size_t i = 0; i < n_leaves; i++) {
        values[i] = trees->scale * in->values[i];
        nodes[in->n_splits + i] = (sw_draft_node){
            .values = &values[i],
            .cover = n_leaves == 1     ? 1
                     : in->leaf_counts ? in->leaf_counts[i]
                                       : NAN,
        };
    }

    const sw_draft_tree draft = {nodes, n_nodes, score, 1};
    const shapwise_status status = read_splits(trees, in, nodes);

    return status == SHAPWISE_OK ? sw_forest_add_tree(trees->builder, &draft, in->error) : status;
}

shapwise_status sw_lightgbm_add_tree(const sw_lightgbm_trees *trees, sw_span text, size_t score,
                                     shapwise_error *error)
{
    const size_t n_leaves = sw_span_count(sw_span_field(text, "num_leaves="));
    tree_text in = {.text = text,
                    .error = error,
                    .n_splits = n_leaves - 1,
                    .n_sets = sw_span_count(sw_span_field(text, "num_cat="))};

    if (sw_span_equals(sw_span_field(text, "is_linear="), "1"))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "it has linear leaves, which have no exact method; train without "
            "linear_tree, or in Python explain its predict function against a background");
    if (n_leaves == 0 || n_leaves == SIZE_MAX || in.n_sets == SIZE_MAX)
        return sw_damaged(error, "it does not count its leaves and sets");
    read_arrays(&in);
    if (in.status == SHAPWISE_OK)
        in.status = add_draft(trees, &in, score);
    sw_arena_free(&in.arena);
    return in.status;
}
