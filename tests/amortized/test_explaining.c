#include <math.h>
#include <stdio.h>

#include "amortized/toys.h"

static const toy_teacher linear = {0, 1, 0}, voters = {2, 5, 0};
static shapwise_model *linear_toy, *voters_toy;

static int train_both(void **state)
{
    (void)state;
    linear_toy = toy_train(&linear, "batch-size=64", scratch_path("linear"));
    voters_toy = toy_train(&voters, "batch-size=64", scratch_path("voters"));
    return 0;
}

static int free_both(void **state)
{
    (void)state;
    shapwise_model_free(linear_toy);
    shapwise_model_free(voters_toy);
    return 0;
}

/* The L2 distance from the regression's known values, over their norm. */
static double error_on_linear(const shapwise_model *trained)
{
    shapwise_rows *rows = toy_rows(200, 2);
    shapwise_results *results = toy_explain(trained, rows, "");
    double missed = 0, size = 0;

    for (size_t r = 0; r < rows->count; r++)
        for (size_t c = 0; c < TOY_COLUMNS; c++) {
            const shapwise_record *record = shapwise_results_get(results, r);
            const double truth = toy_term(c, record->data[c]);

            missed += pow(record->values[c] - truth, 2);
            size += truth * truth;
        }
    shapwise_results_free(results);
    shapwise_rows_free(rows);
    return sqrt(missed / size);
}

/* The means of 800 training rows are themselves off by about 4% of the values' size. */
static void both_presets_recover_a_linear_models_values(void **state)
{
    (void)state;
    shapwise_model *paper =
        toy_train(&linear, "preset=paper learning-rate=0.002 epochs=40", scratch_path("paper"));

    assert_near(error_on_linear(linear_toy), 0, 0.1);
    assert_near(error_on_linear(paper), 0, 0.15);
    shapwise_model_free(paper);
}

/* The root mean square distance between two results' ends, or values if they are not bounds. */
static double distance(const shapwise_results *a, const shapwise_results *b)
{
    const size_t count = shapwise_results_count(a);
    double sum = 0;

    assert_int_equal(count, shapwise_results_count(b));
    for (size_t r = 0; r < count; r++) {
        const shapwise_record *x = shapwise_results_get(a, r), *y = shapwise_results_get(b, r);

        assert_toy_adds_up(x);
        assert_string_equal(x->output, y->output);
        for (size_t i = 0; i < 2 * TOY_COLUMNS; i++)
            sum += pow(x->reversed ? toy_end(x, i / 2, i % 2) - toy_end(y, i / 2, i % 2)
                                   : x->values[i / 2] - y->values[i / 2],
                       2);
    }
    return sqrt(sum / (double)(count * 2 * TOY_COLUMNS));
}

static void every_kind_of_model_is_learned_and_adds_up(void **state)
{
    (void)state;
    static const struct {
        toy_teacher teacher;
        const char *settings, *interval;
        double limit; /* about a fifth of the values' size */
    } cases[] = {{{2, 5, 0}, "preset=paper learning-rate=0.003 epochs=12", "bounds", 0.025},
                 {{3, 1, 0}, "epochs=12", "learned", 0.025},
                 {{3, 5, 0}, "epochs=12", "bounds", 0.025},
                 {{0, 5, 0}, "epochs=12 prediction-interval=range", "bounds", 25}};
    shapwise_rows *rows = toy_rows(50, 3);

    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        shapwise_model *trained =
            toy_train(&cases[i].teacher, cases[i].settings, scratch_path("x"));
        shapwise_results *learned = toy_explain(trained, rows, "target=all");
        shapwise_results *exact = toy_explain(trained, rows, "target=all estimator=exact");

        assert_string_equal(shapwise_results_get(learned, 0)->interval, cases[i].interval);
        assert_int_equal(shapwise_results_get(learned, 0)->n_notes, 0);
        assert_near(distance(learned, exact), 0, cases[i].limit);
        assert_near(distance(exact, exact), 0, 0);
        shapwise_results_free(learned);
        shapwise_results_free(exact);
        shapwise_model_free(trained);
    }
    shapwise_rows_free(rows);
}

static void the_surrogates_bounds_are_the_ensembles_for_both_classes(void **state)
{
    (void)state;
    shapwise_model *model = toy_model(&voters);
    shapwise_rows *rows = toy_rows(20, 3), *background = toy_rows(200, 1);
    shapwise_results *learned = toy_explain(voters_toy, rows, "target=all"), *direct = NULL;
    double width = 0, missed = 0;

    assert_ok(
        toy_try(model, background, rows, "target=all interval=bounds estimator=exact", &direct));
    for (size_t r = 0; r < 2 * rows->count; r++) {
        const shapwise_record *a = shapwise_results_get(learned, r),
                              *b = shapwise_results_get(direct, r);
        const double truth = toy_end(b, 2, true) - toy_end(b, 2, false);

        width += fabs(truth); /* column c sets how much the members differ */
        missed += fabs(toy_end(a, 2, true) - toy_end(a, 2, false) - truth);
    }
    assert_near(missed / width, 0, 0.25);
    assert_near(distance(learned, direct), 0, 0.02);
    shapwise_results_free(learned);
    shapwise_results_free(direct);
    shapwise_rows_free(rows);
    shapwise_rows_free(background);
    shapwise_model_free(model);
}

static void each_estimator_converges_to_enumeration(void **state)
{
    (void)state;
    static const char *const names[] = {"permutation", "kernel", "unbiased-kernel"};
    shapwise_rows *rows = toy_rows(4, 4);
    shapwise_results *exact = toy_explain(voters_toy, rows, "estimator=exact");

    for (size_t i = 0; i < SW_LENGTH(names); i++) {
        char settings[100];

        (void)snprintf(settings, sizeof settings, "estimator=%s budget=20000", names[i]);

        shapwise_results *sampled = toy_explain(voters_toy, rows, settings);

        assert_contains(json_of(shapwise_results_get(sampled, 0)->method), names[i]);
        assert_near(distance(sampled, exact), 0, 0.004);
        shapwise_results_free(sampled);
    }
    shapwise_results_free(exact);
    shapwise_rows_free(rows);
}

/* With 125 calibration rows, a feature's coverage has a deviation of .036 at this level. */
static void learned_intervals_cover_the_surrogates_values(void **state)
{
    (void)state;
    shapwise_rows *rows = toy_rows(1000, 5);
    shapwise_results *learned = toy_explain(voters_toy, rows, "interval=learned level=0.8");
    shapwise_results *exact = toy_explain(voters_toy, rows, "estimator=exact");

    for (size_t c = 0; c < TOY_COLUMNS; c++) {
        double covered = 0;

        for (size_t r = 0; r < rows->count; r++) {
            const shapwise_record *record = shapwise_results_get(learned, r);
            const double truth = shapwise_results_get(exact, r)->values[c];

            covered += record->low[c] <= truth && truth <= record->high[c];
        }
        assert_near(covered / 1000, 0.8, 0.11);
    }
    shapwise_results_free(learned);
    shapwise_results_free(exact);
    shapwise_rows_free(rows);
}

static void a_rows_values_do_not_depend_on_its_batch(void **state)
{
    (void)state;
    shapwise_rows *rows = toy_rows(9000, 6), *one = toy_rows(0, 0);
    shapwise_results *all = toy_explain(voters_toy, rows, "threads=3");

    assert_ok(shapwise_rows_add_cells(one, rows->cells + 8900 * TOY_COLUMNS, 1, TOY_COLUMNS,
                                      &test_error));

    shapwise_results *alone = toy_explain(voters_toy, one, "threads=1");
    const shapwise_record *a = shapwise_results_get(all, 8900), *b = shapwise_results_get(alone, 0);

    assert_memory_equal(a->low, b->low, TOY_COLUMNS * sizeof(double));
    assert_string_equal(json_of(a->details), json_of(b->details));
    assert_contains(json_of(a->details), "\"explains\": \"surrogate\", \"model_prediction\": 0.");
    shapwise_results_free(all);
    shapwise_results_free(alone);
    shapwise_rows_free(rows);
    shapwise_rows_free(one);
}

static void strange_cells_get_a_note_and_bad_rows_an_error(void **state)
{
    (void)state;
    shapwise_rows *rows = toy_rows(5, 7);

    rows->cells[0] = NAN;
    rows->cells[TOY_COLUMNS + 1] = -INFINITY;
    rows->items[2].error = "unreadable";
    rows->cells[2 * TOY_COLUMNS + TOY_COLOUR] = 1e9; /* the teacher must never see it */
    rows->cells[3 * TOY_COLUMNS + TOY_GAPPY] = NAN;

    shapwise_results *results = toy_explain(linear_toy, rows, "");

    assert_contains(shapwise_results_get(results, 0)->notes[0], "\"a\"");
    assert_contains(shapwise_results_get(results, 1)->notes[0], "\"b\"");
    assert_toy_adds_up(shapwise_results_get(results, 1));
    assert_string_equal(shapwise_results_get(results, 2)->error, "unreadable");
    assert_int_equal(shapwise_results_get(results, 3)->n_notes, 0);
    assert_non_null(shapwise_results_get(results, 4)->labels[TOY_COLOUR]);
    shapwise_results_free(results);
    shapwise_rows_free(rows);
}

static void groups_are_players_of_the_surrogates_game(void **state)
{
    (void)state;
    shapwise_rows *rows = toy_rows(1, 8);
    shapwise_results *results =
        toy_explain(linear_toy, rows, "estimator=exact groups={\"ab\":[\"a\",\"b\"]}");
    const shapwise_record *record = shapwise_results_get(results, 0);

    assert_int_equal(record->n_features, 4);
    assert_near(record->values[0], toy_term(0, rows->cells[0]) + toy_term(1, rows->cells[1]), 30);
    assert_toy_adds_up(record);
    shapwise_results_free(results);
    shapwise_rows_free(rows);
}

static void options_that_cannot_be_honoured_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"budget=100", "name an --estimator"},
        {"interval=sampling", "name an --estimator"},
        {"interval=ensemble", "no members"},
        {"interval=learned estimator=exact", "drop --estimator"},
        {"interval=learned level=0.999", "needs 999 calibration rows"},
        {"level=0.9", "another --level"},
        {"prediction-interval=range", "another --prediction-interval"},
        {"scale=log-odds", "drop --scale"},
        {"samples=5 estimator=kernel", "drop --samples"}};
    shapwise_rows *rows = toy_rows(1, 9);
    shapwise_results *results = NULL;

    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_fails(toy_try(voters_toy, NULL, rows, cases[i][0], &results), SHAPWISE_USAGE,
                     cases[i][1]);
    assert_fails(toy_try(voters_toy, rows, rows, "", &results), SHAPWISE_USAGE, "--background");
    assert_fails(toy_try(linear_toy, NULL, rows, "interval=bounds", &results), SHAPWISE_USAGE,
                 "single model");
    shapwise_rows_free(rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_presets_recover_a_linear_models_values),
        cmocka_unit_test(every_kind_of_model_is_learned_and_adds_up),
        cmocka_unit_test(the_surrogates_bounds_are_the_ensembles_for_both_classes),
        cmocka_unit_test(each_estimator_converges_to_enumeration),
        cmocka_unit_test(learned_intervals_cover_the_surrogates_values),
        cmocka_unit_test(a_rows_values_do_not_depend_on_its_batch),
        cmocka_unit_test(strange_cells_get_a_note_and_bad_rows_an_error),
        cmocka_unit_test(groups_are_players_of_the_surrogates_game),
        cmocka_unit_test(options_that_cannot_be_honoured_are_refused),
    };

    return cmocka_run_group_tests(tests, train_both, free_both);
}
