/* Ensembles of the caller's functions, through the public interface alone. */
#include <math.h>

#include "support/check.h"

enum { MEMBERS = 3 };

static double slopes[MEMBERS] = {1, 2, 6};

/* Output 0 is slope * x0, and output 1 is 2.5 * x1. */
static int predict(void *slope, const double *cells, size_t n_rows, double *scores)
{
    for (size_t row = 0; row < n_rows; row++) {
        scores[2 * row] = *(double *)slope * cells[2 * row];
        scores[2 * row + 1] = 2.5 * cells[2 * row + 1];
    }
    return 0;
}

static shapwise_status make_member(size_t number, size_t n_columns, shapwise_model **model)
{
    const shapwise_table_function function = {.size = sizeof function,
                                              .n_columns = n_columns,
                                              .n_outputs = 2,
                                              .relation = SHAPWISE_OUTPUTS_EXCLUSIVE,
                                              .predict = predict,
                                              .context = &slopes[number]};

    return shapwise_model_from_table_function(&function, model, &test_error);
}

static shapwise_status make_ensemble(shapwise_model **ensemble)
{
    shapwise_model *members[MEMBERS] = {0};
    shapwise_status status = SHAPWISE_OK;

    for (size_t m = 0; m < MEMBERS && status == SHAPWISE_OK; m++)
        status = make_member(m, 2, &members[m]);
    if (status == SHAPWISE_OK)
        status = shapwise_model_ensemble((const shapwise_model *const *)members, MEMBERS, NULL,
                                         ensemble, &test_error);
    for (size_t m = 0; m < MEMBERS; m++)
        shapwise_model_free(members[m]);
    return status;
}

static shapwise_status make_rows(const double *cells, size_t n_rows, shapwise_rows **rows)
{
    const shapwise_status status = shapwise_rows_create(rows, &test_error);

    return status ? status : shapwise_rows_add_cells(*rows, cells, n_rows, 2, &test_error);
}

/* Only the last member ranks output 0 first for the first row, but so does the mean. */
static void check_results(const shapwise_results *results)
{
    const shapwise_record *first = shapwise_results_get(results, 0);
    const double se = sqrt(7.0 / 3);

    assert_int_equal(shapwise_results_count(results), 3);
    assert_string_equal(first->output, "0");
    assert_string_equal(first->interval, "ensemble");
    assert_near(first->values[0], 3, 1e-12);
    assert_near(first->se[0], se, 1e-12);
    assert_near(first->high[0], 3 + 4.302652730 * se, 1e-8);
    assert_near(first->high[1], 0, 1e-12);
    assert_string_equal(shapwise_results_get(results, 1)->error, "spoiled");
    assert_string_equal(shapwise_results_get(results, 2)->output, "1");
    assert_near(shapwise_results_get(results, 2)->prediction, 5, 1e-12);
}

static shapwise_status explain_ensemble(void *unused)
{
    shapwise_model *model = NULL;
    shapwise_rows *background = NULL, *rows = NULL;
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;
    shapwise_status status = make_ensemble(&model);

    (void)unused;
    if (status == SHAPWISE_OK)
        status = make_rows((double[]){0, 0}, 1, &background);
    if (status == SHAPWISE_OK)
        status = make_rows((double[]){1, 1, 9, 9, 0, 2}, 3, &rows);
    if (status == SHAPWISE_OK)
        status = shapwise_rows_set_error(rows, 1, "spoiled", &test_error);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_create(model, background, NULL, &explainer, &test_error);
    shapwise_model_free(model);
    shapwise_rows_free(background);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, &results, &test_error);
    shapwise_explainer_free(explainer);
    shapwise_rows_free(rows);
    if (status == SHAPWISE_OK)
        check_results(results);
    shapwise_results_free(results);
    return status;
}

static void the_mean_is_explained_whichever_allocation_fails(void **state)
{
    (void)state;
    assert_survives_allocation_failures(explain_ensemble, NULL);
}

static void members_must_share_their_columns(void **state)
{
    (void)state;
    shapwise_model *members[2] = {0}, *ensemble = NULL;

    assert_ok(make_member(0, 2, &members[0]));
    assert_ok(make_member(1, 3, &members[1]));
    assert_fails(shapwise_model_ensemble((const shapwise_model *const *)members, 2, NULL, &ensemble,
                                         &test_error),
                 SHAPWISE_INVALID, "different inputs");
    assert_null(ensemble);
    shapwise_model_free(members[0]);
    shapwise_model_free(members[1]);
}

static shapwise_status join_lone_scores(const char *const names[MEMBERS])
{
    shapwise_model *members[MEMBERS] = {0}, *ensemble = NULL;

    for (size_t m = 0; m < MEMBERS; m++) {
        const shapwise_table_function function = {.size = sizeof function,
                                                  .n_columns = 2,
                                                  .n_outputs = 1,
                                                  .outputs = names[m] ? &names[m] : NULL,
                                                  .predict = predict};

        assert_ok(shapwise_model_from_table_function(&function, &members[m], &test_error));
    }

    const shapwise_status status = shapwise_model_ensemble((const shapwise_model *const *)members,
                                                           MEMBERS, NULL, &ensemble, &test_error);

    shapwise_model_free(ensemble);
    for (size_t m = 0; m < MEMBERS; m++)
        shapwise_model_free(members[m]);
    return status;
}

static void lone_scores_of_different_classes_have_no_mean(void **state)
{
    (void)state;
    assert_ok(join_lone_scores((const char *[]){"good", NULL, "good"}));
    assert_ok(join_lone_scores((const char *[]){"output", NULL, "score"}));
    assert_fails(join_lone_scores((const char *[]){"good", NULL, "reject"}), SHAPWISE_INVALID,
                 "different outputs");
    assert_fails(join_lone_scores((const char *[]){NULL, "good", "reject"}), SHAPWISE_INVALID,
                 "different outputs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_is_explained_whichever_allocation_fails),
        cmocka_unit_test(members_must_share_their_columns),
        cmocka_unit_test(lone_scores_of_different_classes_have_no_mean),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
