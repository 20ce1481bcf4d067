/* The presets, and the order of training. "paper" follows the authors' code, whose explainers are
 * wider than their paper says. Ours, the default, has small smooth networks and one explainer that
 * learns estimated values: faster, and more accurate. */
#include "amortized/training/train.h"

#include <inttypes.h>

#include "base/file.h"
#include "core/model.h"

static const sw_preset paper = {
    .name = "paper",
    .surrogate = {.n_hidden = 3,
                  .width = 512,
                  .activation = SW_RELU,
                  .gain = 1,
                  .epochs = 200,
                  .batch = 8,
                  .rate = 1e-4,
                  .decay = 0.01,
                  .beta_2 = 0.999,
                  .patience = 10},
    .explainer = {.n_hidden = 2,
                  .width = 512,
                  .activation = SW_LEAKY,
                  .gain = 1,
                  .epochs = 400,
                  .batch = 8,
                  .rate = 1e-2,
                  .decay = 0.05,
                  .beta_2 = 0.999,
                  .patience = 10},
    .validation_share = 0.2,
    .max_validation = SIZE_MAX,
};

static const sw_preset standard = {
    .name = "default",
    .surrogate = {.n_hidden = 3,
                  .width = 64,
                  .activation = SW_SMOOTH,
                  .gain = 1.5,
                  .epochs = 24,
                  .batch = 192,
                  .rate = 5e-3,
                  .decay = 0.3,
                  .beta_2 = 0.99},
    .explainer = {.n_hidden = 3,
                  .width = 96,
                  .activation = SW_SMOOTH,
                  .gain = 1.5,
                  .epochs = 20,
                  .batch = 192,
                  .rate = 5e-3,
                  .decay = 0.05,
                  .beta_2 = 0.99},
    .validation_share = 0.1,
    .max_validation = 500,
    .epoch_rows = 32768,
    .whole_share = 0.2,
};

static void override(sw_hyperparameters *settings, const shapwise_options *options)
{
    if (options->epochs)
        settings->epochs = options->epochs;
    if (options->batch_size)
        settings->batch = options->batch_size;
    if (options->learning_rate > 0)
        settings->rate = options->learning_rate;
}

sw_preset sw_preset_from_options(const shapwise_options *options, size_t n_columns)
{
    sw_preset preset = paper;

    if (!sw_chosen(options->preset, paper.name)) {
        preset = standard;
        preset.ramps = sw_max_size(sw_min_size(512 / n_columns, 6), 2);
        preset.label_budget = 16 * n_columns; /* at half of this, regression's bias shows */
    }
    preset.reference_budget = sw_max_size(4096, 64 * n_columns);
    preset.range = sw_chosen(options->prediction_interval, "range");
    preset.level = options->level;
    preset.seed = options->seed;
    override(&preset.surrogate, options);
    override(&preset.explainer, options);
    return preset;
}

static shapwise_status open_fits(sw_trainer *t, shapwise_error *error)
{
    const sw_preset *preset = &t->given->preset;
    sw_trained *trained = &t->trained;
    const size_t n_heads = sw_head_count(&trained->heads);

    t->label_size = n_heads * trained->encoding.n_columns;
    trained->n_explainers = preset->label_budget ? 1 : trained->heads.n_vectors;
    t->fits[SW_SURROGATE_FIT] = sw_fit_open(
        &preset->surrogate, sw_mlp_kernels_for(t->isa), sw_encoded_size(&trained->encoding),
        n_heads, sw_hash(preset->seed, "s", 1), &trained->surrogate, 1, &trained->arena);
    t->fits[SW_EXPLAINER_FIT] =
        sw_fit_open(&preset->explainer, sw_mlp_kernels_for(t->isa), trained->encoding.n_inputs,
                    t->label_size / trained->n_explainers, sw_hash(preset->seed, "e", 1),
                    trained->explainers, trained->n_explainers, &trained->arena);
    return trained->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_trainer_open(sw_trainer *t, shapwise_error *error)
{
    const sw_predictor *model = t->given->model;
    const sw_examples *e = &t->examples;
    sw_trained *trained = &t->trained;
    shapwise_status status;

    *trained = (sw_trained){.model_name = t->given->model_name,
                            .model_id = t->given->model_id,
                            .signature = *model->signature,
                            .raw_is_response = sw_raw_is_response(model->signature->link),
                            .range = t->given->preset.range,
                            .level = t->given->preset.level};
    if ((status = sw_isa_choose(&t->isa, error)) || (status = sw_gather_examples(t, error)))
        return status;
    trained->encoding =
        sw_encoding_fit(model->signature, e->cells + e->training.first * e->n_columns,
                        e->n_given - e->training.first, t->given->preset.ramps, &trained->arena);
    trained->heads = sw_heads_fit(model->signature, model->n_members > 1,
                                  e->scores + e->training.first * e->n_scores, e->training.count,
                                  &trained->arena);
    if (trained->arena.failed)
        return sw_no_memory(error);
    if (trained->encoding.n_varying == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "every column that the model reads is constant in the rows that are not "
                       "held out; give more varied rows");
    return open_fits(t, error);
}

static shapwise_status between_batches(void *context, const sw_fit *fit,
                                       const sw_objective *objective, shapwise_error *error)
{
    sw_trainer *t = context;
    const sw_fit_progress *progress = &fit->progress;
    const sw_learner_state *s = &progress->learners[progress->learners[0].stopped ? 1 : 0];
    const double done = progress->epoch + progress->position / (double)objective->epoch_size;
    sw_buffer text = {0};

    sw_buffer_printf(&text, "Training the %s: epoch %.0f/%zu", objective->name, progress->epoch + 1,
                     fit->settings.epochs);
    if (progress->epoch > 0)
        sw_buffer_printf(&text, ", loss %.3g, validation %.3g", s->loss, s->validation_loss);

    const sw_work work = sw_work_stage(&t->given->work, sw_buffer_text(&text));
    const shapwise_status status =
        sw_work_report(&work, done / (double)fit->settings.epochs, error);

    sw_buffer_free(&text);
    return status == SHAPWISE_OK ? sw_checkpoint_save(t, false, error) : status;
}

static shapwise_status run_fit(sw_trainer *t, size_t fit, sw_objective objective,
                               shapwise_error *error)
{
    const shapwise_status status =
        sw_fit_run(&t->fits[fit], &objective, t->given->work.threads, between_batches, t, error);

    if (status == SHAPWISE_INVALID) /* nothing can come of a run that has diverged */
        sw_checkpoint_remove(t);
    return status == SHAPWISE_OK ? sw_checkpoint_save(t, true, error) : status;
}

shapwise_status sw_train(const sw_training *training, shapwise_error *error)
{
    sw_trainer t = {.given = training};
    shapwise_status status;

    if (!(status = sw_trainer_open(&t, error)) && !(status = sw_checkpoint_begin(&t, error)) &&
        !(status = run_fit(&t, SW_SURROGATE_FIT, sw_surrogate_objective(&t), error)) &&
        !(status = sw_label_rows(&t, error)) &&
        !(status = run_fit(&t, SW_EXPLAINER_FIT, sw_explainer_objective(&t), error)) &&
        !(status = sw_assess(&t, error)))
        status = sw_trained_save(&t.trained, training->path, error);
    if (status == SHAPWISE_OK)
        sw_checkpoint_remove(&t);
    else if (status == SHAPWISE_CANCELLED && t.checkpoint &&
             sw_checkpoint_save(&t, true, NULL) == SHAPWISE_OK)
        sw_error_set(error, "cancelled; run it again with --resume to go on from %s", t.checkpoint);
    sw_arena_free(&t.trained.arena);
    return status;
}

static shapwise_status check_request(const shapwise_model *model, const shapwise_rows *rows,
                                     const shapwise_options *options, const char *path,
                                     shapwise_error *error)
{
    if (model->signature.n_columns == 0)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s takes texts, and only a table model can have a trained explainer; "
                       "explain it directly",
                       model->name);
    if (options->prediction_interval && model->predictor.n_members < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is a single model, so its prediction has no interval; drop "
                       "--prediction-interval, or give a bagged forest or several models",
                       model->name);
    for (size_t j = 0; j < model->signature.n_columns; j++)
        if (model->signature.columns[j].hashed)
            return sw_fail(error, SHAPWISE_USAGE,
                           "%s keeps no labels of its categories, which training needs; in Python, "
                           "train on its predict or predict_proba method",
                           model->name);
    if (!path[0] || sw_chosen(path, "-") || sw_is_folder(path))
        return sw_fail(error, SHAPWISE_USAGE,
                       "an explainer cannot be written to \"%s\"; name a file", path);
    for (size_t r = 0; r < rows->count; r++)
        if (rows->items[r].error)
            return sw_fail(error, SHAPWISE_INVALID, "training row %" PRIu64 ": %s",
                           rows->items[r].index, rows->items[r].error);
    return sw_model_check_rows(model, rows, error);
}

shapwise_status shapwise_model_train(const shapwise_model *model, const shapwise_rows *rows,
                                     const shapwise_options *options, const char *path,
                                     shapwise_error *error)
{
    if (!model || !rows || !path)
        return sw_fail(error, SHAPWISE_USAGE, "model, rows and path must not be NULL");
    options = sw_default_options(options);

    shapwise_file *claim = NULL;
    shapwise_status status = check_request(model, rows, options, path, error);

    if (status == SHAPWISE_OK)
        status = shapwise_file_open(path, SHAPWISE_FILE_WHOLE, SW_EXPLAINER_FORMAT, &claim, error);
    if (status != SHAPWISE_OK)
        return status;
    status = sw_train(
        &(sw_training){.model = &model->predictor,
                       .model_name = model->name,
                       .model_id = model->id,
                       .cells = rows->cells,
                       .n_rows = rows->count,
                       .preset = sw_preset_from_options(options, model->signature.n_columns),
                       .path = path,
                       .resume = options->resume,
                       .work = sw_options_work(options, "Training")},
        error);
    shapwise_file_free(claim);
    return status;
}
