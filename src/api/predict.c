#include "api/options.h"
#include "core/method.h"
#include "core/notes.h"
#include "text/records.h"

static void add_predictions(const sw_signature *signature, sw_scale scale,
                            const shapwise_rows *rows, const double *raw,
                            const sw_outcome *outcomes, shapwise_results *results)
{
    const size_t n = signature->n_outputs;
    const char *const *names = sw_arena_strings(&results->arena, signature->outputs, n);
    double *scores = sw_arena_alloc(&results->arena, rows->count, n * sizeof *scores);

    for (size_t row = 0; row < rows->count && !results->arena.failed; row++) {
        if (outcomes[row].failure) {
            sw_results_add_error(results, &rows->items[row], outcomes[row].failure);
            continue;
        }

        shapwise_record *record =
            sw_results_add(results, SHAPWISE_RECORD_PREDICTION, &rows->items[row]);

        if (!record)
            return;
        for (size_t k = 0; k < n; k++)
            scores[row * n + k] = sw_scale_score(signature->link, scale, raw + row * n, n, k);
        record->scale = sw_scale_name(scale);
        record->n_features = n;
        record->names = names;
        record->values = scores + row * n;
        if (outcomes[row].cut_to) {
            sw_note_cuts(outcomes[row].truncated_at, outcomes[row].cut_to, results, record);
            sw_note_cut_starts(outcomes[row].read_from, outcomes[row].cut_to, results, record);
        }
        sw_note_unseen(signature, rows, row, results, record);
    }
}

shapwise_status shapwise_predict(const shapwise_model *model, const shapwise_rows *rows,
                                 const shapwise_options *options, shapwise_results **results,
                                 shapwise_error *error)
{
    if (!model || !rows || !results)
        return sw_fail(error, SHAPWISE_USAGE, "model, rows and results must not be NULL");

    const sw_setup setup = {model, sw_default_options(options), NULL};
    const sw_work work = sw_options_work(setup.options, "Predicting");
    shapwise_results *made = sw_results_create();
    sw_arena scratch = {0};
    double *raw = sw_arena_alloc(&scratch, rows->count, model->signature.n_outputs * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(&scratch, rows->count, sizeof *outcomes);
    sw_scale scale;
    shapwise_status status = sw_choose_scale(&setup, SW_SCALE_PROBABILITY, &scale, error);

    if (status == SHAPWISE_OK)
        status = sw_options_check_kind(setup.options, &model->signature, error);
    if (status == SHAPWISE_OK)
        status = sw_model_check_rows(model, rows, error);
    if (status == SHAPWISE_OK && made && !scratch.failed)
        status = sw_model_score(model, rows, &work, raw, outcomes, &scratch, error);
    if (status == SHAPWISE_OK && (!made || scratch.failed))
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        add_predictions(&model->signature, scale, rows, raw, outcomes, made);
    sw_arena_free(&scratch);
    return sw_results_hand_over(made, status, results, error);
}
