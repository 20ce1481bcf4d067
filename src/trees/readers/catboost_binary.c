/* CatBoost's own format, .cbm: "CBM1", the model as a FlatBuffer, and a FlatBuffer for each table
 * of counts. Each buffer follows its size. The fields are those of CatBoost's model.fbs,
 * features.fbs and ctr_data.fbs. */
#include <math.h>
#include <string.h>

#include "base/map.h"
#include "trees/readers/catboost.h"
#include "trees/readers/flatbuffer.h"

enum { CORE_VERSION, CORE_TREES, CORE_METADATA, CORE_PARTS };
enum {
    TREES_SCORES,
    TREES_SPLITS,
    TREES_SIZES,
    TREES_STARTS,
    TREES_CATEGORIES,
    TREES_NUMBERS,
    TREES_ONE_HOT,
    TREES_CTRS,
    TREES_VALUES,
    TREES_WEIGHTS,
    TREES_STEPS,
    TREES_LEAVES,
    TREES_TEXTS,
    TREES_ESTIMATED,
    TREES_SCALE,
    TREES_BIAS,
    TREES_BIASES,
    TREES_REPACKED,
    TREES_EMBEDDINGS
};
enum { NUMBER_HAS_NANS, NUMBER_INDEX, NUMBER_COLUMN, NUMBER_BORDERS, NUMBER_NAME, NUMBER_NANS };
enum { FEATURE_INDEX, FEATURE_COLUMN, FEATURE_NAME }; /* of categories, texts and embeddings */
enum { ONE_HOT_INDEX, ONE_HOT_HASHES };
enum { CTR_FEATURE_CTR, CTR_FEATURE_BORDERS };
enum { CTR_BASE, CTR_TARGET_BORDER, CTR_NUMERATOR, CTR_DENOMINATOR, CTR_SHIFT, CTR_SCALE };
enum { BASE_COMBINATION, BASE_TYPE, BASE_CLASSIFIER };
enum { COMBINED_LABELS, COMBINED_BORDERS, COMBINED_ONE_HOT };
enum { TABLE_BASE, TABLE_BUCKETS, TABLE_COUNTS, TABLE_DENOMINATOR, TABLE_CLASSES };
enum { ENTRY_KEY, ENTRY_VALUE };

enum { NANS_AS_TRUE = 2, BUCKET_SIZE = 12 };

typedef struct {
    sw_catboost model;
    sw_span rest; /* of the file */
    sw_flat_reader flat;
    sw_catboost_numbers splits, sizes, starts, values, weights;
    sw_catboost_numbers steps, leaves; /* unless the trees are oblivious */
    size_t next_leaf;                  /* if they are */
} reading;

static sw_catboost_numbers numbers_of(sw_flat_table table, size_t field, sw_flat_type type)
{
    sw_catboost_numbers numbers;

    numbers.items = sw_flat_numbers(table, field, type, 1, &numbers.count);
    return numbers;
}

/* `count` items from `first` on; or none, if there are fewer. */
static sw_catboost_numbers slice(sw_catboost_numbers numbers, size_t first, size_t count)
{
    const bool fits = first <= numbers.count && count <= numbers.count - first;

    return fits ? (sw_catboost_numbers){count, numbers.items + first} : (sw_catboost_numbers){0};
}

static sw_span take(reading *in, size_t size)
{
    const sw_span taken = {in->rest.bytes, size <= in->rest.size ? size : 0};

    in->flat.damaged |= taken.size != size;
    in->rest = sw_span_skip(in->rest, taken.size);
    return taken;
}

/* 32 bits; or if all are set, the 64 after them. */
static size_t take_size(reading *in)
{
    uint32_t small = 0;
    uint64_t large = 0;
    sw_span bytes = take(in, sizeof small);

    memcpy(&small, bytes.bytes, bytes.size);
    bytes = take(in, small == UINT32_MAX ? sizeof large : 0);
    memcpy(&large, bytes.bytes, bytes.size);
    return small == UINT32_MAX ? large : small;
}

static sw_flat_table take_buffer(reading *in)
{
    return sw_flat_root(&in->flat, take(in, take_size(in)));
}

static void read_features(sw_catboost *model, sw_flat_table trees)
{
    const size_t n_numbers = sw_flat_count(trees, TREES_NUMBERS);

    model->n_features = n_numbers + sw_flat_count(trees, TREES_CATEGORIES);
    model->features = sw_arena_alloc(model->arena, model->n_features, sizeof *model->features);
    for (size_t i = 0; model->features && i < n_numbers; i++) {
        const sw_flat_table own = sw_flat_item(trees, TREES_NUMBERS, i);

        model->features[i] = (sw_catboost_feature){
            .index = sw_flat_integer(own, NUMBER_INDEX, SW_FLAT_I32, -1),
            .column = sw_flat_integer(own, NUMBER_COLUMN, SW_FLAT_I32, -1),
            .name = sw_flat_string(own, NUMBER_NAME),
            .missing_above = sw_flat_integer(own, NUMBER_HAS_NANS, SW_FLAT_U8, 0) &&
                             sw_flat_integer(own, NUMBER_NANS, SW_FLAT_U8, 0) == NANS_AS_TRUE,
            .cuts = numbers_of(own, NUMBER_BORDERS, SW_FLAT_F32)};
    }

    size_t n_one_hot = 0; /* they are in the categories' order */

    for (size_t i = n_numbers; model->features && i < model->n_features; i++) {
        const sw_flat_table own = sw_flat_item(trees, TREES_CATEGORIES, i - n_numbers);
        const sw_flat_table one_hot = sw_flat_item(trees, TREES_ONE_HOT, n_one_hot);
        sw_catboost_feature *feature = &model->features[i];

        *feature = (sw_catboost_feature){sw_flat_integer(own, FEATURE_INDEX, SW_FLAT_I32, -1),
                                         sw_flat_integer(own, FEATURE_COLUMN, SW_FLAT_I32, -1),
                                         sw_flat_string(own, FEATURE_NAME), .categorical = true};
        if (sw_flat_integer(one_hot, ONE_HOT_INDEX, SW_FLAT_I32, -1) == feature->index) {
            feature->cuts = numbers_of(one_hot, ONE_HOT_HASHES, SW_FLAT_I32);
            n_one_hot++;
        }
    }
    trees.reader->damaged |= n_one_hot != sw_flat_count(trees, TREES_ONE_HOT);
}

/* A table's parts, then one more that holds the rest of what tells tables apart. */
static sw_span read_base(sw_flat_table base, sw_arena *arena)
{
    const sw_flat_table combination = sw_flat_child(base, BASE_COMBINATION);
    const sw_catboost_numbers labels = numbers_of(combination, COMBINED_LABELS, SW_FLAT_I32);
    size_t n_borders, n_equals, count = 0;

    /* These are pairs of an index and an operand. */
    const double *indices =
        sw_flat_numbers(combination, COMBINED_BORDERS, SW_FLAT_I32, 2, &n_borders);
    const double *borders =
        sw_flat_numbers(combination, COMBINED_BORDERS, SW_FLAT_F32, 2, &n_borders);
    const double *equals =
        sw_flat_numbers(combination, COMBINED_ONE_HOT, SW_FLAT_I32, 2, &n_equals);
    sw_catboost_part *parts =
        sw_arena_alloc(arena, labels.count + n_borders + n_equals + 1, sizeof *parts);

    if (arena->failed)
        return (sw_span){0};
    for (size_t i = 0; i < labels.count; i++)
        parts[count++] = (sw_catboost_part){SW_PART_LABEL, (int64_t)labels.items[i], 0};
    for (size_t i = 0; i < 2 * n_borders; i += 2)
        parts[count++] = (sw_catboost_part){SW_PART_ABOVE, (int64_t)indices[i], borders[i + 1]};
    for (size_t i = 0; i < 2 * n_equals; i += 2)
        parts[count++] = (sw_catboost_part){SW_PART_EQUAL, (int64_t)equals[i], equals[i + 1]};
    parts[count++] = (sw_catboost_part){sw_flat_integer(base, BASE_TYPE, SW_FLAT_U8, 0),
                                        sw_flat_integer(base, BASE_CLASSIFIER, SW_FLAT_I32, 0), 0};
    return (sw_span){(const char *)parts, count * sizeof *parts};
}

/* A bucket is a hash and its place among the counts, which are 32 bits each. */
static void read_entries(sw_flat_table own, sw_arena *arena, sw_catboost_table *table)
{
    const sw_span buckets = sw_flat_bytes(own, TABLE_BUCKETS),
                  blob = sw_flat_bytes(own, TABLE_COUNTS);
    const bool has_sums = table->type == SW_CTR_BINARIZED_MEAN || table->type == SW_CTR_FLOAT_MEAN;

    table->stride = table->type >= SW_CTR_COUNTER ? 1
                    : has_sums                    ? 2
                               : (size_t)sw_flat_integer(own, TABLE_CLASSES, SW_FLAT_U32, 0);

    const size_t most = table->stride ? blob.size / 4 / table->stride : 0;
    uint64_t *hashes = sw_arena_alloc(arena, most, sizeof *hashes);
    double *counts = sw_arena_alloc(arena, most * table->stride, sizeof *counts);

    table->hashes = hashes;
    table->counts = counts;
    for (size_t at = 0; !arena->failed && at + BUCKET_SIZE <= buckets.size; at += BUCKET_SIZE) {
        const size_t place = (size_t)sw_flat_decode(buckets.bytes + at + 8, SW_FLAT_U32);
        uint64_t hash;

        memcpy(&hash, buckets.bytes + at, sizeof hash);
        if (hash == SW_CATBOOST_NO_HASH)
            continue;
        if ((own.reader->damaged |= place >= most || table->n_entries == most))
            return;
        hashes[table->n_entries++] = hash;
        for (size_t k = 0; k < table->stride; k++)
            *counts++ = sw_flat_decode(blob.bytes + 4 * (place * table->stride + k),
                                       has_sums && k == 0 ? SW_FLAT_F32 : SW_FLAT_I32);
    }
}

/* Fills `places` with each table's number, by its base. */
static const sw_catboost_table *read_tables(reading *in, sw_map *places)
{
    sw_arena *arena = in->model.arena;
    const size_t stated = take_size(in);
    const size_t count = stated <= in->rest.size / BUCKET_SIZE ? stated : 0;
    sw_catboost_table *tables = sw_arena_alloc(arena, count, sizeof *tables);

    sw_map_create(places, count, arena);
    for (size_t i = 0; !arena->failed && !in->flat.damaged && i < count; i++) {
        const sw_flat_table own = take_buffer(in);
        const sw_span base = read_base(sw_flat_child(own, TABLE_BASE), arena);

        if (!base.bytes)
            break;
        tables[i].parts = (const void *)base.bytes;
        tables[i].n_parts = base.size / sizeof *tables[i].parts - 1;
        tables[i].type = tables[i].parts[tables[i].n_parts].kind;
        tables[i].denominator = sw_flat_number(own, TABLE_DENOMINATOR, SW_FLAT_I32, 0);
        read_entries(own, arena, &tables[i]);
        sw_map_set(places, base.bytes, base.size, (int32_t)i);
    }
    return tables;
}

static void read_ctrs(reading *in, sw_flat_table trees)
{
    sw_catboost *model = &in->model;
    sw_map places;

    if ((model->n_ctrs = sw_flat_count(trees, TREES_CTRS)) == 0)
        return;

    const sw_catboost_table *tables = read_tables(in, &places);

    model->ctrs = sw_arena_alloc(model->arena, model->n_ctrs, sizeof *model->ctrs);
    for (size_t i = 0; !in->flat.damaged && i < model->n_ctrs; i++) {
        const sw_flat_table feature = sw_flat_item(trees, TREES_CTRS, i);
        const sw_flat_table ctr = sw_flat_child(feature, CTR_FEATURE_CTR);
        const sw_span base = read_base(sw_flat_child(ctr, CTR_BASE), model->arena);
        const int32_t place = base.bytes ? sw_map_get(&places, base.bytes, base.size) : -1;

        if ((in->flat.damaged |= place < 0))
            return;
        model->ctrs[i] =
            (sw_catboost_ctr){&tables[place],
                              sw_flat_integer(ctr, CTR_TARGET_BORDER, SW_FLAT_I32, 0),
                              (float)sw_flat_number(ctr, CTR_NUMERATOR, SW_FLAT_F32, 0),
                              (float)sw_flat_number(ctr, CTR_DENOMINATOR, SW_FLAT_F32, 1),
                              (float)sw_flat_number(ctr, CTR_SHIFT, SW_FLAT_F32, 0),
                              (float)sw_flat_number(ctr, CTR_SCALE, SW_FLAT_F32, 1),
                              numbers_of(feature, CTR_FEATURE_BORDERS, SW_FLAT_F32)};
    }
}

static void read_metadata(sw_catboost *model, sw_flat_table core)
{
    for (size_t i = 0; i < sw_flat_count(core, CORE_METADATA); i++) {
        const sw_flat_table entry = sw_flat_item(core, CORE_METADATA, i);
        const char **text = sw_catboost_metadata(model, sw_flat_string(entry, ENTRY_KEY));

        if (text)
            *text = sw_flat_string(entry, ENTRY_VALUE);
    }
}

static void read_trees(reading *in, sw_flat_table trees)
{
    sw_catboost *model = &in->model;

    model->n_scores = (size_t)sw_flat_integer(trees, TREES_SCORES, SW_FLAT_U32, 0);
    model->scale = sw_flat_number(trees, TREES_SCALE, SW_FLAT_F64, 1);
    model->bias = numbers_of(trees, TREES_BIASES, SW_FLAT_F64);
    if (model->bias.count == 0) {
        const double bias = sw_flat_number(trees, TREES_BIAS, SW_FLAT_F64, 0);

        model->bias = (sw_catboost_numbers){1, sw_arena_copy(model->arena, &bias, 1, sizeof bias)};
    }
    in->splits = numbers_of(trees, TREES_SPLITS, SW_FLAT_U32);
    in->sizes = numbers_of(trees, TREES_SIZES, SW_FLAT_U32);
    in->starts = numbers_of(trees, TREES_STARTS, SW_FLAT_U32);
    in->values = numbers_of(trees, TREES_VALUES, SW_FLAT_F64);
    in->weights = numbers_of(trees, TREES_WEIGHTS, SW_FLAT_F64);
    in->leaves = numbers_of(trees, TREES_LEAVES, SW_FLAT_U32);
    in->steps.items = sw_flat_numbers(trees, TREES_STEPS, SW_FLAT_U16, 2, &in->steps.count);
    in->flat.damaged |= in->starts.count != in->sizes.count ||
                        in->leaves.count != in->steps.count ||
                        (in->steps.count > 0 && in->steps.count != in->splits.count);
}

static shapwise_status refuse_feature(const char *kind, sw_flat_table feature,
                                      shapwise_error *error)
{
    return sw_catboost_refuse(kind, sw_flat_string(feature, FEATURE_NAME),
                              sw_flat_integer(feature, FEATURE_COLUMN, SW_FLAT_I32, -1), error);
}

static shapwise_status read_binary(sw_tree_file *file, sw_forest_spec *spec, shapwise_error *error)
{
    reading *in = spec->context;

    in->model.arena = &file->arena;
    in->flat = sw_flat_reader_make(file->size, &file->arena);
    in->rest = sw_span_skip((sw_span){file->bytes, file->size}, strlen("CBM1"));

    const sw_flat_table core = take_buffer(in), trees = sw_flat_child(core, CORE_TREES);
    const char *version = sw_flat_string(core, CORE_VERSION);

    if (*version && strcmp(version, "FlabuffersModel_v1") != 0) /* as CatBoost spells it */
        return sw_fail(error, SHAPWISE_INVALID,
                       "its format is \"%.*s\", which is unknown; upgrade shapwise",
                       SW_QUOTED(sw_span_of(version)));
    if (sw_flat_count(trees, TREES_TEXTS) > 0)
        return refuse_feature("text", sw_flat_item(trees, TREES_TEXTS, 0), error);
    if (sw_flat_count(trees, TREES_EMBEDDINGS) > 0)
        return refuse_feature("embedding", sw_flat_item(trees, TREES_EMBEDDINGS, 0), error);
    read_metadata(&in->model, core);
    read_features(&in->model, trees);
    read_trees(in, trees);
    read_ctrs(in, trees);
    if (file->arena.failed)
        return sw_no_memory(error);
    if (in->flat.damaged || !*version || sw_flat_count(trees, TREES_ESTIMATED) > 0)
        return sw_damaged(error, "it is cut short, or its parts do not fit together");
    spec->n_trees = in->sizes.count;
    return sw_catboost_describe(&in->model, spec, error);
}

/* A node steps forward to each child. A step of 0 ends at the node's own leaf. */
static shapwise_status draft_steps(const reading *in, size_t start, size_t size, sw_arena *arena,
                                   sw_draft_tree *tree, shapwise_error *error)
{
    const size_t width = in->model.n_scores;

    if (!(tree->nodes = sw_arena_alloc(arena, 2 * size, sizeof *tree->nodes)))
        return sw_no_memory(error);
    tree->n_nodes = size;
    for (size_t i = 0; i < size; i++) {
        const double *steps = in->steps.items + 2 * (start + i);
        const size_t first = (size_t)in->leaves.items[start + i];
        const sw_catboost_numbers weight = slice(in->weights, first / width, 1);
        const sw_draft_node leaf = {slice(in->values, first, width).items,
                                    .cover = weight.count ? *weight.items : NAN};
        const bool has_leaf = steps[0] == 0 || steps[1] == 0;

        if ((has_leaf && !leaf.values) || fmax(steps[0], steps[1]) >= (double)(size - i))
            return sw_damaged(error, "a split leads to a node that does not exist");
        tree->nodes[i] = leaf;
        if (steps[0] == 0 && steps[1] == 0)
            continue;
        tree->nodes[i] =
            (sw_draft_node){.left = (int64_t)(steps[0] > 0 ? i + (size_t)steps[0] : tree->n_nodes),
                            .right = (int64_t)(steps[1] > 0 ? i + (size_t)steps[1] : tree->n_nodes),
                            .column = (int64_t)in->splits.items[start + i]};
        if (has_leaf)
            tree->nodes[tree->n_nodes++] = leaf;
    }
    return sw_catboost_finish_tree(&in->model, arena, tree, error);
}

static shapwise_status draft_tree(void *context, size_t number, sw_arena *arena,
                                  sw_draft_tree *tree, shapwise_error *error)
{
    reading *in = context;
    const size_t start = (size_t)in->starts.items[number], size = (size_t)in->sizes.items[number];
    const size_t first = in->next_leaf, width = in->model.n_scores;
    const sw_catboost_numbers splits = slice(in->splits, start, size);

    /* Trees in order share no nodes, so a small file cannot ask for many. */
    if (splits.count != size ||
        (number > 0 && (double)start < in->starts.items[number - 1] + in->sizes.items[number - 1]))
        return sw_damaged(error, "its splits are not its own");
    if (in->steps.count > 0)
        return draft_steps(in, start, size, arena, tree, error);

    const size_t n_leaves = (size_t)1 << sw_min_size(size, SW_CATBOOST_MAX_DEPTH);

    in->next_leaf += n_leaves;
    return sw_catboost_draft_oblivious(&in->model, splits,
                                       slice(in->values, first * width, n_leaves * width),
                                       slice(in->weights, first, n_leaves), arena, tree, error);
}

static bool recognises(const sw_tree_file *file)
{
    return sw_span_opens((sw_span){file->bytes, file->size}, "CBM1");
}

const sw_tree_format sw_catboost_binary_format = {recognises, read_binary, draft_tree,
                                                  .state_size = sizeof(reading)};
