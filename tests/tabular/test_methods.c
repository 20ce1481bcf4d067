/* Tables through the public interface: records, options, intervals and failures. */
#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "support/check.h"
#include "trees/model.h"
#include "trees/random_forest.h"

enum { COLUMNS = 5, TERMS = COLUMNS * (COLUMNS + 1) / 2, ROWS = 12, BACKGROUND = 7 };

static const uint32_t own_players[COLUMNS] = {0, 1, 2, 3, 4};
static const sw_groups ungrouped = {COLUMNS, COLUMNS, own_players};

typedef struct {
    test_drafts drafts;
    shapwise_model *model;
    shapwise_rows *rows, *background;
} subject;

static shapwise_rows *rows_of(const double *cells, size_t n_rows)
{
    shapwise_rows *rows = NULL;

    assert_ok(shapwise_rows_create(&rows, &test_error));
    assert_ok(shapwise_rows_add_cells(rows, cells, n_rows, COLUMNS, &test_error));
    return rows;
}

static subject subject_of(test_drafts drafts)
{
    subject s = {.drafts = drafts};

    assert_ok(sw_forest_model_create("trees", test_drafts_build(&drafts), &s.model, &test_error));
    s.rows = rows_of(test_cells(1, ROWS, COLUMNS, &s.drafts.arena), ROWS);
    s.background = rows_of(test_cells(2, BACKGROUND, COLUMNS, &s.drafts.arena), BACKGROUND);
    return s;
}

static test_drafts drafts_of(test_forest_shape shape)
{
    shape.seed = 11;
    shape.n_columns = COLUMNS;
    shape.n_trees = 6;
    shape.depth = 4;
    return test_drafts_make(&shape);
}

static subject make_subject(test_forest_shape shape)
{
    return subject_of(drafts_of(shape));
}

static void free_subject(subject *s)
{
    shapwise_rows_free(s->rows);
    shapwise_rows_free(s->background);
    shapwise_model_free(s->model);
    sw_arena_free(&s->drafts.arena);
}

typedef struct {
    const subject *subject;
    const shapwise_options *options;
    bool background;
    shapwise_task task;
    shapwise_results *results;
} request;

/* The explainer is gone before the results are read. */
static shapwise_status run_request(request *r)
{
    const subject *s = r->subject;
    shapwise_explainer *explainer = NULL;
    shapwise_status status = shapwise_explainer_create(
        s->model, r->background ? s->background : NULL, r->options, &explainer, &test_error);

    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, r->task, s->rows, &r->results, &test_error);
    shapwise_explainer_free(explainer);
    return status;
}

static shapwise_results *explain(const subject *s, bool background, shapwise_task task,
                                 const char *settings)
{
    shapwise_options *options = test_options(settings);
    request r = {s, options, background, task, NULL};

    assert_ok(run_request(&r));
    shapwise_options_free(options);
    return r.results;
}

static void assert_refused(const subject *s, bool background, const char *settings,
                           const char *words)
{
    shapwise_options *options = test_options(settings);
    request r = {s, options, background, SHAPWISE_EXPLAIN, NULL};

    assert_fails(run_request(&r), SHAPWISE_USAGE, words);
    shapwise_options_free(options);
}

static test_tree_game game_of(const subject *s, bool background, size_t score)
{
    return (test_tree_game){s->drafts.trees,
                            s->drafts.n_trees,
                            score,
                            &ungrouped,
                            background ? s->background->cells : NULL,
                            BACKGROUND};
}

static const double *cells_of(const subject *s, const shapwise_record *record)
{
    return s->rows->cells + record->index * COLUMNS;
}

static void assert_record_solves(const subject *s, const test_tree_game *game,
                                 const shapwise_record *record)
{
    const size_t n = game->groups->n_players;
    double terms[TERMS], sum = record->base;

    assert_null(record->error);
    assert_int_equal(record->n_features, n);
    assert_near(record->base,
                s->drafts.spec.base[game->score] +
                    test_brute_force(game, cells_of(s, record), terms),
                1e-9);
    for (size_t i = 0; i < n; i++) {
        assert_near(record->values[i], terms[i], 1e-5);
        sum += record->values[i];
    }
    for (size_t i = 0; i < record->n_pairs; i++) {
        assert_int_equal(sw_groups_pair(game->groups, record->pair_from[i], record->pair_to[i]), i);
        assert_near(record->pair_values[i], terms[n + i], 1e-5);
    }
    assert_near(sum, record->prediction, 1e-5);
}

static void each_target_gets_its_own_score(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        const bool background = variant & 1;
        subject s = make_subject((test_forest_shape){
            .n_outputs = 3, .vector_leaves = variant & 2, .link = SW_LINK_SOFTMAX});
        shapwise_results *all = explain(&s, background, SHAPWISE_INTERACTIONS, "target=all");
        shapwise_results *top = explain(&s, background, SHAPWISE_EXPLAIN, "target=predicted");

        assert_int_equal(shapwise_results_count(all), 3 * ROWS);
        for (size_t i = 0; i < 3 * ROWS; i++) {
            const shapwise_record *record = shapwise_results_get(all, i);
            const shapwise_record *best = shapwise_results_get(top, i / 3);
            const test_tree_game game = game_of(&s, background, i % 3);

            assert_int_equal(record->n_pairs, TERMS - COLUMNS);
            assert_string_equal(record->scale, "raw");
            assert_null(record->interval);
            assert_record_solves(&s, &game, record);
            assert_true(best->prediction >= record->prediction);
            if (strcmp(best->output, record->output) == 0)
                assert_memory_equal(best->values, record->values, COLUMNS * sizeof(double));
        }
        shapwise_results_free(all);
        shapwise_results_free(top);
        free_subject(&s);
    }
}

static void two_classes_mirror_each_other(void **state)
{
    subject s = make_subject((test_forest_shape){.two_classes = true, .link = SW_LINK_SIGMOID});
    shapwise_results *results = explain(&s, true, SHAPWISE_EXPLAIN, "target=all");
    const shapwise_record *no = shapwise_results_get(results, 0), *yes = no + 1;
    const test_tree_game game = game_of(&s, true, 0);

    (void)state;
    assert_record_solves(&s, &game, yes);
    assert_string_equal(yes->scale, "log-odds");
    assert_contains(json_of(yes->method), "sha256:");
    assert_contains(json_of(yes->method), "failure-patterns");
    assert_near(no->base, -yes->base, 0);
    for (size_t i = 0; i < COLUMNS; i++)
        assert_near(no->values[i], -yes->values[i], 0);
    shapwise_results_free(results);
    free_subject(&s);
}

static void check_spread(const subject *s, bool background, const shapwise_record *record)
{
    const double n = (double)s->drafts.n_trees, t = sw_t_critical(0.9, n - 1);
    test_tree_game game = game_of(s, background, 0);
    sw_moments moments[TERMS] = {{0}};
    double terms[TERMS];

    for (game.n_trees = 1; game.trees < s->drafts.trees + s->drafts.n_trees; game.trees++) {
        test_brute_force(&game, cells_of(s, record), terms);
        for (size_t i = 0; i < TERMS; i++)
            sw_moments_add(&moments[i], n * terms[i]);
    }
    assert_string_equal(record->interval, "ensemble");
    assert_near(record->level, 0.9, 0);
    for (size_t i = 0; i < TERMS; i++) {
        const double se = sw_moments_se(&moments[i]);

        if (i < COLUMNS)
            assert_near(record->se[i], se, 1e-5);
        assert_near(i < COLUMNS ? record->low[i] : record->pair_low[i - COLUMNS],
                    moments[i].mean - t * se, 1e-5);
        assert_near(i < COLUMNS ? record->high[i] : record->pair_high[i - COLUMNS],
                    moments[i].mean + t * se, 1e-5);
    }
}

static void bagged_trees_get_their_spread(void **state)
{
    subject s = make_subject((test_forest_shape){.bagged = true});
    shapwise_results *results = explain(&s, false, SHAPWISE_EXPLAIN, "interval=none");

    (void)state;
    assert_null(shapwise_results_get(results, 0)->low);
    shapwise_results_free(results);
    for (int background = 0; background < 2; background++) {
        results = explain(&s, background, SHAPWISE_INTERACTIONS, "level=0.9");
        for (size_t row = 0; row < ROWS; row++)
            check_spread(&s, background, shapwise_results_get(results, row));
        shapwise_results_free(results);
    }
    free_subject(&s);
}

static void groups_are_players_in_every_method(void **state)
{
    static const char *const settings[] = {
        "groups={\"far\":[\"x4\",1],\"near\":[\"x2\"]}",
        "groups={\"far\":[\"x4\",1],\"near\":[\"x2\"]} estimator=regression budget=5000"};
    const sw_groups groups = {COLUMNS, 4, (const uint32_t[]){0, 1, 2, 3, 1}};
    subject s = make_subject((test_forest_shape){0});

    (void)state;
    s.background->count = 1; /* so that the sampled game is small enough to come out exact */
    for (int variant = 0; variant < 3; variant++) {
        shapwise_results *results = explain(&s, variant, SHAPWISE_EXPLAIN, settings[variant / 2]);
        const shapwise_record *record = shapwise_results_get(results, 3);
        test_tree_game game = game_of(&s, variant, 0);

        game.groups = &groups;
        game.n_background = 1;
        assert_record_solves(&s, &game, record);
        assert_string_equal(record->names[1], "far");
        assert_string_equal(record->names[3], "x3");
        assert_contains(json_of(record->feature_details[1]), "\"x1\"");
        assert_contains(json_of(record->feature_details[1]), "\"x4\"");
        assert_null(record->feature_details[0]);
        assert_true(isnan(record->data[1]));
        assert_memory_equal(&record->data[3], &cells_of(&s, record)[3], sizeof(double));
        shapwise_results_free(results);
    }
    free_subject(&s);
}

static void what_cannot_be_honoured_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"interval=ensemble", "boosted trees"},
        {"interval=learned", "--explainer"},
        {"scale=probability", "--background"},
        {"estimator=permutation", "--background"},
        {"index=asymmetric", "--background"},
        {"samples=10", "--samples"},
        {"groups={\"a\":[\"x9\"]}", "no column \"x9\""},
        {"groups={\"a\":[5]}", "no column 5"},
        {"groups={\"a\":[null]}", "no column null"},
        {"groups={\"a\":[]}", "at least one column"},
        {"groups={\"a\":\"x1\"}", "a list"},
        {"groups={\"a\":[0],\"b\":[\"x0\"]}", "already in group \"a\""},
        {"groups={\"x1\":[0]}", "rename"}};
    subject s = make_subject((test_forest_shape){.two_classes = true, .link = SW_LINK_SIGMOID});
    subject bare = make_subject((test_forest_shape){.no_covers = true});

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_refused(&s, false, cases[i][0], cases[i][1]);
    assert_refused(&s, true, "scale=probability interval=ensemble", "sampled");
    assert_refused(&bare, false, "", "--background");
    shapwise_results_free(explain(&bare, true, SHAPWISE_EXPLAIN, ""));
    free_subject(&s);
    free_subject(&bare);
}

static void a_bad_row_spares_the_others(void **state)
{
    subject s = make_subject((test_forest_shape){.two_classes = true, .link = SW_LINK_SIGMOID});

    (void)state;
    s.rows->items[2].error = "text in a number column";
    for (int sampled = 0; sampled < 2; sampled++) {
        shapwise_results *results =
            explain(&s, true, SHAPWISE_EXPLAIN, sampled ? "scale=probability" : "");
        const shapwise_record *after = shapwise_results_get(results, 3);
        const test_tree_game game = game_of(&s, true, 0);

        assert_int_equal(shapwise_results_count(results), ROWS);
        assert_contains(shapwise_results_get(results, 2)->error, "number column");
        assert_int_equal(after->index, 3);
        assert_null(after->error);
        if (!sampled)
            assert_record_solves(&s, &game, after);
        shapwise_results_free(results);
    }
    free_subject(&s);
}

static void values_that_miss_the_prediction_are_an_error(void **state)
{
    subject s = make_subject((test_forest_shape){0});
    const sw_forest *forest = sw_forest_of(s.model);
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;

    (void)state;
    assert_ok(shapwise_explainer_create(s.model, NULL, NULL, &explainer, &test_error));
    for (size_t i = 0; i < forest->n_values; i++)
        forest->values[i] += 0.001;
    assert_ok(shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, s.rows, &results, &test_error));
    assert_contains(shapwise_results_get(results, 4)->error, "row 4 add up");
    shapwise_results_free(results);
    shapwise_explainer_free(explainer);
    free_subject(&s);
}

static void categories_carry_their_labels(void **state)
{
    static const char *const labels[] = {"a", "b", "c", "d", "e"};
    static const char *const unseen[COLUMNS] = {"new"};
    const sw_column columns[COLUMNS] = {
        {.name = "kind", .categorical = true, .n_labels = 5, .labels = labels, .unseen = NAN},
        {.name = "code", .categorical = true},
        {.name = "p"},
        {.name = "q"},
        {.name = "r"}};
    test_drafts drafts = drafts_of((test_forest_shape){0});

    (void)state;
    drafts.spec.signature.columns = columns;

    subject s = subject_of(drafts);

    s.rows->cells[0] = 3;
    s.rows->cells[COLUMNS] = s.rows->cells[2 * COLUMNS] = NAN;
    s.rows->items[2].labels = unseen;

    shapwise_results *results = explain(&s, false, SHAPWISE_EXPLAIN, "");

    free_subject(&s);
    assert_string_equal(shapwise_results_get(results, 0)->labels[0], "d");
    assert_null(shapwise_results_get(results, 0)->labels[1]);
    assert_null(shapwise_results_get(results, 1)->labels[0]);
    assert_string_equal(shapwise_results_get(results, 2)->labels[0], "new");
    shapwise_results_free(results);
}

static void sampled_intervals_cover_exact_values(void **state)
{
    subject s = make_subject((test_forest_shape){0});
    size_t covered = 0, count = 0;

    (void)state;
    shapwise_rows_free(s.background);
    s.background = rows_of(test_cells(3, 500, COLUMNS, &s.drafts.arena), 500);
    shapwise_rows_free(s.rows);
    s.rows = rows_of(test_cells(4, 200, COLUMNS, &s.drafts.arena), 200);

    shapwise_results *exact = explain(&s, true, SHAPWISE_EXPLAIN, "");
    shapwise_results *sampled =
        explain(&s, true, SHAPWISE_EXPLAIN, "estimator=permutation budget=600");

    for (; count < 200 * COLUMNS; count++) {
        const shapwise_record *record = shapwise_results_get(sampled, count / COLUMNS);
        const double truth = shapwise_results_get(exact, count / COLUMNS)->values[count % COLUMNS];

        assert_string_equal(record->interval, "sampling");
        covered += record->low[count % COLUMNS] <= truth && truth <= record->high[count % COLUMNS];
    }
    assert_in_range(covered, count * 92 / 100, count * 99 / 100);
    shapwise_results_free(exact);
    shapwise_results_free(sampled);
    free_subject(&s);
}

static void a_sampled_row_depends_only_on_its_cells(void **state)
{
    subject s = make_subject((test_forest_shape){.two_classes = true, .link = SW_LINK_SIGMOID});
    shapwise_results *together =
        explain(&s, true, SHAPWISE_EXPLAIN, "scale=probability budget=100 threads=3");
    const shapwise_record *record = shapwise_results_get(together, 5);
    shapwise_rows *all = s.rows;

    (void)state;
    s.rows = rows_of(all->cells + 5 * COLUMNS, 1);

    shapwise_results *alone =
        explain(&s, true, SHAPWISE_EXPLAIN, "scale=probability budget=100 threads=1");

    assert_string_equal(record->scale, "probability");
    assert_true(record->se[2] > 0);
    assert_memory_equal(record->values, shapwise_results_get(alone, 0)->values,
                        COLUMNS * sizeof(double));
    shapwise_results_free(together);
    shapwise_results_free(alone);
    shapwise_rows_free(all);
    free_subject(&s);
}

/* Twice the last cell, which is NaN where that is missing. Fails on any thread but its owner's. */
static _Thread_local char this_thread;

static int predict_on_own_thread(void *owner, const double *cells, size_t n_rows, double *scores)
{
    for (size_t row = 0; row < n_rows; row++)
        scores[row] = 2 * cells[row * COLUMNS + 4];
    return owner != &this_thread;
}

static void a_function_runs_on_its_callers_thread(void **state)
{
    const shapwise_table_function function = {.size = sizeof function,
                                              .n_columns = COLUMNS,
                                              .n_outputs = 1,
                                              .predict = predict_on_own_thread,
                                              .context = &this_thread};
    const double cells[4][COLUMNS] = {{[4] = 1}, {[4] = 3}, {[4] = 7}, {[4] = NAN}};
    subject s = {.rows = rows_of(*cells, 4), .background = rows_of(*cells, 2)};

    (void)state;
    assert_ok(shapwise_model_from_table_function(&function, &s.model, &test_error));
    assert_refused(&s, false, "", "needs a background");

    shapwise_results *results = explain(&s, true, SHAPWISE_EXPLAIN, "threads=2");

    assert_near(shapwise_results_get(results, 2)->values[4], 10, 1e-9);
    assert_near(shapwise_results_get(results, 2)->base, 4, 1e-9);
    assert_non_null(shapwise_results_get(results, 3)->error);
    shapwise_results_free(results);
    free_subject(&s);
}

static int predict_as_trees(void *trees, const double *cells, size_t n_rows, double *scores)
{
    const sw_predictor *predictor = &((shapwise_model *)trees)->predictor;

    return (int)predictor->score(predictor->context, cells, n_rows, &(sw_work){.threads = 1},
                                 scores, &test_error);
}

static void a_function_in_the_place_of_trees_keeps_their_scale(void **state)
{
    subject trees = make_subject((test_forest_shape){.n_outputs = 3, .link = SW_LINK_SOFTMAX});
    subject called = trees;
    const shapwise_table_function function = {.size = sizeof function,
                                              .n_columns = COLUMNS,
                                              .n_outputs = 3,
                                              .predict = predict_as_trees,
                                              .context = trees.model,
                                              .replaces = trees.model,
                                              .reason = "to test it"};

    (void)state;
    assert_ok(shapwise_model_from_table_function(&function, &called.model, &test_error));

    shapwise_results *exact = explain(&trees, true, SHAPWISE_EXPLAIN, "");
    shapwise_results *results = explain(&called, true, SHAPWISE_EXPLAIN, "");

    for (size_t row = 0; row < ROWS; row++) {
        const shapwise_record *want = shapwise_results_get(exact, row);
        const shapwise_record *got = shapwise_results_get(results, row);

        assert_string_equal(got->scale, want->scale);
        assert_string_equal(got->output, want->output);
        assert_non_null(strstr(json_of(got->method), "to test it"));
        for (size_t j = 0; j < COLUMNS; j++)
            assert_near(got->values[j], want->values[j], 1e-4);
    }
    shapwise_results_free(exact);
    shapwise_results_free(results);
    shapwise_model_free(called.model);
    free_subject(&trees);
}

static int cancel(void *context, const char *stage, double fraction)
{
    (void)context;
    (void)fraction;
    return strcmp(stage, "Explaining") == 0;
}

static void every_method_can_be_cancelled(void **state)
{
    subject s = make_subject((test_forest_shape){0});

    (void)state;
    shapwise_rows_free(s.rows);
    s.rows = rows_of(test_cells(4, 2000, COLUMNS, &s.drafts.arena), 2000);
    for (int variant = 0; variant < 3; variant++) {
        shapwise_options *options = test_options(variant < 2 ? "threads=1" : "estimator=kernel");
        request r = {&s, options, variant, SHAPWISE_EXPLAIN, NULL};

        shapwise_options_set_progress(options, cancel, NULL);
        assert_int_equal(run_request(&r), SHAPWISE_CANCELLED);
        shapwise_options_free(options);
    }
    free_subject(&s);
}

static shapwise_status attempt(void *context)
{
    request r = *(const request *)context;
    const shapwise_status status = run_request(&r);

    for (size_t i = 0; status == SHAPWISE_OK && i < shapwise_results_count(r.results); i++)
        assert_non_null(shapwise_results_get(r.results, i)->low);
    shapwise_results_free(r.results);
    return status;
}

static void allocations_may_fail(void **state)
{
    static const char *const settings[] = {"groups={\"a\":[0,3]} target=all threads=2",
                                           "estimator=permutation budget=60 threads=2"};
    subject s = make_subject(
        (test_forest_shape){.bagged = true, .two_classes = true, .link = SW_LINK_SIGMOID});

    (void)state;
    s.rows->count = 2;
    for (int variant = 0; variant < 3; variant++) {
        shapwise_options *options = test_options(settings[variant / 2]);
        request r = {&s, options, variant, variant < 2 ? SHAPWISE_INTERACTIONS : SHAPWISE_EXPLAIN,
                     NULL};

        assert_survives_allocation_failures(attempt, &r);
        shapwise_options_free(options);
    }
    free_subject(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_gets_its_own_score),
        cmocka_unit_test(two_classes_mirror_each_other),
        cmocka_unit_test(bagged_trees_get_their_spread),
        cmocka_unit_test(groups_are_players_in_every_method),
        cmocka_unit_test(what_cannot_be_honoured_is_refused),
        cmocka_unit_test(a_bad_row_spares_the_others),
        cmocka_unit_test(values_that_miss_the_prediction_are_an_error),
        cmocka_unit_test(categories_carry_their_labels),
        cmocka_unit_test(sampled_intervals_cover_exact_values),
        cmocka_unit_test(a_sampled_row_depends_only_on_its_cells),
        cmocka_unit_test(a_function_runs_on_its_callers_thread),
        cmocka_unit_test(a_function_in_the_place_of_trees_keeps_their_scale),
        cmocka_unit_test(every_method_can_be_cancelled),
        cmocka_unit_test(allocations_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
