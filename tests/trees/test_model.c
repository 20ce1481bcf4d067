#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "base/memory.h"
#include "base/system/process.h"
#include "formats/safetensors.h"
#include "support/check.h"
#include "trees/model.h"

#define TREES FIXTURES "/trees/"

enum { N_ROWS = 20, N_COLUMNS = 3, MOST_OUTPUTS = 3 };

/* One fixture for each reader, with sets of categories where it can have them. */
static const char *const one_of_each[] = {
    TREES "xgboost-1.7-categories.json", TREES "xgboost-3.4-categories.ubj",
    TREES "lightgbm-4.7-categories.txt", TREES "shapwise-1-forest.safetensors",
    TREES "catboost-1.2-statistics.cbm", TREES "catboost-1.2-uneven.cbm",
    TREES "catboost-1.2-statistics.json"};

static sw_buffer read_file(const char *path)
{
    sw_buffer content = {0};

    assert_ok(sw_file_read(path, &content, &test_error));
    return content;
}

/* Parses an exact copy, so that the sanitizers see a read past its end, and uses what it gets. */
static shapwise_status try_bytes(const void *bytes, size_t size)
{
    static const double cells[64] = {0};
    char *copy = memcpy(sw_calloc(size, 1), bytes, size);
    shapwise_model *model = NULL;
    double raw[64];
    const shapwise_status status = shapwise_model_parse("m", copy, size, NULL, &model, &test_error);

    sw_free(copy);
    if (model && model->signature.n_columns <= 64 && model->signature.n_outputs <= 64)
        assert_ok(model->predictor.score(sw_forest_of(model), cells, 1, &(sw_work){.threads = 1},
                                         raw, &test_error));
    shapwise_model_free(model);
    return status;
}

static double item(const json_object *object, const char *key, size_t at)
{
    return json_object_get_double(json_object_array_get_idx(sw_json_get(object, key), at));
}

static void check_responses(const shapwise_model *model, const char *expected_path)
{
    const size_t n_outputs = model->signature.n_outputs;
    double cells[N_ROWS * N_COLUMNS], raw[N_ROWS * MOST_OUTPUTS];
    json_object *expected = NULL;

    assert_ok(sw_json_load(expected_path, &expected, &test_error));
    assert_int_equal(sw_json_length(sw_json_get(expected, "responses")), N_ROWS * n_outputs);
    for (size_t i = 0; i < SW_LENGTH(cells); i++)
        cells[i] = item(expected, "cells", i);
    assert_ok(model->predictor.score(model->predictor.context, cells, N_ROWS,
                                     &(sw_work){.threads = 1}, raw, &test_error));
    for (size_t i = 0; i < N_ROWS * n_outputs; i++)
        assert_near(sw_scale_score(model->signature.link, SW_SCALE_PROBABILITY,
                                   raw + i - i % n_outputs, n_outputs, i % n_outputs),
                    item(expected, "responses", i), 1e-6);
    json_object_put(expected);
}

static void every_layout_and_its_saved_copy_predict_as_the_library(void **state)
{
    const char *saved_path = scratch_path("saved");
    sw_arena arena = {0};
    size_t count = 0;

    (void)state;
    for (const char *const *name = names_in(TREES); *name; name++) {
        if (!strstr(*name, ".expected"))
            continue;

        const char *expected = sw_arena_printf(&arena, TREES "%s", *name);
        shapwise_model *model = test_model(
            sw_arena_strndup(&arena, expected, strlen(expected) - strlen(".expected")), "");

        check_responses(model, expected);
        assert_ok(shapwise_model_save(model, saved_path, &test_error));

        shapwise_model *saved = test_model(saved_path, "");

        check_responses(saved, expected);
        assert_string_equal(saved->id, model->id);
        shapwise_model_free(saved);
        shapwise_model_free(model);
        count++;
    }
    assert_true(count > 0);
    sw_arena_free(&arena);
}

/* Users keep saved files, and explainers that name their model's identity. */
static void a_version_1_file_keeps_its_identity(void **state)
{
    shapwise_model *model = test_model(TREES "shapwise-1-forest.safetensors", "");

    (void)state;
    check_responses(model, TREES "lightgbm-4.7-forest.txt.expected");
    assert_string_equal(model->id,
                        "sha256:a64c7727bd12c4622207edf924d967858654933c6eb6ac631c77517ec4f1ced9");
    shapwise_model_free(model);
}

static void forests_have_members_and_old_vector_leaves_have_no_covers(void **state)
{
    const struct {
        const char *path;
        size_t members, averaging_members;
        bool covers;
    } cases[] = {{TREES "lightgbm-4.7-forest.txt", 3, 3, true},
                 {TREES "xgboost-3.4-forest.json", 2, 0, true},
                 {TREES "xgboost-3.4-dart.json", 0, 0, true},
                 {TREES "xgboost-2.1-vector.ubj", 0, 0, false}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        shapwise_model *model = test_model(cases[i].path, "");
        const sw_forest *forest = sw_forest_of(model);

        assert_int_equal(forest->n_members, cases[i].members);
        assert_int_equal(model->predictor.n_members, cases[i].averaging_members);
        assert_int_equal(forest->covers != NULL, cases[i].covers);
        for (size_t t = 0; forest->n_members > 0 && t < forest->n_trees; t++)
            assert_int_equal(forest->trees[t].score, t % forest->n_scores);
        shapwise_model_free(model);
    }
}

static void iterations_chooses_the_trees(void **state)
{
    shapwise_model *best = test_model(TREES "xgboost-1.7-stopped.json", "iterations=best");
    shapwise_model *all = test_model(TREES "xgboost-1.7-stopped.json", "iterations=all"),
                   *other = NULL;
    shapwise_options *options = test_options("iterations=all");

    (void)state;
    assert_int_equal(sw_forest_of(best)->n_trees, 2);
    assert_int_equal(sw_forest_of(all)->n_trees, 4);
    assert_string_not_equal(best->id, all->id);
    assert_fails(shapwise_model_load(TREES "lightgbm-4.7-forest.txt", options, &other, &test_error),
                 SHAPWISE_USAGE, "--iterations");
    shapwise_options_free(options);
    shapwise_model_free(all);
    shapwise_model_free(best);
}

static sw_buffer replace(const char *path, const char *old, const char *new)
{
    sw_buffer content = read_file(path), edited = {0};
    const char *rest = content.bytes, *end = rest + content.size, *found;

    while ((found = sw_find_bytes(rest, (size_t)(end - rest), old, strlen(old)))) {
        sw_buffer_add(&edited, rest, (size_t)(found - rest));
        sw_buffer_add_text(&edited, new);
        rest = found + strlen(old);
    }
    assert_true(rest != content.bytes);
    sw_buffer_add(&edited, rest, (size_t)(end - rest));
    sw_buffer_free(&content);
    return edited;
}

static void unsupported_and_damaged_models_are_named(void **state)
{
    const char *xgboost = TREES "xgboost-3.4-dart.json", *lightgbm = one_of_each[2],
               *saved = one_of_each[3];
    const char *const cases[][4] = {
        {xgboost, "\"left_children\":[1,3", "\"left_children\":[1,0",
         "m: tree 0: its nodes form a cycle"},
        {xgboost, "\"left_children\":[1,", "\"left_children\":[", "7 items for 6 nodes"},
        {xgboost, "\"name\":\"gbtree\"", "\"name\":\"gblinear\"", "linear model"},
        {xgboost, "count:poisson", "count:other", "\"count:other\" is unknown"},
        {xgboost, "\"version\":[3,", "\"version\":[4,", "from XGBoost 4"},
        {xgboost, "\"base_score\":\"[", "\"base_score\":\"[1,", "base_score"},
        {xgboost, "\"tree_info\":[0", "\"tree_info\":[1", "an output that the model lacks"},
        {xgboost, "\"num_feature\":\"3\"", "\"num_feature\":\"2000000000\"", "are supported"},
        {lightgbm, "is_linear=0", "is_linear=1", "linear leaves"},
        {lightgbm, "version=v4", "version=v5", "format v5"},
        {lightgbm, "objective=binary", "objective=other", "\"other\" is unknown"},
        {lightgbm, "num_leaves=5", "num_leaves=6", "leaf_value should hold 6 numbers"},
        {lightgbm, "Tree=1\n", "", "tree_sizes lists 3"},
        {lightgbm, "pandas_categorical:null", "pandas_categorical:[[\"a\"]]", "do not fit"},
        {lightgbm, "Column_1", "Gr\xF6\xDF", "not UTF-8"},
        {saved, "version\": \"1\"", "version\": \"9\"", "version 9"},
        {one_of_each[4], "Logloss", "Loglost", "\"Loglost\" is unknown"},
        {one_of_each[4], "Model_v1", "Model_v2", "upgrade shapwise"},
        {one_of_each[6], "\"ctr_data\"", "\"other\"", "no valid table"},
        {one_of_each[6], "\"ctrs\"", "\"text_features\"", "text feature"},
        {one_of_each[6], "\"split_index\":", "\"split_index\":99", "does not define"},
        {saved, "float64", "float16", "\"precision\""},
        {saved, "node_cover", "node_other", "\"node_cover\""},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        sw_buffer edited = replace(cases[i][0], cases[i][1], cases[i][2]);

        assert_fails(try_bytes(edited.bytes, edited.size), SHAPWISE_INVALID, cases[i][3]);
        sw_buffer_free(&edited);
    }
}

static void other_files_get_advice(void **state)
{
    const char *const texts[][2] = {{"", "empty"},
                                    {"\x80\x04\x95", "shapwise.save_model"},
                                    {"x\x9C", "compressed"},
                                    {"binf", "old binary"},
                                    {"[{\"nodeid\": 0}]", "dump_model"},
                                    {"{\"max_feature_idx\": 2}", "dump_model"},
                                    {"{\"model_type\": \"bert\"}", "give its folder"},
                                    {"{\"learner\": {}, \"version\": [3, 0, 0]}", "no trees"},
                                    {"a,b\n1,2\n", "not a tree model"}};
    const char *const formats[][2] = {{"pt", "give its folder"},
                                      {"shapwise-explainer", "--explainer"}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(texts); i++)
        assert_fails(try_bytes(texts[i][0], strlen(texts[i][0])), SHAPWISE_INVALID, texts[i][1]);
    for (size_t i = 0; i < SW_LENGTH(formats); i++) {
        const sw_metadata_entry format = {"format", formats[i][0]};
        sw_buffer file = {0};

        assert_ok(sw_safetensors_write(NULL, 0, &format, 1, &file, &test_error));
        assert_fails(try_bytes(file.bytes, file.size), SHAPWISE_INVALID, formats[i][1]);
        sw_buffer_free(&file);
    }
}

static void an_editors_changes_leave_the_same_model(void **state)
{
    const char *const edits[][2] = {
        {"\n", "\r\n"}, {"\n", " \n\n"}, {"tree\nv", "\xEF\xBB\xBFtree\nv"}};
    shapwise_model *clean = test_model(one_of_each[2], "");

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(edits); i++) {
        sw_buffer edited = replace(one_of_each[2], edits[i][0], edits[i][1]);
        shapwise_model *model = test_model(scratch_file("edited", edited.bytes, edited.size), "");

        assert_string_equal(model->id, clean->id);
        shapwise_model_free(model);
        sw_buffer_free(&edited);
    }
    shapwise_model_free(clean);
}

static void a_file_cut_anywhere_is_refused(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(one_of_each); i++) {
        sw_buffer file = read_file(one_of_each[i]);

        /* LightGBM's own files may end here: Python adds the rest. */
        const char *optional = strstr(file.bytes, "\n\npandas_categorical");
        const size_t needed = optional ? (size_t)(optional - file.bytes) : file.size;

        for (size_t size = 0; size < needed; size++)
            assert_fails(try_bytes(file.bytes, size), SHAPWISE_INVALID, "m");
        sw_buffer_free(&file);
    }
}

static void a_changed_byte_gives_a_model_or_a_refusal(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(one_of_each); i++) {
        sw_buffer file = read_file(one_of_each[i]);

        for (size_t at = 0; at < file.size; at++) {
            const char change = (char)(at % 2 ? 0x01 : 0x88);

            file.bytes[at] = (char)(file.bytes[at] ^ change);

            const shapwise_status status = try_bytes(file.bytes, file.size);

            assert_true(status == SHAPWISE_OK || status == SHAPWISE_INVALID);
            file.bytes[at] = (char)(file.bytes[at] ^ change);
        }
        sw_buffer_free(&file);
    }
}

static shapwise_status load_and_save(void *paths)
{
    const char *const *from_and_to = paths;
    shapwise_model *model = NULL;
    shapwise_status status = shapwise_model_load(from_and_to[0], NULL, &model, &test_error);

    if (status == SHAPWISE_OK)
        status = shapwise_model_save(model, from_and_to[1], &test_error);
    shapwise_model_free(model);
    return status;
}

static void running_out_of_memory_is_survived(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(one_of_each); i++)
        assert_survives_allocation_failures(load_and_save,
                                            (const char *[]){one_of_each[i], scratch_path("copy")});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_and_its_saved_copy_predict_as_the_library),
        cmocka_unit_test(a_version_1_file_keeps_its_identity),
        cmocka_unit_test(forests_have_members_and_old_vector_leaves_have_no_covers),
        cmocka_unit_test(iterations_chooses_the_trees),
        cmocka_unit_test(unsupported_and_damaged_models_are_named),
        cmocka_unit_test(other_files_get_advice),
        cmocka_unit_test(an_editors_changes_leave_the_same_model),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(a_changed_byte_gives_a_model_or_a_refusal),
        cmocka_unit_test(running_out_of_memory_is_survived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
