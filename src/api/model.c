/* Loading a model of any kind, describing it, and predicting with it. */
#include <string.h>

#include "base/file.h"
#include "core/method.h"
#include "formats/names.h"
#include "kernels/isa.h"
#include "text/model.h"
#include "text/tasks/task.h"

/* ---- Loading: a file is a tree model; a folder or a hub name is a text model ---- */

static shapwise_status load_file(const char *path, const shapwise_options *options,
                                 shapwise_model **model, shapwise_error *error)
{
    sw_buffer content = {0};
    shapwise_status status = sw_file_read(path, &content, error);

    if (status == SHAPWISE_OK)
        status = shapwise_model_parse(path, sw_buffer_text(&content), content.size, options, model,
                                      error);
    sw_buffer_free(&content);
    return status;
}

/* A pipe counts. So does a mistyped file name, which should not be sent to the hub. */
static bool names_a_file(const char *name)
{
    static const char *const endings[] = {".json", ".ubj", ".txt", ".safetensors", ".model"};
    const char *ending = strrchr(name, '.');

    for (size_t i = 0; ending && i < SW_LENGTH(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return !sw_is_folder(name);
    return sw_facts_of_path(name).kind && !sw_is_folder(name);
}

/* A config may give several classes one name, but results and "target" know an output by it. */
static void number_namesakes(sw_signature *signature, sw_arena *arena)
{
    const sw_names given = sw_names_index(signature->outputs, signature->n_outputs, arena);
    const char **names = sw_arena_copy(arena, given.names, given.count, sizeof *names);

    for (size_t k = 0; !arena->failed && k < given.count; k++)
        if (sw_names_find_exact(&given, sw_span_of(names[k])).count > 1)
            names[k] = sw_arena_printf(arena, "%s (%zu)", names[k], k);
    signature->outputs = names;
}

/* Puts the model with the option's head in the place of `model`, even if that fails. */
static shapwise_status add_head(const char *path, shapwise_model **model, shapwise_error *error)
{
    shapwise_model *encoder = *model, *head = NULL;
    shapwise_status status = load_file(path, sw_default_options(NULL), &head, error);

    *model = NULL;
    if (status == SHAPWISE_OK)
        status = shapwise_model_with_head(encoder, head, model, error);
    shapwise_model_free(encoder);
    shapwise_model_free(head);
    return status;
}

shapwise_status shapwise_model_load(const char *name, const shapwise_options *options,
                                    shapwise_model **model, shapwise_error *error)
{
    shapwise_model *made = NULL;

    if (!name || !model)
        return sw_fail(error, SHAPWISE_USAGE, "name and model must not be NULL");
    options = sw_default_options(options);

    shapwise_status status = names_a_file(name) ? load_file(name, options, &made, error)
                                                : sw_text_model_load(name, options, &made, error);

    if (status == SHAPWISE_OK)
        status = sw_options_check_kind(options, &made->signature, error);
    if (status == SHAPWISE_OK && options->head)
        status = add_head(options->head, &made, error);
    if (status == SHAPWISE_OK && !made->signature.n_columns)
        number_namesakes(&made->signature, &made->arena);
    if (status == SHAPWISE_OK && options->model_name)
        made->name = sw_arena_strdup(&made->arena, options->model_name);
    return sw_model_hand_over(made, status, model, error);
}

/* ---- Describing ---- */

const char *shapwise_version(void)
{
    return SHAPWISE_VERSION;
}

static void describe_columns(const sw_signature *signature, sw_builder *object)
{
    sw_open_list(object, "features");
    for (size_t j = 0; j < signature->n_columns; j++) {
        sw_put_string(object, NULL, signature->columns[j].name);
    }
    sw_close(object);
    sw_put_bool(object, "named_features", !signature->unnamed);
    sw_open_object(object, "categories");
    for (size_t j = 0; j < signature->n_columns; j++) {
        const sw_column *column = &signature->columns[j];

        if (column->categorical || column->n_labels)
            sw_put_strings(object, column->name, column->labels, column->n_labels);
    }
    sw_close(object);
}

static void describe_model(const shapwise_model *model, sw_builder *object)
{
    const sw_signature *signature = &model->signature;

    sw_put_string(object, "model", model->name);
    sw_put_string(object, "model_id", model->id);
    sw_put_string(object, "kind", model->kind->name);
    if (model->route)
        sw_put_string(object, "route", model->route);
    sw_put_strings(object, "labels", signature->outputs, signature->n_outputs);
    sw_put_bool(object, "probabilities", sw_link_gives_probability(signature->link));
    if (signature->n_columns)
        describe_columns(signature, object);
    if (model->kind->describe)
        model->kind->describe(model, object);
}

shapwise_status shapwise_model_describe(const shapwise_model *model,
                                        const shapwise_options *options, shapwise_results **results,
                                        shapwise_error *error)
{
    sw_isa isa;
    sw_builder object = {0};

    if (!results)
        return sw_fail(error, SHAPWISE_USAGE, "results must not be NULL");

    const shapwise_status status = sw_isa_choose(&isa, error);

    if (status != SHAPWISE_OK)
        return status;

    shapwise_results *made = sw_results_create();
    shapwise_record *record = made ? sw_results_add(made, SHAPWISE_RECORD_DESCRIPTION, NULL) : NULL;

    if (record) {
        sw_put_string(&object, "version", SHAPWISE_VERSION);
        sw_put_string(&object, "kernels", sw_isa_name(isa));
        sw_put_count(&object, "threads", sw_options_work(sw_default_options(options), "").threads);
        if (model)
            describe_model(model, &object);
        record->details = sw_build(&object, &made->arena);
        if (model && model->note)
            sw_results_add_note(made, record, model->note);
    }
    return sw_results_hand_over(made, SHAPWISE_OK, results, error);
}

/* ---- Predicting ---- */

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
        if (outcomes[row].cut_to)
            sw_note_cuts(outcomes[row].truncated_at, outcomes[row].read_from, outcomes[row].cut_to,
                         results, record);
        sw_note_unseen(signature, rows, row, results, record);
    }
}

shapwise_status shapwise_predict(const shapwise_model *model, const shapwise_rows *rows,
                                 const shapwise_options *options, shapwise_results **results,
                                 shapwise_error *error)
{
    if (!model || !rows || !results)
        return sw_fail(error, SHAPWISE_USAGE, "model, rows and results must not be NULL");

    const sw_setup setup = {.model = model, .options = sw_default_options(options)};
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
    if (status == SHAPWISE_OK && made && sw_predicts_spans(model, setup.options)) {
        sw_arena_free(&scratch);
        status = sw_predict_spans(model, rows, setup.options, scale, &work, made, error);
        return sw_results_hand_over(made, status, results, error);
    }
    if (status == SHAPWISE_OK && made && !scratch.failed)
        status = sw_model_score(model, rows, &work, raw, outcomes, &scratch, error);
    if (status == SHAPWISE_OK && (!made || scratch.failed))
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        add_predictions(&model->signature, scale, rows, raw, outcomes, made);
    sw_arena_free(&scratch);
    return sw_results_hand_over(made, status, results, error);
}
