#include "trees/forest/format.h"

#include "base/json_write.h"
#include "trees/forest/keys.h"

const sw_part_format sw_forest_parts[SW_PART_COUNT] = {
    [SW_PART_BASE] = {"base", SW_DTYPE_F64},
    [SW_PART_TREE_NODES] = {"tree_nodes", SW_DTYPE_I32},
    [SW_PART_TREE_SCORE] = {"tree_score", SW_DTYPE_I32},
    [SW_PART_TREE_WIDTH] = {"tree_width", SW_DTYPE_I32},
    [SW_PART_NODE_LEFT] = {"node_left", SW_DTYPE_I32},
    [SW_PART_NODE_RIGHT] = {"node_right", SW_DTYPE_I32},
    [SW_PART_NODE_COLUMN] = {"node_column", SW_DTYPE_I32},
    [SW_PART_NODE_FLAGS] = {"node_flags", SW_DTYPE_U8},
    [SW_PART_NODE_THRESHOLD] = {"node_threshold", SW_DTYPE_F64},
    [SW_PART_NODE_COVER] = {"node_cover", SW_DTYPE_F64},
    [SW_PART_LEAF_VALUES] = {"leaf_values", SW_DTYPE_F64},
    [SW_PART_SET_SIZES] = {"set_sizes", SW_DTYPE_I32},
    [SW_PART_SET_MEMBERS] = {"set_members", SW_DTYPE_F64},
    [SW_PART_MISSING_MARKER] = {"missing_marker", SW_DTYPE_F64},
};

const char *const sw_link_names[] = {[SW_LINK_IDENTITY] = "identity",
                                     [SW_LINK_PROBABILITY] = "probability",
                                     [SW_LINK_SIGMOID] = "sigmoid",
                                     [SW_LINK_SOFTMAX] = "softmax",
                                     [SW_LINK_EXP] = "exp",
                                     [SW_LINK_SOFTPLUS] = "softplus",
                                     [SW_LINK_SIGNED_SQUARE] = "signed-square",
                                     NULL};

const char *const sw_rounding_names[] = {
    [SW_CODES_EXACT] = "exact", [SW_CODES_FLOOR] = "floor", [SW_CODES_TRUNCATE] = "truncate", NULL};

static void describe_column(sw_buffer *json, const sw_column *column, const sw_key_rule *rule)
{
    sw_json_next(json);
    sw_buffer_add_char(json, '{');
    sw_json_put_string(json, "name", column->name);
    if (column->categorical)
        sw_json_put_bool(json, "categorical", true);
    if (column->n_labels > 0) {
        sw_json_put_strings(json, "labels", column->labels, column->n_labels);
        sw_json_put_number(json, "unseen", column->unseen);
    }
    if (column->derived)
        sw_json_put_count(json, "source", column->source);
    if (rule->zero_is_missing)
        sw_json_put_bool(json, "zero_is_missing", true);
    sw_buffer_add_char(json, '}');
}

static void describe(sw_buffer *json, const sw_forest *forest)
{
    const sw_signature *signature = &forest->signature;

    sw_buffer_add_char(json, '{');
    sw_json_put_string(json, "library", forest->library);
    if (forest->iterations)
        sw_json_put_string(json, "iterations", forest->iterations);
    if (forest->steps)
        sw_json_put_string(json, "steps", forest->steps);
    sw_json_put_strings(json, "outputs", signature->outputs, signature->n_outputs);
    sw_json_put_bool(json, "two_classes", signature->two_classes);
    if (signature->relation == SW_OUTPUTS_EXCLUSIVE)
        sw_json_put_bool(json, "classes", true);
    sw_json_put_string(json, "link", sw_link_names[signature->link]);
    sw_json_put_count(json, "members", forest->n_members);
    sw_json_put_string(json, "precision", forest->input.single ? "float32" : "float64");
    sw_json_put_string(json, "codes", sw_rounding_names[forest->input.codes]);
    sw_json_put_string(json, "sparse_absent", forest->input.absent_is_missing ? "missing" : "zero");
    sw_json_put_bool(json, "unnamed", signature->unnamed);
    sw_json_key(json, "columns");
    sw_buffer_add_char(json, '[');
    for (size_t i = 0; i < signature->n_columns; i++)
        describe_column(json, &signature->columns[i], &forest->rules[i]);
    sw_buffer_add_text(json, "]}");
}

static void add_integer(sw_buffer *part, int64_t number)
{
    const int32_t item = (int32_t)number;

    sw_buffer_add(part, &item, sizeof item);
}

static void add_numbers(sw_buffer *part, const double *numbers, size_t count)
{
    sw_buffer_add(part, numbers, count * sizeof *numbers);
}

static void add_set(sw_buffer *parts, const sw_forest *forest, const sw_node *node)
{
    const sw_key_rule *rule = &forest->rules[node->column];
    int64_t count = 0;

    for (size_t key = 0; key < rule->n_levels; key++)
        if (!sw_goes_right(forest, node, (int32_t)key)) {
            add_numbers(&parts[SW_PART_SET_MEMBERS], &rule->levels[key], 1);
            count++;
        }
    add_integer(&parts[SW_PART_SET_SIZES], count);
}

static void add_node(sw_buffer *parts, const sw_forest *forest, const sw_tree *tree,
                     const sw_node *node)
{
    const bool is_leaf = node->kind == SW_NODE_LEAF, is_set = node->kind == SW_NODE_SET;
    const int64_t left = node->left - tree->root;
    const uint8_t flags =
        (node->missing_left ? SW_FLAG_MISSING_LEFT : 0) | (is_set ? SW_FLAG_SET : 0);
    const double threshold = is_leaf || is_set ? 0 : sw_node_threshold(forest, node);

    add_integer(&parts[SW_PART_NODE_LEFT], is_leaf ? -1 : left);
    add_integer(&parts[SW_PART_NODE_RIGHT], is_leaf ? -1 : left + 1);
    add_integer(&parts[SW_PART_NODE_COLUMN], node->column);
    sw_buffer_add(&parts[SW_PART_NODE_FLAGS], &flags, sizeof flags);
    add_numbers(&parts[SW_PART_NODE_THRESHOLD], &threshold, 1);
    if (is_leaf)
        add_numbers(&parts[SW_PART_LEAF_VALUES], forest->values + node->value, tree->width);
    if (is_set)
        add_set(parts, forest, node);
}

static void fill_parts(sw_buffer *parts, const sw_forest *forest)
{
    add_numbers(&parts[SW_PART_BASE], forest->base, forest->n_scores);
    add_numbers(&parts[SW_PART_MISSING_MARKER], &forest->input.marker, forest->input.has_marker);
    if (forest->covers)
        add_numbers(&parts[SW_PART_NODE_COVER], forest->covers, forest->n_nodes);
    for (const sw_tree *tree = forest->trees; tree < forest->trees + forest->n_trees; tree++) {
        add_integer(&parts[SW_PART_TREE_NODES], tree->n_nodes);
        add_integer(&parts[SW_PART_TREE_SCORE], tree->score);
        add_integer(&parts[SW_PART_TREE_WIDTH], tree->width);
        for (size_t i = 0; i < tree->n_nodes; i++)
            add_node(parts, forest, tree, &forest->nodes[tree->root + i]);
    }
}

shapwise_status sw_forest_write(const sw_forest *forest, sw_buffer *bytes, shapwise_error *error)
{
    sw_buffer description = {0}, parts[SW_PART_COUNT] = {{0}};
    sw_tensor_source tensors[SW_PART_COUNT];

    describe(&description, forest);
    fill_parts(parts, forest);

    const sw_metadata_entry metadata[] = {{"format", SW_FOREST_FORMAT},
                                          {"format_version", SW_FOREST_FORMAT_VERSION},
                                          {"model", sw_buffer_text(&description)}};
    bool failed = description.failed;

    for (size_t i = 0; i < SW_PART_COUNT; i++) {
        const sw_part_format *format = &sw_forest_parts[i];

        tensors[i] = (sw_tensor_source){.name = format->name,
                                        .dtype = format->dtype,
                                        .n_dims = 1,
                                        .shape = {parts[i].size / sw_dtype_size(format->dtype)},
                                        .items = sw_buffer_text(&parts[i])};
        failed |= parts[i].failed;
    }

    const shapwise_status status = failed ? sw_no_memory(error)
                                          : sw_safetensors_write(tensors, SW_PART_COUNT, metadata,
                                                                 SW_LENGTH(metadata), bytes, error);

    for (size_t i = 0; i < SW_PART_COUNT; i++)
        sw_buffer_free(&parts[i]);
    sw_buffer_free(&description);
    return status;
}
