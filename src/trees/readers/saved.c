#include "trees/readers/saved.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* The items of a tensor that are yet to be read. They need not be aligned. */
typedef struct {
    const char *next;
    size_t left;
} stream;

typedef struct {
    stream parts[SW_PART_COUNT];
    sw_forest_spec spec;
    sw_arena arena;

    /* Reused for each tree. */
    sw_draft_node *nodes;
    size_t capacity;
    const double *values, *members; /* aligned copies, which advance as their streams do */
} reading;

static void take(stream *part, void *item, size_t size)
{
    if (part->left == 0)
        return;
    memcpy(item, part->next, size);
    part->next += size;
    part->left--;
}

/* These give -1 and NaN at the end. */
static int32_t take_integer(reading *in, sw_forest_part part)
{
    int32_t item = -1;

    take(&in->parts[part], &item, sizeof item);
    return item;
}

static double take_number(reading *in, sw_forest_part part)
{
    double item = NAN;

    take(&in->parts[part], &item, sizeof item);
    return item;
}

/* The next `count` numbers of a part's copy; NULL if it has fewer. */
static const double *take_run(stream *part, const double **copy, size_t count)
{
    if (count > part->left)
        return NULL;
    part->left -= count;
    *copy += count;
    return *copy - count;
}

static const double *copy_part(reading *in, sw_forest_part part)
{
    return sw_arena_copy(&in->arena, in->parts[part].next, in->parts[part].left, sizeof(double));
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
    if (strcmp(version, SW_FOREST_FORMAT_VERSION) != 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "its format is version %.20s, and this shapwise reads version %s; upgrade "
                       "shapwise",
                       version, SW_FOREST_FORMAT_VERSION);
    return SHAPWISE_OK;
}

static shapwise_status find_parts(const sw_safetensors *file, const char *bytes, reading *in,
                                  shapwise_error *error)
{
    for (size_t i = 0; i < SW_PART_COUNT; i++) {
        const sw_part_format *format = &sw_forest_parts[i];
        const sw_tensor *tensor = sw_safetensors_find(file, format->name);

        if (!tensor || tensor->dtype != format->dtype || tensor->n_dims != 1)
            return sw_damaged(error, "it has no %s vector \"%s\"", sw_dtype_name(format->dtype),
                              format->name);
        in->parts[i] = (stream){bytes + tensor->offset, tensor->count};
    }
    return SHAPWISE_OK;
}

static shapwise_status check_lengths(const reading *in, shapwise_error *error)
{
    const stream *parts = in->parts;
    const sw_signature *signature = &in->spec.signature;
    const size_t n_nodes = parts[SW_PART_NODE_LEFT].left, n_covers = parts[SW_PART_NODE_COVER].left;
    bool good = parts[SW_PART_BASE].left == (signature->two_classes ? 1 : signature->n_outputs) &&
                parts[SW_PART_MISSING_MARKER].left <= 1 && (n_covers == 0 || n_covers == n_nodes);

    for (size_t i = SW_PART_TREE_SCORE; i <= SW_PART_TREE_WIDTH; i++)
        good &= parts[i].left == parts[SW_PART_TREE_NODES].left;
    for (size_t i = SW_PART_NODE_RIGHT; i <= SW_PART_NODE_THRESHOLD; i++)
        good &= parts[i].left == n_nodes;
    return good ? SHAPWISE_OK : sw_damaged(error, "the lengths of its tensors do not agree");
}

static shapwise_status read_node(reading *in, size_t width, sw_draft_node *node,
                                 shapwise_error *error)
{
    uint8_t flags = 0;

    take(&in->parts[SW_PART_NODE_FLAGS], &flags, sizeof flags);
    *node = (sw_draft_node){.left = take_integer(in, SW_PART_NODE_LEFT),
                            .right = take_integer(in, SW_PART_NODE_RIGHT),
                            .column = take_integer(in, SW_PART_NODE_COLUMN),
                            .threshold = take_number(in, SW_PART_NODE_THRESHOLD),
                            .cover = take_number(in, SW_PART_NODE_COVER),
                            .missing_left = flags & SW_FLAG_MISSING_LEFT};
    if (flags & ~(SW_FLAG_MISSING_LEFT | SW_FLAG_SET))
        return sw_damaged(error, "a split is of an unknown kind");
    if (node->left == -1) {
        if (!(node->values = take_run(&in->parts[SW_PART_LEAF_VALUES], &in->values, width)))
            return sw_damaged(error, "a leaf has no values");
    } else if (flags & SW_FLAG_SET) {
        node->n_members = (size_t)take_integer(in, SW_PART_SET_SIZES);
        node->members = take_run(&in->parts[SW_PART_SET_MEMBERS], &in->members, node->n_members);
        if (!node->members)
            return sw_damaged(error, "a split has no set of categories");
    }
    return SHAPWISE_OK;
}

static shapwise_status add_tree(reading *in, sw_forest_builder *builder, shapwise_error *error)
{
    sw_draft_tree tree = {.n_nodes = (size_t)take_integer(in, SW_PART_TREE_NODES),
                          .score = (size_t)take_integer(in, SW_PART_TREE_SCORE),
                          .width = (size_t)take_integer(in, SW_PART_TREE_WIDTH)};

    if (tree.n_nodes > in->parts[SW_PART_NODE_LEFT].left)
        return sw_damaged(error, "it has more nodes than the file");

    sw_draft_node *nodes = sw_grow(in->nodes, &in->capacity, tree.n_nodes, sizeof *nodes);
    shapwise_status status = SHAPWISE_OK;

    if (!nodes)
        return sw_no_memory(error);
    tree.nodes = in->nodes = nodes;
    for (size_t i = 0; status == SHAPWISE_OK && i < tree.n_nodes; i++)
        status = read_node(in, tree.width, &nodes[i], error);
    return status == SHAPWISE_OK ? sw_forest_add_tree(builder, &tree, error) : status;
}

static shapwise_status build(reading *in, sw_forest **forest, shapwise_error *error)
{
    sw_forest_builder *builder = NULL;

    in->spec.base = copy_part(in, SW_PART_BASE);
    in->spec.input.marker = take_number(in, SW_PART_MISSING_MARKER);
    in->spec.input.has_marker = !isnan(in->spec.input.marker);
    in->values = copy_part(in, SW_PART_LEAF_VALUES);
    in->members = copy_part(in, SW_PART_SET_MEMBERS);

    shapwise_status status =
        in->arena.failed ? sw_no_memory(error) : sw_forest_begin(&in->spec, &builder, error);

    for (size_t t = 0; status == SHAPWISE_OK && in->parts[SW_PART_TREE_NODES].left > 0; t++)
        if ((status = add_tree(in, builder, error)) == SHAPWISE_INVALID)
            sw_error_prefix(error, "tree %zu", t);
    for (size_t i = SW_PART_NODE_LEFT; status == SHAPWISE_OK && i < SW_PART_COUNT; i++)
        if (in->parts[i].left > 0)
            status = sw_damaged(error, "%s has items that no tree uses", sw_forest_parts[i].name);
    return sw_forest_finish(builder, status, forest, error);
}

shapwise_status sw_saved_read(const sw_safetensors *file, const void *bytes, sw_forest **forest,
                              shapwise_error *error)
{
    reading in = {0};
    shapwise_status status = check_format(file, error);

    if (status == SHAPWISE_OK)
        status = sw_saved_read_description(sw_safetensors_metadata(file, "model"), &in.arena,
                                           &in.spec, error);
    if (status == SHAPWISE_OK)
        status = find_parts(file, bytes, &in, error);
    if (status == SHAPWISE_OK)
        status = check_lengths(&in, error);
    if (status == SHAPWISE_OK)
        status = build(&in, forest, error);
    sw_free(in.nodes);
    sw_arena_free(&in.arena);
    return status;
}
