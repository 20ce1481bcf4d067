#include "text/evaluate/evaluations.h"

#include <math.h>
#include <string.h>

shapwise_status try_evaluation(const evaluation *run, shapwise_results **scores)
{
    static const char *const names[MOST_FILES] = {"a", "b", "c"};
    shapwise_results *sets[MOST_FILES] = {0};
    shapwise_options *options = test_options(run->settings ? run->settings : "");
    shapwise_rows *corpus = run->corpus ? text_rows(run->corpus) : NULL;
    size_t count = 0;

    for (; count < MOST_FILES && run->files[count]; count++)
        assert_ok(shapwise_results_parse(run->files[count], strlen(run->files[count]), NULL,
                                         &sets[count], &test_error));
    if (run->reference)
        assert_ok(shapwise_options_set(options, "reference",
                                       scratch_text("ratings.jsonl", run->reference), &test_error));

    const shapwise_status status =
        shapwise_evaluate(run->model, (const shapwise_results *const *)sets, names, count, corpus,
                          options, scores, &test_error);

    for (size_t i = 0; i < count; i++)
        shapwise_results_free(sets[i]);
    shapwise_rows_free(corpus);
    shapwise_options_free(options);
    return status;
}

shapwise_results *run_evaluation(const evaluation *run)
{
    shapwise_results *scores = NULL;

    assert_ok(try_evaluation(run, &scores));
    return scores;
}

double line_number(const shapwise_results *scores, size_t line, const char *key)
{
    const shapwise_record *record = shapwise_results_get(scores, line);

    assert_int_equal(record->kind, SHAPWISE_RECORD_EVALUATION);

    json_object *details = parsed(json_of(record->details));
    const double number = sw_json_get_number(details, key, NAN);

    json_object_put(details);
    return number;
}

static int collect(void *buffer, const char *bytes, size_t size)
{
    sw_buffer_add(buffer, bytes, size);
    return 0;
}

sw_buffer written(const shapwise_results *results, const char *settings)
{
    shapwise_options *options = test_options(settings);
    shapwise_writer *writer = NULL;
    sw_buffer text = {0};

    assert_ok(shapwise_writer_create(options, collect, &text, &writer, &test_error));
    assert_ok(
        shapwise_writer_write(writer, results, 0, shapwise_results_count(results), &test_error));
    assert_ok(shapwise_writer_finish(writer, &test_error));
    shapwise_writer_free(writer);
    shapwise_options_free(options);
    return text;
}
