#include <math.h>
#include <string.h>

#include "amortized/toys.h"

enum { MEMBERS = 5, DONORS = 6 };

static const toy_teacher voters = {2, MEMBERS, 0};

/* The second class's lower or upper bound, from the definition. */
static double plain_bound(const shapwise_model *model, const double *cells, bool range, bool upper)
{
    const double t_95_with_4_degrees = 2.7764451052;
    double scores[MEMBERS][2], mean = 0, squares = 0, extreme = !upper;

    assert_ok(model->predictor.score_members(model->predictor.context, cells, 1,
                                             &(sw_work){.threads = 1}, *scores, &test_error));
    for (size_t m = 0; m < MEMBERS; m++) {
        mean += scores[m][1] / MEMBERS;
        extreme = upper ? fmax(extreme, scores[m][1]) : fmin(extreme, scores[m][1]);
    }
    for (size_t m = 0; m < MEMBERS; m++)
        squares += pow(scores[m][1] - mean, 2);

    const double half = t_95_with_4_degrees * sqrt(squares / (MEMBERS - 1) / MEMBERS);

    return range ? extreme : upper ? fmin(1, mean + half) : fmax(0, mean - half);
}

static double plain_value(const shapwise_model *model, const double *row, const double *donors,
                          size_t feature, bool range, bool upper)
{
    static const double factorial[] = {1, 1, 2, 6, 24, 120};
    double value = 0, cells[TOY_COLUMNS];

    for (unsigned set = 0; set < 1U << TOY_COLUMNS; set++)
        for (size_t d = 0; d < DONORS; d++) {
            const bool in = set >> feature & 1;
            const int others = __builtin_popcount(set) - in;

            for (size_t c = 0; c < TOY_COLUMNS; c++)
                cells[c] = set >> c & 1 ? row[c] : donors[d * TOY_COLUMNS + c];
            value += (in ? 1 : -1) * factorial[others] * factorial[TOY_COLUMNS - 1 - others] /
                     factorial[TOY_COLUMNS] * plain_bound(model, cells, range, upper) / DONORS;
        }
    return value;
}

static void check_against_brute_force(const char *settings, double tolerance)
{
    shapwise_model *model = toy_model(&voters);
    shapwise_rows *rows = toy_rows(4, 1), *donors = toy_rows(DONORS, 2);
    shapwise_results *results = NULL;
    const bool range = strstr(settings, "range") != NULL;
    size_t reversed = 0;

    assert_ok(toy_try(model, donors, rows, settings, &results));
    for (size_t r = 0; r < rows->count; r++) {
        const shapwise_record *record = shapwise_results_get(results, r);

        assert_string_equal(record->interval, "bounds");
        assert_contains(json_of(record->details), "model_prediction");
        assert_toy_adds_up(record);
        for (size_t i = 0; i < 2 * TOY_COLUMNS; i++) {
            assert_near(toy_end(record, i / 2, i % 2),
                        plain_value(model, record->data, donors->cells, i / 2, range, i % 2),
                        tolerance);
            reversed += record->reversed[i / 2];
        }
    }
    assert_true(reversed > 0);
    shapwise_results_free(results);
    shapwise_rows_free(rows);
    shapwise_rows_free(donors);
    shapwise_model_free(model);
}

static void enumeration_matches_brute_force(void **state)
{
    (void)state;
    check_against_brute_force("interval=bounds estimator=exact", 1e-9);
    check_against_brute_force("interval=bounds estimator=exact prediction-interval=range", 1e-9);
}

static void the_papers_estimators_approach_it(void **state)
{
    (void)state;
    check_against_brute_force("interval=bounds estimator=permutation budget=12000", 0.01);
    check_against_brute_force("interval=bounds estimator=kernel budget=12000", 0.01);
    check_against_brute_force("interval=bounds estimator=unbiased-kernel", 0.02);
}

static void bounds_are_clipped_and_cross_for_two_classes(void **state)
{
    (void)state;
    enum { ROWS = 300 };
    shapwise_model *model = toy_model(&voters);
    shapwise_rows *rows = toy_rows(ROWS, 3);
    const sw_bounds bounds = sw_bounds_of(&model->predictor, false, 0.9999);
    const sw_predictor predictor = sw_bounds_predictor(&bounds);
    double scores[ROWS][SW_PARTS][2], least = 1;
    float crossed[4];
    sw_arena arena = {0};

    assert_ok(predictor.score(predictor.context, rows->cells, ROWS, &(sw_work){.threads = 1},
                              **scores, &test_error));

    const sw_heads heads = sw_heads_fit(&model->signature, true, **scores, ROWS, &arena);

    for (size_t r = 0; r < ROWS; r++) {
        sw_heads_targets(&heads, *scores[r], crossed);
        assert_near(crossed[0], scores[r][SW_LOWER][0], 1e-7);
        assert_near(crossed[1], scores[r][SW_UPPER][1], 1e-7);
        assert_near(crossed[2] + crossed[3], 1, 1e-6);
        least = fmin(least, scores[r][SW_LOWER][1]);
    }
    assert_near(least, 0, 0);
    sw_arena_free(&arena);
    shapwise_rows_free(rows);
    shapwise_model_free(model);
}

static void bounds_need_members_and_a_background(void **state)
{
    (void)state;
    static const toy_teacher loner = {2, 1, 0};
    shapwise_model *ensemble = toy_model(&voters), *single = toy_model(&loner);
    shapwise_rows *rows = toy_rows(2, 1);
    shapwise_results *results = NULL;

    assert_fails(toy_try(single, rows, rows, "interval=bounds", &results), SHAPWISE_USAGE,
                 "single model");
    assert_fails(toy_try(ensemble, NULL, rows, "interval=bounds", &results), SHAPWISE_USAGE,
                 "--background");
    assert_fails(toy_try(ensemble, rows, rows, "interval=bounds scale=log-odds", &results),
                 SHAPWISE_USAGE, "drop --scale");
    shapwise_rows_free(rows);
    shapwise_model_free(ensemble);
    shapwise_model_free(single);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enumeration_matches_brute_force),
        cmocka_unit_test(the_papers_estimators_approach_it),
        cmocka_unit_test(bounds_are_clipped_and_cross_for_two_classes),
        cmocka_unit_test(bounds_need_members_and_a_background),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
