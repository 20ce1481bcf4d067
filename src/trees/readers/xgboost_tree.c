#include <math.h>
#include <string.h>

#include "base/number.h"
#include "trees/readers/xgboost.h"

/* XGBoost treats a code from here on as no category. */
enum { CODE_LIMIT = 1 << 24 };

typedef struct {
    sw_numbers left, right, columns, conditions, default_left, types, covers;
} node_arrays;

size_t sw_xgboost_count(const json_object *parameters, const char *key, size_t fallback)
{
    const char *text = sw_json_get_string(parameters, key, "");
    double number;

    if (!sw_json_get(parameters, key))
        return fallback;
    if (sw_number_parse(text, strlen(text), &number) && number >= 0 && number <= INT32_MAX &&
        number == floor(number))
        return (size_t)number;
    return SIZE_MAX;
}

static shapwise_status find_arrays(const json_object *tree, node_arrays *arrays,
                                   shapwise_error *error)
{
    const struct {
        const char *key;
        sw_numbers *numbers;
        bool optional;
    } members[] = {{"left_children", &arrays->left, false},
                   {"right_children", &arrays->right, false},
                   {"split_indices", &arrays->columns, false},
                   {"split_conditions", &arrays->conditions, false},
                   {"default_left", &arrays->default_left, false},
                   {"split_type", &arrays->types, true},
                   {"sum_hessian", &arrays->covers, true}};

    for (size_t i = 0; i < SW_LENGTH(members); i++) {
        *members[i].numbers = sw_numbers_of(tree, members[i].key);

        const size_t count = members[i].numbers->count;

        if (count != arrays->left.count && !(members[i].optional && count == 0))
            return sw_damaged(error, "%s has %zu items for %zu nodes", members[i].key, count,
                              arrays->left.count);
    }
    return SHAPWISE_OK;
}

static bool is_leaf(const node_arrays *arrays, size_t node)
{
    return sw_integer_at(&arrays->left, node) == -1;
}

/* A split on categories gets a threshold of NaN, which the builder refuses unless a set follows. */
static shapwise_status read_splits(const node_arrays *arrays, sw_draft_node *nodes,
                                   shapwise_error *error)
{
    for (size_t i = 0; i < arrays->left.count; i++) {
        const int64_t default_left = sw_integer_at(&arrays->default_left, i);
        const int64_t type = arrays->types.count > 0 ? sw_integer_at(&arrays->types, i) : 0;
        const float condition = (float)sw_number_at(&arrays->conditions, i);

        if (default_left < 0 || default_left > 1 || type < 0 || type > 1)
            return sw_damaged(error, "node %zu has an unknown kind of split", i);
        nodes[i] = (sw_draft_node){
            .cover = (float)sw_number_at(&arrays->covers, i),
            .left = sw_integer_at(&arrays->left, i),
            .right = sw_integer_at(&arrays->right, i),
            .column = sw_integer_at(&arrays->columns, i),
            .missing_left = default_left,
            .threshold = type == 0 ? nextafterf(condition, -INFINITY) : NAN, /* it tests x < t */
        };
    }
    return SHAPWISE_OK;
}

/* XGBoost sends a set's members right, and we left. */
static void give_set(sw_draft_node *node, const double *members, size_t count)
{
    const int64_t left = node->left;

    node->left = node->right;
    node->right = left;
    node->missing_left = !node->missing_left;
    node->members = members;
    node->n_members = count;
}

static shapwise_status read_sets(const json_object *tree, const node_arrays *arrays,
                                 sw_arena *arena, sw_draft_node *nodes, shapwise_error *error)
{
    const sw_numbers owners = sw_numbers_of(tree, "categories_nodes"),
                     starts = sw_numbers_of(tree, "categories_segments"),
                     sizes = sw_numbers_of(tree, "categories_sizes"),
                     codes = sw_numbers_of(tree, "categories");
    double *members = sw_arena_alloc(arena, codes.count, sizeof *members);

    if (!members)
        return sw_no_memory(error);
    for (size_t i = 0; i < codes.count; i++) {
        const int64_t code = sw_integer_at(&codes, i);

        if (code < 0 || code >= CODE_LIMIT)
            return sw_damaged(error, "a category's code is out of range");
        members[i] = (double)code;
    }
    for (size_t i = 0, used = 0; i < owners.count; i++) {
        const uint64_t owner = (uint64_t)sw_integer_at(&owners, i),
                       start = (uint64_t)sw_integer_at(&starts, i),
                       size = (uint64_t)sw_integer_at(&sizes, i);

        if (owner >= arrays->left.count || nodes[owner].members || start < used ||
            start > codes.count || size > codes.count - start)
            return sw_damaged(error, "its sets of categories do not match its nodes");
        if (sw_integer_at(&arrays->types, owner) == 1)
            give_set(&nodes[owner], members + start, size);
        used = start + size;
    }
    return SHAPWISE_OK;
}

/* A single value is a leaf's condition. Vectors are rows of `leaf_weights`, which a leaf's right
 * child numbers, or before XGBoost 3.2 rows of `base_weights`, one for each node. */
static shapwise_status read_leaves(const json_object *tree, const node_arrays *arrays, size_t width,
                                   double weight, sw_arena *arena, sw_draft_node *nodes,
                                   shapwise_error *error)
{
    const bool numbered = width > 1 && sw_json_get(tree, "leaf_weights");
    const sw_numbers source = width == 1 ? arrays->conditions
                              : numbered ? sw_numbers_of(tree, "leaf_weights")
                                         : sw_numbers_of(tree, "base_weights");
    const size_t n_rows = width > 1 ? source.count / width : source.count;
    double *values = sw_arena_alloc(arena, source.count, sizeof *values);

    if (!values)
        return sw_no_memory(error);
    for (size_t i = 0, n_leaves = 0; i < arrays->left.count; i++) {
        if (!is_leaf(arrays, i))
            continue;

        const uint64_t row = numbered ? (uint64_t)sw_integer_at(&arrays->right, i) : i;

        if (row >= n_rows || ++n_leaves > n_rows)
            return sw_damaged(error, "leaf %zu has no values", i);
        for (size_t at = row * width; at < (row + 1) * width; at++)
            values[at] = weight * (float)sw_number_at(&source, at);
        nodes[i].values = values + row * width;
    }
    return SHAPWISE_OK;
}

shapwise_status sw_xgboost_add_tree(sw_forest_builder *builder, const json_object *tree,
                                    size_t score, double weight, shapwise_error *error)
{
    const size_t stated = sw_xgboost_count(sw_json_get(tree, "tree_param"), "size_leaf_vector", 1);
    const size_t width = stated > 1 ? stated : 1;
    sw_arena arena = {0};
    node_arrays arrays;
    shapwise_status status = find_arrays(tree, &arrays, error);

    if (status != SHAPWISE_OK)
        return status;

    sw_draft_node *nodes = sw_arena_alloc(&arena, arrays.left.count, sizeof *nodes);
    const sw_draft_tree draft = {nodes, arrays.left.count, score, width};

    status = nodes ? read_splits(&arrays, nodes, error) : sw_no_memory(error);
    if (status == SHAPWISE_OK)
        status = read_sets(tree, &arrays, &arena, nodes, error);
    if (status == SHAPWISE_OK)
        status = read_leaves(tree, &arrays, width, weight, &arena, nodes, error);
    if (status == SHAPWISE_OK)
        status = sw_forest_add_tree(builder, &draft, error);
    sw_arena_free(&arena);
    return status;
}
