/* What a CatBoost model means: its columns, its outputs, its statistics and its splits. */
#include "trees/readers/catboost.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"

/* CatBoost trains at most 255 for a feature; a sum of models may have more. */
enum { MOST_ONE_HOT = 2048 };

struct sw_catboost_test {
    int64_t key;
    double border; /* a row goes right if it is above this */
    bool missing_above;
};

shapwise_status sw_catboost_refuse(const char *kind, const char *name, int64_t column,
                                   shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "its column %" PRId64 "%s%.*s%s is CatBoost's %s feature, which is not "
                   "supported; in Python, explain its predict function against a background",
                   column, *name ? " (\"" : "", SW_QUOTED(sw_span_of(name)), *name ? "\")" : "",
                   kind);
}

/* ---- Outputs ---- */

const char **sw_catboost_metadata(sw_catboost *model, const char *key)
{
    if (strcmp(key, "class_params") == 0 || strcmp(key, "multiclass_params") == 0)
        return &model->classes;
    if (strcmp(key, "binclass_probability_threshold") == 0)
        return &model->threshold;
    if (strcmp(key, "loss_function") == 0)
        return &model->loss;
    return strcmp(key, "params") == 0 ? &model->parameters : NULL;
}

/* How CatBoost's own predict and predict_proba respond. */
static const struct {
    const char *names;
    sw_link link;
    shapwise_relation relation;
} losses[] = {
    {"Logloss CrossEntropy Focal MultiClassOneVsAll", SW_LINK_SIGMOID, SHAPWISE_OUTPUTS_EXCLUSIVE},
    {"MultiClass", SW_LINK_SOFTMAX, SHAPWISE_OUTPUTS_EXCLUSIVE},
    {"MultiLogloss MultiCrossEntropy", SW_LINK_SIGMOID, SHAPWISE_OUTPUTS_BY_LINK},
    {"Poisson Tweedie", SW_LINK_EXP, SHAPWISE_OUTPUTS_BY_LINK},
    {"RMSE MAE Quantile MultiQuantile Expectile LogLinQuantile MAPE Lq Huber LogCosh RMSPE Cox "
     "SurvivalAft MultiRMSE MultiRMSEWithMissingValues RMSEWithUncertainty PairLogit "
     "PairLogitPairwise YetiRank YetiRankPairwise QueryRMSE QuerySoftMax QueryCrossEntropy "
     "GroupQuantile StochasticFilter StochasticRank LambdaMart Combination",
     SW_LINK_IDENTITY, SHAPWISE_OUTPUTS_BY_LINK}};

static shapwise_status choose_link(const char *loss, bool has_classes, size_t n_scores,
                                   sw_signature *signature, shapwise_error *error)
{
    /* The user's own loss, or none, as in a sum of unlike models. */
    if (!*loss || sw_span_opens(sw_span_of(loss), "PythonUserDefined"))
        loss = !has_classes || strstr(loss, "MultiTarget") ? "RMSE"
               : n_scores > 1                              ? "MultiClass"
                                                           : "Logloss";
    for (size_t i = 0; i < SW_LENGTH(losses); i++) {
        for (sw_span names = sw_span_of(losses[i].names); names.size > 0;) {
            if (!sw_span_equals(sw_span_word(&names), loss))
                continue;
            signature->link = losses[i].link;
            signature->relation = n_scores > 1 ? losses[i].relation : SHAPWISE_OUTPUTS_BY_LINK;
            signature->two_classes = n_scores == 1 && losses[i].link == SW_LINK_SIGMOID;
            signature->n_outputs = signature->two_classes ? 2 : n_scores;
            return SHAPWISE_OK;
        }
    }
    return sw_refuse_objective(sw_span_of(loss), error);
}

/* As Python prints the class. */
static const char *class_name(json_object *name, bool is_float, sw_arena *arena)
{
    char digits[SW_NUMBER_SIZE];

    if (json_object_is_type(name, json_type_boolean))
        return json_object_get_boolean(name) ? "True" : "False";
    if (json_object_is_type(name, json_type_string))
        return sw_arena_strdup(arena, json_object_get_string(name));
    if (json_object_is_type(name, json_type_int))
        return sw_arena_printf(arena, "%" PRId64 "%s", json_object_get_int64(name),
                               is_float ? ".0" : "");
    sw_number_format(json_object_get_double(name), digits);
    return sw_arena_strdup(arena, digits);
}

/* A class that was declared, but never met in training, has no score and is no output. */
static shapwise_status name_classes(const json_object *classes, sw_arena *arena,
                                    sw_signature *signature, shapwise_error *error)
{
    const json_object *names = sw_json_get(classes, "class_names");
    const json_object *labels = sw_json_get(classes, "class_to_label");
    const bool is_float = strcmp(sw_json_get_string(classes, "class_label_type", ""), "Float") == 0;

    if (sw_json_length(labels) != signature->n_outputs)
        return SHAPWISE_OK;

    const char **outputs = sw_arena_alloc(arena, signature->n_outputs, sizeof *outputs);

    for (size_t k = 0; outputs && k < signature->n_outputs; k++) {
        json_object *name = json_object_array_get_idx(labels, k);
        const size_t label = (size_t)json_object_get_int64(name);

        if (sw_json_length(names) > 0 && label >= sw_json_length(names))
            return sw_damaged(error, "a class has no name");
        if (sw_json_length(names) > 0)
            name = json_object_array_get_idx(names, label);
        outputs[k] = class_name(name, is_float, arena);
    }
    signature->outputs = outputs;
    return SHAPWISE_OK;
}

static shapwise_status parse_metadata(const char *text, json_object **value, shapwise_error *error)
{
    const shapwise_status status =
        text ? sw_json_parse(text, strlen(text), value, error) : SHAPWISE_OK;

    if (status != SHAPWISE_OK)
        sw_error_prefix(error, "its metadata");
    return status;
}

static bool repeats_a_kind(const json_object *ctrs)
{
    for (size_t i = 0; i < sw_json_length(ctrs); i++) {
        const char *kind = sw_json_get_string(json_object_array_get_idx(ctrs, i), "ctr_type", "");
        const bool has_target = strcmp(kind, "Counter") != 0 && strcmp(kind, "FeatureFreq") != 0;

        for (size_t j = 0; has_target && j < i; j++)
            if (!strcmp(kind,
                        sw_json_get_string(json_object_array_get_idx(ctrs, j), "ctr_type", "")))
                return true;
    }
    return false;
}

/* Whether training may have counted one kind of statistic for several targets, or for several ways
 * of cutting one. */
static bool has_several_targets(const sw_catboost *model, const char *loss,
                                const json_object *parameters, const sw_signature *signature)
{
    const json_object *settings = sw_json_get(parameters, "cat_feature_params");
    bool several = strcmp(loss, "SurvivalAft") == 0 ||
                   (model->n_scores > 1 && signature->relation != SHAPWISE_OUTPUTS_EXCLUSIVE &&
                    strcmp(loss, "MultiQuantile") != 0 && strcmp(loss, "RMSEWithUncertainty") != 0);

    for (sw_json_member at = {0}; sw_json_each(sw_json_get(settings, "per_feature_ctrs"), &at);)
        several |= repeats_a_kind(at.value);
    return several || repeats_a_kind(sw_json_get(settings, "simple_ctrs")) ||
           repeats_a_kind(sw_json_get(settings, "combinations_ctrs"));
}

static bool has_target_statistics(const sw_catboost *model)
{
    for (size_t i = 0; i < model->n_ctrs; i++)
        if (model->ctrs[i].table->type < SW_CTR_COUNTER)
            return true;
    return false;
}

static shapwise_status describe_outputs(const sw_catboost *model, sw_signature *signature,
                                        shapwise_error *error)
{
    static const char *const moments[] = {"mean", "log-deviation"};
    const double threshold = model->threshold ? sw_span_number(sw_span_of(model->threshold)) : NAN;
    json_object *parameters = NULL, *loss = NULL, *classes = NULL;
    shapwise_status status;

    if (!(status = parse_metadata(model->parameters, &parameters, error)) &&
        !(status = parse_metadata(model->loss, &loss, error)) &&
        !(status = parse_metadata(model->classes, &classes, error))) {
        const char *name = sw_json_get_string(sw_json_get(parameters, "loss_function"), "type",
                                              sw_json_get_string(loss, "type", ""));

        status = choose_link(name, classes != NULL, model->n_scores, signature, error);
        if (strcmp(name, "RMSEWithUncertainty") == 0 && model->n_scores == SW_LENGTH(moments))
            signature->outputs = moments;
        if (!status && model->one_table_a_kind && has_target_statistics(model) &&
            has_several_targets(model, name, parameters, signature))
            status = sw_fail(error, SHAPWISE_INVALID,
                             "it has statistics of several targets, of which CatBoost's JSON keeps "
                             "only one; save the trained model as .cbm");
    }
    if (!status && (signature->two_classes || signature->relation == SHAPWISE_OUTPUTS_EXCLUSIVE))
        status = name_classes(classes, model->arena, signature, error);
    signature->has_cut = signature->two_classes && threshold > 0 && threshold < 1;
    signature->cut = signature->has_cut ? log(threshold / (1 - threshold)) : 0;
    json_object_put(parameters);
    json_object_put(loss);
    json_object_put(classes);
    return status;
}

/* ---- Columns, statistics and tests ---- */

typedef struct {
    sw_catboost *model;
    size_t n_columns, n_keys;
    const sw_catboost_feature **by_index[2]; /* [n_columns]: numbers, then categories */
    sw_buffer shapes, columns, kinds, operands, hashes, values; /* those of sw_statistics */
} describer;

/* A feature that was dropped as unused leaves a column without a name. */
static shapwise_status describe_columns(describer *d, sw_signature *signature,
                                        shapwise_error *error)
{
    const sw_catboost_feature *end = d->model->features + d->model->n_features;

    for (const sw_catboost_feature *at = d->model->features; at < end; at++) {
        if (at->index < 0 || at->index > at->column || at->column >= SW_MAX_COLUMNS)
            return sw_damaged(error, "a feature has no place among the columns");
        if (at->categorical && at->cuts.count > MOST_ONE_HOT)
            return sw_damaged(error, "a feature has %zu one-hot categories", at->cuts.count);
        d->n_columns = sw_max_size(d->n_columns, (size_t)at->column + 1);
    }

    sw_column *columns = sw_arena_alloc(d->model->arena, d->n_columns, sizeof *columns);

    for (size_t type = 0; type < 2; type++)
        d->by_index[type] = sw_arena_alloc(d->model->arena, d->n_columns, sizeof(void *));
    if (d->model->arena->failed)
        return sw_no_memory(error);
    for (const sw_catboost_feature *at = d->model->features; at < end; at++) {
        columns[at->column] = (sw_column){.name = *at->name ? at->name : NULL,
                                          .categorical = at->categorical,
                                          .hashed = at->categorical};
        d->by_index[at->categorical][at->index] = at;
    }
    for (size_t j = 0; j < d->n_columns; j++)
        signature->unnamed |= !columns[j].name;
    signature->n_columns = d->n_keys = d->n_columns;
    signature->columns = columns;
    return SHAPWISE_OK;
}

static void add_tests(sw_catboost *model, size_t key, sw_catboost_numbers borders,
                      bool missing_above)
{
    for (size_t i = 0; i < borders.count; i++)
        model->tests[model->n_tests++] =
            (sw_catboost_test){(int64_t)key, (float)borders.items[i], missing_above};
}

static void add_part(describer *d, int64_t column, sw_part_kind kind, double operand)
{
    sw_buffer_add(&d->columns, &(int32_t){(int32_t)column}, sizeof(int32_t));
    sw_buffer_add(&d->kinds, &(int32_t){kind}, sizeof(int32_t));
    sw_buffer_add(&d->operands, &operand, sizeof operand);
}

static void add_shape(describer *d, size_t n_parts, size_t n_entries, size_t width, bool complete)
{
    const sw_lookup_shape shape = {(int32_t)n_parts, (int32_t)n_entries, (int32_t)width, complete};

    sw_buffer_add(&d->shapes, &shape, sizeof shape);
}

/* Each category has a statistic that is 1 for it alone. */
static void add_one_hot(describer *d, const sw_catboost_feature *feature)
{
    static const double border = 0.5;
    const size_t count = feature->cuts.count;

    if (count == 0)
        return;
    add_shape(d, 1, count, count, false);
    add_part(d, feature->column, SW_PART_LABEL, 0);
    for (size_t i = 0; i < count; i++) {
        const uint64_t word = sw_part_word(SW_PART_LABEL, 0, feature->cuts.items[i]);

        sw_buffer_add(&d->hashes, &(uint64_t){sw_lookup_mix(0, word)}, sizeof(uint64_t));
        for (size_t entry = 0; entry <= count; entry++)
            sw_buffer_add(&d->values, &(float){entry == i ? 1 : 0}, sizeof(float));
        add_tests(d->model, d->n_keys++, (sw_catboost_numbers){1, &border}, false);
    }
}

/* In float32, step by step as CatBoost does. An unseen combination has no `counts`. */
static float ctr_value(const sw_catboost_ctr *ctr, const double *counts)
{
    const sw_catboost_table *table = ctr->table;
    const bool is_counter = table->type >= SW_CTR_COUNTER;
    double good = 0, total = is_counter ? table->denominator : 0;

    if (counts && table->type > SW_CTR_BUCKETS) {
        good = counts[0];
        total = is_counter ? total : counts[1];
    }
    for (int64_t k = 0; counts && table->type <= SW_CTR_BUCKETS && k < (int64_t)table->stride;
         k++) {
        const int64_t border = table->stride > 2 ? ctr->target_border : 0;

        total += counts[k];
        if (table->type == SW_CTR_BUCKETS ? k == ctr->target_border : k > border)
            good += counts[k];
    }

    const float ratio =
        ((float)good + ctr->prior_numerator) / ((float)total + ctr->prior_denominator);
    const float value = (ratio + ctr->shift) * ctr->scale;

    return isnan(value) ? -INFINITY : value;
}

static bool has_right_stride(const sw_catboost_table *table)
{
    if (table->type < 0 || table->type >= SW_CTR_TYPES)
        return false;
    return table->type <= SW_CTR_BUCKETS || table->stride == (table->type < SW_CTR_COUNTER ? 2 : 1);
}

static bool have_same_entries(const sw_catboost_table *a, const sw_catboost_table *b)
{
    return a == b || (a->n_parts == b->n_parts && a->n_entries == b->n_entries &&
                      memcmp(a->parts, b->parts, a->n_parts * sizeof *a->parts) == 0 &&
                      memcmp(a->hashes, b->hashes, a->n_entries * sizeof *a->hashes) == 0);
}

/* One look-up serves `count` CTRs whose tables have the same entries. */
static shapwise_status add_ctrs(describer *d, const sw_catboost_ctr *ctrs, size_t count,
                                shapwise_error *error)
{
    const sw_catboost_table *table = ctrs->table;

    add_shape(d, table->n_parts, table->n_entries, count, true);
    sw_buffer_add(&d->hashes, table->hashes, table->n_entries * sizeof *table->hashes);
    for (const sw_catboost_part *at = table->parts; at < table->parts + table->n_parts; at++) {
        const sw_catboost_feature *feature = (uint64_t)at->index < d->n_columns
                                                 ? d->by_index[at->kind != SW_PART_ABOVE][at->index]
                                                 : NULL;

        if (!feature)
            return sw_damaged(error, "a statistic is of a feature that the model lacks");
        add_part(d, feature->column,
                 feature->missing_above ? SW_PART_ABOVE_OR_MISSING : (sw_part_kind)at->kind,
                 at->operand);
    }
    for (const sw_catboost_ctr *ctr = ctrs; ctr < ctrs + count; ctr++) {
        if (!has_right_stride(ctr->table))
            return sw_damaged(error, "a statistic is of an unknown kind");
        for (size_t i = 0; i <= table->n_entries; i++) {
            const double *counts = ctr->table->counts + i * ctr->table->stride;
            const float value = ctr_value(ctr, i < table->n_entries ? counts : NULL);

            sw_buffer_add(&d->values, &value, sizeof value);
        }
        add_tests(d->model, d->n_keys++, ctr->borders, false);
    }
    return SHAPWISE_OK;
}

/* CatBoost numbers its splits in this order: borders of numbers, one-hot categories, CTRs. */
static shapwise_status list_tests(describer *d, shapwise_error *error)
{
    sw_catboost *model = d->model;
    const sw_catboost_feature *end = model->features + model->n_features;
    shapwise_status status = SHAPWISE_OK;
    size_t count = 0;

    for (const sw_catboost_feature *at = model->features; at < end; at++)
        count += at->cuts.count;
    for (size_t i = 0; i < model->n_ctrs; i++)
        count += model->ctrs[i].borders.count;
    if (!(model->tests = sw_arena_alloc(model->arena, count, sizeof *model->tests)))
        return sw_no_memory(error);
    for (const sw_catboost_feature *at = model->features; at < end; at++) {
        if (at->categorical)
            add_one_hot(d, at);
        else
            add_tests(model, (size_t)at->column, at->cuts, at->missing_above);
    }
    for (size_t first = 0, next = 0; status == SHAPWISE_OK && first < model->n_ctrs; first = next) {
        while (next < model->n_ctrs &&
               have_same_entries(model->ctrs[first].table, model->ctrs[next].table))
            next++;
        status = add_ctrs(d, model->ctrs + first, next - first, error);
    }
    return status;
}

static sw_statistics take_statistics(describer *d)
{
    sw_arena *arena = d->model->arena;
    sw_statistics taken = {d->shapes.size / sizeof *taken.shapes, d->kinds.size / sizeof(int32_t),
                           .n_hashes = d->hashes.size / sizeof *taken.hashes,
                           .n_values = d->values.size / sizeof *taken.values};

    taken.shapes = (const void *)sw_buffer_move(&d->shapes, arena);
    taken.columns = (const void *)sw_buffer_move(&d->columns, arena);
    taken.kinds = (const void *)sw_buffer_move(&d->kinds, arena);
    taken.operands = (const void *)sw_buffer_move(&d->operands, arena);
    taken.hashes = (const void *)sw_buffer_move(&d->hashes, arena);
    taken.values = (const void *)sw_buffer_move(&d->values, arena);
    return taken;
}

shapwise_status sw_catboost_describe(sw_catboost *model, sw_forest_spec *spec,
                                     shapwise_error *error)
{
    describer d = {.model = model};
    shapwise_status status;

    if (model->arena->failed)
        return sw_no_memory(error);
    if (model->bias.count > 0 && model->bias.count != model->n_scores &&
        (model->bias.count > 1 || model->bias.items[0] != 0))
        return sw_damaged(error, "it has %zu scores but %zu biases", model->n_scores,
                          model->bias.count);
    spec->library = "catboost";
    spec->input.single = true;
    spec->offset_weight = 1;
    spec->base = model->bias.count == model->n_scores ? model->bias.items : NULL;
    if (!(status = describe_columns(&d, &spec->signature, error)) &&
        !(status = sw_forest_check_counts(d.n_columns, model->n_scores, error)) &&
        !(status = describe_outputs(model, &spec->signature, error)))
        status = list_tests(&d, error);
    spec->statistics = take_statistics(&d);
    return model->arena->failed ? sw_no_memory(error) : status;
}

/* ---- Trees ---- */

shapwise_status sw_catboost_finish_tree(const sw_catboost *model, sw_arena *arena,
                                        sw_draft_tree *tree, shapwise_error *error)
{
    tree->score = 0;
    tree->width = model->n_scores;
    for (size_t i = tree->n_nodes; i-- > 0;) {
        sw_draft_node *node = &tree->nodes[i];

        if (node->values) {
            double *scaled = sw_arena_copy(arena, node->values, tree->width, sizeof *scaled);

            for (size_t k = 0; scaled && k < tree->width; k++)
                scaled[k] *= model->scale;
            node->values = scaled;
            continue;
        }
        if ((uint64_t)node->column >= model->n_tests)
            return sw_damaged(error, "it has a split that the model does not define");

        const sw_catboost_test *test = &model->tests[node->column];

        node->column = test->key;
        node->threshold = test->border;
        node->missing_left = !test->missing_above;
        node->cover = tree->nodes[node->left].cover + tree->nodes[node->right].cover;
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_catboost_draft_oblivious(const sw_catboost *model, sw_catboost_numbers splits,
                                            sw_catboost_numbers values, sw_catboost_numbers weights,
                                            sw_arena *arena, sw_draft_tree *tree,
                                            shapwise_error *error)
{
    const size_t depth = splits.count, n_leaves = depth <= SW_CATBOOST_MAX_DEPTH ? 1U << depth : 0;

    if (n_leaves == 0 || values.count != n_leaves * model->n_scores ||
        (weights.count > 0 && weights.count != n_leaves))
        return sw_damaged(error, "its splits and its leaves do not agree");
    tree->n_nodes = 2 * n_leaves - 1;
    if (!(tree->nodes = sw_arena_alloc(arena, tree->n_nodes, sizeof *tree->nodes)))
        return sw_no_memory(error);
    for (size_t level = 0; level < depth; level++) {
        const double number = splits.items[depth - 1 - level];

        for (int64_t i = (1 << level) - 1; i < (2 << level) - 1; i++)
            tree->nodes[i] = (sw_draft_node){
                .left = 2 * i + 1,
                .right = 2 * i + 2,
                .column = number >= 0 && number <= INT32_MAX ? (int64_t)number : -1};
    }
    for (size_t leaf = 0; leaf < n_leaves; leaf++)
        tree->nodes[n_leaves - 1 + leaf] =
            (sw_draft_node){.values = values.items + leaf * model->n_scores,
                            .cover = weights.count > 0 ? weights.items[leaf] : NAN};
    return sw_catboost_finish_tree(model, arena, tree, error);
}
