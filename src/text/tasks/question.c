/* From a row to what the model is asked about it, and from that to the row's records. */
#include <math.h>

#include "text/model.h"
#include "text/tasks/task.h"

sw_targets sw_all_targets(const sw_signature *signature, sw_arena *arena)
{
    size_t *outputs = sw_arena_alloc(arena, signature->n_outputs, sizeof *outputs);

    for (size_t k = 0; outputs && k < signature->n_outputs; k++)
        outputs[k] = k;
    return (sw_targets){.count = signature->n_outputs, .outputs = outputs};
}

static sw_hold chosen_hold(const sw_task *task, const char *option)
{
    return !option                       ? task->hold
           : sw_chosen(option, "first")  ? SW_HOLD_FIRST
           : sw_chosen(option, "second") ? SW_HOLD_SECOND
                                         : SW_HOLD_NONE;
}

shapwise_status sw_task_check_options(const shapwise_model *model, const shapwise_options *options,
                                      shapwise_error *error)
{
    const sw_task *task = sw_text_model_classifier(model)->task;

    if (task->generates)
        return sw_generation_check_options(options, error);
    if (options->span && !sw_task_has_spans(task))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "--span names an entity or an answer, and the task of %s is %s; leave it out",
            model->name, task->name);
    if (options->reweight && !sw_chosen(options->reweight, "none") && sw_task_has_spans(task))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight scores a stand-in as a whole text, which means nothing for %s; "
                       "leave it out",
                       task->name);
    return SHAPWISE_OK;
}

static shapwise_status hold_side(sw_question *question, const char *option, shapwise_error *error)
{
    const sw_hold hold = chosen_hold(question->classifier->task, option);

    if (!option && !question->row->text_pair && question->classifier->task == &sw_task_reranking)
        return sw_fail(error, SHAPWISE_INVALID,
                       "a reranker scores a query and a passage; give the second text, or name "
                       "its column with --pair-column");
    if (hold == SW_HOLD_NONE || (!option && !question->row->text_pair))
        return SHAPWISE_OK;
    if (!question->row->text_pair)
        return sw_fail(error, SHAPWISE_INVALID,
                       "--hold %s needs a pair of texts; give the second, or leave it out", option);
    question->held = hold;
    for (sw_token *token = question->tokens.items;
         token < question->tokens.items + question->tokens.count; token++)
        token->held |= !token->inserted && token->side == (hold == SW_HOLD_SECOND);
    return SHAPWISE_OK;
}

shapwise_status sw_question_pose(const shapwise_model *model, const shapwise_options *options,
                                 const sw_row *row, const sw_targets *targets, size_t number,
                                 const sw_work *work, sw_arena *arena, sw_question *question,
                                 shapwise_error *error)
{
    const sw_classifier *classifier = sw_text_model_classifier(model);
    size_t *outputs = sw_arena_copy(arena, targets->outputs, targets->count, sizeof *outputs);

    if (!outputs)
        return sw_no_memory(error);
    for (size_t t = 0; targets->predicted && t < targets->count; t++)
        if (outputs[t] == SW_PREDICTED)
            outputs[t] = targets->predicted[number];
    *question = (sw_question){.row = row,
                              .classifier = classifier,
                              .unit = options->unit,
                              .names = model->signature.outputs,
                              .n_targets = targets->count,
                              .outputs = outputs};

    shapwise_status status = classifier->kind->encode(classifier, row->text, row->text_pair, arena,
                                                      &question->tokens, error);

    if (status == SHAPWISE_OK)
        status = hold_side(question, options->hold, error);
    if (status == SHAPWISE_OK && classifier->task->pose)
        status = classifier->task->pose(question, options->span, work, arena, error);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

static size_t offset_of(const shapwise_value *span, const char *key)
{
    return (size_t)fmin(fmax(sw_get_number(span, key, 0), 0), UINT32_MAX);
}

shapwise_status sw_question_of_record(const shapwise_model *model, const shapwise_record *record,
                                      const sw_work *work, sw_arena *arena, sw_question *question,
                                      shapwise_error *error)
{
    const shapwise_value *span = sw_get(record->details, "span");
    const sw_row read = {.text = record->text,
                         .text_pair = record->text_pair,
                         .span_start = offset_of(span, "start"),
                         .span_end = offset_of(span, "end")};
    const sw_row *row = sw_arena_copy(arena, &read, 1, sizeof read);
    const sw_targets all = sw_all_targets(&model->signature, arena);

    if (arena->failed)
        return sw_no_memory(error);

    const shapwise_status status = sw_question_pose(model, &(shapwise_options){.hold = "none"}, row,
                                                    &all, 0, work, arena, question, error);

    if (status == SHAPWISE_OK && question->n_targets != all.count)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the text has several entities; give the explanation a \"span\"");
    return status;
}

void sw_question_to_record(const sw_question *question, size_t output, shapwise_results *results,
                           shapwise_record *record)
{
    const sw_text_span span = question->spans ? question->spans[output] : (sw_text_span){0};
    const bool generates = question->classifier->task->generates;
    sw_builder object = {0};

    record->output = sw_arena_strdup(&results->arena, question->names[output]);
    if (question->note)
        sw_results_add_note(results, record, question->note);
    if (!question->held && span.end == 0)
        return;
    sw_put_members(&object, record->details);
    if (question->held)
        sw_put_string(&object, "held", question->held == SW_HOLD_FIRST ? "text" : "text_pair");
    if (generates) {
        sw_put_string(&object, "query", question->row->query);
        sw_put_string(&object, "response", question->row->response);
    }
    if (span.end) {
        sw_open_object(&object, generates ? "response_span" : "span");
        sw_put_count(&object, "start", span.start);
        sw_put_count(&object, "end", span.end);
        if (question->row->text_pair)
            sw_put_count(&object, "side", span.side);
        sw_close(&object);
    }
    record->details = sw_build(&object, &results->arena);
}
