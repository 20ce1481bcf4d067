/* Predictions of a task whose outputs are about spans: a record for each span of a row. */
#include "text/model.h"
#include "text/scorer.h"
#include "text/tasks/task.h"

static void add_records(const sw_question *question, const sw_signature *signature, sw_scale scale,
                        const double *raw, shapwise_results *results)
{
    const sw_tokens *tokens = &question->tokens;
    const size_t n = signature->n_outputs;
    sw_builder task = {0};

    sw_put_string(&task, "task", question->classifier->task->name);

    const shapwise_value *method = sw_build(&task, &results->arena);

    for (size_t first = 0; first < question->n_targets; first += n) {
        double *scores = sw_arena_alloc(&results->arena, n, sizeof *scores);
        shapwise_record *record =
            sw_results_add(results, SHAPWISE_RECORD_PREDICTION, question->row);

        if (results->arena.failed)
            return;
        for (size_t k = 0; k < n; k++)
            scores[k] = sw_scale_score(signature->link, scale, raw + first, n, k);
        record->method = method;
        record->scale = sw_scale_name(scale);
        record->n_features = n;
        record->names = sw_arena_strings(&results->arena, signature->outputs, n);
        record->values = scores;
        sw_note_cuts(tokens->truncated_at, tokens->read_from, tokens->count, results, record);
        sw_question_to_record(question, first + sw_top_output(scores, n), results, record);
    }
}

static shapwise_status predict_row(const shapwise_model *model, const shapwise_options *options,
                                   const sw_row *row, const sw_targets *all, sw_scale scale,
                                   const sw_work *work, shapwise_results *results,
                                   shapwise_error *error)
{
    const sw_work posing = sw_work_slice(work, 0, 0.5), scoring = sw_work_slice(work, 0.5, 1);
    sw_arena arena = {0};
    sw_question question;
    sw_token_batch batch = {0};
    double *raw = NULL;
    shapwise_status status =
        sw_question_pose(model, options, row, all, 0, &posing, &arena, &question, error);

    if (status == SHAPWISE_OK) {
        question.note = NULL; /* the scores show it */
        raw = sw_arena_alloc(&arena, question.n_targets, sizeof *raw);
        sw_token_batch_add_text(&batch, &question.tokens);
        status = raw ? sw_token_batch_score(&batch, sw_classifier_in_f32(question.classifier),
                                            &scoring, raw, error)
                     : sw_no_memory(error);
    }
    if (status == SHAPWISE_OK)
        add_records(&question, &model->signature, scale, raw, results);
    sw_token_batch_free(&batch);
    sw_arena_free(&arena);
    return status;
}

bool sw_predicts_spans(const shapwise_model *model, const shapwise_options *options)
{
    const sw_classifier *classifier = sw_text_model_classifier(model);

    return classifier && (options->span || sw_task_has_spans(classifier->task));
}

shapwise_status sw_predict_spans(const shapwise_model *model, const shapwise_rows *rows,
                                 const shapwise_options *options, sw_scale scale,
                                 const sw_work *work, shapwise_results *results,
                                 shapwise_error *error)
{
    const shapwise_options asked = {.span = options->span};
    const sw_targets all = sw_all_targets(&model->signature, &results->arena);
    shapwise_status status =
        all.outputs ? sw_task_check_options(model, &asked, error) : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < rows->count; i++) {
        const sw_row *row = &rows->items[i];
        const sw_work part = sw_work_part(work, i, rows->count);
        shapwise_error reason;
        const shapwise_status own =
            row->error ? SHAPWISE_INVALID
                       : predict_row(model, &asked, row, &all, scale, &part, results, &reason);

        if (own == SHAPWISE_INVALID)
            sw_results_add_error(results, row, row->error ? row->error : reason.message);
        else if (own != SHAPWISE_OK)
            status = sw_fail(error, own, "%s", reason.message);
    }
    return status;
}
