/* CatBoost's hashes and values, from files that it wrote. test_model.c checks their predictions. */
#include <string.h>

#include "base/json_read.h"
#include "support/check.h"
#include "trees/model.h"

#define CATBOOST FIXTURES "/trees/catboost-1.2-"

enum { N_ROWS = 20, N_COLUMNS = 3 };

static const char *const paths[] = {CATBOOST "statistics.cbm", CATBOOST "statistics.json",
                                    CATBOOST "uneven.cbm", CATBOOST "uneven.json"};

typedef struct {
    shapwise_model *model;
    json_object *expected;
    shapwise_rows *rows;
    const char *target; /* the option for its last class */
} fixture;

static double item(const json_object *object, const char *key, size_t at)
{
    return json_object_get_double(json_object_array_get_idx(sw_json_get(object, key), at));
}

static fixture open_fixture(const char *path)
{
    fixture f = {test_model(path, ""), .target = strstr(path, "uneven") ? "2" : "True"};
    double cells[N_ROWS * N_COLUMNS];
    sw_arena arena = {0};

    assert_ok(sw_json_load(sw_arena_printf(&arena, "%s.expected", path), &f.expected, &test_error));
    for (size_t i = 0; i < SW_LENGTH(cells); i++)
        cells[i] = item(f.expected, "cells", i);
    assert_ok(shapwise_rows_create(&f.rows, &test_error));
    assert_ok(shapwise_rows_add_cells(f.rows, cells, N_ROWS, N_COLUMNS, &test_error));
    sw_arena_free(&arena);
    return f;
}

static void close_fixture(fixture *f)
{
    shapwise_rows_free(f->rows);
    json_object_put(f->expected);
    shapwise_model_free(f->model);
}

static shapwise_status explain(const fixture *f, const shapwise_rows *background,
                               const shapwise_options *options, shapwise_task task,
                               shapwise_results **results)
{
    shapwise_explainer *explainer = NULL;
    shapwise_status status =
        shapwise_explainer_create(f->model, background, options, &explainer, &test_error);

    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, task, f->rows, results, &test_error);
    shapwise_explainer_free(explainer);
    return status;
}

static shapwise_results *results_of(const fixture *f, const shapwise_rows *background,
                                    const char *settings, shapwise_task task)
{
    shapwise_options *options = test_options(settings);
    shapwise_results *results = NULL;

    assert_ok(shapwise_options_set(options, "target", f->target, &test_error));
    assert_ok(explain(f, background, options, task, &results));
    shapwise_options_free(options);
    return results;
}

static void labels_hash_as_in_catboost(void **state)
{
    fixture f = open_fixture(paths[0]);
    size_t count = 0;

    (void)state;
    for (sw_json_member at = {0}; sw_json_each(sw_json_get(f.expected, "hashes"), &at); count++) {
        double cell;

        assert_ok(shapwise_model_encode_label(f.model, 1, at.key, &cell, &test_error));
        assert_near(cell, json_object_get_double(at.value), 0);
    }
    assert_int_equal(count, 11);
    close_fixture(&f);
}

/* For uneven trees its own do not add up, so tests/peers judges those by brute force. */
static void path_dependent_values_are_its_shap_values(void **state)
{
    (void)state;
    for (size_t i = 0; !strstr(paths[i / 2], "uneven"); i++) {
        fixture f = open_fixture(paths[i / 2]);
        shapwise_results *results =
            results_of(&f, NULL, "", i % 2 ? SHAPWISE_INTERACTIONS : SHAPWISE_EXPLAIN);

        for (size_t at = 0; at < (size_t)N_ROWS * N_COLUMNS; at++)
            assert_near(shapwise_results_get(results, at / N_COLUMNS)->values[at % N_COLUMNS],
                        item(f.expected, "values", at), 1e-6);
        shapwise_results_free(results);
        close_fixture(&f);
    }
}

/* With so few players, the regression estimator enumerates the model's predictions. */
static void values_against_a_weighted_background_equal_enumeration(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(paths); i += 2) {
        fixture f = open_fixture(paths[i]);

        for (size_t row = 0; row < N_ROWS; row++)
            assert_ok(shapwise_rows_set_weight(f.rows, row, (double)(row % 7) / 3, &test_error));

        shapwise_results *exact = results_of(&f, f.rows, "", SHAPWISE_INTERACTIONS);
        shapwise_results *called =
            results_of(&f, f.rows, "estimator=regression", SHAPWISE_INTERACTIONS);

        assert_contains(json_of(shapwise_results_get(exact, 0)->method),
                        i == 0 ? "mixtures" : "failure-patterns");
        for (size_t row = 0; row < N_ROWS; row++) {
            const shapwise_record *ours = shapwise_results_get(exact, row);
            const shapwise_record *truth = shapwise_results_get(called, row);

            assert_near(ours->base, truth->base, 1e-12);
            for (size_t k = 0; k < N_COLUMNS; k++) {
                assert_near(ours->values[k], truth->values[k], 1e-6);
                assert_near(ours->pair_values[k], truth->pair_values[k], 1e-6);
            }
        }
        shapwise_results_free(exact);
        shapwise_results_free(called);
        close_fixture(&f);
    }
}

static void a_files_labels_are_kept_and_unseen_ones_noted(void **state)
{
    fixture f = open_fixture(paths[0]);
    const char *path = scratch_text("rows.jsonl", "{\"x0\": 1, \"x1\": \"\", \"x2\": 1.0}\n"
                                                  "{\"x0\": 1, \"x1\": \"NA\", \"x2\": true}\n"
                                                  "{\"x0\": 1, \"x1\": null, \"x2\": 1}\n");
    shapwise_reader *reader = NULL;

    (void)state;
    shapwise_rows_free(f.rows);
    assert_ok(shapwise_reader_open(f.model, path, NULL, &reader, &test_error));
    assert_ok(shapwise_reader_next(reader, 9, &f.rows, &test_error));

    shapwise_results *results = results_of(&f, NULL, "", SHAPWISE_EXPLAIN);
    const shapwise_record *seen = shapwise_results_get(results, 0);
    const shapwise_record *unseen = shapwise_results_get(results, 1);

    assert_int_equal(seen->n_notes, 0);
    assert_string_equal(seen->labels[2], "1");
    assert_string_equal(unseen->labels[2], "1");
    assert_contains(unseen->notes[0], "has not seen \"NA\" in x1");
    assert_contains(shapwise_results_get(results, 2)->error, "no missing category");
    shapwise_results_free(results);
    shapwise_reader_free(reader);
    close_fixture(&f);
}

static shapwise_status explain_both_ways(void *context)
{
    const fixture *f = context;
    shapwise_status status = SHAPWISE_OK;

    for (int way = 0; status == SHAPWISE_OK && way < 2; way++) {
        shapwise_results *results = NULL;

        status = explain(f, way ? f->rows : NULL, NULL, SHAPWISE_INTERACTIONS, &results);
        shapwise_results_free(results);
    }
    return status;
}

static void running_out_of_memory_is_survived(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(paths); i += 2) {
        fixture f = open_fixture(paths[i]);

        assert_ok(shapwise_rows_set_weight(f.rows, 0, 5, &test_error));
        assert_survives_allocation_failures(explain_both_ways, &f);
        close_fixture(&f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_hash_as_in_catboost),
        cmocka_unit_test(path_dependent_values_are_its_shap_values),
        cmocka_unit_test(values_against_a_weighted_background_equal_enumeration),
        cmocka_unit_test(a_files_labels_are_kept_and_unseen_ones_noted),
        cmocka_unit_test(running_out_of_memory_is_survived),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
