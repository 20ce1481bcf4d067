/* The commands that take their input whole. */
#include <stdlib.h>

#include "message.h"
#include "model.h"
#include "output.h"
#include "progress.h"
#include "run.h"

static shapwise_status require(const arguments *given, flag which, shapwise_error *error)
{
    if (flag_value(given, which))
        return SHAPWISE_OK;
    return fail(error, SHAPWISE_USAGE, "%s needs --%s; usage: shapwise %s %s", given->command->name,
                flag_at(which)->name, given->command->name, given->command->usage);
}

static shapwise_status write_all(const arguments *given, const char *path,
                                 const shapwise_results *results, size_t *bad_rows,
                                 shapwise_error *error)
{
    output out;
    shapwise_status status = output_open(&out, given, path, NULL, error);

    if (status == SHAPWISE_OK)
        status = output_write(&out, results, error);
    *bad_rows = out.bad_rows;
    return output_close(&out, status, error);
}

static shapwise_status write_description(const arguments *given, const shapwise_model *model,
                                         const char *path, size_t *bad_rows, shapwise_error *error)
{
    shapwise_results *facts = NULL;
    shapwise_status status = shapwise_model_describe(model, given->options, &facts, error);

    if (status == SHAPWISE_OK)
        status = write_all(given, path, facts, bad_rows, error);
    shapwise_results_free(facts);
    return status;
}

shapwise_status run_info(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    shapwise_model *model = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (flag_value(given, FLAG_MODEL) || flag_value(given, FLAG_EXPLAINER))
        status = load_model(given, &model, error);
    if (status == SHAPWISE_OK)
        status = write_description(given, model, flag_value(given, FLAG_OUTPUT), bad_rows, error);
    shapwise_model_free(model);
    return status;
}

shapwise_status run_evaluate(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    const values *paths = &given->flags[FLAG_INPUT];
    shapwise_results **sets = calloc(paths->count + 1, sizeof *sets), *scores = NULL;
    shapwise_model *model = NULL;

    if (!sets)
        return fail(error, SHAPWISE_NO_MEMORY, "out of memory");

    shapwise_status status = require(given, FLAG_INPUT, error);

    for (size_t i = 0; i < paths->count && status == SHAPWISE_OK; i++)
        status = shapwise_results_load(paths->items[i], given->options, &sets[i], error);
    if (status == SHAPWISE_OK)
        status = load_model(given, &model, error);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = shapwise_evaluate(model, (const shapwise_results *const *)sets, paths->items,
                                   paths->count, NULL, given->options, &scores, error);
    if (status == SHAPWISE_OK)
        status = write_all(given, flag_value(given, FLAG_OUTPUT), scores, bad_rows, error);
    shapwise_results_free(scores);
    shapwise_model_free(model);
    for (size_t i = 0; i < paths->count; i++)
        shapwise_results_free(sets[i]);
    free((void *)sets);
    return status;
}

static shapwise_status train(const arguments *given, shapwise_error *error)
{
    shapwise_model *model = NULL;
    shapwise_reader *reader = NULL;
    shapwise_rows *rows = NULL;
    shapwise_status status = load_model(given, &model, error);

    if (status == SHAPWISE_OK)
        status = shapwise_reader_open(model, flag_value(given, FLAG_INPUT), given->options, &reader,
                                      error);
    if (status == SHAPWISE_OK)
        status = shapwise_reader_next(reader, SIZE_MAX, &rows, error);
    progress_place(0, 0, 1);
    if (status == SHAPWISE_OK)
        status = shapwise_model_train(model, rows, given->options, flag_value(given, FLAG_OUTPUT),
                                      error);
    shapwise_rows_free(rows);
    shapwise_reader_free(reader);
    shapwise_model_free(model);
    return status;
}

shapwise_status run_train(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    shapwise_model *trained = NULL;
    shapwise_status status = require(given, FLAG_INPUT, error);

    if (status == SHAPWISE_OK)
        status = require(given, FLAG_OUTPUT, error);
    if (status == SHAPWISE_OK)
        status = train(given, error);
    if (status == SHAPWISE_OK)
        status = shapwise_model_load_trained(flag_value(given, FLAG_OUTPUT), NULL, &trained, error);
    if (status == SHAPWISE_OK)
        status = write_description(given, trained, NULL, bad_rows, error);
    shapwise_model_free(trained);
    return status;
}

shapwise_status run_report(const arguments *given, size_t *bad_rows, shapwise_error *error)
{
    const values *paths = &given->flags[FLAG_INPUT];
    output out = {0};
    shapwise_status status = require(given, FLAG_INPUT, error);

    if (status == SHAPWISE_OK)
        status = output_open(&out, given, flag_value(given, FLAG_OUTPUT), "html", error);
    out.quiet = true; /* the run that made the notes has said them */
    for (size_t i = 0; i < paths->count && status == SHAPWISE_OK; i++) {
        shapwise_results *results = NULL;

        status = shapwise_results_load(paths->items[i], given->options, &results, error);
        if (status == SHAPWISE_OK)
            status = output_write(&out, results, error);
        shapwise_results_free(results);
    }
    *bad_rows = 0;
    return output_close(&out, status, error);
}
