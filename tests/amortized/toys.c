#include "amortized/toys.h"

#include <math.h>
#include <string.h>

#include "base/json_read.h"

double toy_term(size_t column, double cell)
{
    static const double weights[] = {300, -200, 0}, colours[] = {100, -150, 50};

    if (column == TOY_GAPPY)
        return isnan(cell) ? 120 : 50 * cell - 30;
    return column == TOY_COLOUR ? colours[(size_t)cell] : weights[column] * cell;
}

static void score_member(const toy_teacher *teacher, const double *cells, size_t member,
                         double *scores)
{
    const double lean = (double)member - (double)(teacher->n_members - 1) / 2;
    double sum = teacher->shift + 60 * lean * (1 + cells[2]), total = 0;

    for (size_t c = 0; c < TOY_COLUMNS; c++)
        sum += toy_term(c, cells[c]);
    scores[0] = 1000 + sum;
    for (size_t k = 0; k < teacher->n_classes; k++)
        total += scores[k] = exp((double)k * (sum / 200 + cells[0] * cells[1] * cells[2]));
    for (size_t k = 0; k < teacher->n_classes; k++)
        scores[k] /= total;
}

static int predict(void *context, const double *cells, size_t n_rows, double *scores)
{
    const toy_teacher *teacher = context;
    const size_t n_outputs = teacher->n_classes ? teacher->n_classes : 1;

    for (size_t r = 0; r < n_rows; r++)
        for (size_t m = 0; m < teacher->n_members; m++, scores += n_outputs)
            score_member(teacher, cells + r * TOY_COLUMNS, m, scores);
    return 0;
}

shapwise_model *toy_model(const toy_teacher *teacher)
{
    const shapwise_table_function function = {
        .size = sizeof function,
        .name = "teacher",
        .n_columns = TOY_COLUMNS,
        .columns = (const char *[]){"a", "b", "c", "colour", "gappy"},
        .n_labels = (size_t[TOY_COLUMNS]){[TOY_COLOUR] = 3},
        .labels = (const char *const *[TOY_COLUMNS]){[TOY_COLOUR] =
                                                         (const char *[]){"red", "grün", "blue"}},
        .n_outputs = teacher->n_classes ? teacher->n_classes : 1,
        .n_members = teacher->n_members,
        .probabilities = teacher->n_classes > 0,
        .predict = predict,
        .context = (void *)teacher};
    shapwise_model *model = NULL;

    assert_ok(shapwise_model_from_table_function(&function, &model, &test_error));
    return model;
}

shapwise_rows *toy_rows(size_t count, uint64_t seed)
{
    sw_random random = {sw_mix(seed)};
    shapwise_rows *rows = NULL;

    assert_ok(shapwise_rows_create(&rows, &test_error));
    for (size_t r = 0; r < count; r++) {
        double cells[TOY_COLUMNS];

        for (size_t c = 0; c < TOY_COLUMNS; c++)
            cells[c] = 2 * sw_random_uniform(&random) - 1;
        cells[TOY_COLOUR] = (double)sw_random_below(&random, 3);
        if (sw_random_below(&random, 5) == 0)
            cells[TOY_GAPPY] = NAN;
        assert_ok(shapwise_rows_add_cells(rows, cells, 1, TOY_COLUMNS, &test_error));
    }
    return rows;
}

sw_training toy_training(const shapwise_model *model, const shapwise_rows *rows,
                         const char *settings, const char *path)
{
    shapwise_options *options = test_options(settings);
    sw_training training = {
        .model = &model->predictor,
        .model_name = model->name,
        .model_id = model->id,
        .cells = rows->cells,
        .n_rows = rows->count,
        .preset = sw_preset_from_options(options, TOY_COLUMNS),
        .path = path,
        .resume = options->resume,
        .work = {.threads = options->threads ? options->threads : 1, .span = 1}};

    training.preset.surrogate.width = training.preset.explainer.width = 32;
    training.preset.epoch_rows = training.preset.epoch_rows ? 2048 : 0;
    shapwise_options_free(options);
    return training;
}

shapwise_model *toy_train(const toy_teacher *teacher, const char *settings, const char *path)
{
    shapwise_model *model = toy_model(teacher), *trained = NULL;
    shapwise_rows *rows = toy_rows(1000, 1);
    const sw_training training = toy_training(model, rows, settings, path);

    assert_ok(sw_train(&training, &test_error));
    assert_ok(shapwise_model_load_trained(path, model, &trained, &test_error));
    shapwise_rows_free(rows);
    shapwise_model_free(model);
    return trained;
}

shapwise_status toy_try(const shapwise_model *model, const shapwise_rows *background,
                        const shapwise_rows *rows, const char *settings, shapwise_results **results)
{
    shapwise_options *options = test_options(settings);
    shapwise_explainer *explainer = NULL;
    shapwise_status status =
        shapwise_explainer_create(model, background, options, &explainer, &test_error);

    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, results, &test_error);
    shapwise_explainer_free(explainer);
    shapwise_options_free(options);
    return status;
}

shapwise_results *toy_explain(const shapwise_model *model, const shapwise_rows *rows,
                              const char *settings)
{
    shapwise_results *results = NULL;

    assert_ok(toy_try(model, NULL, rows, settings, &results));
    return results;
}

double toy_end(const shapwise_record *record, size_t feature, bool upper)
{
    return upper != (record->reversed[feature] != 0) ? record->high[feature] : record->low[feature];
}

static double game_number(const json_object *details, const char *key, size_t game)
{
    return json_object_get_double(json_object_array_get_idx(sw_json_get(details, key), game));
}

void assert_toy_adds_up(const shapwise_record *record)
{
    json_object *details = NULL;
    double sum = record->base;

    assert_true(record->additive);
    for (size_t i = 0; i < record->n_features; i++)
        sum += record->values[i];
    assert_near(sum, record->prediction, 1e-9);
    if (!record->reversed)
        return;
    assert_ok(sw_json_parse(json_of(record->interval_details),
                            strlen(json_of(record->interval_details)), &details, &test_error));
    for (size_t game = 0; game < 2; game++) {
        sum = game_number(details, "base", game);
        for (size_t i = 0; i < record->n_features; i++) {
            assert_true(record->low[i] <= record->high[i]);
            sum += toy_end(record, i, game == 1);
        }
        assert_near(sum, game_number(details, "prediction", game), 1e-9);
    }
    json_object_put(details);
}
