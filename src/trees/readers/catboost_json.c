/* CatBoost's models, as save_model writes them with format="json". */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/value.h"
#include "trees/readers/catboost.h"

typedef struct {
    sw_catboost model;
    const json_object *trees;
    bool oblivious;
} reading;

/* NULL past the end, and for what is no array. */
static json_object *item_of(const json_object *list, size_t number)
{
    return number < sw_json_length(list) ? json_object_array_get_idx(list, number) : NULL;
}

static double number_of(const json_object *value)
{
    return sw_json_is_number(value) ? json_object_get_double(value) : NAN;
}

/* Of an array, or of a lone number. */
static sw_catboost_numbers numbers_of(const json_object *value, sw_arena *arena)
{
    const bool alone = sw_json_is_number(value);
    const size_t count = alone ? 1 : sw_json_length(value);
    double *items = sw_arena_alloc(arena, count, sizeof *items);

    for (size_t i = 0; items && i < count; i++)
        items[i] = number_of(alone ? value : item_of(value, i));
    return (sw_catboost_numbers){items ? count : 0, items};
}

static void read_features(sw_catboost *model, const json_object *features)
{
    const json_object *numbers = sw_json_get(features, "float_features");
    const json_object *categories = sw_json_get(features, "categorical_features");
    const size_t n_numbers = sw_json_length(numbers);

    model->n_features = n_numbers + sw_json_length(categories);
    model->features = sw_arena_alloc(model->arena, model->n_features, sizeof *model->features);
    for (size_t i = 0; model->features && i < model->n_features; i++) {
        const bool categorical = i >= n_numbers;
        const json_object *own =
            categorical ? item_of(categories, i - n_numbers) : item_of(numbers, i);
        const char *treatment = sw_json_get_string(own, "nan_value_treatment", "");

        model->features[i] = (sw_catboost_feature){
            .index = sw_json_get_integer(own, "feature_index", -1),
            .column = sw_json_get_integer(own, "flat_feature_index", -1),
            .name = sw_json_get_string(own, "feature_id", ""),
            .categorical = categorical,
            .missing_above = !categorical && sw_json_get_bool(own, "has_nans", false) &&
                             strcmp(treatment, "AsTrue") == 0,
            .cuts = numbers_of(sw_json_get(own, categorical ? "values" : "borders"), model->arena)};
    }
}

static sw_catboost_part read_part(const json_object *element)
{
    const char *kind = sw_json_get_string(element, "combination_element", "");
    const int64_t category = sw_json_get_integer(element, "cat_feature_index", -1);

    if (strcmp(kind, "cat_feature_value") == 0)
        return (sw_catboost_part){SW_PART_LABEL, category, 0};
    if (strcmp(kind, "cat_feature_exact_value") == 0)
        return (sw_catboost_part){SW_PART_EQUAL, category,
                                  sw_json_get_number(element, "value", NAN)};
    return (sw_catboost_part){SW_PART_ABOVE,
                              sw_json_get_integer(element, "float_feature_index", -1),
                              (float)sw_json_get_number(element, "border", NAN)};
}

/* Each entry is its hash, as a string, and then its counts. */
static bool read_entries(const json_object *data, sw_arena *arena, sw_catboost_table *table)
{
    const json_object *items = sw_json_get(data, "hash_map");
    const size_t step = (size_t)sw_json_get_integer(data, "hash_stride", 0);

    if (!items || step < 2 || sw_json_length(items) % step != 0)
        return false;

    uint64_t *hashes = sw_arena_alloc(arena, sw_json_length(items) / step, sizeof *hashes);
    double *counts = sw_arena_alloc(arena, sw_json_length(items), sizeof *counts);

    table->stride = step - 1;
    table->hashes = hashes;
    table->counts = counts;
    for (size_t at = 0; !arena->failed && at < sw_json_length(items); at += step) {
        if (!json_object_is_type(item_of(items, at), json_type_string))
            return false;

        const uint64_t hash = strtoull(json_object_get_string(item_of(items, at)), NULL, 10);

        if (hash == SW_CATBOOST_NO_HASH)
            continue;
        hashes[table->n_entries++] = hash;
        for (size_t k = 1; k < step; k++)
            if (isnan(*counts++ = number_of(item_of(items, at + k))))
                return false;
    }
    return true;
}

/* NULL if it is damaged, or if memory ran out. */
static const sw_catboost_table *read_table(const json_object *ctr, const json_object *data,
                                           sw_arena *arena)
{
    static const char *const types[SW_CTR_TYPES] = {
        "Borders", "Buckets",    "BinarizedTargetMeanValue", "FloatTargetMeanValue",
        "Counter", "FeatureFreq"};
    const json_object *elements = sw_json_get(ctr, "elements");
    sw_catboost_table table = {.n_parts = sw_json_length(elements),
                               .denominator = sw_json_get_number(data, "counter_denominator", 0)};
    sw_catboost_part *parts = sw_arena_alloc(arena, table.n_parts, sizeof *parts);

    while (table.type < SW_CTR_TYPES &&
           strcmp(types[table.type], sw_json_get_string(ctr, "ctr_type", "")) != 0)
        table.type++;
    for (size_t i = 0; parts && i < table.n_parts; i++)
        parts[i] = read_part(item_of(elements, i));
    table.parts = parts;
    return read_entries(data, arena, &table) ? sw_arena_copy(arena, &table, 1, sizeof table) : NULL;
}

static shapwise_status read_ctrs(sw_catboost *model, const json_object *list,
                                 const json_object *tables, shapwise_error *error)
{
    const json_object *previous = NULL;
    const sw_catboost_table *table = NULL;

    model->n_ctrs = sw_json_length(list);
    model->ctrs = sw_arena_alloc(model->arena, model->n_ctrs, sizeof *model->ctrs);
    for (size_t i = 0; model->ctrs && i < model->n_ctrs; i++) {
        const json_object *own = item_of(list, i);
        const json_object *data = sw_json_get(tables, sw_json_get_string(own, "identifier", ""));

        if (data != previous)
            table = read_table(own, previous = data, model->arena);
        if (!table && !model->arena->failed)
            return sw_damaged(error, "a statistic has no valid table in \"ctr_data\"");
        model->ctrs[i] = (sw_catboost_ctr){table,
                                           sw_json_get_integer(own, "target_border_idx", 0),
                                           (float)sw_json_get_number(own, "prior_numerator", 0),
                                           (float)sw_json_get_number(own, "prior_denomerator", 1),
                                           (float)sw_json_get_number(own, "shift", 0),
                                           (float)sw_json_get_number(own, "scale", 1),
                                           numbers_of(sw_json_get(own, "borders"), model->arena)};
    }
    return SHAPWISE_OK;
}

/* Some entries are texts, as in a .cbm file, and others are the JSON that those hold. */
static void read_metadata(sw_catboost *model, json_object *metadata)
{
    for (sw_json_member at = {0}; sw_json_each(metadata, &at);) {
        const char **text = sw_catboost_metadata(model, at.key);
        sw_builder json = {.json = true};

        if (text && json_object_is_type(at.value, json_type_string)) {
            *text = json_object_get_string(at.value);
        } else if (text) {
            sw_put_json(&json, NULL, at.value);
            *text = sw_buffer_move(&json.bytes, model->arena);
        }
    }
}

/* The file does not state it. */
static size_t count_scores(const reading *in)
{
    const json_object *tree = item_of(in->trees, 0);
    const size_t depth = sw_min_size(sw_json_length(sw_json_get(tree, "splits")), 63);

    if (in->oblivious)
        return sw_json_length(sw_json_get(tree, "leaf_values")) >> depth;
    while (sw_json_get(tree, "left"))
        tree = sw_json_get(tree, "left");
    return sw_max_size(sw_json_length(sw_json_get(tree, "value")), 1);
}

static shapwise_status read_json(sw_tree_file *file, sw_forest_spec *spec, shapwise_error *error)
{
    static const char *const refused[][2] = {{"text", "text_features"},
                                             {"embedding", "embedding_features"}};
    const json_object *features = sw_json_get(file->json, "features_info");
    const json_object *adjustment = sw_json_get(file->json, "scale_and_bias");
    reading *in = spec->context;
    sw_catboost *model = &in->model;

    for (size_t i = 0; i < SW_LENGTH(refused); i++) {
        const json_object *first = item_of(sw_json_get(features, refused[i][1]), 0);

        if (first)
            return sw_catboost_refuse(refused[i][0], sw_json_get_string(first, "feature_id", ""),
                                      sw_json_get_integer(first, "flat_feature_index", -1), error);
    }
    in->oblivious = sw_json_get(file->json, "oblivious_trees") != NULL;
    in->trees = sw_json_get(file->json, in->oblivious ? "oblivious_trees" : "trees");
    spec->n_trees = sw_json_length(in->trees);
    model->arena = &file->arena;
    model->one_table_a_kind = true;
    model->n_scores = count_scores(in);
    model->scale = adjustment ? number_of(item_of(adjustment, 0)) : 1;
    model->bias = numbers_of(item_of(adjustment, 1), model->arena);
    read_metadata(model, sw_json_get(file->json, "model_info"));
    read_features(model, features);

    const shapwise_status status =
        read_ctrs(model, sw_json_get(features, "ctrs"), sw_json_get(file->json, "ctr_data"), error);

    return status == SHAPWISE_OK ? sw_catboost_describe(model, spec, error) : status;
}

/* The parser bounds the depth of these two. */
static size_t count_nodes(const json_object *node)
{
    if (!sw_json_get(node, "split"))
        return 1;
    return 1 + count_nodes(sw_json_get(node, "left")) + count_nodes(sw_json_get(node, "right"));
}

static bool add_nodes(const json_object *node, size_t width, sw_arena *arena, sw_draft_tree *tree)
{
    sw_draft_node *own = &tree->nodes[tree->n_nodes++];

    if (!sw_json_get(node, "split")) {
        const sw_catboost_numbers values = numbers_of(sw_json_get(node, "value"), arena);

        *own = (sw_draft_node){values.items, .cover = sw_json_get_number(node, "weight", NAN)};
        return values.count == width;
    }
    own->column = sw_json_get_integer(sw_json_get(node, "split"), "split_index", -1);
    own->left = (int64_t)tree->n_nodes;
    if (!add_nodes(sw_json_get(node, "left"), width, arena, tree))
        return false;
    own->right = (int64_t)tree->n_nodes;
    return add_nodes(sw_json_get(node, "right"), width, arena, tree);
}

static shapwise_status draft_oblivious(const sw_catboost *model, const json_object *own,
                                       sw_arena *arena, sw_draft_tree *tree, shapwise_error *error)
{
    const json_object *list = sw_json_get(own, "splits");
    const sw_catboost_numbers values = numbers_of(sw_json_get(own, "leaf_values"), arena);
    const sw_catboost_numbers weights = numbers_of(sw_json_get(own, "leaf_weights"), arena);
    double *splits = sw_arena_alloc(arena, sw_json_length(list), sizeof *splits);

    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < sw_json_length(list); i++)
        splits[i] = sw_json_get_number(item_of(list, i), "split_index", -1);
    return sw_catboost_draft_oblivious(model, (sw_catboost_numbers){sw_json_length(list), splits},
                                       values, weights, arena, tree, error);
}

static shapwise_status draft_tree(void *context, size_t number, sw_arena *arena,
                                  sw_draft_tree *tree, shapwise_error *error)
{
    const reading *in = context;
    const json_object *own = item_of(in->trees, number);

    if (in->oblivious)
        return draft_oblivious(&in->model, own, arena, tree, error);
    *tree = (sw_draft_tree){.nodes = sw_arena_alloc(arena, count_nodes(own), sizeof *tree->nodes)};
    if (tree->nodes && add_nodes(own, in->model.n_scores, arena, tree))
        return sw_catboost_finish_tree(&in->model, arena, tree, error);
    return arena->failed ? sw_no_memory(error)
                         : sw_damaged(error, "a leaf lacks a value for each score");
}

static bool recognises(const sw_tree_file *file)
{
    return sw_json_get(file->json, "features_info") != NULL;
}

const sw_tree_format sw_catboost_json_format = {recognises, read_json, draft_tree,
                                                .state_size = sizeof(reading)};
