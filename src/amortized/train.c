#include "amortized/train.h"

#include <inttypes.h>
#include <time.h>

#include "amortized/assessment.h"
#include "amortized/file.h"
#include "amortized/labels.h"
#include "base/file.h"
#include "base/memory.h"

enum { SECONDS_A_CHECKPOINT = 5 };

typedef struct {
    const sw_training *training;
    sw_arena arena;
    sw_examples examples;
    sw_trained trained;
    sw_material material;
    sw_fit fits[SW_FITS];
    const char *checkpoint, *key;
    time_t saved_at;
} trainer;

static shapwise_status study_rows(trainer *t, shapwise_error *error)
{
    const sw_training *given = t->training;
    const sw_signature *signature = given->model->signature;
    const sw_work work = sw_work_stage(&given->work, "Scoring the rows");
    const sw_work end = sw_work_slice(&work, 1, 1);
    const sw_examples *e = &t->examples;
    sw_trained *trained = &t->trained;
    shapwise_status status =
        sw_examples_gather(given->model, given->cells, given->n_rows, &given->recipe, &work,
                           &t->arena, &t->examples, error);

    if (status == SHAPWISE_OK)
        status = sw_examples_probe(e, given->model, &end, trained, error);
    if (status == SHAPWISE_OK)
        status = sw_encoding_fit(signature, e->cells + e->training.first * e->n_columns,
                                 e->n_given - e->training.first, given->recipe.ramps,
                                 &trained->arena, &trained->encoding, error);
    if (status == SHAPWISE_OK && trained->encoding.n_varying == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "every column that the model reads is constant in the rows that are not "
                       "held out; give more "
                       "varied rows");
    if (status == SHAPWISE_OK)
        status = sw_heads_fit(signature, given->model->n_members > 1,
                              e->scores + e->training.first * e->n_scores, e->training.count,
                              &trained->arena, &trained->heads, error);
    return status;
}

static shapwise_status create_fits(trainer *t, shapwise_error *error)
{
    const sw_recipe *recipe = &t->training->recipe;
    sw_trained *trained = &t->trained;
    const size_t n_heads = sw_head_count(&trained->heads);
    const shapwise_status status = sw_fit_create(
        &recipe->surrogate, sw_encoded_size(&trained->encoding), n_heads,
        sw_hash(recipe->seed, "s", 1), &trained->surrogate, 1, &t->fits[SW_SURROGATE_FIT], error);

    trained->n_explainers = recipe->label_budget ? 1 : trained->heads.n_vectors;
    if (status != SHAPWISE_OK)
        return status;
    return sw_fit_create(&recipe->explainer, trained->encoding.n_inputs,
                         n_heads / trained->n_explainers * trained->encoding.n_columns,
                         sw_hash(recipe->seed, "e", 1), trained->explainers, trained->n_explainers,
                         &t->fits[SW_EXPLAINER_FIT], error);
}

/* All that decides the result. Scores are rounded, since a function's last bits may wander. */
static const char *identify_run(trainer *t, sw_isa isa)
{
    const sw_recipe *r = &t->training->recipe;
    const sw_examples *e = &t->examples;
    const double settings[] = {(double)r->surrogate.epochs, (double)r->surrogate.batch,
                               r->surrogate.rate,           (double)r->explainer.epochs,
                               r->explainer.rate,           r->level};
    uint64_t hash = sw_hash(r->seed, settings, sizeof settings);

    hash = sw_hash(hash, e->cells, e->n_rows * e->n_columns * sizeof *e->cells);
    for (size_t i = 0; i < e->n_rows * e->n_scores; i++)
        hash = sw_hash(hash, &(float){(float)e->scores[i]}, sizeof(float));
    return sw_arena_printf(&t->arena, "%s %s %s %016" PRIx64, SHAPWISE_VERSION, sw_isa_name(isa),
                           r->preset, hash);
}

static time_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec;
}

static shapwise_status save_checkpoint(trainer *t, shapwise_error *error)
{
    t->saved_at = now();
    return sw_checkpoint_save(t->fits, t->key, t->checkpoint, error);
}

static shapwise_status begin(trainer *t, shapwise_error *error)
{
    sw_isa isa;
    shapwise_status status = sw_isa_choose(&isa, error);

    if (status == SHAPWISE_OK)
        status = sw_checkpoint_name(t->training->path, &t->arena, &t->checkpoint, error);
    if (status != SHAPWISE_OK)
        return status;
    t->key = identify_run(t, isa);
    t->saved_at = now();
    if (t->arena.failed)
        return sw_no_memory(error);
    if (!t->checkpoint || !sw_is_file(t->checkpoint))
        return save_checkpoint(t, error);
    return t->training->resume ? sw_checkpoint_load(t->checkpoint, t->key, t->fits, error)
                               : SHAPWISE_OK;
}

static shapwise_status between_batches(void *context, const sw_fit *fit, const sw_course *course,
                                       shapwise_error *error)
{
    trainer *t = context;
    const sw_fit_clock *clock = &fit->clock;
    const struct sw_standing *s = &clock->standings[clock->standings[0].stopped ? 1 : 0];
    const double done = clock->epoch + clock->position / (double)course->epoch_size;
    sw_buffer text = {0};

    sw_buffer_printf(&text, "Training the %s: epoch %.0f/%zu", course->name, clock->epoch + 1,
                     fit->regimen.epochs);
    if (clock->epoch > 0)
        sw_buffer_printf(&text, ", loss %.3g, validation %.3g", s->loss, s->validation_loss);

    const sw_work work = sw_work_stage(&t->training->work, sw_buffer_text(&text));
    const shapwise_status status = sw_work_report(&work, done / (double)fit->regimen.epochs, error);

    sw_buffer_free(&text);
    if (status == SHAPWISE_OK && now() - t->saved_at >= SECONDS_A_CHECKPOINT)
        return save_checkpoint(t, error);
    return status;
}

static shapwise_status run_course(trainer *t, size_t fit, sw_course course, shapwise_error *error)
{
    const shapwise_status status =
        sw_fit_run(&t->fits[fit], &course, t->training->work.threads, between_batches, t, error);

    if (status == SHAPWISE_INVALID) /* nothing can come of a run that has diverged */
        sw_checkpoint_remove(t->checkpoint);
    return status == SHAPWISE_OK ? save_checkpoint(t, error) : status;
}

static shapwise_status label(trainer *t, shapwise_error *error)
{
    const sw_recipe *recipe = &t->training->recipe;
    const sw_examples *e = &t->examples;
    const sw_row_span held_out = sw_reference_span(e);
    const sw_row_span taught = {e->training.first, recipe->label_budget ? recipe->epoch_rows : 0};
    const sw_work first = sw_work_stage(&t->training->work, "Explaining the held-out rows");
    const sw_work second = sw_work_stage(&first, "Explaining the training rows");
    const size_t n_rows = taught.count ? taught.first + taught.count : held_out.count;
    float *labels = sw_arena_alloc(
        &t->arena, n_rows, sw_head_count(&t->trained.heads) * e->n_columns * sizeof *labels);
    shapwise_status status = labels ? sw_trained_set_base(&t->trained, error) : sw_no_memory(error);

    t->material.labels = labels;
    t->material.n_labelled = n_rows;
    if (status == SHAPWISE_OK)
        status = sw_label_rows(&t->trained, e, held_out, recipe->reference_budget, recipe->seed,
                               &first, labels, error);
    if (status == SHAPWISE_OK && !sw_fit_is_done(&t->fits[SW_EXPLAINER_FIT]))
        status = sw_label_rows(&t->trained, e, taught, recipe->label_budget, recipe->seed, &second,
                               labels, error);
    return status;
}

static shapwise_status learn(trainer *t, shapwise_error *error)
{
    const sw_material *material = &t->material;
    const sw_work work = sw_work_stage(&t->training->work, "Calibrating");
    shapwise_status status = run_course(t, SW_SURROGATE_FIT, sw_surrogate_course(material), error);

    if (status == SHAPWISE_OK)
        status = label(t, error);
    if (status == SHAPWISE_OK)
        status = run_course(t, SW_EXPLAINER_FIT,
                            material->recipe->label_budget ? sw_label_course(material)
                                                           : sw_coalition_course(material),
                            error);
    if (status == SHAPWISE_OK)
        status = sw_assess(material, t->fits, &work, &t->trained, error);
    if (status == SHAPWISE_OK)
        status = sw_trained_save(&t->trained, t->training->path, error);
    if (status == SHAPWISE_OK)
        sw_checkpoint_remove(t->checkpoint);
    else if (status == SHAPWISE_CANCELLED && t->checkpoint &&
             save_checkpoint(t, NULL) == SHAPWISE_OK)
        sw_error_set(error, "cancelled; run it again with --resume to go on from %s",
                     t->checkpoint);
    return status;
}

shapwise_status sw_train(const sw_training *training, shapwise_error *error)
{
    const sw_signature *signature = training->model->signature;
    trainer t = {.training = training,
                 .trained = {.model_name = training->model_name,
                             .model_id = training->model_id,
                             .signature = *signature,
                             .raw_is_response = sw_raw_is_response(signature->link),
                             .range = training->recipe.range,
                             .level = training->recipe.level}};
    shapwise_status status = study_rows(&t, error);

    t.material = (sw_material){&t.trained, &t.examples, &training->recipe, NULL, 0};
    if (status == SHAPWISE_OK)
        status = create_fits(&t, error);
    if (status == SHAPWISE_OK)
        status = begin(&t, error);
    if (status == SHAPWISE_OK)
        status = learn(&t, error);
    for (size_t f = 0; f < SW_FITS; f++)
        sw_fit_free(&t.fits[f]);
    sw_trained_free(&t.trained);
    sw_arena_free(&t.arena);
    return status;
}
