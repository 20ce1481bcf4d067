#include <math.h>
#include <string.h>

#include "amortized/toys.h"
#include "base/file.h"

static const toy_teacher voters = {2, 5, 0};
static const char *path;

static int train_one(void **state)
{
    (void)state;
    path = scratch_path("explainer");
    shapwise_model_free(toy_train(&voters, "epochs=1 preset=paper", path));
    return 0;
}

static shapwise_status load(const char *file, const shapwise_model *original)
{
    shapwise_model *model = NULL;
    const shapwise_status status = shapwise_model_load_trained(file, original, &model, &test_error);

    shapwise_model_free(model);
    return status;
}

static void damaged_and_newer_files_are_refused(void **state)
{
    (void)state;
    sw_buffer bytes = {0};

    assert_ok(sw_file_read(path, &bytes, &test_error));
    for (size_t at = 0; at < bytes.size; at += 1 + at / 16) {
        assert_fails(load(scratch_file("cut", bytes.bytes, at), NULL), SHAPWISE_INVALID, "cut");
        bytes.bytes[at] ^= 4;
        assert_fails(load(scratch_file("flipped", bytes.bytes, bytes.size), NULL), SHAPWISE_INVALID,
                     "flipped");
        bytes.bytes[at] ^= 4;
    }
    assert_contains(test_error.message, "is damaged (its checksum is wrong)");
    *strchr(strstr(bytes.bytes + 8, "format_version"), '2') = '3';
    assert_fails(load(scratch_file("new", bytes.bytes, bytes.size), NULL), SHAPWISE_INVALID,
                 "version 3, and this shapwise reads up to version 2; upgrade");
    assert_fails(load(scratch_text("text", "a,b\n1,2\n3,4\n"), NULL), SHAPWISE_INVALID,
                 "not a trained explainer");
    assert_fails(load(scratch_path("absent"), NULL), SHAPWISE_IO, "cannot read");
    sw_buffer_free(&bytes);
}

/* Each changes one thing that the checksum would not reveal, since it is saved afresh. */
static void spoil(sw_trained *t, int how)
{
    sw_input *inputs = (sw_input *)t->encoding.inputs;

    switch (how) {
    case 0:
        inputs[t->encoding.n_inputs - 1].column = TOY_COLUMNS;
        break;
    case 1:
        inputs[0].column = 2;
        break;
    case 2:
        inputs[0].kind = SW_INPUT_KINDS;
        break;
    case 3:
        t->encoding.n_inputs--;
        break;
    case 4:
        t->surrogate.parameters[0] = NAN;
        break;
    case 5:
        t->surrogate.n_layers--;
        break;
    case 6:
        t->n_explainers = 1;
        break;
    case 7:
        t->heads.n_vectors = 1;
        break;
    case 8:
        t->n_calibration = 0;
        break;
    case 9:
        *(float *)t->errors = 1e9F;
        break;
    case 10:
        t->signature.n_columns--;
        break;
    case 11:
        t->level = 1;
        break;
    case 12:
        t->report = NULL;
        break;
    default:
        t->model_name = NULL;
    }
}

static void impossible_contents_are_refused(void **state)
{
    (void)state;
    for (int how = 0; how <= 13; how++) {
        sw_trained trained = {0};

        assert_ok(sw_trained_load(path, &trained, &test_error));
        spoil(&trained, how);
        assert_ok(sw_trained_save(&trained, scratch_path("spoilt"), &test_error));
        assert_fails(load(scratch_path("spoilt"), NULL), SHAPWISE_INVALID, "is damaged");
        sw_arena_free(&trained.arena);
    }
}

static void another_model_is_refused(void **state)
{
    (void)state;
    static const toy_teacher shifted = {2, 5, 0.1}, three = {3, 5, 0};
    shapwise_model *same = toy_model(&voters), *near = toy_model(&shifted),
                   *wide = toy_model(&three);
    sw_trained trained = {0};

    assert_ok(load(path, same));
    assert_fails(load(path, near), SHAPWISE_INVALID, "trained on another model");
    assert_fails(load(path, wide), SHAPWISE_INVALID, "trained on another model");

    assert_ok(sw_trained_load(path, &trained, &test_error));
    trained.model_id = "first";
    assert_ok(sw_trained_save(&trained, scratch_path("named"), &test_error));
    same->id = "first";
    assert_ok(load(scratch_path("named"), same));
    same->id = "second";
    assert_fails(load(scratch_path("named"), same), SHAPWISE_INVALID, "trained on another model");
    sw_arena_free(&trained.arena);
    shapwise_model_free(same);
    shapwise_model_free(near);
    shapwise_model_free(wide);
}

typedef struct {
    shapwise_model *original;
    shapwise_rows *rows;
    shapwise_options *options;
} serving;

static shapwise_status load_and_explain(void *context)
{
    const serving *s = context;
    shapwise_model *model = NULL;
    shapwise_explainer *explainer = NULL;
    shapwise_results *results = NULL;
    shapwise_status status = shapwise_model_load_trained(path, s->original, &model, &test_error);

    if (status == SHAPWISE_OK)
        status = shapwise_explainer_create(model, NULL, s->options, &explainer, &test_error);
    if (status == SHAPWISE_OK)
        status =
            shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, s->rows, &results, &test_error);
    shapwise_results_free(results);
    shapwise_explainer_free(explainer);
    shapwise_model_free(model);
    return status;
}

static void serving_survives_allocation_failures(void **state)
{
    (void)state;
    static const char *const settings[] = {"", "interval=learned", "estimator=exact"};
    serving s = {toy_model(&voters), toy_rows(2, 1), NULL};

    for (size_t i = 0; i < SW_LENGTH(settings); i++) {
        s.options = test_options(settings[i]);
        assert_survives_allocation_failures(load_and_explain, &s);
        shapwise_options_free(s.options);
    }
    shapwise_rows_free(s.rows);
    shapwise_model_free(s.original);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_and_newer_files_are_refused),
        cmocka_unit_test(impossible_contents_are_refused),
        cmocka_unit_test(another_model_is_refused),
        cmocka_unit_test(serving_survives_allocation_failures),
    };

    return cmocka_run_group_tests(tests, train_one, NULL);
}
