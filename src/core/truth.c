#include "core/truth.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

#define UNLABELLED SIZE_MAX

const char *sw_kept_label(const shapwise_value *keep, const char *column)
{
    const shapwise_value *cell = sw_get(keep, column);
    const char *text = shapwise_value_text(cell, NULL);

    if (shapwise_value_type(cell) == SHAPWISE_TYPE_BOOL)
        return shapwise_value_number(cell) != 0 ? "true" : "false";
    return text && *text ? text : NULL;
}

shapwise_status sw_pose_question(const shapwise_model *model, const sw_targets *targets,
                                 const char *column, sw_question *asked, shapwise_error *error)
{
    const sw_signature *signature = &model->signature;

    *asked = (sw_question){signature, column,
                           signature->n_outputs > 1 && sw_outputs_are_exclusive(signature),
                           targets->outputs[0]};
    if (asked->rivals)
        return SHAPWISE_OK;
    if (sw_find_output(signature, column, &asked->output) ||
        (targets->count == 1 && (asked->output = targets->outputs[0]) != SW_PREDICTED))
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_USAGE,
                   "the outputs of %s are separate questions; say with --target which one the "
                   "column \"%s\" answers",
                   model->name, column);
}

static bool find_answer(const sw_question *asked, const char *label, size_t *answer)
{
    static const char *const no_and_yes[][2] = {{"0", "1"}, {"no", "yes"}};
    const sw_signature *signature = asked->signature;
    bool numbered = false; /* then a number is a class's name, and never its place */

    for (size_t k = 0; asked->rivals && k < signature->n_outputs; k++)
        numbered |= strspn(signature->outputs[k], "-0123456789") > 0;
    if (sw_find_output(signature, label, answer)) {
        *answer = asked->rivals ? *answer : *answer == asked->output;
        return true;
    }
    for (*answer = 0; *answer < signature->n_outputs && asked->rivals; ++*answer) {
        const char *name = signature->outputs[*answer];

        if (sw_span_opens(sw_span_of(name), "LABEL_") && sw_same_label(name + 6, label))
            return true;
    }
    for (*answer = 0; *answer < 2; ++*answer)
        if (asked->rivals ? signature->n_outputs == 2 && !numbered &&
                                sw_same_label(no_and_yes[0][*answer], label)
                          : sw_same_label(no_and_yes[0][*answer], label) ||
                                sw_same_label(no_and_yes[1][*answer], label))
            return true;
    return false;
}

shapwise_status sw_read_answer(const sw_question *asked, const char *label, size_t *answer,
                               shapwise_error *error)
{
    if (find_answer(asked, label, answer))
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID, "the true label \"%.*s\" is %s",
                   SW_QUOTED(sw_span_of(label)),
                   asked->rivals ? "no class of the model; spell it as `shapwise info` does"
                                 : "neither yes nor no; write 1 or 0");
}

shapwise_status sw_true_label(const sw_question *asked, const sw_row *row, const char **label,
                              shapwise_error *error)
{
    *label = sw_kept_label(row->keep, asked->column);
    if (shapwise_value_get(row->keep, asked->column))
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_USAGE,
                   "the rows have no kept column \"%s\" for --truth; name it in --keep",
                   asked->column);
}

static shapwise_status read_answers(const sw_question *asked, shapwise_rows *rows, size_t *answers,
                                    shapwise_error *error)
{
    for (size_t i = 0; i < rows->count; i++) {
        sw_row *row = &rows->items[i];
        const char *label = NULL;
        shapwise_error reason;

        answers[i] = UNLABELLED;
        if (!row->error && sw_true_label(asked, row, &label, error) != SHAPWISE_OK)
            return SHAPWISE_USAGE;
        if (label && sw_read_answer(asked, label, &answers[i], &reason) != SHAPWISE_OK)
            row->error = sw_arena_strdup(&rows->arena, reason.message);
    }
    return rows->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Steps to the row of each record in turn. */
static size_t row_of(const shapwise_rows *rows, const shapwise_record *record, size_t row)
{
    while (row + 1 < rows->count && rows->items[row].index != record->index)
        row++;
    return row;
}

static void put_verdict(const sw_question *asked, const double *raw, size_t answer, sw_arena *arena,
                        shapwise_record *record)
{
    const sw_signature *signature = asked->signature;
    const size_t n = signature->n_outputs;
    const size_t given = signature->has_cut ? raw[n - 1] >= signature->cut
                         : asked->rivals    ? sw_top_output(raw, n)
                                            : sw_scale_score(signature->link, SW_SCALE_PROBABILITY,
                                                             raw, n, asked->output) > 0.5;
    sw_builder details = {0};

    sw_put_members(&details, record->details);
    sw_put_string(&details, "truth", asked->column);
    sw_put_bool(&details, "correct", given == answer);
    record->details = sw_build(&details, arena);
}

/* Predicts only the rows that need a verdict: a text without a term is never scored. */
static shapwise_status judge(const sw_question *asked, const shapwise_model *model,
                             shapwise_rows *rows, const size_t *answers, const sw_work *work,
                             shapwise_results *results, shapwise_error *error)
{
    const size_t n = model->signature.n_outputs;
    double *raw = sw_arena_alloc(&rows->arena, rows->count, n * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(&rows->arena, rows->count, sizeof *outcomes);
    const sw_work last = sw_work_slice(work, 1, 1);

    if (rows->arena.failed)
        return sw_no_memory(error);
    for (size_t i = 0, row = 0; i < results->count; i++) {
        const shapwise_record *record = &results->records[i];

        row = row_of(rows, record, row);
        if (record->error || isnan(record->prediction) || answers[row] == UNLABELLED)
            rows->items[row].error = "it needs no verdict";
    }

    const shapwise_status status =
        sw_model_score(model, rows, &last, raw, outcomes, &rows->arena, error);

    for (size_t i = 0, row = 0; status == SHAPWISE_OK && i < results->count; i++) {
        row = row_of(rows, &results->records[i], row);
        if (!outcomes[row].failure)
            put_verdict(asked, raw + row * n, answers[row], &results->arena, &results->records[i]);
    }
    return status;
}

shapwise_status sw_run_with_truth(const sw_method *method, const void *state, const sw_call *call,
                                  const shapwise_model *model, const char *column,
                                  shapwise_results *results, shapwise_error *error)
{
    shapwise_rows rows = *call->rows;
    sw_call own = *call;
    sw_question asked;

    if (!sw_link_gives_probability(model->signature.link) &&
        !(model->signature.n_outputs > 1 && sw_outputs_are_exclusive(&model->signature)))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives no class, so no prediction is right or wrong; group with --by in "
                       "place of --truth%s",
                       model->name, model->signature.n_columns ? ", or add --loss" : "");
    rows.arena = (sw_arena){0};
    rows.items = sw_arena_copy(&rows.arena, rows.items, rows.count, sizeof *rows.items);
    own.rows = &rows;

    size_t *answers = sw_arena_alloc(&rows.arena, rows.count, sizeof *answers);
    shapwise_status status = rows.arena.failed
                                 ? sw_no_memory(error)
                                 : sw_pose_question(model, &call->targets, column, &asked, error);

    if (status == SHAPWISE_OK)
        status = read_answers(&asked, &rows, answers, error);
    if (status == SHAPWISE_OK)
        status = method->run(state, &own, results, error);
    if (status == SHAPWISE_OK)
        status = judge(&asked, model, &rows, answers, &call->work, results, error);
    sw_arena_free(&rows.arena);
    return status;
}
