/* XGBoost's models, from version 1.0, as save_model writes them in JSON or UBJSON.
 *
 * For a live model the Python package adds members to the document: "missing", its own marker;
 * "classifier"; and "labels", for each column null or a list that overrides the stored one. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "trees/readers/reader.h"
#include "trees/readers/ubjson.h"

enum { NEWEST_MAJOR_VERSION = 3 };

typedef enum { BASE_AS_IS, BASE_LOGIT, BASE_LOG } base_scale;

typedef struct {
    const char *name;
    sw_link link;
    base_scale base; /* how `base_score` becomes a raw score */
    bool binary;     /* with one score, it is a classifier of two classes */
} objective;

static const objective objectives[] = {
    {"binary:logistic", SW_LINK_SIGMOID, BASE_LOGIT, true},
    {"binary:logitraw", SW_LINK_SIGMOID, BASE_AS_IS, true},
    {"binary:hinge", SW_LINK_IDENTITY, BASE_AS_IS, true},
    {"multi:softprob", SW_LINK_SOFTMAX, BASE_AS_IS, false},
    {"multi:softmax", SW_LINK_SOFTMAX, BASE_AS_IS, false},
    {"reg:squarederror", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:linear", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:squaredlogerror", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:pseudohubererror", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:absoluteerror", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:quantileerror", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:expectileerror", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"reg:logistic", SW_LINK_SIGMOID, BASE_LOGIT, false},
    {"reg:gamma", SW_LINK_EXP, BASE_LOG, false},
    {"reg:tweedie", SW_LINK_EXP, BASE_LOG, false},
    {"count:poisson", SW_LINK_EXP, BASE_LOG, false},
    {"survival:cox", SW_LINK_EXP, BASE_LOG, false},
    {"survival:aft", SW_LINK_EXP, BASE_LOG, false},
    {"rank:pairwise", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"rank:ndcg", SW_LINK_IDENTITY, BASE_AS_IS, false},
    {"rank:map", SW_LINK_IDENTITY, BASE_AS_IS, false},
};

/* A model's document, and what is known of it so far. */
typedef struct {
    const json_object *document, *learner, *parameters, *booster, *trees;
    sw_numbers scores, weights; /* of each tree */
    int64_t version;            /* 10301 for 1.3.1 */
    size_t n_scores;
    sw_forest_spec *spec;
    sw_arena *arena;
} reading;

/* XGBoost treats a code from here on as no category. */
enum { CODE_LIMIT = 1 << 24 };

/* A tree's arrays over its nodes. The last two may be absent. */
enum { LEFT, RIGHT, COLUMNS, CONDITIONS, DEFAULT_LEFT, TYPES, COVERS, N_ARRAYS };

static const char *const array_keys[N_ARRAYS] = {
    "left_children", "right_children", "split_indices", "split_conditions",
    "default_left",  "split_type",     "sum_hessian"};

/* A parameter, which XGBoost writes as a string. SIZE_MAX if it is there but is not a count. */
static size_t count_of(const json_object *parameters, const char *key, size_t fallback)
{
    const char *text = sw_json_get_string(parameters, key, "");

    return sw_json_get(parameters, key) ? sw_span_count(sw_span_of(text)) : fallback;
}

/* ---- A tree ---- */

/* A split on categories gets a threshold of NaN, which the builder refuses unless a set follows. */
static shapwise_status read_splits(const sw_numbers *arrays, sw_draft_node *nodes,
                                   shapwise_error *error)
{
    for (size_t i = 0; i < arrays[LEFT].count; i++) {
        const int64_t default_left = sw_integer_at(&arrays[DEFAULT_LEFT], i);
        const int64_t type = arrays[TYPES].count > 0 ? sw_integer_at(&arrays[TYPES], i) : 0;
        const float condition = (float)sw_number_at(&arrays[CONDITIONS], i);

        if (default_left < 0 || default_left > 1 || type < 0 || type > 1)
            return sw_damaged(error, "node %zu has an unknown kind of split", i);
        nodes[i] = (sw_draft_node){
            .cover = (float)sw_number_at(&arrays[COVERS], i),
            .left = sw_integer_at(&arrays[LEFT], i),
            .right = sw_integer_at(&arrays[RIGHT], i),
            .column = sw_integer_at(&arrays[COLUMNS], i),
            .missing_left = default_left,
            .threshold = type == 0 ? nextafterf(condition, -INFINITY) : NAN, /* it tests x < t */
        };
    }
    return SHAPWISE_OK;
}

static shapwise_status read_sets(const json_object *tree, const sw_numbers *arrays, sw_arena *arena,
                                 sw_draft_node *nodes, shapwise_error *error)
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

        if (owner >= arrays[LEFT].count || nodes[owner].codes || start < used ||
            start > codes.count || size > codes.count - start)
            return sw_damaged(error, "its sets of categories do not match its nodes");
        if (sw_integer_at(&arrays[TYPES], owner) == 1) { /* XGBoost sends members right, we left */
            nodes[owner].left = sw_integer_at(&arrays[RIGHT], owner);
            nodes[owner].right = sw_integer_at(&arrays[LEFT], owner);
            nodes[owner].missing_left = !nodes[owner].missing_left;
            nodes[owner].codes = members + start;
            nodes[owner].n_codes = size;
        }
        used = start + size;
    }
    return SHAPWISE_OK;
}

/* A single value is a leaf's condition. Vectors are rows of `leaf_weights`, which a leaf's right
 * child numbers, or before XGBoost 3.2 rows of `base_weights`, one for each node. */
static shapwise_status read_leaves(const json_object *tree, const sw_numbers *arrays, size_t width,
                                   double weight, sw_arena *arena, sw_draft_node *nodes,
                                   shapwise_error *error)
{
    const bool numbered = width > 1 && sw_json_get(tree, "leaf_weights");
    const sw_numbers source = width == 1 ? arrays[CONDITIONS]
                              : numbered ? sw_numbers_of(tree, "leaf_weights")
                                         : sw_numbers_of(tree, "base_weights");
    const size_t n_rows = width > 1 ? source.count / width : source.count;
    double *values = sw_arena_alloc(arena, source.count, sizeof *values);

    if (!values)
        return sw_no_memory(error);
    for (size_t i = 0, n_leaves = 0; i < arrays[LEFT].count; i++) {
        if (sw_integer_at(&arrays[LEFT], i) != -1)
            continue;

        const uint64_t row = numbered ? (uint64_t)sw_integer_at(&arrays[RIGHT], i) : i;

        if (row >= n_rows || ++n_leaves > n_rows)
            return sw_damaged(error, "leaf %zu has no values", i);
        for (size_t at = row * width; at < (row + 1) * width; at++)
            values[at] = weight * (float)sw_number_at(&source, at);
        nodes[i].values = values + row * width;
    }
    return SHAPWISE_OK;
}

static shapwise_status draft_tree(void *context, size_t number, sw_arena *arena,
                                  sw_draft_tree *draft, shapwise_error *error)
{
    /* A random forest's trees are stored score by score, and we keep them member by member. */
    const reading *in = context;
    const size_t n_members = sw_max_size(in->spec->n_members, 1),
                 each = in->spec->n_trees / n_members;
    const size_t t = number % each * n_members + number / each;
    const json_object *tree = json_object_array_get_idx(in->trees, t);
    const double weight = t < in->weights.count ? (float)sw_number_at(&in->weights, t) : 1;
    sw_numbers arrays[N_ARRAYS];
    shapwise_status status;

    for (size_t i = 0; i < N_ARRAYS; i++) {
        arrays[i] = sw_numbers_of(tree, array_keys[i]);
        if (arrays[i].count != arrays[LEFT].count && (i < TYPES || arrays[i].count > 0))
            return sw_damaged(error, "%s has %zu items for %zu nodes", array_keys[i],
                              arrays[i].count, arrays[LEFT].count);
    }
    draft->n_nodes = arrays[LEFT].count;
    draft->score = (size_t)sw_integer_at(&in->scores, t);
    draft->width = sw_max_size(count_of(sw_json_get(tree, "tree_param"), "size_leaf_vector", 1), 1);
    if (!(draft->nodes = sw_arena_alloc(arena, draft->n_nodes, sizeof *draft->nodes)))
        return sw_no_memory(error);
    if ((status = read_splits(arrays, draft->nodes, error)) ||
        (status = read_sets(tree, arrays, arena, draft->nodes, error)))
        return status;
    return read_leaves(tree, arrays, draft->width, weight, arena, draft->nodes, error);
}

/* ---- The columns ---- */

/* XGBoost's numbers for the types of labels that are not strings. */
enum { TYPE_F32 = 7, TYPE_F64 = 8, TYPE_U8 = 10, TYPE_U64 = 16 };

/* A column costs memory even if nothing in the file speaks of it. */
enum { MOST_UNLISTED_COLUMNS = 1 << 18 };

static json_object *item_at(const json_object *array, size_t at)
{
    return at < sw_json_length(array) ? json_object_array_get_idx(array, at) : NULL;
}

static const char *string_at(const json_object *array, size_t at)
{
    json_object *item = item_at(array, at);

    return json_object_is_type(item, json_type_string) ? json_object_get_string(item) : NULL;
}

static const char *number_label(const sw_numbers *values, size_t code, int64_t type,
                                sw_arena *arena)
{
    const int64_t integer = sw_integer_at(values, code);
    char text[SW_NUMBER_SIZE];

    if (type == TYPE_F32 || type == TYPE_F64) {
        const double number = sw_number_at(values, code);

        sw_number_format(type == TYPE_F32 ? (float)number : number, text);
        return sw_arena_strdup(arena, text);
    }

    /* Unsigned labels, every other type from 8 to 64 bits, are written as signed numbers. */
    if (type >= TYPE_U8 && type <= TYPE_U64 && type % 2 == 0)
        return sw_arena_printf(arena, "%" PRIu64,
                               (uint64_t)integer &
                                   UINT64_MAX >> (64 - (8 << (type - TYPE_U8) / 2)));
    return sw_arena_printf(arena, "%" PRId64, integer);
}

/* NULL if the offsets do not fit the bytes. */
static const char *text_label(const sw_numbers *offsets, const sw_numbers *bytes, size_t code,
                              sw_arena *arena)
{
    const uint64_t start = (uint64_t)sw_integer_at(offsets, code),
                   end = (uint64_t)sw_integer_at(offsets, code + 1);
    char *label =
        start <= end && end <= bytes->count ? sw_arena_alloc(arena, end - start + 1, 1) : NULL;

    for (size_t at = start; label && at < end; at++)
        label[at - start] = (char)sw_integer_at(bytes, at);
    return label;
}

/* Before 3.4, XGBoost measured a pandas label as it was, but cut the UTF-8 of its str(). That is
 * longer beyond ASCII, and for bytes, which it spelled b'so'. The last labels were lost. */
static bool survives_old_versions(const sw_numbers *bytes)
{
    const int64_t second = sw_integer_at(bytes, 1);

    if (sw_integer_at(bytes, 0) == 'b' && (second == '\'' || second == '"'))
        return false;
    for (size_t at = 0; at < bytes->count; at++)
        if ((uint64_t)sw_integer_at(bytes, at) > 127)
            return false;
    return true;
}

/* `given` is NULL, or the Python package's list, which overrides the stored `encoding`. */
static shapwise_status read_labels(const reading *in, const json_object *given,
                                   const json_object *encoding, sw_column *column,
                                   shapwise_error *error)
{
    const sw_numbers offsets = sw_numbers_of(encoding, "offsets"),
                     values = sw_numbers_of(encoding, "values");
    const int64_t type = sw_json_get_integer(encoding, "type", 0);
    const size_t count = given               ? sw_json_length(given)
                         : offsets.count > 0 ? offsets.count - 1
                                             : values.count;
    const char **labels = sw_arena_alloc(in->arena, count, sizeof *labels);

    if (!given && in->version < 30400 && offsets.count > 0 && !survives_old_versions(&values))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "before 3.4, XGBoost garbles labels of bytes or beyond ASCII, as column %.80s has; in "
            "Python, call shapwise.save_model with the model and its data frame, or "
            "train with XGBoost 3.4 or later",
            column->name ? column->name : "without a name");
    for (size_t code = 0; labels && code < count; code++) {
        labels[code] = given               ? string_at(given, code)
                       : offsets.count > 0 ? text_label(&offsets, &values, code, in->arena)
                                           : number_label(&values, code, type, in->arena);
        if (!labels[code] && !in->arena->failed)
            return sw_damaged(error, "its categories' labels are cut short");
    }
    column->n_labels = count;
    column->labels = labels;
    column->unseen = (double)count;
    column->categorical |= count > 0;
    return in->arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static shapwise_status read_columns(const reading *in, shapwise_error *error)
{
    const json_object *names = sw_json_get(in->learner, "feature_names"),
                      *types = sw_json_get(in->learner, "feature_types"),
                      *labels = sw_json_get(in->document, "labels"),
                      *encodings = sw_json_get(sw_json_get(in->booster, "cats"), "enc");
    const size_t count = in->spec->signature.n_columns;
    const size_t listed = sw_max_size(sw_json_length(names), sw_json_length(labels));

    if (sw_json_length(names) > 0 && sw_json_length(names) != count)
        return sw_damaged(error, "it has %zu names for %zu columns", sw_json_length(names), count);
    if (count > sw_max_size(listed, MOST_UNLISTED_COLUMNS))
        return sw_fail(error, SHAPWISE_INVALID,
                       "it declares %zu columns without names, and a file may have %d; if that is "
                       "right, load it in XGBoost and call shapwise.save_model",
                       count, MOST_UNLISTED_COLUMNS);

    sw_column *columns = sw_arena_alloc(in->arena, count, sizeof *columns);
    shapwise_status status = columns ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        const char *type = string_at(types, i);

        columns[i].name = string_at(names, i);
        columns[i].categorical = type && strcmp(type, "c") == 0;
        if (item_at(labels, i) || item_at(encodings, i))
            status = read_labels(in, item_at(labels, i), item_at(encodings, i), &columns[i], error);
    }
    in->spec->signature.columns = columns;
    return status;
}

/* ---- The model ---- */

/* A checkpoint, which pickles also hold, wraps the model with its training settings. */
static const json_object *unwrap(const json_object *document)
{
    const json_object *model = sw_json_get(document, "Model");

    return model ? model : document;
}

static bool recognises(const sw_tree_file *file)
{
    return sw_json_get(unwrap(file->json), "learner") != NULL;
}

static shapwise_status read_version(const json_object *model, reading *in, shapwise_error *error)
{
    const sw_numbers version = sw_numbers_of(model, "version");

    for (size_t i = 0; i < 3; i++) {
        const int64_t part = sw_integer_at(&version, i);

        if (part < 0 || part > 99)
            return sw_damaged(error, "it does not give XGBoost's version");
        in->version = 100 * in->version + part;
    }
    if (in->version / 10000 > NEWEST_MAJOR_VERSION)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it is from XGBoost %d, and this shapwise reads up to XGBoost %d; upgrade "
                       "shapwise",
                       (int)(in->version / 10000), NEWEST_MAJOR_VERSION);
    return SHAPWISE_OK;
}

/* DART has kept its trees and their weights in different places, and under different names. */
static shapwise_status find_trees(reading *in, shapwise_error *error)
{
    const json_object *outer = sw_json_get(in->learner, "gradient_booster");
    const json_object *inner = sw_json_get(outer, "gbtree");

    if (strcmp(sw_json_get_string(outer, "name", ""), "gblinear") == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it is a linear model (gblinear), with no trees; in Python, explain its "
                       "predict function against a background");
    in->booster = sw_json_get(inner ? inner : outer, "model");
    if (!in->booster)
        return sw_fail(error, SHAPWISE_INVALID,
                       "it holds XGBoost's settings but no trees; write it with save_model");
    in->trees = sw_json_get(in->booster, "trees");
    in->spec->n_trees = sw_json_length(in->trees);
    in->scores = sw_numbers_of(in->booster, "tree_info");
    in->weights =
        sw_numbers_of(sw_json_get(outer, "weight_drop") ? outer : in->booster, "weight_drop");
    if (in->scores.count != in->spec->n_trees)
        return sw_damaged(error, "it has %zu trees, but tree_info lists %zu", in->spec->n_trees,
                          in->scores.count);
    return SHAPWISE_OK;
}

/* In float32, as in XGBoost: near a probability of 1 that moves the result visibly. The logarithm
 * is taken in float64, so that its rounding, and the model's identity, are alike on all systems. */
static float raw_base(const reading *in, base_scale scale, float base)
{
    if (scale == BASE_AS_IS)
        return base;
    if (scale == BASE_LOG)
        return (float)log((double)base);
    if (in->version >= 30200)
        base = fminf(fmaxf(base, 1e-6F), 1 - 1e-6F);
    return (float)-log((double)(1 / base - 1));
}

/* `base_score` is one number for all scores or, from XGBoost 3.1, a list in brackets. */
static shapwise_status read_base(reading *in, base_scale scale, shapwise_error *error)
{
    const char *const separators = "[], ";
    const char *text = sw_json_get_string(in->parameters, "base_score", "");
    double *base = sw_arena_alloc(in->arena, in->n_scores, sizeof *base);
    size_t count = 0;

    if (!base)
        return sw_no_memory(error);
    while (*(text += strspn(text, separators))) {
        const size_t size = strcspn(text, separators);
        double number;

        if (count == in->n_scores || !sw_number_parse(text, size, &number) || isnan(number))
            break;
        base[count++] = raw_base(in, scale, (float)number);
        text += size;
    }
    if (*text || (count != 1 && count != in->n_scores))
        return sw_damaged(error, "its base_score is not a number for each output");
    while (count < in->n_scores)
        base[count++] = base[0];
    in->spec->base = base;
    return SHAPWISE_OK;
}

static bool orders_outputs(const reading *in, const char *name)
{
    return strcmp(name, "reg:expectileerror") == 0 ||
           (strcmp(name, "reg:quantileerror") == 0 && in->version >= 30400);
}

static bool is_classifier(const reading *in)
{
    const json_object *attributes = sw_json_get(in->learner, "attributes");

    return sw_json_get(in->document, "classifier") ||
           strstr(sw_json_get_string(attributes, "scikit_learn", ""), "\"classifier\"") != NULL;
}

static shapwise_status read_objective(reading *in, shapwise_error *error)
{
    static const char *const second_class[] = {"1"}; /* which a classifier's lone score is for */
    const char *name = sw_json_get_string(sw_json_get(in->learner, "objective"), "name", "");
    const objective *known = objectives;
    sw_signature *signature = &in->spec->signature;

    while (known < objectives + SW_LENGTH(objectives) && strcmp(known->name, name) != 0)
        known++;
    if (known == objectives + SW_LENGTH(objectives))
        return sw_refuse_objective(sw_span_of(name), error);
    if (in->n_scores > 1 && orders_outputs(in, name))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "XGBoost forces its quantiles or expectiles into order, so they are not sums "
            "of trees; train a model for each, or in Python explain its predict function against a "
            "background");
    signature->link = known->link;
    signature->two_classes = known->binary && in->n_scores == 1;
    signature->n_outputs = signature->two_classes ? 2 : in->n_scores;
    if (count_of(in->parameters, "num_class", 0) > 1)
        signature->relation = SHAPWISE_OUTPUTS_EXCLUSIVE;
    if (signature->n_outputs == 1 && (known->link == SW_LINK_SIGMOID || is_classifier(in)))
        signature->outputs = second_class;

    const bool old_raw = strcmp(name, "binary:logitraw") == 0 && in->version < 10301;

    return read_base(in, old_raw ? BASE_LOGIT : known->base, error);
}

/* The trees that each round grows for each score. Before XGBoost 1.6 only the attributes tell. */
static size_t parallel_trees(const reading *in)
{
    const json_object *attributes = sw_json_get(in->learner, "attributes");
    const size_t best = count_of(attributes, "best_iteration", SIZE_MAX);
    const size_t limit = count_of(attributes, "best_ntree_limit", SIZE_MAX);
    size_t inferred = 1;

    if (in->n_scores > 1)
        while (sw_integer_at(&in->scores, inferred) == 0)
            inferred++;
    else if (best != SIZE_MAX && limit != SIZE_MAX)
        inferred = sw_max_size(limit / (best + 1), 1);
    return count_of(sw_json_get(in->booster, "gbtree_model_param"), "num_parallel_tree", inferred);
}

/* How many trees the first `rounds` grew; all, if there were fewer rounds. */
static size_t trees_after(const reading *in, size_t rounds)
{
    const sw_numbers ends = sw_numbers_of(in->booster, "iteration_indptr");
    const double count = ends.count > 0
                             ? sw_number_at(&ends, rounds)
                             : (double)rounds * (double)in->n_scores * (double)parallel_trees(in);

    return count >= 0 && count < (double)in->spec->n_trees ? (size_t)count : in->spec->n_trees;
}

static shapwise_status choose_trees(reading *in, const char *iterations, shapwise_error *error)
{
    const json_object *attributes = sw_json_get(in->learner, "attributes");
    const size_t best = count_of(attributes, "best_iteration", INT32_MAX);
    const size_t parallel = parallel_trees(in);

    if (best == SIZE_MAX || parallel == 0 || parallel == SIZE_MAX)
        return sw_damaged(error, "its best_iteration or num_parallel_tree is not a count");
    if (!iterations)
        iterations = "best";
    if (trees_after(in, best + 1) < in->spec->n_trees) {
        in->spec->iterations = iterations;
        if (strcmp(iterations, "best") == 0)
            in->spec->n_trees = trees_after(in, best + 1);
    }

    /* One round of parallel trees is a random forest. */
    if (parallel > 1 && trees_after(in, 1) == in->spec->n_trees &&
        in->spec->n_trees % parallel == 0)
        in->spec->n_members = parallel;
    return SHAPWISE_OK;
}

static shapwise_status read_spec(reading *in, shapwise_error *error)
{
    const double marker = sw_json_get_number(in->document, "missing", NAN);
    shapwise_status status;

    in->spec->library = "xgboost";
    if (!sw_json_get(in->document, "labels"))
        in->spec->note = "XGBoost's files record neither a custom missing marker nor the use of "
                         "base_margin. Give a marker with --missing, and a margin with --offset.";
    in->spec->input = (sw_input_rules){.single = true,
                                       .codes = SW_CODES_FLOOR,
                                       .has_marker = !isnan(marker),
                                       .marker = marker,
                                       .absent_is_missing = true};
    in->spec->signature.n_columns = count_of(in->parameters, "num_feature", SIZE_MAX);
    in->n_scores = sw_max_size(count_of(in->parameters, "num_class", 0),
                               count_of(in->parameters, "num_target", 1));
    if (in->spec->signature.n_columns == SIZE_MAX || in->n_scores == SIZE_MAX)
        return sw_damaged(error, "it does not count its columns and outputs");
    if ((status = sw_forest_check_counts(in->spec->signature.n_columns, in->n_scores, error)) ||
        (status = read_objective(in, error)))
        return status;
    in->spec->offset_weight = 1;
    if (in->spec->n_offsets > 0) /* a base margin replaces the base score */
        in->spec->base = NULL;
    return read_columns(in, error);
}

static shapwise_status read_xgboost(sw_tree_file *file, sw_forest_spec *spec, shapwise_error *error)
{
    reading *in = spec->context;
    shapwise_status status;

    *in = (reading){.document = file->json, .spec = spec, .arena = &file->arena};
    in->learner = sw_json_get(unwrap(file->json), "learner");
    in->parameters = sw_json_get(in->learner, "learner_model_param");
    if ((status = read_version(unwrap(file->json), in, error)) ||
        (status = find_trees(in, error)) || (status = read_spec(in, error)))
        return status;
    return choose_trees(in, file->options->iterations, error);
}

const sw_tree_format sw_xgboost_format = {recognises, read_xgboost, draft_tree, sizeof(reading),
                                          .takes_iterations = true};
