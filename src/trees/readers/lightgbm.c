/* LightGBM's text models, as save_model writes them. The Python package adds a last line,
 * `outputs:` and a JSON list, for a live model's classes. */
#include <math.h>
#include <string.h>

#include "trees/readers/reader.h"

enum { NEWEST_VERSION = 4 };

static const struct {
    const char *name;
    sw_link link;
} objectives[] = {
    {"binary", SW_LINK_SIGMOID},
    {"multiclass", SW_LINK_SOFTMAX},
    {"multiclassova", SW_LINK_SIGMOID},
    {"regression", SW_LINK_IDENTITY},
    {"regression_l1", SW_LINK_IDENTITY},
    {"huber", SW_LINK_IDENTITY},
    {"fair", SW_LINK_IDENTITY},
    {"quantile", SW_LINK_IDENTITY},
    {"mape", SW_LINK_IDENTITY},
    {"poisson", SW_LINK_EXP},
    {"gamma", SW_LINK_EXP},
    {"tweedie", SW_LINK_EXP},
    {"cross_entropy", SW_LINK_SIGMOID},
    {"cross_entropy_lambda", SW_LINK_SOFTPLUS},
    {"lambdarank", SW_LINK_IDENTITY},
    {"rank_xendcg", SW_LINK_IDENTITY},
    {"custom", SW_LINK_IDENTITY},
};

/* A model's text, and what is known of it so far. */
typedef struct {
    sw_span header, body, footer; /* before the trees, the trees to come, and after them */
    size_t n_scores;
    double scale; /* of every leaf */

    /* Whether each column has a split that takes zero as missing, and one that takes only NaN. */
    bool *zero_is_missing, *only_nan_is_missing;
    sw_forest_spec *spec;
    sw_arena *arena;
} reading;

/* Takes the lines before the next tree, or the end of the trees, off the front of `rest`. */
static sw_span take_section(sw_span *rest)
{
    const sw_span all = *rest;

    for (sw_span after = *rest; after.size > 0; *rest = after) {
        const sw_span line = sw_span_line(&after);

        if (sw_span_opens(line, "Tree=") || sw_span_equals(line, "end of trees"))
            break;
    }
    return (sw_span){all.bytes, all.size - rest->size};
}

/* ---- A tree ---- */

/* The parts of `decision_type`. */
enum { IS_CATEGORICAL = 1, DEFAULT_LEFT = 2, MISSING_SHIFT = 2 };
enum { MISSING_NONE, MISSING_ZERO, MISSING_NAN };

/* One tree's text and arrays. After a failure, further reads do nothing. */
typedef struct {
    sw_span text;
    sw_arena *arena;
    shapwise_status status;
    shapwise_error *error;

    size_t n_splits, n_sets;
    const double *columns, *thresholds, *decisions, *left, *right, *split_counts;
    const double *leaf_counts, *set_ends, *set_words;
    double *values;
} tree_text;

/* Reads a line of `count` numbers. Integers must lie within 32 bits. */
static double *read_array(tree_text *in, const char *key, size_t count, bool integers)
{
    sw_span rest = sw_span_field(in->text, key);

    if (in->status != SHAPWISE_OK)
        return NULL;

    double *numbers = count <= rest.size ? sw_arena_alloc(in->arena, count, sizeof *numbers) : NULL;
    bool good = numbers != NULL;

    for (size_t i = 0; good && i < count; i++) {
        const double number = numbers[i] = sw_span_number(sw_span_word(&rest));

        good = integers ? number == floor(number) && fabs(number) <= UINT32_MAX : !isnan(number);
    }
    if (in->arena->failed)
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

    double *members = sw_arena_alloc(in->arena, count, sizeof *members);

    if (!members)
        return sw_no_memory(in->error);
    for (size_t i = 0; i < n_words; i++)
        for (uint32_t bits = (uint32_t)(int64_t)words[i]; bits; bits &= bits - 1)
            members[node->n_codes++] = (double)(32 * i + (size_t)__builtin_ctz(bits));
    node->codes = members;
    return SHAPWISE_OK;
}

/* LightGBM reads a tiny cell as 0, so a tiny threshold must put all tiny cells on zero's side. */
static double flushed_threshold(double threshold)
{
    if (threshold < -SW_NEARLY_ZERO || threshold > SW_NEARLY_ZERO)
        return threshold;
    return threshold < 0 ? nextafter(-SW_NEARLY_ZERO, -INFINITY) : SW_NEARLY_ZERO;
}

static shapwise_status read_test(const reading *model, double threshold, unsigned decision,
                                 sw_draft_node *node, shapwise_error *error)
{
    const unsigned missing = decision >> MISSING_SHIFT;
    const size_t column = (size_t)node->column;

    node->threshold = flushed_threshold(threshold);
    node->missing_left = missing == MISSING_NONE ? threshold >= 0 : decision & DEFAULT_LEFT;
    if (column >= model->spec->signature.n_columns) /* which the builder refuses */
        return SHAPWISE_OK;
    model->zero_is_missing[column] |= missing == MISSING_ZERO;
    model->only_nan_is_missing[column] |= missing == MISSING_NAN;
    if (model->zero_is_missing[column] && model->only_nan_is_missing[column])
        return sw_fail(error, SHAPWISE_INVALID,
                       "only some of its trees take 0 as missing in column %.80s, which is not "
                       "supported; train all with the same zero_as_missing",
                       model->spec->signature.columns[column].name);
    return SHAPWISE_OK;
}

static shapwise_status read_splits(const reading *model, tree_text *in, sw_draft_node *nodes)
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
            status = read_test(model, in->thresholds[i], decision, &nodes[i], in->error);
        else if (set < in->n_sets && in->thresholds[i] == (double)set)
            status = read_set(in, set++, &nodes[i]);
        else
            status = sw_damaged(in->error, "split %zu has no set of categories", i);
    }
    return status;
}

static shapwise_status draft_tree(void *context, size_t number, sw_arena *arena,
                                  sw_draft_tree *tree, shapwise_error *error)
{
    reading *model = context;
    tree_text in = {.arena = arena, .error = error};

    sw_span_line(&model->body);
    in.text = take_section(&model->body);
    in.n_sets = sw_span_count(sw_span_field(in.text, "num_cat="));

    const size_t n_leaves = sw_span_count(sw_span_field(in.text, "num_leaves="));

    if (sw_span_equals(sw_span_field(in.text, "is_linear="), "1"))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "it has linear leaves, which have no exact method; train without "
            "linear_tree, or in Python explain its predict function against a background");
    if (n_leaves == 0 || n_leaves == SIZE_MAX || in.n_sets == SIZE_MAX)
        return sw_damaged(error, "it does not count its leaves and sets");
    in.n_splits = n_leaves - 1;
    read_arrays(&in);
    if (in.status != SHAPWISE_OK)
        return in.status;
    *tree = (sw_draft_tree){NULL, in.n_splits + n_leaves, number % model->n_scores, 1};
    if (!(tree->nodes = sw_arena_alloc(arena, tree->n_nodes, sizeof *tree->nodes)))
        return sw_no_memory(error);
    for (size_t i = 0; i < n_leaves; i++) {
        const double cover = in.leaf_counts ? in.leaf_counts[i] : NAN;

        in.values[i] *= model->scale;
        tree->nodes[in.n_splits + i] =
            (sw_draft_node){.values = &in.values[i], .cover = n_leaves == 1 ? 1 : cover};
    }
    return read_splits(model, &in, tree->nodes);
}

/* ---- The columns ---- */

/* LightGBM keeps the labels of a data frame's category columns in order, but not which columns
 * those were. Ordered ones are split as numbers, and plain numbers can be declared categories, so
 * all that is sure is that a list's column saw no code beyond it.
 *
 * By LightGBM's default every declared column has a list. That is assumed only where a mistake
 * cannot pass unseen: for words, which no column of numbers takes, and for labels that equal their
 * codes. Whatever doubt remains is the user's to settle. */

enum { MOST_TABLE_CELLS = 1 << 24, IMPOSSIBLE = INT32_MIN / 2 };

typedef struct {
    const json_object *lists;
    sw_arena *arena;
    sw_column *columns;
    double *highest;         /* by column, from highest_code */
    bool by_default;         /* whether to prefer declared columns */
    size_t n_lists, n_spare; /* n_spare columns get no list */
    int32_t *best;           /* [n_lists + 1][n_spare + 1]: the best fit of all that remains */
} matching;

/* The largest code that a column saw; NaN if its cells cannot be codes, and -infinity if it was
 * constant. `info` is from `feature_infos`: "none", "[least:most]", or codes joined by colons. */
static double highest_code(sw_span info, sw_column *column)
{
    double highest = 0;

    if (sw_span_equals(info, "none"))
        return -INFINITY;
    if (sw_span_opens(info, "[")) {
        const size_t least = sw_span_count(sw_span_skip(sw_span_take(&info, ':'), 1));
        const size_t most = sw_span_count(sw_span_take(&info, ']'));

        return least == SIZE_MAX || most == SIZE_MAX ? NAN : (double)most;
    }
    column->categorical = true;
    while (info.size > 0)
        highest = fmax(highest, sw_span_number(sw_span_take(&info, ':')));
    return highest;
}

static int32_t fit(const matching *match, size_t list, size_t column)
{
    const double n_labels = (double)sw_json_length(json_object_array_get_idx(match->lists, list));

    return match->highest[column] < n_labels
               ? match->by_default && match->columns[column].categorical
               : IMPOSSIBLE;
}

static int32_t *best_at(const matching *match, size_t list, size_t skipped)
{
    return &match->best[list * (match->n_spare + 1) + skipped];
}

static int32_t after_taking(const matching *match, size_t list, size_t skipped)
{
    const int32_t here = fit(match, list, list + skipped),
                  rest = *best_at(match, list + 1, skipped);

    return here < 0 || rest < 0 ? IMPOSSIBLE : here + rest;
}

static int32_t after_skipping(const matching *match, size_t list, size_t skipped)
{
    return skipped < match->n_spare ? *best_at(match, list, skipped + 1) : IMPOSSIBLE;
}

static void fill_table(const matching *match)
{
    for (size_t list = match->n_lists; list-- > 0;)
        for (size_t skipped = match->n_spare + 1; skipped-- > 0;) {
            const int32_t take = after_taking(match, list, skipped),
                          skip = after_skipping(match, list, skipped);

            *best_at(match, list, skipped) = take > skip ? take : skip;
        }
}

/* A label as Python prints it. */
static const char *label_text(json_object *label)
{
    if (json_object_is_type(label, json_type_boolean))
        return json_object_get_boolean(label) ? "True" : "False";
    return label ? json_object_get_string(label) : "None";
}

static void give_labels(const matching *match, size_t list, size_t column)
{
    const json_object *items = json_object_array_get_idx(match->lists, list);
    const size_t count = sw_json_length(items);
    const char **labels = sw_arena_alloc(match->arena, count, sizeof *labels);

    for (size_t i = 0; labels && i < count; i++)
        labels[i] = label_text(json_object_array_get_idx(items, i));
    match->columns[column] =
        (sw_column){match->columns[column].name, count, labels, NAN, .categorical = true};
}

static bool could_pass_as_numbers(const json_object *list)
{
    bool some_number = false, all_codes = true;

    for (size_t i = 0; i < sw_json_length(list); i++) {
        json_object *label = json_object_array_get_idx(list, i);
        const double number = json_object_is_type(label, json_type_boolean)
                                  ? json_object_get_boolean(label)
                                  : sw_span_number(sw_span_of(label_text(label)));

        some_number |= !isnan(number);
        all_codes &= number == (double)i;
    }
    return some_number && !all_codes;
}

/* Among columns that no tree uses, it is all the same which gets the list. */
static bool could_matter(const matching *match, size_t list, size_t first, size_t last)
{
    for (size_t column = first; column <= last; column++)
        if (!isinf(match->highest[column]) && fit(match, list, column) >= 0)
            return true;
    return false;
}

/* Follows the earliest and the latest of the best matchings, which must agree. */
static shapwise_status find_owners(const matching *match, shapwise_error *error)
{
    fill_table(match);
    if (*best_at(match, 0, 0) < 0)
        return sw_damaged(error, "the lists of pandas_categorical do not fit its columns");
    for (size_t list = 0, early = 0, late = 0; list < match->n_lists; list++) {
        const json_object *labels = json_object_array_get_idx(match->lists, list);

        while (after_taking(match, list, early) < *best_at(match, list, early))
            early++;
        while (after_skipping(match, list, late) == *best_at(match, list, late))
            late++;
        if (early != late && (match->by_default || could_pass_as_numbers(labels)) &&
            could_matter(match, list, list + early, list + late))
            return sw_fail(error, SHAPWISE_INVALID,
                           "LightGBM does not record whether the labels that start with "
                           "\"%.40s\" belong to column %.80s or %.80s; name all %zu of the columns "
                           "that had the dtype category in --category-columns",
                           label_text(json_object_array_get_idx(labels, 0)),
                           match->columns[list + early].name, match->columns[list + late].name,
                           match->n_lists);
        if (match->by_default)
            give_labels(match, list, list + early);
    }
    return SHAPWISE_OK;
}

static shapwise_status infer_owners(matching *match, shapwise_error *error)
{
    if (match->n_lists + 1 > MOST_TABLE_CELLS / (match->n_spare + 1))
        return sw_fail(error, SHAPWISE_INVALID,
                       "it has too many category columns to match; name them in "
                       "--category-columns");
    match->best =
        sw_arena_alloc(match->arena, (match->n_lists + 1) * (match->n_spare + 1), sizeof(int32_t));
    if (!match->best)
        return sw_no_memory(error);

    const shapwise_status status = find_owners(match, error);

    match->by_default = true;
    return status == SHAPWISE_OK ? find_owners(match, error) : status;
}

/* LightGBM stores a name's spaces as underscores. */
static bool is_named(const char *stored, const sw_strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *a = stored, *b = names->items[i];

        while (*a && *a == (*b == ' ' ? '_' : *b))
            a++, b++;
        if (!*a && !*b)
            return true;
    }
    return false;
}

static shapwise_status take_owners(const matching *match, const sw_strings *names,
                                   shapwise_error *error)
{
    size_t count = 0;

    for (size_t column = 0; column < match->n_lists + match->n_spare; column++) {
        if (!is_named(match->columns[column].name, names))
            continue;
        if (count < match->n_lists && fit(match, count, column) < 0)
            return sw_fail(error, SHAPWISE_USAGE,
                           "column %.80s cannot have been category column number %zu, whose labels "
                           "are too few for its cells; check --category-columns",
                           match->columns[column].name, count + 1);
        if (count < match->n_lists)
            give_labels(match, count, column);
        count++;
    }
    if (count != match->n_lists || count != names->count)
        return sw_fail(error, SHAPWISE_USAGE,
                       "it was trained with %zu columns of the dtype category, and "
                       "--category-columns names %zu of its columns; name just those",
                       match->n_lists, count);
    return SHAPWISE_OK;
}

/* A constant column's range does not show that it is a category, but the parameters do. */
static void mark_declared(sw_span footer, sw_column *columns, size_t n_columns)
{
    sw_span rest = sw_span_field(footer, "[categorical_feature: ");

    for (sw_span numbers = sw_span_take(&rest, ']'); numbers.size > 0;) {
        const size_t column = sw_span_count(sw_span_take(&numbers, ','));

        if (column < n_columns)
            columns[column].categorical = true;
    }
}

static shapwise_status read_columns(const reading *in, sw_tree_file *file, shapwise_error *error)
{
    sw_signature *signature = &in->spec->signature;
    sw_arena *arena = in->arena;
    const sw_strings *named = &file->options->category_columns;
    const size_t count = signature->n_columns;
    const sw_span lists = sw_span_field(in->footer, "pandas_categorical:");
    sw_span names = sw_span_field(in->header, "feature_names="),
            infos = sw_span_field(in->header, "feature_infos=");
    shapwise_status status;

    if (sw_span_count_words(names) != count || sw_span_count_words(infos) != count)
        return sw_damaged(error, "feature_names or feature_infos does not list %zu columns", count);

    sw_column *columns = sw_arena_alloc(arena, count, sizeof *columns);
    matching match = {.arena = arena,
                      .columns = columns,
                      .highest = sw_arena_alloc(arena, count, sizeof(double))};

    signature->columns = columns;
    signature->unnamed = true;
    for (size_t i = 0; !arena->failed && i < count; i++) {
        const sw_span name = sw_span_word(&names);

        columns[i].name = sw_arena_strndup(arena, name.bytes, name.size);
        match.highest[i] = highest_code(sw_span_word(&infos), &columns[i]);
        signature->unnamed &= sw_span_count(sw_span_field(name, "Column_")) == i;
    }
    if (arena->failed)
        return sw_no_memory(error);
    mark_declared(in->footer, columns, count);
    if (lists.bytes && !sw_span_equals(lists, "null") &&
        (status = sw_json_parse(lists.bytes, lists.size, &file->json, error))) {
        sw_error_prefix(error, "pandas_categorical");
        return status;
    }
    match.lists = file->json;
    if ((match.n_lists = sw_json_length(match.lists)) > count)
        return sw_damaged(error, "pandas_categorical has more lists than there are columns");
    match.n_spare = count - match.n_lists;
    status = named->count ? take_owners(&match, named, error) : infer_owners(&match, error);
    return arena->failed ? sw_no_memory(error) : status;
}

/* ---- The model ---- */

/* The categories' labels come last, so a file cut anywhere after its trees could lack them. */
static bool is_whole(sw_span footer)
{
    sw_span last = {0};

    while (footer.size > 0) {
        const sw_span line = sw_span_line(&footer);

        if (line.size > 0)
            last = line;
    }
    return sw_span_equals(last, "end of parameters") ||
           sw_span_opens(last, "pandas_categorical:") || sw_span_opens(last, "outputs:");
}

static shapwise_status split_text(sw_span text, reading *in, shapwise_error *error)
{
    in->header = take_section(&text);
    in->body = text;
    for (; sw_span_opens(sw_span_line(&text), "Tree="); in->spec->n_trees++)
        take_section(&text);
    in->footer = text;

    const sw_span sizes = sw_span_field(in->header, "tree_sizes=");
    const size_t version = sw_span_count(sw_span_field(in->header, "version=v"));

    if (version > NEWEST_VERSION && version != SIZE_MAX)
        return sw_fail(
            error, SHAPWISE_INVALID,
            "it is in LightGBM's format v%zu, and this shapwise reads up to v%d; upgrade "
            "shapwise",
            version, NEWEST_VERSION);
    if (!is_whole(in->footer))
        return sw_damaged(error, "the file is cut off, or has other text at its end");
    if (sizes.bytes && sw_span_count_words(sizes) != in->spec->n_trees)
        return sw_damaged(error, "it has %zu trees, but tree_sizes lists %zu", in->spec->n_trees,
                          sw_span_count_words(sizes));
    return SHAPWISE_OK;
}

/* A sigmoid's slope goes into the leaves, so that raw scores are log-odds. */
static shapwise_status read_objective(reading *in, shapwise_error *error)
{
    static const char *const label[] = {"1"}, *const unknown[] = {"score"};
    sw_span words = sw_span_field(in->header, "objective=");
    const sw_span name = words.size > 0 ? sw_span_word(&words) : sw_span_of("custom");
    sw_signature *signature = &in->spec->signature;
    size_t known = 0;

    while (known < SW_LENGTH(objectives) && !sw_span_equals(name, objectives[known].name))
        known++;
    if (known == SW_LENGTH(objectives))
        return sw_refuse_objective(name, error);
    signature->link = objectives[known].link;
    signature->two_classes = sw_span_equals(name, "binary") && in->n_scores == 1;
    signature->n_outputs = signature->two_classes ? 2 : in->n_scores;
    if (in->n_scores > 1)
        signature->relation = SHAPWISE_OUTPUTS_EXCLUSIVE;

    /* Cross-entropy scores the label 1. A custom objective may score it too, or be a regression. */
    if (signature->n_outputs == 1)
        signature->outputs = sw_span_opens(name, "cross_entropy") ? label
                             : sw_span_equals(name, "custom")     ? unknown
                                                                  : NULL;
    while (words.size > 0) {
        const sw_span word = sw_span_word(&words), slope = sw_span_field(word, "sigmoid:");

        if (slope.bytes && signature->link == SW_LINK_SIGMOID)
            in->scale *= sw_span_number(slope);
        else if (sw_span_equals(word, "sqrt") && signature->link == SW_LINK_IDENTITY)
            signature->link = SW_LINK_SIGNED_SQUARE;
    }
    in->spec->offset_weight = in->spec->n_members > 0 ? 0 : in->scale;
    return in->scale > 0 ? SHAPWISE_OK : sw_damaged(error, "its sigmoid has no slope");
}

static shapwise_status read_outputs(reading *in, shapwise_error *error)
{
    const sw_span line = sw_span_field(in->footer, "outputs:");
    const size_t count = in->spec->signature.n_outputs;
    json_object *list = NULL;
    shapwise_status status =
        line.bytes ? sw_json_parse(line.bytes, line.size, &list, error) : SHAPWISE_OK;

    /* With some objectives a classifier of two classes has one score, which is the second's. */
    const size_t first = count == 1 && sw_json_length(list) == 2;

    if (sw_json_length(list) == first + count) {
        const char **names = sw_arena_alloc(in->arena, count, sizeof *names);

        for (size_t i = 0; names && i < count; i++)
            names[i] = sw_arena_strdup(
                in->arena, json_object_get_string(json_object_array_get_idx(list, first + i)));
        in->spec->signature.outputs = names;
    }
    json_object_put(list);
    return in->arena->failed ? sw_no_memory(error) : status;
}

static shapwise_status read_spec(reading *in, shapwise_error *error)
{
    const size_t last_column = sw_span_count(sw_span_field(in->header, "max_feature_idx="));
    shapwise_status status;

    in->n_scores = sw_span_count(sw_span_field(in->header, "num_tree_per_iteration="));
    if (last_column == SIZE_MAX || in->n_scores == SIZE_MAX)
        return sw_damaged(error, "it does not count its columns and outputs");
    if ((status = sw_forest_check_counts(last_column + 1, in->n_scores, error)))
        return status;
    if (in->spec->n_trees % in->n_scores != 0)
        return sw_damaged(error, "its last iteration lacks trees");
    in->spec->library = "lightgbm";
    in->spec->input.codes = SW_CODES_TRUNCATE;
    in->spec->signature.n_columns = last_column + 1;
    if (sw_span_field(in->header, "average_output").bytes)
        in->spec->n_members = in->spec->n_trees / in->n_scores;
    in->scale = in->spec->n_members > 0 ? 1 / (double)in->spec->n_members : 1;
    in->zero_is_missing = sw_arena_alloc(in->arena, last_column + 1, sizeof(bool));
    in->only_nan_is_missing = sw_arena_alloc(in->arena, last_column + 1, sizeof(bool));
    in->spec->zero_is_missing = in->zero_is_missing;
    return in->arena->failed ? sw_no_memory(error) : read_objective(in, error);
}

static shapwise_status read_lightgbm(sw_tree_file *file, sw_forest_spec *spec,
                                     shapwise_error *error)
{
    reading *in = spec->context;
    shapwise_status status;

    *in = (reading){.spec = spec, .arena = &file->arena};
    if ((status = split_text(file->text, in, error)) || (status = read_spec(in, error)) ||
        (status = read_outputs(in, error)))
        return status;
    return read_columns(in, file, error);
}

static bool recognises(const sw_tree_file *file)
{
    sw_span text = file->text;

    return sw_span_equals(sw_span_line(&text), "tree");
}

const sw_tree_format sw_lightgbm_format = {recognises, read_lightgbm, draft_tree, sizeof(reading),
                                           .takes_category_columns = true};
