/* shapwise_evaluate: from the options to a plan. */
#include <stdlib.h>

#include "formats/reader.h"
#include "text/evaluate/evaluation.h"
#include "text/model.h"

enum { USUAL_SAMPLES = 16 };

/* The plan, and what it points to. */
typedef struct {
    const shapwise_model *model;
    const shapwise_options *options;
    sw_trial_plan plan;
    sw_arena arena;
    const sw_corpus *corpus;
    shapwise_results *ratings;
    sw_catalog reference;
} planning;

static shapwise_status plan_tops(planning *job, shapwise_error *error)
{
    static const size_t usual[] = {10, 20, 30, 40, 50};
    const sw_strings *tops = &job->options->top;
    size_t *percents = sw_arena_alloc(&job->arena, tops->count, sizeof *percents);

    if (!percents)
        return sw_no_memory(error);
    for (size_t i = 0; i < tops->count; i++) {
        char *end;
        const long percent = strtol(tops->items[i], &end, 10);

        if (*end || percent < 1 || percent > 100)
            return sw_fail(
                error, SHAPWISE_USAGE,
                "--top cannot be \"%s\"; give whole percents from 1 to 100, such as 10,20",
                tops->items[i]);
        percents[i] = (size_t)percent;
    }
    job->plan.percents = tops->count ? percents : usual;
    job->plan.n_tops = tops->count ? tops->count : SW_LENGTH(usual);
    return SHAPWISE_OK;
}

static shapwise_status read_corpus(planning *job, const shapwise_rows *given, shapwise_error *error)
{
    const sw_work work = sw_options_work(job->options, "Reading the corpus");
    shapwise_rows *read = NULL;

    if (!given && !job->options->corpus)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--remove random needs donor texts; give them with --corpus FILE");

    shapwise_status status =
        given ? sw_check_stand_ins(job->model, given, error)
              : sw_read_stand_ins(job->model, job->options->corpus, job->options, &read, error);

    if (status == SHAPWISE_OK)
        status = sw_corpus_read(job->plan.classifier, given ? given : read, &work, &job->arena,
                                &job->corpus, error);
    shapwise_rows_free(read);
    return status;
}

static shapwise_status plan_removals(planning *job, const shapwise_rows *corpus,
                                     shapwise_error *error)
{
    const sw_strings *names = &job->options->remove;
    const size_t count = names->count ? names->count : 1;
    sw_text_rules *removals = sw_arena_alloc(&job->arena, count, sizeof *removals);
    shapwise_status status = removals ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        removals[i].classifier = job->plan.classifier;
        status = sw_baseline_find(names->count ? names->items[i] : NULL, job->plan.classifier,
                                  &removals[i].baseline, error);
        if (status != SHAPWISE_OK || !removals[i].baseline->needs_corpus)
            continue;
        if (!job->corpus)
            status = read_corpus(job, corpus, error);
        removals[i].corpus = job->corpus;
    }
    if (status == SHAPWISE_OK && !job->corpus &&
        (corpus || job->options->corpus || job->options->samples))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "--corpus and --samples serve only --remove random; add that, or leave them out");
    job->plan.removals = removals;
    job->plan.n_removals = count;
    return status;
}

static shapwise_status plan_sets(planning *job, const shapwise_results *const *sets,
                                 const char *const *names, size_t n_sets, shapwise_error *error)
{
    sw_catalog *catalogs = sw_arena_alloc(&job->arena, n_sets, sizeof *catalogs);
    shapwise_status status = catalogs ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < n_sets; i++)
        status = sets[i] && names[i]
                     ? sw_catalog_make(names[i], sets[i], &job->arena, &catalogs[i], error)
                     : sw_fail(error, SHAPWISE_USAGE, "no set or name may be NULL");
    job->plan.sets = catalogs;
    job->plan.n_sets = n_sets;
    return status;
}

static shapwise_status plan_reference(planning *job, shapwise_error *error)
{
    const char *path = job->options->reference;
    const shapwise_status status = shapwise_results_load(path, job->options, &job->ratings, error);

    job->plan.reference = &job->reference;
    return status ? status
                  : sw_catalog_make(path, job->ratings, &job->arena, &job->reference, error);
}

static const shapwise_value *describe_method(planning *job)
{
    sw_builder object = {0};

    sw_method_open(&object, job->model);
    sw_put_string(&object, "precision", job->plan.classifier->precision);
    sw_put_string(&object, "activation", sw_activation_name(job->plan.classifier->link));
    sw_put_count(&object, "max_length", job->plan.classifier->max_tokens);
    sw_put_count(&object, "seed", job->plan.seed);
    if (job->corpus) {
        sw_open_object(&object, "corpus");
        sw_put_count(&object, "rows", job->corpus->n_rows);
        sw_put_string(&object, "hash", job->corpus->digest);
        sw_close(&object);
        sw_put_count(&object, "samples", job->plan.samples);
    }
    if (job->options->reference)
        sw_put_string(&object, "reference", job->options->reference);
    return sw_build(&object, &job->arena);
}

static shapwise_status run(planning *job, shapwise_results **scores, shapwise_error *error)
{
    const sw_work work = sw_options_work(job->options, "Evaluating");
    shapwise_results *made = sw_results_create();

    job->plan.method = describe_method(job);

    const shapwise_status status = made && job->plan.method
                                       ? sw_evaluate(&job->plan, &work, made, error)
                                       : sw_no_memory(error);

    return sw_results_hand_over(made, status, scores, error);
}

shapwise_status shapwise_evaluate(const shapwise_model *model, const shapwise_results *const *sets,
                                  const char *const *names, size_t n_sets,
                                  const shapwise_rows *corpus, const shapwise_options *options,
                                  shapwise_results **scores, shapwise_error *error)
{
    if (!model || !sets || !names || n_sets == 0 || !scores)
        return sw_fail(error, SHAPWISE_USAGE, "give a model, scores, and at least one named set");

    planning job = {.model = model, .options = sw_default_options(options)};

    job.plan = (sw_trial_plan){.classifier = sw_text_model_classifier(model),
                               .signature = &model->signature,
                               .samples = job.options->samples ? (size_t)job.options->samples
                                                               : USUAL_SAMPLES,
                               .seed = job.options->seed,
                               .ceiling = job.options->ceiling,
                               .per_row = job.options->per_row};
    if (!job.plan.classifier)
        return sw_fail(error, SHAPWISE_USAGE,
                       "evaluate removes words, so it needs one text model, and %s is not that",
                       model->name);
    job.plan.classifier = sw_classifier_in_f32(job.plan.classifier);

    shapwise_status status = sw_options_check_kind(job.options, &model->signature, error);

    if (status == SHAPWISE_OK)
        status = plan_tops(&job, error);
    if (status == SHAPWISE_OK)
        status = plan_sets(&job, sets, names, n_sets, error);
    if (status == SHAPWISE_OK)
        status = plan_removals(&job, corpus, error);
    if (status == SHAPWISE_OK && job.options->reference)
        status = plan_reference(&job, error);
    if (status == SHAPWISE_OK)
        status = run(&job, scores, error);
    shapwise_results_free(job.ratings);
    sw_arena_free(&job.arena);
    return status;
}
