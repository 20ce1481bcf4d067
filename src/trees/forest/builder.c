#include "trees/forest/builder.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "trees/forest/keys.h"
#include "trees/forest/signature.h"

/* Every row costs memory for every output, so a file must back their number with leaves. */
enum { MOST_IDLE_SCORES = 256 };

struct sw_forest_builder {
    const sw_forest_spec *spec;
    sw_forest *forest;
    sw_key_rule *rules; /* the forest's own */
    size_t tree_capacity, node_capacity, cover_capacity, value_capacity;
    bool lacks_covers;

    double *pending; /* see sw_forest_assign_keys */
    size_t n_pending, pending_capacity;
};

/* A breadth-first walk over a draft, which queues its nodes in the order that the forest keeps. */
typedef struct {
    const sw_draft_tree *draft;
    size_t root, count;
    uint32_t *queue; /* [n_nodes]: places in the draft */
    bool *queued;    /* [n_nodes] */
} tree_walk;

void sw_describe_damage(shapwise_error *error, const char *format, ...)
{
    char fault[sizeof error->message];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    sw_error_set(error, "%s; the model is damaged, so save or copy it again", fault);
}

static shapwise_status too_large(shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "it has over 2 billion nodes or values; use fewer trees");
}

shapwise_status sw_forest_check_counts(size_t n_columns, size_t n_outputs, shapwise_error *error)
{
    if (n_columns == 0 || n_columns > SW_MAX_COLUMNS)
        return sw_fail(error, SHAPWISE_INVALID, "it has %zu columns, but 1 to %d are supported",
                       n_columns, SW_MAX_COLUMNS);
    if (n_outputs == 0 || n_outputs > SW_MAX_OUTPUTS)
        return sw_fail(error, SHAPWISE_INVALID, "it has %zu outputs, but 1 to %d are supported",
                       n_outputs, SW_MAX_OUTPUTS);
    return SHAPWISE_OK;
}

shapwise_status sw_forest_begin(const sw_forest_spec *spec, sw_forest_builder **builder,
                                shapwise_error *error)
{
    const sw_signature *signature = &spec->signature;
    const shapwise_status status =
        sw_forest_check_counts(signature->n_columns, signature->n_outputs, error);

    if (status != SHAPWISE_OK)
        return status;
    if (signature->two_classes && signature->n_outputs != 2)
        return sw_damaged(error, "it has two classes but %zu outputs", signature->n_outputs);

    sw_forest_builder *made = sw_calloc(1, sizeof *made);
    sw_forest *forest = made ? sw_calloc(1, sizeof *forest) : NULL;
    sw_key_rule *rules =
        forest ? sw_arena_alloc(&forest->arena, signature->n_columns, sizeof *rules) : NULL;

    if (!rules) {
        sw_forest_free(forest);
        sw_free(made);
        return sw_no_memory(error);
    }
    forest->signature = spec->signature;
    forest->input = spec->input;
    forest->input.marker = !spec->input.has_marker ? 0
                           : spec->input.single    ? (float)spec->input.marker
                                                   : spec->input.marker;
    forest->rules = rules;
    forest->n_scores = spec->signature.two_classes ? 1 : spec->signature.n_outputs;
    *made = (sw_forest_builder){.spec = spec, .forest = forest, .rules = rules};
    *builder = made;
    return SHAPWISE_OK;
}

static bool reserve_numbers(double **numbers, size_t *capacity, size_t needed)
{
    double *grown = sw_grow(*numbers, capacity, needed, sizeof *grown);

    if (grown)
        *numbers = grown;
    return grown != NULL;
}

static bool reserve_tree(sw_forest_builder *builder, size_t n_nodes)
{
    sw_forest *forest = builder->forest;
    const size_t needed = forest->n_nodes + n_nodes;
    sw_tree *trees =
        sw_grow(forest->trees, &builder->tree_capacity, forest->n_trees + 1, sizeof *trees);

    if (!trees)
        return false;
    forest->trees = trees;

    sw_node *nodes = sw_grow(forest->nodes, &builder->node_capacity, needed, sizeof *nodes);

    if (!nodes)
        return false;
    forest->nodes = nodes;
    return reserve_numbers(&forest->covers, &builder->cover_capacity, needed);
}

static shapwise_status add_leaf(sw_forest_builder *builder, const double *values, size_t width,
                                sw_node *node, shapwise_error *error)
{
    sw_forest *forest = builder->forest;

    if (forest->n_values + width > INT32_MAX)
        return too_large(error);
    if (!reserve_numbers(&forest->values, &builder->value_capacity, forest->n_values + width))
        return sw_no_memory(error);
    *node =
        (sw_node){.value = (uint32_t)forest->n_values, .left = (uint32_t)(node - forest->nodes)};
    for (size_t k = 0; k < width; k++) {
        if (!isfinite(values[k]))
            return sw_fail(error, SHAPWISE_INVALID,
                           "a leaf's value is not finite; training may have diverged");
        forest->values[forest->n_values++] = values[k];
    }
    return SHAPWISE_OK;
}

static shapwise_status defer_test(sw_forest_builder *builder, const double *numbers, size_t count,
                                  sw_node *node, shapwise_error *error)
{
    const size_t needed = builder->n_pending + 1 + count;

    if (needed > INT32_MAX - 2)
        return too_large(error);
    if (!reserve_numbers(&builder->pending, &builder->pending_capacity, needed))
        return sw_no_memory(error);
    node->set = (uint32_t)builder->n_pending;
    builder->pending[builder->n_pending++] = (double)count;
    memcpy(builder->pending + builder->n_pending, numbers, count * sizeof *numbers);
    builder->n_pending = needed;
    return SHAPWISE_OK;
}

static shapwise_status add_test(sw_forest_builder *builder, const sw_draft_node *draft,
                                sw_node *node, shapwise_error *error)
{
    const double *numbers = draft->members ? draft->members : &draft->threshold;
    const size_t count = draft->members ? draft->n_members : 1;
    const sw_node_kind kind = draft->members ? SW_NODE_SET : SW_NODE_NUMBER;

    if (draft->column < 0 || (uint64_t)draft->column >= builder->forest->signature.n_columns)
        return sw_damaged(error, "a split tests column %" PRId64 ", of %zu", draft->column,
                          builder->forest->signature.n_columns);
    for (size_t i = 0; i < count; i++)
        if (isnan(numbers[i]))
            return sw_damaged(error, "a split compares with NaN");

    sw_key_rule *rule = &builder->rules[draft->column];

    if (rule->kind != SW_NODE_LEAF && rule->kind != kind)
        return sw_fail(error, SHAPWISE_INVALID,
                       "column %" PRId64 " is split both as a number and as a category, which is "
                       "not supported; train all trees with the same column types",
                       draft->column);
    rule->kind = kind;
    node->kind = (uint16_t)kind;
    node->column = (uint32_t)draft->column;
    node->missing_left = draft->missing_left;
    if (kind == SW_NODE_SET || !builder->forest->input.single)
        return defer_test(builder, numbers, count, node, error);
    node->threshold = sw_single_threshold(draft->threshold, draft->missing_left);
    return SHAPWISE_OK;
}

static shapwise_status enqueue(tree_walk *walk, int64_t child, shapwise_error *error)
{
    if (child < 0 || (uint64_t)child >= walk->draft->n_nodes)
        return sw_damaged(error, "a split leads to a node that does not exist");
    if (walk->queued[child])
        return sw_damaged(error, "its nodes form a cycle, or share a child");
    walk->queued[child] = true;
    walk->queue[walk->count++] = (uint32_t)child;
    return SHAPWISE_OK;
}

static shapwise_status add_node(sw_forest_builder *builder, tree_walk *walk, size_t at,
                                shapwise_error *error)
{
    const sw_draft_node *draft = &walk->draft->nodes[walk->queue[at]];
    sw_node *node = &builder->forest->nodes[walk->root + at];
    shapwise_status status;

    builder->forest->covers[walk->root + at] = draft->cover;
    builder->lacks_covers |= !(isfinite(draft->cover) && draft->cover >= 0);
    if (draft->values)
        return add_leaf(builder, draft->values, walk->draft->width, node, error);
    node->left = (uint32_t)(walk->root + walk->count);
    if ((status = enqueue(walk, draft->left, error)) ||
        (status = enqueue(walk, draft->right, error)))
        return status;
    return add_test(builder, draft, node, error);
}

static shapwise_status add_nodes(sw_forest_builder *builder, tree_walk *walk, shapwise_error *error)
{
    sw_forest *forest = builder->forest;
    sw_tree tree = {.root = (uint32_t)walk->root,
                    .score = (uint32_t)walk->draft->score,
                    .width = (uint32_t)walk->draft->width};
    shapwise_status status = enqueue(walk, 0, error);

    for (size_t at = 0, level_end = 1; status == SHAPWISE_OK && at < walk->count; at++) {
        if (at == level_end) {
            tree.depth++;
            level_end = walk->count;
        }
        status = add_node(builder, walk, at, error);
    }
    if (status != SHAPWISE_OK)
        return status;
    tree.n_nodes = (uint32_t)walk->count;
    forest->trees[forest->n_trees++] = tree;
    forest->n_nodes += tree.n_nodes;
    forest->depth = sw_max_size(forest->depth, tree.depth);
    return SHAPWISE_OK;
}

shapwise_status sw_forest_add_tree(sw_forest_builder *builder, const sw_draft_tree *tree,
                                   shapwise_error *error)
{
    const sw_forest *forest = builder->forest;
    tree_walk walk = {.draft = tree, .root = forest->n_nodes};
    shapwise_status status;

    if (tree->n_nodes > INT32_MAX - forest->n_nodes)
        return too_large(error);
    if (tree->n_nodes == 0)
        return sw_damaged(error, "it has no nodes");
    if (tree->width == 0 || tree->width > forest->n_scores ||
        tree->score > forest->n_scores - tree->width)
        return sw_damaged(error, "its leaves are for an output that the model lacks");

    walk.queue = sw_calloc(tree->n_nodes, sizeof *walk.queue);
    walk.queued = sw_calloc(tree->n_nodes, sizeof *walk.queued);
    status = walk.queue && walk.queued && reserve_tree(builder, tree->n_nodes)
                 ? add_nodes(builder, &walk, error)
                 : sw_no_memory(error);
    sw_free(walk.queued);
    sw_free(walk.queue);
    return status;
}

static shapwise_status copy_spec(sw_forest_builder *builder, shapwise_error *error)
{
    const sw_forest_spec *spec = builder->spec;
    sw_forest *forest = builder->forest;
    double *base = sw_arena_alloc(&forest->arena, forest->n_scores, sizeof *base);

    for (size_t s = 0; base && spec->base && s < forest->n_scores; s++)
        if (!isfinite(base[s] = spec->base[s]))
            return sw_damaged(error, "its base score is not finite");
    for (size_t i = 0; spec->zero_is_missing && i < spec->signature.n_columns; i++)
        builder->rules[i].zero_is_missing = spec->zero_is_missing[i];
    forest->base = base;
    forest->library = sw_arena_strdup(&forest->arena, spec->library ? spec->library : "unknown");
    forest->iterations = sw_arena_strdup(&forest->arena, spec->iterations);
    forest->steps = sw_arena_strdup(&forest->arena, spec->steps);
    forest->note = spec->note;
    forest->n_members = spec->n_members > 1 ? spec->n_members : 0;
    return sw_forest_set_signature(forest, &spec->signature, error);
}

static shapwise_status complete(sw_forest_builder *builder, shapwise_error *error)
{
    sw_forest *forest = builder->forest;
    const shapwise_status status = copy_spec(builder, error);

    if (status != SHAPWISE_OK)
        return status;
    if (forest->n_trees == 0)
        return sw_fail(error, SHAPWISE_INVALID, "it has no trees; train it before saving it");
    if (forest->n_members > 0 && forest->n_trees % forest->n_members != 0)
        return sw_damaged(error, "%zu trees cannot form %zu equal members", forest->n_trees,
                          forest->n_members);
    if (forest->n_scores > forest->n_values && forest->n_scores > MOST_IDLE_SCORES)
        return sw_damaged(error, "it declares %zu outputs, but its leaves hold %zu values",
                          forest->n_scores, forest->n_values);
    if (builder->lacks_covers) {
        sw_free(forest->covers);
        forest->covers = NULL;
    }
    return sw_forest_assign_keys(forest, builder->rules, builder->pending, error);
}

shapwise_status sw_forest_finish(sw_forest_builder *builder, shapwise_status status,
                                 sw_forest **forest, shapwise_error *error)
{
    if (!builder)
        return status;
    if (status == SHAPWISE_OK)
        status = complete(builder, error);
    if (status == SHAPWISE_OK)
        *forest = builder->forest;
    else
        sw_forest_free(builder->forest);
    sw_free(builder->pending);
    sw_free(builder);
    return status;
}
