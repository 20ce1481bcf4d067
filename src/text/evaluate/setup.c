/* From the options of an evaluation to its plan. */
#include <stdlib.h>

#include "formats/reader.h"
#include "text/evaluate/evaluation.h"
#include "text/model.h"
#include "text/tasks/task.h"
#include "text/windows.h"

enum { USUAL_SAMPLES = 16 };

static shapwise_status plan_tops(sw_trial_plan *plan, sw_arena *arena, shapwise_error *error)
{
    static const size_t usual[] = {10, 20, 30, 40, 50};
    const sw_strings *tops = &plan->options->top;
    size_t *percents = sw_arena_alloc(arena, tops->count, sizeof *percents);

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
    plan->percents = tops->count ? percents : usual;
    plan->n_tops = tops->count ? tops->count : SW_LENGTH(usual);
    return SHAPWISE_OK;
}

static shapwise_status read_corpus(const sw_setup *setup, sw_trial_plan *plan, sw_arena *arena,
                                   shapwise_error *error)
{
    const sw_work work = sw_options_work(plan->options, "Reading the corpus");
    const shapwise_rows *given = setup->stand_ins;
    shapwise_rows *read = NULL;

    if (!given && !plan->options->corpus)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--remove random needs donor texts; give them with --corpus FILE");

    shapwise_status status =
        given ? sw_check_stand_ins(setup->model, given, error)
              : sw_read_stand_ins(setup->model, plan->options->corpus, plan->options, &read, error);

    if (status == SHAPWISE_OK)
        status = sw_corpus_read(plan->classifier, given ? given : read, &work, arena, &plan->corpus,
                                error);
    shapwise_rows_free(read);
    return status;
}

static shapwise_status plan_removals(const sw_setup *setup, sw_trial_plan *plan, sw_arena *arena,
                                     shapwise_error *error)
{
    const sw_strings *names = &plan->options->remove;
    const size_t count = names->count ? names->count : 1;
    sw_text_rules *removals = sw_arena_alloc(arena, count, sizeof *removals);
    shapwise_status status = removals ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        removals[i].classifier = plan->classifier;
        status = sw_baseline_find(names->count ? names->items[i] : NULL, plan->classifier,
                                  &removals[i].baseline, error);
        if (status != SHAPWISE_OK || !removals[i].baseline->needs_corpus)
            continue;
        if (!plan->corpus)
            status = read_corpus(setup, plan, arena, error);
        removals[i].corpus = plan->corpus;
    }
    if (status == SHAPWISE_OK && !plan->corpus &&
        (setup->stand_ins || plan->options->corpus || plan->options->samples))
        return sw_fail(
            error, SHAPWISE_USAGE,
            "--corpus and --samples serve only --remove random; add that, or leave them out");
    plan->removals = removals;
    plan->n_removals = count;
    return status;
}

static const shapwise_value *describe_method(const shapwise_model *model, const sw_trial_plan *plan,
                                             sw_arena *arena)
{
    sw_builder object = {0};

    sw_method_open(&object, model);
    sw_task_describe(plan->classifier, &object);
    sw_put_string(&object, "precision", plan->classifier->precision);
    sw_put_string(&object, "activation", sw_activation_name(plan->classifier->link));
    sw_put_count(&object, "max_length", sw_window_length(plan->classifier));
    sw_put_count(&object, "seed", plan->options->seed);
    if (plan->corpus) {
        sw_put_value(&object, "corpus", plan->corpus->identity);
        sw_put_count(&object, "samples", plan->samples);
    }
    if (plan->reference)
        sw_put_string(&object, "reference", plan->reference->name);
    return sw_build(&object, arena);
}

shapwise_status sw_evaluate(const sw_setup *setup, const shapwise_results *const *sets,
                            const char *const *names, size_t n_sets,
                            const shapwise_results *ratings, shapwise_results *results,
                            shapwise_error *error)
{
    const shapwise_options *options = setup->options;
    const sw_classifier *classifier = sw_text_model_classifier(setup->model);

    if (!classifier)
        return sw_fail(error, SHAPWISE_USAGE,
                       "evaluate removes words, so it needs one text model, and %s is not that",
                       setup->model->name);

    sw_arena arena = {0};
    sw_catalog reference, *catalogs = sw_arena_alloc(&arena, n_sets, sizeof *catalogs);
    sw_trial_plan plan = {.model = setup->model,
                          .classifier = sw_classifier_in_f32(classifier),
                          .signature = &setup->model->signature,
                          .options = options,
                          .n_sets = n_sets,
                          .sets = catalogs,
                          .reference = ratings ? &reference : NULL,
                          .samples = options->samples ? (size_t)options->samples : USUAL_SAMPLES};
    shapwise_status status =
        catalogs ? sw_options_check_kind(options, plan.signature, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        status = plan_tops(&plan, &arena, error);
    for (size_t i = 0; status == SHAPWISE_OK && i < n_sets; i++)
        status = sets[i] && names[i]
                     ? sw_catalog_make(names[i], sets[i], &arena, &catalogs[i], error)
                     : sw_fail(error, SHAPWISE_USAGE, "no set or name may be NULL");
    if (status == SHAPWISE_OK)
        status = plan_removals(setup, &plan, &arena, error);
    if (status == SHAPWISE_OK && ratings)
        status = sw_catalog_make(options->reference, ratings, &arena, &reference, error);
    if (status == SHAPWISE_OK) {
        plan.method = describe_method(setup->model, &plan, &arena);
        status = plan.method ? sw_trials_run(&plan, &arena, results, error) : sw_no_memory(error);
    }
    sw_arena_free(&arena);
    return status;
}
