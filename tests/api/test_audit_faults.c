/* An audit, its summary and a comparison survive the failure of each allocation. */
#include <string.h>

#include "base/system/process.h"
#include "support/rewritten.h"

typedef struct {
    const shapwise_model *model;
    const shapwise_options *options;
    const shapwise_results *results;
    bool compares;
} trial;

static shapwise_status audit(const trial *run, shapwise_results **results)
{
    static const char *const texts[] = {"plot is fun", "fun but confusing", "plot"};
    shapwise_explainer *explainer = NULL;
    shapwise_rows *rows = NULL;
    shapwise_status status = shapwise_rows_create(&rows, NULL);

    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(texts); i++)
        if ((status = shapwise_rows_add_text(rows, texts[i], NULL, NULL)) == SHAPWISE_OK)
            status = shapwise_rows_set_keep(rows, i, "{\"gold\": 1, \"month\": \"May\"}", NULL);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_create(run->model, NULL, run->options, &explainer, NULL);
    if (status == SHAPWISE_OK)
        status = shapwise_explainer_run(explainer, SHAPWISE_EXPLAIN, rows, results, NULL);
    shapwise_explainer_free(explainer);
    shapwise_rows_free(rows);
    return status;
}

static shapwise_status audit_and_forget(void *context)
{
    shapwise_results *results = NULL;
    const shapwise_status status = audit(context, &results);

    shapwise_results_free(results);
    return status;
}

static int look_for_term(void *found, const char *bytes, size_t size)
{
    *(bool *)found |= sw_find_bytes(bytes, size, "is fun", strlen("is fun")) != NULL;
    return 0;
}

static shapwise_status summarise(void *context)
{
    const trial *run = context;
    shapwise_writer *writer = NULL;
    bool found = false;
    shapwise_status status =
        shapwise_writer_create(run->options, look_for_term, &found, &writer, NULL);

    for (int set = 0; status == SHAPWISE_OK && set <= run->compares; set++)
        if (!run->compares || (status = shapwise_writer_compare(writer, NULL)) == SHAPWISE_OK)
            status = shapwise_writer_write(writer, run->results, 0, 3, NULL);
    if (status == SHAPWISE_OK)
        status = shapwise_writer_finish(writer, NULL);
    shapwise_writer_free(writer);
    assert_true(found || status != SHAPWISE_OK);
    return status;
}

static void each_step_survives(void **state)
{
    static const char *const formats[] = {"jsonl", "pretty", "csv", "html"};
    shapwise_options *options = test_options("summary=true by=month truth=gold term=fun threads=1");
    shapwise_model *model = test_model(FIXTURES "/checkpoints/distilbert", "precision=f32");
    shapwise_results *results = NULL;
    trial run = {.model = model, .options = options};

    (void)state;
    assert_ok(shapwise_options_set(options, "term", "is fun\nabsent", &test_error));
    assert_survives_allocation_failures(audit_and_forget, &run);
    assert_ok(audit(&run, &results));
    run.results = results;
    for (size_t i = 0; i < 2 * SW_LENGTH(formats); i++) {
        run.compares = i % 2;
        assert_ok(shapwise_options_set(options, "format", formats[i / 2], &test_error));
        assert_survives_allocation_failures(summarise, &run);
    }
    shapwise_results_free(results);
    shapwise_model_free(model);
    shapwise_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_step_survives)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
