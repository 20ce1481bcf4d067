/* Our own safetensors files, which the manual defines. Every version that was ever written must
 * stay readable. */
#include <math.h>
#include <string.h>

#include "core/value.h"
#include "trees/readers/reader.h"

enum { FLAG_MISSING_LEFT = 1, FLAG_SET = 2 };

typedef enum {
    PART_BASE,
    PART_TREE_NODES,
    PART_TREE_SCORE,
    PART_TREE_WIDTH,
    PART_NODE_LEFT,
    PART_NODE_RIGHT,
    PART_NODE_COLUMN,
    PART_NODE_FLAGS,
    PART_NODE_THRESHOLD,
    PART_NODE_COVER,
    PART_LEAF_VALUES,
    PART_SET_SIZES,
    PART_SET_MEMBERS,
    PART_MISSING_MARKER,
    PART_LINEAR_COLUMNS,
    PART_LINEAR_WEIGHTS,
    PART_RECIPE_RESULTS,
    PART_RECIPE_OPERATIONS,
    PART_RECIPE_NUMBERS,
    PART_CUT,
    PART_LOOKUP_SHAPES,
    PART_LOOKUP_COLUMNS,
    PART_LOOKUP_KINDS,
    PART_LOOKUP_OPERANDS,
    PART_LOOKUP_HASHES,
    PART_LOOKUP_VALUES,
    PART_COUNT
} forest_part;

/* Version 2 added the parts from here on. They are left out while empty, and a file that has none
 * of them is of version 1, which older releases read. */
enum { FIRST_OPTIONAL_PART = PART_LINEAR_COLUMNS };

enum { OPERATION_ITEMS = sizeof(sw_operation) / sizeof(int32_t) };
enum { SHAPE_ITEMS = sizeof(sw_lookup_shape) / sizeof(int32_t) };

/* Each is a tensor of one dimension. */
static const struct {
    const char *name;
    sw_dtype dtype;
} part_formats[PART_COUNT] = {
    [PART_BASE] = {"base", SW_DTYPE_F64},
    [PART_TREE_NODES] = {"tree_nodes", SW_DTYPE_I32},
    [PART_TREE_SCORE] = {"tree_score", SW_DTYPE_I32},
    [PART_TREE_WIDTH] = {"tree_width", SW_DTYPE_I32},
    [PART_NODE_LEFT] = {"node_left", SW_DTYPE_I32},
    [PART_NODE_RIGHT] = {"node_right", SW_DTYPE_I32},
    [PART_NODE_COLUMN] = {"node_column", SW_DTYPE_I32},
    [PART_NODE_FLAGS] = {"node_flags", SW_DTYPE_U8},
    [PART_NODE_THRESHOLD] = {"node_threshold", SW_DTYPE_F64},
    [PART_NODE_COVER] = {"node_cover", SW_DTYPE_F64},
    [PART_LEAF_VALUES] = {"leaf_values", SW_DTYPE_F64},
    [PART_SET_SIZES] = {"set_sizes", SW_DTYPE_I32},
    [PART_SET_MEMBERS] = {"set_members", SW_DTYPE_F64},
    [PART_MISSING_MARKER] = {"missing_marker", SW_DTYPE_F64},
    [PART_LINEAR_COLUMNS] = {"linear_columns", SW_DTYPE_I32},
    [PART_LINEAR_WEIGHTS] = {"linear_weights", SW_DTYPE_F64},
    [PART_RECIPE_RESULTS] = {"recipe_results", SW_DTYPE_I32},
    [PART_RECIPE_OPERATIONS] = {"recipe_operations", SW_DTYPE_I32},
    [PART_RECIPE_NUMBERS] = {"recipe_numbers", SW_DTYPE_F64},
    [PART_CUT] = {"cut", SW_DTYPE_F64},
    [PART_LOOKUP_SHAPES] = {"lookup_shapes", SW_DTYPE_I32},
    [PART_LOOKUP_COLUMNS] = {"lookup_columns", SW_DTYPE_I32},
    [PART_LOOKUP_KINDS] = {"lookup_kinds", SW_DTYPE_I32},
    [PART_LOOKUP_OPERANDS] = {"lookup_operands", SW_DTYPE_F64},
    [PART_LOOKUP_HASHES] = {"lookup_hashes", SW_DTYPE_U64},
    [PART_LOOKUP_VALUES] = {"lookup_values", SW_DTYPE_F32},
};

static const char *const link_names[] = {[SW_LINK_IDENTITY] = "identity",
                                         [SW_LINK_PROBABILITY] = "probability",
                                         [SW_LINK_SIGMOID] = "sigmoid",
                                         [SW_LINK_SOFTMAX] = "softmax",
                                         [SW_LINK_EXP] = "exp",
                                         [SW_LINK_SOFTPLUS] = "softplus",
                                         [SW_LINK_SIGNED_SQUARE] = "signed-square",
                                         NULL};

static const char *const rounding_names[] = {
    [SW_CODES_EXACT] = "exact", [SW_CODES_FLOOR] = "floor", [SW_CODES_TRUNCATE] = "truncate", NULL};

static const char *const precision_names[] = {"float64", "float32", NULL};
static const char *const absence_names[] = {"zero", "missing", NULL};

/* ---- Writing ---- */

static void describe_column(sw_builder *json, const sw_column *column, const sw_key_rule *rule)
{
    sw_open_object(json, NULL);
    sw_put_string(json, "name", column->name);
    if (column->categorical)
        sw_put_bool(json, "categorical", true);
    if (column->n_labels > 0) {
        sw_put_strings(json, "labels", column->labels, column->n_labels);
        sw_put_number(json, "unseen", column->unseen);
    }
    if (column->derived)
        sw_put_count(json, "source", column->source);
    if (column->hashed)
        sw_put_bool(json, "hashed", true);
    if (column->offset)
        sw_put_bool(json, "offset", true);
    if (rule->zero_is_missing)
        sw_put_bool(json, "zero_is_missing", true);
    sw_close(json);
}

static void describe(sw_builder *json, const sw_forest *forest)
{
    const sw_signature *signature = &forest->signature;

    sw_open_object(json, NULL);
    sw_put_string(json, "library", forest->library);
    if (forest->iterations)
        sw_put_string(json, "iterations", forest->iterations);
    if (forest->steps)
        sw_put_string(json, "steps", forest->steps);
    sw_put_strings(json, "outputs", signature->outputs, signature->n_outputs);
    sw_put_bool(json, "two_classes", signature->two_classes);
    if (signature->relation != SHAPWISE_OUTPUTS_BY_LINK)
        sw_put_bool(json, "classes", signature->relation == SHAPWISE_OUTPUTS_EXCLUSIVE);
    sw_put_string(json, "link", link_names[signature->link]);
    sw_put_count(json, "members", forest->n_members);
    sw_put_string(json, "precision", precision_names[forest->input.single]);
    sw_put_string(json, "codes", rounding_names[forest->input.codes]);
    sw_put_string(json, "sparse_absent", absence_names[forest->input.absent_is_missing]);
    sw_put_bool(json, "unnamed", signature->unnamed);
    sw_open_list(json, "columns");
    for (size_t i = 0; i < signature->n_columns; i++)
        describe_column(json, &signature->columns[i], &forest->rules[i]);
    sw_close(json);
    sw_close(json);
}

static void add_integer(sw_buffer *part, int64_t number)
{
    const int32_t item = (int32_t)number;

    sw_buffer_add(part, &item, sizeof item);
}

static void add_numbers(sw_buffer *part, const double *numbers, size_t count)
{
    if (count > 0)
        sw_buffer_add(part, numbers, count * sizeof *numbers);
}

static void add_integers(sw_buffer *part, const void *integers, size_t count)
{
    if (count > 0)
        sw_buffer_add(part, integers, count * sizeof(int32_t));
}

static void add_set(sw_buffer *parts, const sw_forest *forest, const sw_node *node)
{
    const sw_key_rule *rule = &forest->rules[node->column];
    int64_t count = 0;

    for (size_t key = 0; key < rule->n_levels; key++)
        if (!sw_goes_right(forest, node, (int32_t)key)) {
            add_numbers(&parts[PART_SET_MEMBERS], &rule->levels[key], 1);
            count++;
        }
    add_integer(&parts[PART_SET_SIZES], count);
}

static void add_node(sw_buffer *parts, const sw_forest *forest, const sw_tree *tree,
                     const sw_node *node)
{
    const bool is_leaf = node->kind == SW_NODE_LEAF, is_set = node->kind == SW_NODE_SET;
    const int64_t left = node->left - tree->root;
    const uint8_t flags = (node->missing_left ? FLAG_MISSING_LEFT : 0) | (is_set ? FLAG_SET : 0);
    const double threshold = is_leaf || is_set ? 0 : sw_node_threshold(forest, node);

    add_integer(&parts[PART_NODE_LEFT], is_leaf ? -1 : left);
    add_integer(&parts[PART_NODE_RIGHT], is_leaf ? -1 : left + 1);
    add_integer(&parts[PART_NODE_COLUMN], node->column);
    sw_buffer_add(&parts[PART_NODE_FLAGS], &flags, sizeof flags);
    add_numbers(&parts[PART_NODE_THRESHOLD], &threshold, 1);
    if (is_leaf)
        add_numbers(&parts[PART_LEAF_VALUES], forest->values + node->value, tree->width);
    if (is_set)
        add_set(parts, forest, node);
}

static void add_statistics(sw_buffer *parts, const sw_statistics *all)
{
    if (all->n_lookups == 0)
        return;
    add_integers(&parts[PART_LOOKUP_SHAPES], all->shapes, all->n_lookups * SHAPE_ITEMS);
    add_integers(&parts[PART_LOOKUP_COLUMNS], all->columns, all->n_parts);
    add_integers(&parts[PART_LOOKUP_KINDS], all->kinds, all->n_parts);
    add_numbers(&parts[PART_LOOKUP_OPERANDS], all->operands, all->n_parts);
    sw_buffer_add(&parts[PART_LOOKUP_HASHES], all->hashes, all->n_hashes * sizeof *all->hashes);
    sw_buffer_add(&parts[PART_LOOKUP_VALUES], all->values, all->n_values * sizeof *all->values);
}

static void fill_parts(sw_buffer *parts, const sw_forest *forest)
{
    const sw_linear_term *linear = &forest->linear;
    const sw_recipe *recipe = &forest->recipe;

    add_integers(&parts[PART_LINEAR_COLUMNS], linear->columns, linear->count);
    add_numbers(&parts[PART_LINEAR_WEIGHTS], linear->weights, forest->n_scores * linear->count);
    add_integers(&parts[PART_RECIPE_RESULTS], recipe->results, recipe->n_results);
    add_integers(&parts[PART_RECIPE_OPERATIONS], recipe->operations,
                 recipe->n_operations * OPERATION_ITEMS);
    add_numbers(&parts[PART_RECIPE_NUMBERS], recipe->numbers, recipe->n_numbers);
    add_statistics(parts, &forest->statistics);
    add_numbers(&parts[PART_CUT], &forest->signature.cut, forest->signature.has_cut);
    add_numbers(&parts[PART_BASE], forest->base, forest->n_scores);
    add_numbers(&parts[PART_MISSING_MARKER], &forest->input.marker, forest->input.has_marker);
    if (forest->covers)
        add_numbers(&parts[PART_NODE_COVER], forest->covers, forest->n_nodes);
    for (const sw_tree *tree = forest->trees; tree < forest->trees + forest->n_trees; tree++) {
        add_integer(&parts[PART_TREE_NODES], tree->n_nodes);
        add_integer(&parts[PART_TREE_SCORE], tree->score);
        add_integer(&parts[PART_TREE_WIDTH], tree->width);
        for (size_t i = 0; i < tree->n_nodes; i++)
            add_node(parts, forest, tree, &forest->nodes[tree->root + i]);
    }
}

shapwise_status sw_forest_write(const sw_forest *forest, sw_buffer *bytes, shapwise_error *error)
{
    sw_builder description = {.json = true};
    sw_buffer parts[PART_COUNT] = {{0}};
    sw_tensor_source tensors[PART_COUNT];
    size_t count = 0;

    describe(&description, forest);
    fill_parts(parts, forest);

    bool failed = description.bytes.failed;

    for (size_t i = 0; i < PART_COUNT; i++) {
        failed |= parts[i].failed;
        if (i >= FIRST_OPTIONAL_PART && parts[i].size == 0)
            continue;
        tensors[count++] =
            (sw_tensor_source){.name = part_formats[i].name,
                               .dtype = part_formats[i].dtype,
                               .n_dims = 1,
                               .shape = {parts[i].size / sw_dtype_size(part_formats[i].dtype)},
                               .items = sw_buffer_text(&parts[i])};
    }

    bool is_new = count > FIRST_OPTIONAL_PART;

    for (size_t i = 0; i < forest->signature.n_columns; i++)
        is_new |= forest->signature.columns[i].hashed;

    const sw_metadata_entry metadata[] = {{"format", SW_FOREST_FORMAT},
                                          {"format_version", is_new ? "2" : "1"},
                                          {"model", sw_buffer_text(&description.bytes)}};
    const shapwise_status status =
        failed ? sw_no_memory(error)
               : sw_safetensors_write(tensors, count, metadata, SW_LENGTH(metadata), bytes, error);

    for (size_t i = 0; i < PART_COUNT; i++)
        sw_buffer_free(&parts[i]);
    sw_buffer_free(&description.bytes);
    return status;
}

/* ---- Reading ---- */

/* The items of a tensor that are yet to be read. They need not be aligned. */
typedef struct {
    const char *next;
    size_t left;
} stream;

typedef struct {
    sw_arena *arena;
    const char *fault; /* a bad member of the description; reads give harmless values after it */
    stream parts[PART_COUNT];
} reading;

/* The place of a member's value among `names`, which end with NULL. */
static size_t read_choice(reading *in, const json_object *object, const char *key,
                          const char *const *names)
{
    const char *value = sw_json_get_string(object, key, "");

    for (size_t i = 0; names[i]; i++)
        if (strcmp(names[i], value) == 0)
            return i;
    in->fault = key;
    return 0;
}

/* An optional member; NULL if it is absent, or of the wrong type. */
static json_object *read_member(reading *in, const json_object *object, const char *key,
                                json_type type)
{
    json_object *member = sw_json_get(object, key);

    if (!member || json_object_is_type(member, type))
        return member;
    in->fault = key;
    return NULL;
}

static bool read_flag(reading *in, const json_object *object, const char *key)
{
    return json_object_get_boolean(read_member(in, object, key, json_type_boolean));
}

static const char *read_string(reading *in, const json_object *object, const char *key)
{
    return json_object_get_string(read_member(in, object, key, json_type_string));
}

static const char **read_strings(reading *in, const json_object *object, const char *key,
                                 size_t *count)
{
    const json_object *list = read_member(in, object, key, json_type_array);
    const char **strings = sw_arena_alloc(in->arena, sw_json_length(list), sizeof *strings);

    *count = sw_json_length(list);
    for (size_t i = 0; strings && i < *count; i++) {
        json_object *item = json_object_array_get_idx(list, i);

        if (json_object_is_type(item, json_type_string))
            strings[i] = json_object_get_string(item);
        else
            in->fault = key;
    }
    return strings;
}

static void read_columns(reading *in, const json_object *list, sw_forest_spec *spec)
{
    const size_t count = sw_json_length(list);
    sw_column *columns = sw_arena_alloc(in->arena, count, sizeof *columns);
    bool *zero_is_missing = sw_arena_alloc(in->arena, count, sizeof *zero_is_missing);

    for (size_t i = 0; columns && zero_is_missing && i < count; i++) {
        const json_object *entry = json_object_array_get_idx(list, i);
        const json_object *source = read_member(in, entry, "source", json_type_int);

        columns[i].name = read_string(in, entry, "name");
        columns[i].categorical = read_flag(in, entry, "categorical");
        columns[i].hashed = read_flag(in, entry, "hashed");
        columns[i].offset = read_flag(in, entry, "offset");
        columns[i].labels = read_strings(in, entry, "labels", &columns[i].n_labels);
        columns[i].unseen = sw_json_get_number(entry, "unseen", NAN);
        zero_is_missing[i] = read_flag(in, entry, "zero_is_missing");
        columns[i].derived = source != NULL;
        columns[i].source = (size_t)json_object_get_int64(source);

        /* A source comes before the columns that are derived from it, and is not derived itself. */
        if (source && (columns[i].source >= i || columns[columns[i].source].derived))
            in->fault = "source";
        if (columns[i].hashed && columns[i].n_labels > 0)
            in->fault = "hashed";
    }
    spec->signature.n_columns = count;
    spec->signature.columns = columns;
    spec->zero_is_missing = zero_is_missing;
}

static void read_model(reading *in, const json_object *model, sw_forest_spec *spec)
{
    sw_signature *signature = &spec->signature;

    spec->library = read_string(in, model, "library");
    spec->iterations = read_string(in, model, "iterations");
    spec->steps = read_string(in, model, "steps");
    spec->n_members =
        (size_t)json_object_get_int64(read_member(in, model, "members", json_type_int));
    spec->input.single = read_choice(in, model, "precision", precision_names) == 1;
    spec->input.codes = (sw_code_rounding)read_choice(in, model, "codes", rounding_names);
    spec->input.absent_is_missing = read_choice(in, model, "sparse_absent", absence_names) == 1;
    signature->outputs = read_strings(in, model, "outputs", &signature->n_outputs);
    signature->two_classes = read_flag(in, model, "two_classes");
    if (sw_json_get(model, "classes"))
        signature->relation = read_flag(in, model, "classes") ? SHAPWISE_OUTPUTS_EXCLUSIVE
                                                              : SHAPWISE_OUTPUTS_SEPARATE;
    signature->link = (sw_link)read_choice(in, model, "link", link_names);
    signature->unnamed = read_flag(in, model, "unnamed");
    read_columns(in, read_member(in, model, "columns", json_type_array), spec);
}

static void take(stream *part, void *item, size_t size)
{
    if (part->left == 0)
        return;
    memcpy(item, part->next, size);
    part->next += size;
    part->left--;
}

/* These give -1 and NaN at the end. */
static int32_t take_integer(reading *in, forest_part part)
{
    int32_t item = -1;

    take(&in->parts[part], &item, sizeof item);
    return item;
}

static double take_number(reading *in, forest_part part)
{
    double item = NAN;

    take(&in->parts[part], &item, sizeof item);
    return item;
}

/* The next `count` numbers of a part that has been aligned; NULL if it has fewer. */
static const double *take_run(stream *part, size_t count)
{
    const void *run = part->next;

    if (count > part->left)
        return NULL;
    part->left -= count;
    part->next += count * sizeof(double);
    return run;
}

static shapwise_status check_format(const sw_safetensors *file, shapwise_error *error)
{
    const char *format = sw_safetensors_metadata(file, "format");
    const char *version = sw_safetensors_metadata(file, "format_version");

    if (!format || strncmp(format, "shapwise", strlen("shapwise")) != 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it holds a network's weights, not trees; for a transformers checkpoint, "
                       "give its folder");
    if (strcmp(format, SW_FOREST_FORMAT) != 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it is a trained explainer, not a model; give it with --explainer");
    if (!version || !sw_safetensors_metadata(file, "model"))
        return sw_damaged(error, "its metadata is incomplete");
    if (strcmp(version, "1") != 0 && strcmp(version, "2") != 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "its format is version %.20s, and this shapwise reads versions 1 and 2; "
                       "upgrade shapwise",
                       version);
    return SHAPWISE_OK;
}

static shapwise_status find_parts(const sw_safetensors *file, const char *bytes, reading *in,
                                  shapwise_error *error)
{
    for (size_t i = 0; i < PART_COUNT; i++) {
        const sw_tensor *tensor = sw_safetensors_find(file, part_formats[i].name);

        if (!tensor && i >= FIRST_OPTIONAL_PART)
            continue;
        if (!tensor || tensor->dtype != part_formats[i].dtype || tensor->n_dims != 1)
            return sw_damaged(error, "it has no %s vector \"%s\"",
                              sw_dtype_name(part_formats[i].dtype), part_formats[i].name);
        in->parts[i] = (stream){bytes + tensor->offset, tensor->count};
        if (i == PART_BASE || i == PART_LEAF_VALUES || i == PART_SET_MEMBERS ||
            i >= FIRST_OPTIONAL_PART) /* used in place */
            in->parts[i].next = sw_arena_copy(in->arena, in->parts[i].next, tensor->count,
                                              sw_dtype_size(tensor->dtype));
    }
    return in->arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status check_lengths(const reading *in, const sw_signature *signature,
                                     shapwise_error *error)
{
    const stream *parts = in->parts;
    const size_t n_nodes = parts[PART_NODE_LEFT].left, n_covers = parts[PART_NODE_COVER].left;
    bool good = parts[PART_BASE].left == (signature->two_classes ? 1 : signature->n_outputs) &&
                parts[PART_MISSING_MARKER].left <= 1 && (n_covers == 0 || n_covers == n_nodes);

    good &= parts[PART_LINEAR_WEIGHTS].left ==
                parts[PART_LINEAR_COLUMNS].left * parts[PART_BASE].left &&
            parts[PART_RECIPE_OPERATIONS].left % OPERATION_ITEMS == 0 &&
            parts[PART_CUT].left <= signature->two_classes;
    good &= parts[PART_LOOKUP_SHAPES].left % SHAPE_ITEMS == 0;
    for (size_t i = PART_LOOKUP_KINDS; i <= PART_LOOKUP_OPERANDS; i++)
        good &= parts[i].left == parts[PART_LOOKUP_COLUMNS].left;
    for (size_t i = PART_TREE_SCORE; i <= PART_TREE_WIDTH; i++)
        good &= parts[i].left == parts[PART_TREE_NODES].left;
    for (size_t i = PART_NODE_RIGHT; i <= PART_NODE_THRESHOLD; i++)
        good &= parts[i].left == n_nodes;
    return good ? SHAPWISE_OK : sw_damaged(error, "the lengths of its tensors do not agree");
}

static shapwise_status read_node(reading *in, size_t width, sw_draft_node *node,
                                 shapwise_error *error)
{
    uint8_t flags = 0;

    take(&in->parts[PART_NODE_FLAGS], &flags, sizeof flags);
    *node = (sw_draft_node){.left = take_integer(in, PART_NODE_LEFT),
                            .right = take_integer(in, PART_NODE_RIGHT),
                            .column = take_integer(in, PART_NODE_COLUMN),
                            .threshold = take_number(in, PART_NODE_THRESHOLD),
                            .cover = take_number(in, PART_NODE_COVER),
                            .missing_left = flags & FLAG_MISSING_LEFT};
    if (flags & ~(FLAG_MISSING_LEFT | FLAG_SET))
        return sw_damaged(error, "a split is of an unknown kind");
    if (node->left == -1) {
        if (!(node->values = take_run(&in->parts[PART_LEAF_VALUES], width)))
            return sw_damaged(error, "a leaf has no values");
    } else if (flags & FLAG_SET) {
        node->n_codes = (size_t)take_integer(in, PART_SET_SIZES);
        node->codes = take_run(&in->parts[PART_SET_MEMBERS], node->n_codes);
        if (!node->codes)
            return sw_damaged(error, "a split has no set of categories");
    }
    return SHAPWISE_OK;
}

static shapwise_status draft_tree(void *context, size_t number, sw_arena *arena,
                                  sw_draft_tree *tree, shapwise_error *error)
{
    reading *in = context;
    shapwise_status status = SHAPWISE_OK;

    (void)number;
    tree->n_nodes = (size_t)take_integer(in, PART_TREE_NODES);
    tree->score = (size_t)take_integer(in, PART_TREE_SCORE);
    tree->width = (size_t)take_integer(in, PART_TREE_WIDTH);
    if (tree->n_nodes > in->parts[PART_NODE_LEFT].left)
        return sw_damaged(error, "it has more nodes than the file");
    tree->nodes = sw_arena_alloc(arena, tree->n_nodes, sizeof *tree->nodes);
    for (size_t i = 0; tree->nodes && status == SHAPWISE_OK && i < tree->n_nodes; i++)
        status = read_node(in, tree->width, &tree->nodes[i], error);
    for (size_t i = 0; !status && in->parts[PART_TREE_NODES].left == 0 && i < PART_COUNT; i++)
        if (in->parts[i].left > 0)
            status = sw_damaged(error, "%s has items that no tree uses", part_formats[i].name);
    return arena->failed ? sw_no_memory(error) : status;
}

static const void *take_all(reading *in, forest_part part)
{
    in->parts[part].left = 0;
    return in->parts[part].next;
}

static void read_statistics(reading *in, sw_statistics *all)
{
    all->n_lookups = in->parts[PART_LOOKUP_SHAPES].left / SHAPE_ITEMS;
    all->n_parts = in->parts[PART_LOOKUP_COLUMNS].left;
    all->n_hashes = in->parts[PART_LOOKUP_HASHES].left;
    all->n_values = in->parts[PART_LOOKUP_VALUES].left;
    all->shapes = take_all(in, PART_LOOKUP_SHAPES);
    all->columns = take_all(in, PART_LOOKUP_COLUMNS);
    all->kinds = take_all(in, PART_LOOKUP_KINDS);
    all->operands = take_all(in, PART_LOOKUP_OPERANDS);
    all->hashes = take_all(in, PART_LOOKUP_HASHES);
    all->values = take_all(in, PART_LOOKUP_VALUES);
}

static void read_optional_parts(reading *in, sw_forest_spec *spec)
{
    read_statistics(in, &spec->statistics);
    spec->linear.count = in->parts[PART_LINEAR_COLUMNS].left;
    spec->linear.columns = take_all(in, PART_LINEAR_COLUMNS);
    spec->linear.weights = take_all(in, PART_LINEAR_WEIGHTS);
    spec->recipe.n_results = in->parts[PART_RECIPE_RESULTS].left;
    spec->recipe.n_operations = in->parts[PART_RECIPE_OPERATIONS].left / OPERATION_ITEMS;
    spec->recipe.n_numbers = in->parts[PART_RECIPE_NUMBERS].left;
    spec->recipe.results = take_all(in, PART_RECIPE_RESULTS);
    spec->recipe.operations = take_all(in, PART_RECIPE_OPERATIONS);
    spec->recipe.numbers = take_all(in, PART_RECIPE_NUMBERS);
    spec->signature.cut = take_number(in, PART_CUT);
    spec->signature.has_cut = !isnan(spec->signature.cut);
}

static shapwise_status read_saved(sw_tree_file *file, sw_forest_spec *spec, shapwise_error *error)
{
    const char *description = sw_safetensors_metadata(file->tensors, "model");
    reading *in = spec->context;
    shapwise_status status = check_format(file->tensors, error);

    if (status != SHAPWISE_OK)
        return status;
    if ((status = sw_json_parse(description, strlen(description), &file->json, error))) {
        sw_error_prefix(error, "its description");
        return status;
    }
    in->arena = &file->arena;
    read_model(in, file->json, spec);
    if (in->fault)
        return sw_damaged(error, "its description has no valid \"%s\"", in->fault);
    if ((status = find_parts(file->tensors, file->bytes, in, error)) ||
        (status = check_lengths(in, &spec->signature, error)))
        return status;
    spec->base = take_run(&in->parts[PART_BASE], in->parts[PART_BASE].left);
    spec->input.marker = take_number(in, PART_MISSING_MARKER);
    spec->input.has_marker = !isnan(spec->input.marker);
    spec->n_trees = in->parts[PART_TREE_NODES].left;
    read_optional_parts(in, spec);
    return SHAPWISE_OK;
}

static bool recognises(const sw_tree_file *file)
{
    return file->tensors != NULL;
}

const sw_tree_format sw_saved_format = {recognises, read_saved, draft_tree,
                                        .state_size = sizeof(reading)};
