#include "trees/readers/xgboost.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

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
    size_t n_scores, n_trees;   /* the trees to use */
    sw_forest_spec spec;
    sw_arena arena;
} reading;

/* A checkpoint, which pickles also hold, wraps the model with its training settings. */
static const json_object *unwrap(const json_object *document)
{
    const json_object *model = sw_json_get(document, "Model");

    return model ? model : document;
}

bool sw_xgboost_sniff(const json_object *document)
{
    return sw_json_get(unwrap(document), "learner") != NULL;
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
    in->n_trees = sw_json_length(in->trees);
    in->scores = sw_numbers_of(in->booster, "tree_info");
    in->weights =
        sw_numbers_of(sw_json_get(outer, "weight_drop") ? outer : in->booster, "weight_drop");
    if (in->scores.count != in->n_trees)
        return sw_damaged(error, "it has %zu trees, but tree_info lists %zu", in->n_trees,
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
    double *base = sw_arena_alloc(&in->arena, in->n_scores, sizeof *base);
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
    in->spec.base = base;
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
    sw_signature *signature = &in->spec.signature;

    while (known < objectives + SW_LENGTH(objectives) && strcmp(known->name, name) != 0)
        known++;
    if (known == objectives + SW_LENGTH(objectives))
        return sw_fail(error, SHAPWISE_INVALID,
                       "its objective \"%.60s\" is unknown; upgrade shapwise, or in Python explain "
                       "its predict function against a background",
                       name);
    if (in->n_scores > 1 && orders_outputs(in, name))
        return sw_fail(
            error, SHAPWISE_INVALID,
            "XGBoost forces its quantiles or expectiles into order, so they are not sums "
            "of trees; train a model for each");
    signature->link = known->link;
    signature->two_classes = known->binary && in->n_scores == 1;
    signature->n_outputs = signature->two_classes ? 2 : in->n_scores;
    if (sw_xgboost_count(in->parameters, "num_class", 0) > 1)
        signature->relation = SW_OUTPUTS_EXCLUSIVE;
    if (signature->n_outputs == 1 && (known->link == SW_LINK_SIGMOID || is_classifier(in)))
        signature->outputs = second_class;

    const bool old_raw = strcmp(name, "binary:logitraw") == 0 && in->version < 10301;

    return read_base(in, old_raw ? BASE_LOGIT : known->base, error);
}

/* The trees that each round grows for each score. Before XGBoost 1.6 only the attributes tell. */
static size_t parallel_trees(const reading *in)
{
    const json_object *attributes = sw_json_get(in->learner, "attributes");
    const size_t best = sw_xgboost_count(attributes, "best_iteration", SIZE_MAX);
    const size_t limit = sw_xgboost_count(attributes, "best_ntree_limit", SIZE_MAX);
    size_t inferred = 1;

    if (in->n_scores > 1)
        while (sw_integer_at(&in->scores, inferred) == 0)
            inferred++;
    else if (best != SIZE_MAX && limit != SIZE_MAX)
        inferred = sw_max_size(limit / (best + 1), 1);
    return sw_xgboost_count(sw_json_get(in->booster, "gbtree_model_param"), "num_parallel_tree",
                            inferred);
}

/* How many trees the first `rounds` grew; all, if there were fewer rounds. */
static size_t trees_after(const reading *in, size_t rounds)
{
    const sw_numbers ends = sw_numbers_of(in->booster, "iteration_indptr");
    const double count = ends.count > 0
                             ? sw_number_at(&ends, rounds)
                             : (double)rounds * (double)in->n_scores * (double)parallel_trees(in);

    return count >= 0 && count < (double)in->n_trees ? (size_t)count : in->n_trees;
}

static shapwise_status choose_trees(reading *in, const char *iterations, shapwise_error *error)
{
    const json_object *attributes = sw_json_get(in->learner, "attributes");
    const size_t best = sw_xgboost_count(attributes, "best_iteration", INT32_MAX);
    const size_t parallel = parallel_trees(in);

    if (best == SIZE_MAX || parallel == 0 || parallel == SIZE_MAX)
        return sw_damaged(error, "its best_iteration or num_parallel_tree is not a count");
    if (!iterations)
        iterations = "best";
    if (trees_after(in, best + 1) < in->n_trees) {
        in->spec.iterations = iterations;
        if (strcmp(iterations, "best") == 0)
            in->n_trees = trees_after(in, best + 1);
    }

    /* One round of parallel trees is a random forest. */
    if (parallel > 1 && trees_after(in, 1) == in->n_trees && in->n_trees % parallel == 0)
        in->spec.n_members = parallel;
    return SHAPWISE_OK;
}

static shapwise_status read_spec(reading *in, shapwise_error *error)
{
    const double marker = sw_json_get_number(in->document, "missing", NAN);
    const json_object *labels = sw_json_get(in->document, "labels");
    shapwise_status status;

    in->spec.library = "xgboost";
    if (!labels)
        in->spec.note = "XGBoost's files record neither a custom missing marker nor the use of "
                        "base_margin. Give a marker with --missing; a base margin is left out.";
    in->spec.input = (sw_input_rules){.single = true,
                                      .codes = SW_CODES_FLOOR,
                                      .has_marker = !isnan(marker),
                                      .marker = marker,
                                      .absent_is_missing = true};
    in->spec.signature.n_columns = sw_xgboost_count(in->parameters, "num_feature", SIZE_MAX);
    in->n_scores = sw_max_size(sw_xgboost_count(in->parameters, "num_class", 0),
                               sw_xgboost_count(in->parameters, "num_target", 1));
    if (in->spec.signature.n_columns == SIZE_MAX || in->n_scores == SIZE_MAX)
        return sw_damaged(error, "it does not count its columns and outputs");
    if ((status = sw_forest_check_counts(in->spec.signature.n_columns, in->n_scores, error)) ||
        (status = read_objective(in, error)))
        return status;
    return sw_xgboost_read_columns(in->learner, in->booster, labels, in->version, &in->arena,
                                   &in->spec.signature, error);
}

static shapwise_status build(const reading *in, sw_forest **forest, shapwise_error *error)
{
    /* A random forest's trees are stored score by score, and we keep them member by member. */
    const size_t n_members = sw_max_size(in->spec.n_members, 1), each = in->n_trees / n_members;
    sw_forest_builder *builder = NULL;
    shapwise_status status = sw_forest_begin(&in->spec, &builder, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < in->n_trees; i++) {
        const size_t t = i % each * n_members + i / each;
        const double weight = t < in->weights.count ? (float)sw_number_at(&in->weights, t) : 1;

        status = sw_xgboost_add_tree(builder, json_object_array_get_idx(in->trees, t),
                                     (size_t)sw_integer_at(&in->scores, t), weight, error);
        if (status == SHAPWISE_INVALID)
            sw_error_prefix(error, "tree %zu", t);
    }
    return sw_forest_finish(builder, status, forest, error);
}

shapwise_status sw_xgboost_read(const json_object *document, const char *iterations,
                                sw_forest **forest, shapwise_error *error)
{
    reading in = {.document = document, .learner = sw_json_get(unwrap(document), "learner")};
    shapwise_status status = read_version(unwrap(document), &in, error);

    in.parameters = sw_json_get(in.learner, "learner_model_param");
    if (status == SHAPWISE_OK)
        status = find_trees(&in, error);
    if (status == SHAPWISE_OK)
        status = read_spec(&in, error);
    if (status == SHAPWISE_OK)
        status = choose_trees(&in, iterations, error);
    if (status == SHAPWISE_OK)
        status = build(&in, forest, error);
    sw_arena_free(&in.arena);
    return status;
}
