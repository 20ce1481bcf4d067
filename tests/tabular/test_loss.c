/* Loss values and drift through the C interface, and under the failure of each allocation. */
#include <math.h>
#include <string.h>

#include "base/system/process.h"
#include "support/check.h"
#include "trees/model.h"
#include "trees/random_forest.h"

enum { COLUMNS = 4, ROWS = 2, BACKGROUND = 3 };

typedef struct {
    shapwise_model *model;
    shapwise_rows *rows, *background;
    shapwise_options *options;
} trial;

static shapwise_rows *labelled_rows(uint64_t seed, size_t count, sw_arena *arena)
{
    shapwise_rows *rows = NULL;

    assert_ok(shapwise_rows_create(&rows, &test_error));
    assert_ok(shapwise_rows_add_cells(rows, test_cells(seed, count, COLUMNS, arena), count, COLUMNS,
                                      &test_error));
    for (size_t i = 0; i < count; i++)
        assert_ok(shapwise_rows_set_keep(rows, i, "{\"y\": \"2.5\"}", &test_error));
    return rows;
}

static int look_for_drift(void *found, const char *bytes, size_t size)
{
    *(bool *)found |=
        sw_find_bytes(bytes, size, "a change of +0", strlen("a change of +0")) != NULL;
    return 0;
}

static void check_losses(const trial *run, const shapwise_results *results)
{
    const sw_predictor *predictor = &run->model->predictor;

    assert_int_equal(shapwise_results_count(results), ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        const shapwise_record *record = shapwise_results_get(results, i);
        double given, sum = record->base;

        assert_ok(predictor->score(predictor->context, run->rows->cells + i * COLUMNS, 1,
                                   &(sw_work){.threads = 1}, &given, &test_error));
        for (size_t j = 0; j < COLUMNS; j++)
            sum += record->values[j];
        assert_string_equal(record->scale, "squared-error");
        assert_true(fabs(sum - (given - 2.5) * (given - 2.5)) < 1e-9);
    }
}

static shapwise_status explain(const trial *run, shapwise_results **results)
{
    shapwise_explainer *explainer = NULL;
    shapwise_status status =
        shapwise_explainer_create(run->model, run->background, run->options, &explainer, NULL);

    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, run->rows, results, NULL);
    shapwise_explainer_free(explainer);
    return status;
}

static shapwise_status explain_and_compare(void *context)
{
    const trial *run = context;
    shapwise_results *results = NULL;
    shapwise_writer *writer = NULL;
    bool found = false;
    shapwise_status status = explain(run, &results);

    if (status == SHAPWISE_OK)
        status = shapwise_writer_create(run->options, look_for_drift, &found, &writer, NULL);
    for (int set = 0; status == SHAPWISE_OK && set < 2; set++)
        if ((status = shapwise_writer_compare(writer, NULL)) == SHAPWISE_OK)
            status = shapwise_writer_write(writer, results, 0, ROWS, NULL);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(writer, NULL);
    shapwise_writer_free(writer);
    shapwise_results_free(results);
    assert_true(found || status != SHAPWISE_OK);
    return status;
}

static void values_add_up_to_the_loss_and_survive_failures(void **state)
{
    test_drafts drafts = test_drafts_make(
        &(test_forest_shape){.seed = 11, .n_columns = COLUMNS, .n_trees = 4, .depth = 3});
    trial run = {.rows = labelled_rows(1, ROWS, &drafts.arena),
                 .background = labelled_rows(2, BACKGROUND, &drafts.arena),
                 .options = test_options("loss=true truth=y summary=true drift=true threads=1")};

    (void)state;
    assert_ok(sw_forest_model_create("trees", test_drafts_build(&drafts), &run.model, &test_error));
    for (int audits = 0; audits < 2; audits++) {
        shapwise_results *results = NULL;

        assert_ok(shapwise_options_set(run.options, "audit", audits ? "true" : "false", NULL));
        assert_ok(explain(&run, &results));
        check_losses(&run, results);
        shapwise_results_free(results);
        assert_survives_allocation_failures(explain_and_compare, &run);
    }
    shapwise_options_free(run.options);
    shapwise_rows_free(run.rows);
    shapwise_rows_free(run.background);
    shapwise_model_free(run.model);
    sw_arena_free(&drafts.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_add_up_to_the_loss_and_survive_failures)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
