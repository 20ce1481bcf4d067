/* The table of methods, and the explainer that runs one of them. */
#include "amortized/method.h"
#include "core/truth.h"
#include "ensemble/ensemble.h"
#include "formats/reader.h"
#include "tabular/methods.h"
#include "text/model.h"
#include "trees/model.h"

struct shapwise_explainer {
    shapwise_model *model;
    shapwise_options *options;
    sw_work work;
    sw_targets targets;
    const sw_method *method;
    void *state;
    const char *note; /* on the background, for every result; or NULL */
};

static const sw_method *method_for(const sw_setup *setup)
{
    static const sw_method *const special_first[] = {&sw_amortized_method, &sw_ensemble_method,
                                                     &sw_text_method, &sw_pipeline_method,
                                                     &sw_exact_tree_method};

    /* A loss is no sum of trees or members. A pipeline only widens the rows, and asks again. */
    if (setup->options->loss)
        return sw_pipeline_method.applies(setup) ? &sw_pipeline_method : &sw_sampled_table_method;
    for (size_t i = 0; i < SW_LENGTH(special_first); i++)
        if (special_first[i]->applies(setup))
            return special_first[i];
    return &sw_sampled_table_method;
}

static shapwise_status copy_options(const shapwise_options *options, shapwise_options **copy,
                                    shapwise_error *error)
{
    shapwise_options *made = NULL;
    shapwise_status status = shapwise_options_create(&made, error);

    options = sw_default_options(options);
    for (size_t i = 0; i < options->given.count && status == SHAPWISE_OK; i += 2)
        status =
            shapwise_options_set(made, options->given.items[i], options->given.items[i + 1], error);
    if (status != SHAPWISE_OK) {
        shapwise_options_free(made);
        return status;
    }
    shapwise_options_set_progress(made, options->progress, options->progress_context);
    *copy = made;
    return SHAPWISE_OK;
}

static shapwise_status prepare(shapwise_explainer *explainer, const shapwise_rows *stand_ins,
                               shapwise_error *error)
{
    const shapwise_model *model = explainer->model;
    const shapwise_options *options = explainer->options;
    const char *path = model->signature.n_columns ? options->background : options->corpus;
    sw_arena *arena = &explainer->options->arena;
    shapwise_rows *read = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (stand_ins && path)
        return sw_fail(error, SHAPWISE_USAGE, "stand-ins came as rows and as a file; give one");
    if (options->loss && sw_trained_model_of(model))
        return sw_fail(error, SHAPWISE_USAGE,
                       "a trained explainer knows no true labels; for --loss, leave it out");
    if (path)
        status = sw_read_stand_ins(model, path, options, &read, error);
    else if (stand_ins)
        status = sw_check_stand_ins(model, stand_ins, error);
    if (status == SHAPWISE_OK) {
        const sw_setup setup = {model, options, path ? read : stand_ins, .method_for = method_for};

        explainer->work = sw_options_work(options, "Explaining");

        explainer->method = method_for(&setup);
        explainer->note = sw_background_note(&model->signature, setup.stand_ins, arena);
        status = arena->failed ? sw_no_memory(error)
                               : explainer->method->prepare(&setup, &explainer->state, error);
    }
    shapwise_rows_free(read);
    return status;
}

shapwise_status shapwise_explainer_create(const shapwise_model *model,
                                          const shapwise_rows *stand_ins,
                                          const shapwise_options *options,
                                          shapwise_explainer **explainer, shapwise_error *error)
{
    if (!model || !explainer)
        return sw_fail(error, SHAPWISE_USAGE, "model and explainer must not be NULL");

    shapwise_explainer *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->model = sw_model_retain(model);

    shapwise_status status = copy_options(options, &made->options, error);

    if (status == SHAPWISE_OK)
        status = sw_options_check_kind(made->options, &model->signature, error);
    if (status == SHAPWISE_OK)
        status = sw_choose_targets(&model->signature, made->options, &made->options->arena,
                                   &made->targets, error);
    if (status == SHAPWISE_OK)
        status = prepare(made, stand_ins, error);
    if (status != SHAPWISE_OK) {
        shapwise_explainer_free(made);
        return status;
    }
    *explainer = made;
    return SHAPWISE_OK;
}

/* Where a threshold was tuned, it decides which class is the predicted one. */
static shapwise_status follow_cut(const shapwise_model *model, sw_call *call, sw_arena *arena,
                                  shapwise_error *error)
{
    const size_t n_rows = call->rows->count;

    if (!model->signature.has_cut || call->targets.outputs[0] != SW_PREDICTED)
        return SHAPWISE_OK;

    const sw_work work = sw_work_slice(&call->work, 0, 0);
    double *raw = sw_arena_alloc(arena, n_rows, 2 * sizeof *raw);
    sw_outcome *outcomes = sw_arena_alloc(arena, n_rows, sizeof *outcomes);
    size_t *predicted = sw_arena_alloc(arena, n_rows, sizeof *predicted);
    const shapwise_status status =
        arena->failed ? sw_no_memory(error)
                      : sw_model_score(model, call->rows, &work, raw, outcomes, arena, error);

    for (size_t row = 0; status == SHAPWISE_OK && row < n_rows; row++)
        predicted[row] = raw[2 * row + 1] >= model->signature.cut;
    call->targets.predicted = predicted;
    return status;
}

shapwise_status shapwise_explainer_run(const shapwise_explainer *explainer, shapwise_task task,
                                       const shapwise_rows *rows, shapwise_results **results,
                                       shapwise_error *error)
{
    if (!explainer || !rows || !results)
        return sw_fail(error, SHAPWISE_USAGE, "explainer, rows and results must not be NULL");
    if (task != SHAPWISE_EXPLAIN && task != SHAPWISE_INTERACTIONS && task != SHAPWISE_DIAGNOSE)
        return sw_fail(error, SHAPWISE_USAGE, "there is no task %d; use a shapwise_task",
                       (int)task);

    sw_call call = {task, rows, explainer->targets, explainer->work};
    shapwise_results *made = sw_results_create();
    shapwise_status status =
        made ? sw_model_check_rows(explainer->model, rows, error) : sw_no_memory(error);
    const size_t top = explainer->options->top_pairs;
    sw_arena scratch = {0};

    if (status == SHAPWISE_OK)
        status = follow_cut(explainer->model, &call, &scratch, error);
    if (status == SHAPWISE_OK && rows->count && task == SHAPWISE_EXPLAIN &&
        explainer->options->truth && !explainer->options->loss)
        status = sw_run_with_truth(explainer->method, explainer->state, &call, explainer->model,
                                   explainer->options->truth, made, error);
    else if (status == SHAPWISE_OK && rows->count)
        status =
            top ? sw_run_for_top_pairs(explainer->method, explainer->state, &call, top, made, error)
                : explainer->method->run(explainer->state, &call, made, error);
    for (size_t i = 0; status == SHAPWISE_OK && explainer->note && i < made->count; i++)
        if (made->records[i].kind != SHAPWISE_RECORD_ERROR)
            sw_results_add_note(made, &made->records[i], explainer->note);
    sw_arena_free(&scratch);
    return sw_results_hand_over(made, status, results, error);
}

size_t shapwise_explainer_batch_size(const shapwise_explainer *explainer)
{
    return explainer ? explainer->method->batch_size(explainer->state, explainer->work.threads) : 0;
}

void shapwise_explainer_free(shapwise_explainer *explainer)
{
    if (!explainer)
        return;
    if (explainer->state)
        explainer->method->free(explainer->state);
    shapwise_options_free(explainer->options);
    shapwise_model_free(explainer->model);
    sw_free(explainer);
}
