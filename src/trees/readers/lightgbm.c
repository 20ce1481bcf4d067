#include "trees/readers/lightgbm.h"

#include <math.h>

#include "base/json_read.h"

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
    sw_span header, body, footer; /* before the trees, the trees, and after them */
    size_t n_trees, n_scores;
    sw_lightgbm_trees trees;
    sw_forest_spec spec;
    sw_arena arena;
} reading;

bool sw_lightgbm_sniff(sw_span text)
{
    return sw_span_equals(sw_span_line(&text), "tree");
}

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
    for (; sw_span_opens(sw_span_line(&text), "Tree="); in->n_trees++)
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
    if (sizes.bytes && sw_span_count_words(sizes) != in->n_trees)
        return sw_damaged(error, "it has %zu trees, but tree_sizes lists %zu", in->n_trees,
                          sw_span_count_words(sizes));
    return SHAPWISE_OK;
}

/* Cross-entropy scores the label 1. A custom objective may score it too, or be a regression. */
static const char *const *lone_output(sw_span objective)
{
    static const char *const label[] = {"1"}, *const unknown[] = {"score"};

    return sw_span_opens(objective, "cross_entropy") ? label
           : sw_span_equals(objective, "custom")     ? unknown
                                                     : NULL;
}

/* A sigmoid's slope goes into the leaves, so that raw scores are log-odds. */
static shapwise_status read_objective(reading *in, shapwise_error *error)
{
    sw_span words = sw_span_field(in->header, "objective=");
    const sw_span name = words.size > 0 ? sw_span_word(&words) : sw_span_of("custom");
    sw_signature *signature = &in->spec.signature;
    size_t known = 0;

    while (known < SW_LENGTH(objectives) && !sw_span_equals(name, objectives[known].name))
        known++;
    if (known == SW_LENGTH(objectives))
        return sw_fail(error, SHAPWISE_INVALID,
                       "its objective \"%.*s\" is unknown; upgrade shapwise, or in Python explain "
                       "its predict function against a background",
                       SW_QUOTED(name));
    signature->link = objectives[known].link;
    signature->two_classes = sw_span_equals(name, "binary") && in->n_scores == 1;
    signature->n_outputs = signature->two_classes ? 2 : in->n_scores;
    if (in->n_scores > 1)
        signature->relation = SW_OUTPUTS_EXCLUSIVE;
    if (signature->n_outputs == 1)
        signature->outputs = lone_output(name);
    while (words.size > 0) {
        const sw_span word = sw_span_word(&words), slope = sw_span_field(word, "sigmoid:");

        if (slope.bytes && signature->link == SW_LINK_SIGMOID)
            in->trees.scale *= sw_span_number(slope);
        else if (sw_span_equals(word, "sqrt") && signature->link == SW_LINK_IDENTITY)
            signature->link = SW_LINK_SIGNED_SQUARE;
    }
    return in->trees.scale > 0 ? SHAPWISE_OK : sw_damaged(error, "its sigmoid has no slope");
}

static shapwise_status read_outputs(reading *in, shapwise_error *error)
{
    const sw_span line = sw_span_field(in->footer, "outputs:");
    const size_t count = in->spec.signature.n_outputs;
    json_object *list = NULL;
    shapwise_status status =
        line.bytes ? sw_json_parse(line.bytes, line.size, &list, error) : SHAPWISE_OK;

    /* With some objectives a classifier of two classes has one score, which is the second's. */
    const size_t first = count == 1 && sw_json_length(list) == 2;

    if (sw_json_length(list) == first + count) {
        const char **names = sw_arena_alloc(&in->arena, count, sizeof *names);

        for (size_t i = 0; names && i < count; i++)
            names[i] = sw_arena_strdup(
                &in->arena, json_object_get_string(json_object_array_get_idx(list, first + i)));
        in->spec.signature.outputs = names;
    }
    json_object_put(list);
    return in->arena.failed ? sw_no_memory(error) : status;
}

static shapwise_status read_spec(reading *in, const sw_strings *category_columns,
                                 shapwise_error *error)
{
    const size_t last_column = sw_span_count(sw_span_field(in->header, "max_feature_idx="));
    shapwise_status status;

    in->n_scores = sw_span_count(sw_span_field(in->header, "num_tree_per_iteration="));
    if (last_column == SIZE_MAX || in->n_scores == SIZE_MAX)
        return sw_damaged(error, "it does not count its columns and outputs");
    if ((status = sw_forest_check_counts(last_column + 1, in->n_scores, error)))
        return status;
    if (in->n_trees % in->n_scores != 0)
        return sw_damaged(error, "its last iteration lacks trees");
    in->spec.library = "lightgbm";
    in->spec.input.codes = SW_CODES_TRUNCATE;
    in->spec.signature.n_columns = in->trees.n_columns = last_column + 1;
    if (sw_span_field(in->header, "average_output").bytes)
        in->spec.n_members = in->n_trees / in->n_scores;
    in->trees.scale = in->spec.n_members > 0 ? 1 / (double)in->spec.n_members : 1;
    if ((status = read_objective(in, error)) || (status = read_outputs(in, error)))
        return status;
    return sw_lightgbm_read_columns(in->header, in->footer, category_columns, &in->arena,
                                    &in->spec.signature, error);
}

static shapwise_status add_trees(reading *in, shapwise_error *error)
{
    sw_lightgbm_trees *trees = &in->trees;
    sw_span rest = in->body;

    trees->zero_is_missing = sw_arena_alloc(&in->arena, trees->n_columns, sizeof(bool));
    trees->only_nan_is_missing = sw_arena_alloc(&in->arena, trees->n_columns, sizeof(bool));
    in->spec.zero_is_missing = trees->zero_is_missing;
    if (in->arena.failed)
        return sw_no_memory(error);
    for (size_t t = 0; t < in->n_trees; t++) {
        sw_span_line(&rest);

        const shapwise_status status =
            sw_lightgbm_add_tree(trees, take_section(&rest), t % in->n_scores, error);

        if (status == SHAPWISE_INVALID)
            sw_error_prefix(error, "tree %zu", t);
        if (status != SHAPWISE_OK)
            return status;
    }
    for (size_t i = 0; i < trees->n_columns; i++)
        if (trees->zero_is_missing[i] && trees->only_nan_is_missing[i])
            return sw_fail(error, SHAPWISE_INVALID,
                           "only some of its trees take 0 as missing in column %.80s, which is not "
                           "supported; train all with the same zero_as_missing",
                           in->spec.signature.columns[i].name);
    return SHAPWISE_OK;
}

shapwise_status sw_lightgbm_read(sw_span text, const sw_strings *category_columns,
                                 sw_forest **forest, shapwise_error *error)
{
    reading in = {0};
    shapwise_status status = split_text(text, &in, error);

    if (status == SHAPWISE_OK)
        status = read_spec(&in, category_columns, error);
    if (status == SHAPWISE_OK)
        status = sw_forest_begin(&in.spec, &in.trees.builder, error);
    if (status == SHAPWISE_OK)
        status = add_trees(&in, error);
    status = sw_forest_finish(in.trees.builder, status, forest, error);
    sw_arena_free(&in.arena);
    return status;
}
