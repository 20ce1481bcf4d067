#include "text/text_runs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { PATH_SIZE = 1024 };

shapwise_model *load_tiny(const char *name)
{
    char path[PATH_SIZE];
    shapwise_model *model = NULL;

    snprintf(path, sizeof path, CHECKPOINTS "%s", name);
    assert_ok(shapwise_model_load(path, NULL, &model, &test_error));
    return model;
}

shapwise_rows *text_rows(const char *const *texts)
{
    shapwise_rows *rows = NULL;
    sw_arena arena = {0};

    assert_ok(shapwise_rows_create(&rows, &test_error));
    for (; *texts; texts++) {
        const char *tab = strchr(*texts, '\t');
        const char *first = tab ? sw_arena_strndup(&arena, *texts, (size_t)(tab - *texts)) : *texts;

        assert_ok(shapwise_rows_add_text(rows, first, tab ? tab + 1 : NULL, &test_error));
    }
    sw_arena_free(&arena);
    return rows;
}

shapwise_status try_rows(const text_run *run, const shapwise_rows *rows, shapwise_results **results)
{
    char path[PATH_SIZE];
    shapwise_options *options = test_options(run->settings ? run->settings : "");
    shapwise_rows *corpus = run->corpus ? text_rows(run->corpus) : NULL;
    shapwise_explainer *explainer = NULL;

    if (run->language_model) {
        snprintf(path, sizeof path, CHECKPOINTS "%s", run->language_model);
        assert_ok(shapwise_options_set(options, "language-model", path, &test_error));
    }

    shapwise_status status =
        shapwise_explainer_create(run->model, corpus, options, &explainer, &test_error);

    shapwise_rows_free(corpus);
    shapwise_options_free(options);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, run->task, rows, results, &test_error);
    shapwise_explainer_free(explainer);
    return status;
}

shapwise_status try_text(const text_run *run, const char *text, shapwise_results **results)
{
    shapwise_rows *rows = text_rows((const char *[]){text, NULL});
    const shapwise_status status = try_rows(run, rows, results);

    shapwise_rows_free(rows);
    return status;
}

shapwise_results *run_text(const text_run *run, const char *text)
{
    shapwise_results *results = NULL;

    assert_ok(try_text(run, text, &results));
    if (shapwise_results_get(results, 0)->error)
        fail_msg("%s", shapwise_results_get(results, 0)->error);
    return results;
}

json_object *parsed(const char *json)
{
    json_object *value = NULL;

    assert_non_null(json);
    assert_ok(sw_json_parse(json, strlen(json), &value, &test_error));
    return value;
}

double method_number(const shapwise_record *record, const char *key)
{
    json_object *method = parsed(json_of(record->method));
    const double number = sw_json_get_number(method, key, NAN);

    json_object_put(method);
    return number;
}
