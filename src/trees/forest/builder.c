/* Checks a reader's drafts, and lays them out as a forest. */
#include "trees/forest/builder.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

/* Every row costs memory for every output, so a file must back their number with leaves. */
enum { MOST_IDLE_SCORES = 256 };

/* Trees with statistics are explained by recursion. */
enum { MOST_DEPTH_WITH_STATISTICS = 64 };

typedef struct {
    const sw_forest_spec *spec;
    sw_forest *forest;
    size_t node_capacity, cover_capacity, value_capacity;
    bool lacks_covers;
    double *pending; /* see sw_forest_assign_keys */
    size_t n_pending, pending_capacity;

    /* A breadth-first walk over a draft queues its nodes in the order that the forest keeps. */
    sw_draft_tree draft;
    size_t n_queued;
    uint32_t *queue; /* [draft.n_nodes]: places in the draft */
    bool *queued;    /* [draft.n_nodes] */
} forest_builder;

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

static bool reserve_numbers(double **numbers, size_t *capacity, size_t needed)
{
    double *grown = sw_grow(*numbers, capacity, needed, sizeof *grown);

    if (grown)
        *numbers = grown;
    return grown != NULL;
}

static shapwise_status add_leaf(forest_builder *builder, const double *values, size_t width,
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

static shapwise_status defer_test(forest_builder *builder, const double *numbers, size_t count,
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
    builder->forest->rules[node->column].n_levels += count;
    return SHAPWISE_OK;
}

static shapwise_status add_test(forest_builder *builder, const sw_draft_node *draft, sw_node *node,
                                shapwise_error *error)
{
    const double *numbers = draft->codes ? draft->codes : &draft->threshold;
    const size_t count = draft->codes ? draft->n_codes : 1;
    const sw_node_kind kind = draft->codes ? SW_NODE_SET : SW_NODE_NUMBER;
    const size_t n_offsets = builder->spec->n_offsets;
    const bool is_statistic = (uint64_t)draft->column >= builder->spec->signature.n_columns;
    const size_t key = (size_t)draft->column + (is_statistic ? n_offsets : 0);

    if (draft->column < 0 || key >= builder->forest->n_keys || (is_statistic && draft->codes))
        return sw_damaged(error, "a split tests column %" PRId64 ", of %zu", draft->column,
                          builder->forest->n_keys - n_offsets);
    for (size_t i = 0; i < count; i++)
        if (isnan(numbers[i]))
            return sw_damaged(error, "a split compares with NaN");

    sw_key_rule *rule = &builder->forest->rules[key];

    if (rule->kind != SW_NODE_LEAF && rule->kind != kind)
        return sw_fail(error, SHAPWISE_INVALID,
                       "column %" PRId64 " is split both as a number and as a category, which is "
                       "not supported; train all trees with the same column types",
                       draft->column);
    rule->kind = kind;
    node->kind = (uint16_t)kind;
    node->column = (uint32_t)key;
    node->missing_left = draft->missing_left;
    if (kind == SW_NODE_SET || !builder->forest->input.single)
        return defer_test(builder, numbers, count, node, error);
    node->threshold = sw_single_threshold(draft->threshold, draft->missing_left);
    return SHAPWISE_OK;
}

static shapwise_status enqueue(forest_builder *builder, int64_t child, shapwise_error *error)
{
    if (child < 0 || (uint64_t)child >= builder->draft.n_nodes)
        return sw_damaged(error, "a split leads to a node that does not exist");
    if (builder->queued[child])
        return sw_damaged(error, "its nodes form a cycle, or share a child");
    builder->queued[child] = true;
    builder->queue[builder->n_queued++] = (uint32_t)child;
    return SHAPWISE_OK;
}

static shapwise_status add_node(forest_builder *builder, size_t at, shapwise_error *error)
{
    const sw_draft_node *draft = &builder->draft.nodes[builder->queue[at]];
    const size_t root = builder->forest->n_nodes;
    sw_node *node = &builder->forest->nodes[root + at];
    shapwise_status status;

    builder->forest->covers[root + at] = draft->cover;
    builder->lacks_covers |= !(isfinite(draft->cover) && draft->cover >= 0);
    if (draft->values)
        return add_leaf(builder, draft->values, builder->draft.width, node, error);
    node->left = (uint32_t)(root + builder->n_queued);
    if ((status = enqueue(builder, draft->left, error)) ||
        (status = enqueue(builder, draft->right, error)))
        return status;
    return add_test(builder, draft, node, error);
}

static shapwise_status begin_tree(forest_builder *builder, sw_arena *arena, shapwise_error *error)
{
    sw_forest *forest = builder->forest;
    const sw_draft_tree *draft = &builder->draft;
    const size_t needed = forest->n_nodes + draft->n_nodes;

    if (draft->n_nodes > INT32_MAX - forest->n_nodes)
        return too_large(error);
    if (draft->n_nodes == 0)
        return sw_damaged(error, "it has no nodes");
    if (draft->width == 0 || draft->width > forest->n_scores ||
        draft->score > forest->n_scores - draft->width)
        return sw_damaged(error, "its leaves are for an output that the model lacks");

    sw_node *nodes = sw_grow(forest->nodes, &builder->node_capacity, needed, sizeof *nodes);

    forest->nodes = nodes ? nodes : forest->nodes;
    builder->queue = sw_arena_alloc(arena, draft->n_nodes, sizeof *builder->queue);
    builder->queued = sw_arena_alloc(arena, draft->n_nodes, sizeof *builder->queued);
    builder->n_queued = 0;
    if (!nodes || arena->failed ||
        !reserve_numbers(&forest->covers, &builder->cover_capacity, needed))
        return sw_no_memory(error);
    return enqueue(builder, 0, error);
}

static shapwise_status add_tree(forest_builder *builder, sw_arena *arena, shapwise_error *error)
{
    sw_forest *forest = builder->forest;
    shapwise_status status = begin_tree(builder, arena, error);
    uint32_t depth = 0;

    for (size_t at = 0, level_end = 1; status == SHAPWISE_OK && at < builder->n_queued; at++) {
        if (at == level_end) {
            depth++;
            level_end = builder->n_queued;
        }
        status = add_node(builder, at, error);
    }
    forest->trees[forest->n_trees++] =
        (sw_tree){(uint32_t)forest->n_nodes, (uint32_t)builder->n_queued, depth,
                  (uint32_t)builder->draft.score, (uint32_t)builder->draft.width};
    forest->n_nodes += builder->n_queued;
    forest->depth = sw_max_size(forest->depth, depth);
    return status;
}

/* Copies a name, or makes one up from its number. Clears `valid` for one that is not UTF-8. */
static const char *copy_name(sw_arena *arena, const char *name, const char *prefix, size_t number,
                             bool *valid)
{
    if (!name)
        return sw_arena_printf(arena, "%s%zu", prefix, number);
    *valid &= sw_utf8_valid_size(name, strlen(name)) == strlen(name);
    return sw_arena_strdup(arena, name);
}

static const char **copy_names(sw_arena *arena, const char *const *names, size_t count, bool *valid)
{
    const char **copies = sw_arena_alloc(arena, count, sizeof *copies);

    for (size_t i = 0; copies && i < count; i++)
        copies[i] = copy_name(arena, names ? names[i] : NULL, "", i, valid);
    return copies;
}

/* The probabilities of rival classes add up to 1 in any row, such as one that always goes left.
 * Those of several targets' classes add up to the number of targets. */
static bool has_several_targets(const sw_forest *forest)
{
    double total = 0;

    for (size_t t = 0; t < forest->n_trees; t++) {
        const sw_node *node = &forest->nodes[forest->trees[t].root];

        while (node->kind != SW_NODE_LEAF)
            node = &forest->nodes[node->left];
        for (size_t k = 0; k < forest->trees[t].width; k++)
            total += forest->values[node->value + k];
    }
    return total > 1.5;
}

/* Offsets are a linear term of further columns. */
static shapwise_status add_offsets(const sw_forest_spec *spec, sw_column *columns, sw_arena *arena,
                                   sw_linear_term *linear, shapwise_error *error)
{
    const size_t count = spec->n_offsets, first = spec->signature.n_columns;
    int32_t *places = sw_arena_alloc(arena, count, sizeof *places);
    double *weights = sw_arena_alloc(arena, count, count * sizeof *weights);

    for (size_t s = 0; !arena->failed && s < count; s++) {
        for (size_t j = 0; j < first + s; j++)
            if (strcmp(columns[j].name, spec->offsets[s]) == 0)
                return sw_fail(error, SHAPWISE_USAGE,
                               "it has a column \"%s\" already; give --offset a copy of that "
                               "column under another name",
                               spec->offsets[s]);
        columns[first + s] =
            (sw_column){sw_arena_strdup(arena, spec->offsets[s]), .unseen = NAN, .offset = true};
        places[s] = (int32_t)(first + s);
        weights[s * count + s] = spec->offset_weight;
    }
    if (count > 0)
        *linear = (sw_linear_term){count, places, weights};
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* What a forest has beside its trees. Each part marks the columns that it uses. */
static shapwise_status copy_parts(sw_forest *forest, const sw_forest_spec *spec, sw_column *columns,
                                  shapwise_error *error)
{
    const size_t n_columns = forest->signature.n_columns;
    sw_arena *arena = &forest->arena;
    sw_linear_term linear = spec->linear;
    shapwise_status status;

    if ((status = add_offsets(spec, columns, arena, &linear, error)) ||
        (status = sw_linear_copy(&linear, forest->n_scores, columns, n_columns, arena,
                                 &forest->linear, error)) ||
        (status = sw_statistics_copy(&spec->statistics, columns, n_columns, arena,
                                     &forest->statistics, &forest->lookups, error)))
        return status;
    for (size_t i = 0; i < forest->statistics.n_lookups; i++)
        for (size_t k = 0; k < forest->lookups[i].width; k++)
            forest->rules[forest->lookups[i].first_key + k].lookup = i;
    return sw_recipe_copy(&spec->recipe, &forest->signature, arena, &forest->recipe, error);
}

/* Makes up names that are lacking, and adds what the trees show, such as the unused columns. */
static shapwise_status copy_signature(sw_forest *forest, const sw_forest_spec *spec,
                                      shapwise_error *error)
{
    const sw_signature *given = &spec->signature;
    sw_arena *arena = &forest->arena;
    sw_signature *copy = &forest->signature;
    sw_column *columns = sw_arena_alloc(arena, copy->n_columns, sizeof *columns);
    bool valid = true;

    copy->unnamed |= !given->columns || !given->columns[0].name;
    if (given->link == SW_LINK_PROBABILITY && !given->two_classes && has_several_targets(forest))
        copy->relation = SHAPWISE_OUTPUTS_SEPARATE;
    copy->columns = columns;
    copy->outputs = copy_names(arena, given->outputs, given->n_outputs, &valid);
    for (size_t i = 0; columns && i < given->n_columns; i++) {
        sw_column *column = &columns[i];

        if (given->columns)
            *column = given->columns[i];
        column->name = copy_name(arena, column->name, "x", i, &valid);
        column->unused = forest->rules[i].kind == SW_NODE_LEAF;
        if (column->derived)
            columns[column->source].unused &= column->unused;
        if (column->n_labels > 0) {
            column->labels = copy_names(arena, column->labels, column->n_labels, &valid);
        } else {
            column->labels = NULL;
            column->unseen = NAN;
        }
    }
    if (!valid)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a column's name or a label is not UTF-8; save the model again, as UTF-8");
    return arena->failed ? sw_no_memory(error) : copy_parts(forest, spec, columns, error);
}

static shapwise_status count_keys(const sw_forest_spec *spec, sw_forest *forest,
                                  shapwise_error *error)
{
    if (spec->n_offsets > 0 && spec->offset_weight == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--offset is for boosted models of XGBoost, LightGBM and CatBoost, and a "
                       "model saved from one keeps the offsets that it had; leave it out");
    if (spec->n_offsets > 0 && spec->n_offsets != forest->n_scores)
        return sw_fail(error, SHAPWISE_USAGE,
                       "it has %zu raw score%s, but --offset names %zu; give a column for each, in "
                       "the order of its outputs",
                       forest->n_scores, forest->n_scores == 1 ? "" : "s", spec->n_offsets);
    forest->n_keys = forest->signature.n_columns += spec->n_offsets;
    for (size_t i = 0; i < spec->statistics.n_lookups; i++)
        forest->n_keys += (uint32_t)spec->statistics.shapes[i].width;
    if (forest->n_keys > SW_MAX_COLUMNS ||
        (spec->statistics.n_lookups > 0 && (!spec->input.single || spec->n_members > 1)))
        return sw_damaged(error, "its statistics do not suit it");
    forest->rules = sw_arena_alloc(&forest->arena, forest->n_keys, sizeof *forest->rules);
    return forest->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status begin(const sw_forest_spec *spec, sw_forest *forest, shapwise_error *error)
{
    const sw_signature *signature = &spec->signature;
    const shapwise_status status =
        sw_forest_check_counts(signature->n_columns, signature->n_outputs, error);
    sw_arena *arena = &forest->arena;

    if (status != SHAPWISE_OK)
        return status;
    if (signature->two_classes && signature->n_outputs != 2)
        return sw_damaged(error, "it has two classes but %zu outputs", signature->n_outputs);
    if (spec->n_trees == 0)
        return sw_fail(error, SHAPWISE_INVALID, "it has no trees; train it before saving it");
    forest->library = sw_arena_strdup(arena, spec->library ? spec->library : "unknown");
    forest->iterations = sw_arena_strdup(arena, spec->iterations);
    forest->steps = sw_arena_strdup(arena, spec->steps);
    forest->note = spec->note;
    forest->signature = *signature;
    forest->input = spec->input;
    forest->input.marker = !spec->input.has_marker ? 0
                           : spec->input.single    ? (float)spec->input.marker
                                                   : spec->input.marker;
    forest->n_scores = signature->two_classes ? 1 : signature->n_outputs;
    forest->base = spec->base ? sw_arena_copy(arena, spec->base, forest->n_scores, sizeof(double))
                              : sw_arena_alloc(arena, forest->n_scores, sizeof(double));
    forest->n_members =
        spec->n_members > 1 && !spec->linear.count && !spec->n_offsets ? spec->n_members : 0;
    forest->trees = sw_arena_alloc(arena, spec->n_trees, sizeof *forest->trees);
    return count_keys(spec, forest, error);
}

/* Nodes are in breadth-first order, so a full tree's level starts at a power of two, less 1. */
static bool is_symmetric(const sw_forest *forest, const sw_tree *tree)
{
    const sw_node *nodes = forest->nodes + tree->root;

    if (tree->depth > 30 || tree->n_nodes != (2U << tree->depth) - 1)
        return false;
    for (size_t first = 0; first < tree->n_nodes / 2; first = 2 * first + 1)
        for (const sw_node *node = nodes + first; node <= nodes + 2 * first; node++)
            if (node->kind != SW_NODE_NUMBER || node->column != nodes[first].column ||
                node->threshold != nodes[first].threshold ||
                node->missing_left != nodes[first].missing_left)
                return false;
    return true;
}

static shapwise_status finish(const sw_forest_spec *spec, const forest_builder *builder,
                              shapwise_error *error)
{
    sw_forest *forest = builder->forest;

    for (size_t s = 0; s < forest->n_scores; s++)
        if (!isfinite(forest->base[s]))
            return sw_damaged(error, "its base score is not finite");
    if (forest->n_members > 0 && forest->n_trees % forest->n_members != 0)
        return sw_damaged(error, "%zu trees cannot form %zu equal members", forest->n_trees,
                          forest->n_members);
    if (forest->n_scores > forest->n_values && forest->n_scores > MOST_IDLE_SCORES)
        return sw_damaged(error, "it declares %zu outputs, but its leaves hold %zu values",
                          forest->n_scores, forest->n_values);
    if (spec->statistics.n_lookups > 0 && forest->depth > MOST_DEPTH_WITH_STATISTICS)
        return sw_damaged(error, "its trees are too deep to have statistics");
    for (size_t i = 0; spec->zero_is_missing && i < spec->signature.n_columns; i++)
        forest->rules[i].zero_is_missing = spec->zero_is_missing[i];
    if (builder->lacks_covers) {
        sw_free(forest->covers);
        forest->covers = NULL;
    }

    shapwise_status status;

    if ((status = copy_signature(forest, spec, error)) ||
        (status = sw_forest_assign_keys(forest, builder->pending, error)))
        return status;
    forest->symmetric = forest->depth > 1 && forest->n_members == 0;
    for (size_t t = 0; forest->symmetric && t < forest->n_trees; t++)
        forest->symmetric = is_symmetric(forest, &forest->trees[t]);
    return sw_forest_assign_ranks(forest, error);
}

shapwise_status sw_forest_build(const sw_forest_spec *spec, sw_forest **forest,
                                shapwise_error *error)
{
    forest_builder builder = {spec, .forest = sw_calloc(1, sizeof *builder.forest)};
    shapwise_status status =
        builder.forest ? begin(spec, builder.forest, error) : sw_no_memory(error);

    for (size_t t = 0; status == SHAPWISE_OK && t < spec->n_trees; t++) {
        sw_arena arena = {0};

        if ((status = spec->draft(spec->context, t, &arena, &builder.draft, error)) == SHAPWISE_OK)
            status = add_tree(&builder, &arena, error);
        if (status == SHAPWISE_INVALID)
            sw_error_prefix(error, "tree %zu", t);
        sw_arena_free(&arena);
    }
    if (status == SHAPWISE_OK && (status = finish(spec, &builder, error)) == SHAPWISE_OK)
        *forest = builder.forest;
    else
        sw_forest_free(builder.forest);
    sw_free(builder.pending);
    return status;
}

void sw_forest_free(sw_forest *forest)
{
    if (!forest)
        return;
    sw_free(forest->nodes);
    sw_free(forest->covers);
    sw_free(forest->values);
    sw_free(forest->sets);
    sw_arena_free(&forest->arena);
    sw_free(forest);
}
