#include <math.h>
#include <string.h>

#include "amortized/toys.h"
#include "base/file.h"

static const toy_teacher voters = {2, 5, 0};
static shapwise_model *model;
static shapwise_rows *rows;

static int set_up(void **state)
{
    (void)state;
    model = toy_model(&voters);
    rows = toy_rows(1300, 1);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    shapwise_model_free(model);
    shapwise_rows_free(rows);
    return 0;
}

static bool same_files(const char *one, const char *other)
{
    sw_buffer a = {0}, b = {0};

    assert_ok(sw_file_read(one, &a, &test_error));
    assert_ok(sw_file_read(other, &b, &test_error));

    const bool same = a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;

    sw_buffer_free(&a);
    sw_buffer_free(&b);
    return same;
}

static shapwise_status train(const char *settings, const char *name)
{
    const sw_training training = toy_training(model, rows, settings, scratch_path(name));

    return sw_train(&training, &test_error);
}

static void the_seed_alone_decides_the_file(void **state)
{
    (void)state;
    /* Batches this large are shared among threads. */
    assert_ok(train("epochs=2 batch-size=2000 threads=1", "one"));
    assert_ok(train("epochs=2 batch-size=2000 threads=3", "three"));
    assert_ok(train("epochs=2 batch-size=2000 seed=1", "other"));
    assert_true(same_files(scratch_path("one"), scratch_path("three")));
    assert_false(same_files(scratch_path("one"), scratch_path("other")));
    assert_ok(train("preset=paper epochs=1 threads=1", "one"));
    assert_ok(train("preset=paper epochs=1 threads=3", "three"));
    assert_true(same_files(scratch_path("one"), scratch_path("three")));
    assert_false(sw_is_file(scratch_path("one.checkpoint")));
}

typedef struct {
    int reports;
    bool saw_losses;
} watcher;

/* Lets each run get one chunk of examples further. */
static int interrupt(void *context, const char *stage, double fraction)
{
    watcher *w = context;

    assert_true(fraction >= 0 && fraction <= 1);
    w->saw_losses |= strstr(stage, "epoch 2/2, loss ") != NULL;
    return strstr(stage, "Training") && ++w->reports % 2 == 0;
}

static void check_resuming(const char *settings)
{
    const char *path = scratch_text("broken", "the old file");
    sw_training training = toy_training(model, rows, settings, path);
    watcher w = {0};
    shapwise_status status;

    assert_ok(train(settings, "whole"));
    training.work.progress = interrupt;
    training.work.context = &w;
    training.resume = true;
    while ((status = sw_train(&training, &test_error)) == SHAPWISE_CANCELLED && w.reports < 100) {
        assert_contains(test_error.message, "--resume");
        assert_true(same_files(path, scratch_text("old", "the old file")));
    }
    assert_ok(status);
    assert_true(w.reports > 10 && w.saw_losses);
    assert_true(same_files(path, scratch_path("whole")));
}

static void resuming_gives_the_file_of_an_unbroken_run(void **state)
{
    (void)state;
    check_resuming("epochs=2");
    check_resuming("epochs=2 preset=paper");
}

static void another_runs_checkpoint_is_refused(void **state)
{
    (void)state;
    sw_training training = toy_training(model, rows, "epochs=1", scratch_path("mine"));

    training.work.progress = interrupt;
    training.work.context = &(watcher){0};
    assert_fails(sw_train(&training, &test_error), SHAPWISE_CANCELLED, "--resume");
    assert_fails(train("epochs=2 resume=true", "mine"), SHAPWISE_INVALID, "without --resume");
    assert_fails(train("epochs=1 seed=1 resume=true", "mine"), SHAPWISE_INVALID,
                 "without --resume");
    assert_ok(train("epochs=1 seed=1", "mine"));
}

static void a_diverging_loss_is_refused(void **state)
{
    (void)state;
    assert_fails(train("learning-rate=1e30", "wild"), SHAPWISE_INVALID, "lower --learning-rate");
    assert_fails(train("learning-rate=30 preset=paper", "wild"), SHAPWISE_INVALID, "diverged");
    assert_false(sw_is_file(scratch_path("wild")) || sw_is_file(scratch_path("wild.checkpoint")));
}

static void unusable_requests_are_refused(void **state)
{
    (void)state;
    static const toy_teacher broken = {0, 1, NAN};
    shapwise_model *nan_model = toy_model(&broken);
    shapwise_rows *few = toy_rows(59, 1), *same = toy_rows(80, 1);
    shapwise_options *range = test_options("prediction-interval=range");
    const char *path = scratch_path("never");

    memset(same->cells, 0, same->count * TOY_COLUMNS * sizeof(double));
    assert_fails(shapwise_model_train(model, few, NULL, path, &test_error), SHAPWISE_INVALID,
                 "at least 60 rows, and got 59");
    assert_fails(shapwise_model_train(model, same, NULL, path, &test_error), SHAPWISE_INVALID,
                 "same prediction");
    assert_fails(shapwise_model_train(nan_model, rows, NULL, path, &test_error), SHAPWISE_INVALID,
                 "not a number");
    assert_fails(shapwise_model_train(nan_model, rows, range, path, &test_error), SHAPWISE_USAGE,
                 "single model");
    same->items[7].error = "unreadable";
    assert_fails(shapwise_model_train(model, same, NULL, path, &test_error), SHAPWISE_INVALID,
                 "row 7: unreadable");
    assert_fails(train("", "no/folder"), SHAPWISE_IO, "cannot write");
    shapwise_options_free(range);
    shapwise_rows_free(few);
    shapwise_rows_free(same);
    shapwise_model_free(nan_model);
}

static void a_poor_explainer_and_a_constant_column_are_reported(void **state)
{
    (void)state;
    shapwise_rows *flat = toy_rows(60, 1);
    const sw_training training =
        toy_training(model, flat, "epochs=1 learning-rate=1e-6", scratch_path("poor"));
    shapwise_model *trained = NULL;
    shapwise_results *facts = NULL;

    for (size_t r = 0; r < flat->count; r++)
        flat->cells[r * TOY_COLUMNS + 1] = 0.5;
    assert_ok(sw_train(&training, &test_error));
    assert_ok(shapwise_model_load_trained(training.path, NULL, &trained, &test_error));
    assert_ok(shapwise_model_describe(trained, NULL, &facts, &test_error));
    assert_contains(json_of(shapwise_results_get(facts, 0)->details), "too poor to use");
    assert_contains(json_of(shapwise_results_get(facts, 0)->details), "\\\"b\\\" is constant");

    shapwise_results *results = toy_explain(trained, flat, "");
    const shapwise_record *record = shapwise_results_get(results, 0);

    assert_contains(record->notes[0], "too poor to use");
    assert_true(record->low[1] == 0 && record->high[1] == 0);
    assert_toy_adds_up(record);
    shapwise_results_free(results);
    shapwise_results_free(facts);
    shapwise_model_free(trained);
    shapwise_rows_free(flat);
}

static shapwise_status train_once(void *training)
{
    return sw_train(training, &test_error);
}

static void training_survives_allocation_failures(void **state)
{
    (void)state;
    sw_training training = toy_training(model, rows, "epochs=1", scratch_path("tight"));

    training.n_rows = 60;
    training.preset.epoch_rows = 8;
    training.preset.surrogate.width = training.preset.explainer.width = 16;
    assert_survives_allocation_failures(train_once, &training);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_alone_decides_the_file),
        cmocka_unit_test(resuming_gives_the_file_of_an_unbroken_run),
        cmocka_unit_test(another_runs_checkpoint_is_refused),
        cmocka_unit_test(a_diverging_loss_is_refused),
        cmocka_unit_test(unusable_requests_are_refused),
        cmocka_unit_test(a_poor_explainer_and_a_constant_column_are_reported),
        cmocka_unit_test(training_survives_allocation_failures),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
