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

/* What the labels answer: which of rival classes, or else yes or no for one output. */
typedef struct {
    const sw_signature *signature;
    const char *column;
    bool rivals;
    size_t output;
} question;

static shapwise_status pose(const shapwise_model *model, const sw_targets *targets,
                            const char *column, question *asked, shapwise_error *error)
{
    const sw_signature *signature = &model->signature;

    *asked = (question){signature, column,
                        signature->n_outputs > 1 && sw_outputs_are_exclusive(signature),
                        targets->outputs[0]};
    if (asked->rivals)
        return SHAPWISE_OK;
    if (!sw_link_gives_probability(signature->link))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives no class, so no prediction is right or wrong; group with --by in "
                       "place of --truth",
                       model->name);
    if (sw_find_output(signature, column, &asked->output) ||
        (targets->count == 1 && (asked->output = targets->outputs[0]) != SW_PREDICTED))
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_USAGE,
                   "the outputs of %s are separate questions; say with --target which one the "
                   "column \"%s\" answers",
                   model->name, column);
}

/* A class's number, or 1 for yes and 0 for no. False if the label is neither. */
static bool read_answer(const question *asked, const char *label, size_t *answer)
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

static shapwise_status read_answers(const question *asked, shapwise_rows *rows, size_t *answers,
                                    shapwise_error *error)
{
    for (size_t i = 0; i < rows->count; i++) {
        sw_row *row = &rows->items[i];
        const char *label = sw_kept_label(row->keep, asked->column);

        answers[i] = UNLABELLED;
        if (!row->error && !shapwise_value_get(row->keep, asked->column))
            return sw_fail(error, SHAPWISE_USAGE,
                           "the rows have no kept column \"%s\" for --truth; name it in --keep",
                           asked->column);
        if (!row->error && label && !read_answer(asked, label, &answers[i]))
            row->error = sw_arena_printf(
                &rows->arena, "the true label \"%.*s\" is %s", SW_QUOTED(sw_span_of(label)),
                asked->rivals ? "no class of the model; spell it as `shapwise info` does"
                              : "neither yes nor no; write 1 or 0");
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

static void put_verdict(const question *asked, const double *raw, size_t answer, sw_arena *arena,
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
static shapwise_status judge(const question *asked, const shapwise_model *model,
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
    question asked;

    rows.arena = (sw_arena){0};
    rows.items = sw_arena_copy(&rows.arena, rows.items, rows.count, sizeof *rows.items);
    own.rows = &rows;

    size_t *answers = sw_arena_alloc(&rows.arena, rows.count, sizeof *answers);
    shapwise_status status = rows.arena.failed ? sw_no_memory(error)
                                               : pose(model, &call->targets, column, &asked, error);

    if (status == SHAPWISE_OK)
        status = read_answers(&asked, &rows, answers, error);
    if (status == SHAPWISE_OK)
        status = method->run(state, &own, results, error);
    if (status == SHAPWISE_OK)
        status = judge(&asked, model, &rows, answers, &call->work, results, error);
    sw_arena_free(&rows.arena);
    return status;
}
