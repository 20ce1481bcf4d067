#include "amortized/trained_methods.h"
#include "api/options.h"
#include "base/memory.h"
#include "core/notes.h"
#include "core/targets.h"
#include "core/top_pairs.h"
#include "ensemble/ensemble.h"
#include "tabular/methods.h"
#include "text/model.h"

enum { EXACT_ROWS_A_BATCH = 4096, SAMPLED_ROWS_A_THREAD = 16 };

struct shapwise_explainer {
    shapwise_model *model;
    shapwise_options *options;
    sw_work work;
    sw_targets targets;
    const sw_method *method;
    void *state;
    size_t batch_size;
    const char *note; /* on the background, for every result; or NULL */
};

const sw_method *sw_method_for(const sw_setup *setup)
{
    static const sw_method *const special_first[] = {
        &sw_trained_method, &sw_bounds_method,     &sw_ensemble_method,
        &sw_text_method,    &sw_exact_tree_method,
    };

    for (size_t i = 0; i < SW_LENGTH(special_first); i++)
        if (special_first[i]->applies(setup))
            return special_first[i];
    return &sw_sampled_table_method;
}

/* A text fills the cores by itself, and a sampled row fills one. Exact values come in bulk, since a
 * deep forest walks its background once a batch. */
static size_t choose_batch_size(const sw_setup *setup, size_t threads)
{
    const sw_method *method = sw_method_for(setup);
    const sw_members *members = method == &sw_ensemble_method ? sw_members_of(setup->model) : NULL;
    size_t size = EXACT_ROWS_A_BATCH;

    if (!setup->model->signature.n_columns)
        return 1;
    if (method == &sw_sampled_table_method || method == &sw_bounds_method)
        return SAMPLED_ROWS_A_THREAD * threads;
    for (size_t m = 0; members && m < members->count; m++) {
        const sw_setup own = {members->models[m], setup->options, setup->stand_ins};

        size = sw_min_size(size, choose_batch_size(&own, threads));
    }
    return size;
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
    if (path)
        status = sw_read_stand_ins(model, path, options, &read, error);
    else if (stand_ins)
        status = sw_check_stand_ins(model, stand_ins, error);
    if (status == SHAPWISE_OK) {
        const sw_setup setup = {model, options, path ? read : stand_ins};

        explainer->work = sw_options_work(options, "Explaining");
        explainer->batch_size = choose_batch_size(&setup, explainer->work.threads);
        explainer->method = sw_method_for(&setup);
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

    shapwise_status status = sw_options_copy(options, &made->options, error);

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

shapwise_status shapwise_explainer_run(const shapwise_explainer *explainer, shapwise_task task,
                                       const shapwise_rows *rows, shapwise_results **results,
                                       shapwise_error *error)
{
    if (!explainer || !rows || !results)
        return sw_fail(error, SHAPWISE_USAGE, "explainer, rows and results must not be NULL");
    if (task != SHAPWISE_EXPLAIN && task != SHAPWISE_INTERACTIONS && task != SHAPWISE_DIAGNOSE)
        return sw_fail(error, SHAPWISE_USAGE, "there is no task %d; use a shapwise_task",
                       (int)task);

    const sw_call call = {task, rows, explainer->targets, explainer->work};
    shapwise_results *made = sw_results_create();
    shapwise_status status =
        made ? sw_model_check_rows(explainer->model, rows, error) : sw_no_memory(error);
    const size_t top = explainer->options->top_pairs;

    if (status == SHAPWISE_OK && rows->count)
        status =
            top ? sw_run_for_top_pairs(explainer->method, explainer->state, &call, top, made, error)
                : explainer->method->run(explainer->state, &call, made, error);
    for (size_t i = 0; status == SHAPWISE_OK && explainer->note && i < made->count; i++)
        if (made->records[i].kind != SHAPWISE_RECORD_ERROR)
            sw_results_add_note(made, &made->records[i], explainer->note);
    return sw_results_hand_over(made, status, results, error);
}

size_t shapwise_explainer_batch_size(const shapwise_explainer *explainer)
{
    return explainer ? explainer->batch_size : 0;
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
