/* From a text model's options to the rules of its games. */
#include "text/method.h"
#include "text/windows.h"

enum { DEFAULT_CANDIDATES = 16 };

static bool reweights(const sw_text_setup *setup)
{
    return setup->by_entropy || setup->rules.chooses;
}

static bool by_prior(const sw_text_setup *setup)
{
    return sw_chosen(setup->options->reweight, "prior");
}

static bool takes_candidates(const sw_text_rules *rules)
{
    return rules->baseline->needs_language_model || rules->chooses;
}

static shapwise_status check_reweighting(const sw_text_setup *setup, shapwise_error *error)
{
    const shapwise_options *options = setup->options;

    if (!sw_baseline_draws(setup->rules.baseline))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight %s weighs drawn stand-ins, and the %s baseline is fixed; "
                       "use --baseline random or conditional",
                       options->reweight, setup->rules.baseline->name);
    if (setup->rules.classifier->link != SW_LINK_SOFTMAX)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight %s needs a softmax over classes, which %s does not have; "
                       "leave it out, or give --activation softmax if the config is wrong",
                       options->reweight, setup->model->name);
    if (setup->by_entropy && setup->scale != SW_SCALE_PROBABILITY)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight entropy is defined on probabilities; leave out --scale, or use "
                       "--reweight greedy");
    if (setup->by_entropy && options->settle)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight entropy does not settle an order; leave out --settle, and use "
                       "--tolerance");
    if (setup->by_entropy && options->estimator && !sw_chosen(options->estimator, "permutation"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight entropy samples permutations; leave out --estimator, or use "
                       "--reweight greedy");
    return SHAPWISE_OK;
}

static shapwise_status check_corpus(const sw_text_setup *setup, bool given, shapwise_error *error)
{
    const sw_text_rules *rules = &setup->rules;
    const bool needed = rules->baseline->needs_corpus || by_prior(setup);

    if (needed && !given)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s needs a corpus; give --corpus FILE, with a text on each line",
                       rules->baseline->needs_corpus ? "the random baseline" : "--reweight prior");
    if (given && !needed)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the %s baseline uses no corpus; leave it out, or use --baseline random",
                       rules->baseline->name);
    return SHAPWISE_OK;
}

static shapwise_status check_unused(const sw_text_setup *setup, shapwise_error *error)
{
    const shapwise_options *options = setup->options;
    const sw_baseline *baseline = setup->rules.baseline;

    if (options->interval && !sw_chosen(options->interval, "none") &&
        !sw_chosen(options->interval, "sampling"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "one text model has no \"%s\" interval; use --interval sampling or none",
                       options->interval);
    if (options->language_model && !baseline->needs_language_model)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the %s baseline uses no language model; leave it out, or use --baseline "
                       "conditional",
                       baseline->name);
    if (options->samples && !sw_baseline_draws(baseline))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the %s baseline draws nothing, so --samples has no meaning; use --budget",
                       baseline->name);
    if (options->candidates && !takes_candidates(&setup->rules))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--candidates serves only --baseline conditional and --reweight greedy or "
                       "prior; leave it out");
    return SHAPWISE_OK;
}

static shapwise_status read_options(const sw_setup *given, sw_text_setup *setup,
                                    shapwise_error *error)
{
    const shapwise_options *options = given->options;
    sw_text_rules *rules = &setup->rules;

    rules->classifier = sw_text_model_classifier(given->model);
    setup->by_entropy = sw_chosen(options->reweight, "entropy");
    rules->chooses = sw_chosen(options->reweight, "greedy") || by_prior(setup);
    setup->probes.scorer = sw_scorer_make(sw_classifier_in_f32(rules->classifier));

    /* Only our own encoder is known to repeat itself: a user's function may change. */
    rules->probes = reweights(setup) && rules->classifier->encoder ? &setup->probes : NULL;

    const sw_scale usual = !sw_link_gives_probability(rules->classifier->link) ? SW_SCALE_RAW
                           : sw_audits(options)                                ? SW_SCALE_LOG_ODDS
                                                : SW_SCALE_PROBABILITY;
    shapwise_status status =
        sw_baseline_find(options->baseline, rules->classifier, &rules->baseline, error);

    if (status == SHAPWISE_OK)
        status = sw_task_check_options(given->model, options, error);
    if (status == SHAPWISE_OK)
        status = sw_choose_scale(given, usual, &setup->scale, error);
    if (status == SHAPWISE_OK && sw_audits(options))
        status = sw_audit_prepare(options, rules->classifier, &setup->arena, &setup->terms, error);
    if (status == SHAPWISE_OK && reweights(setup))
        status = check_reweighting(setup, error);
    if (status == SHAPWISE_OK)
        status = check_corpus(setup, given->stand_ins != NULL, error);
    if (status == SHAPWISE_OK)
        status = check_unused(setup, error);
    if (status == SHAPWISE_OK && takes_candidates(rules))
        rules->n_candidates = options->candidates ? options->candidates : DEFAULT_CANDIDATES;
    return status;
}

static shapwise_status load_corpus(sw_text_setup *setup, const shapwise_rows *rows,
                                   shapwise_error *error)
{
    const sw_classifier *classifier = setup->rules.classifier;
    const sw_work reading = sw_options_work(setup->options, "Reading the corpus");
    const sw_work scoring = sw_work_stage(&reading, "Scoring the corpus");
    const shapwise_status status =
        sw_corpus_read(classifier, rows, &reading, &setup->arena, &setup->rules.corpus, error);

    if (status != SHAPWISE_OK || !by_prior(setup))
        return status;

    double *prior = sw_arena_alloc(&setup->arena, classifier->n_outputs, sizeof *prior);

    setup->rules.prior = prior;
    return prior ? sw_corpus_prior(classifier, rows, &scoring, prior, error) : sw_no_memory(error);
}

static shapwise_status load_language_model(sw_text_setup *setup, shapwise_error *error)
{
    const sw_classifier *classifier = setup->rules.classifier;
    const sw_work work = sw_options_work(setup->options, "Loading the language model");
    const char *name = setup->options->language_model ? setup->options->language_model
                                                      : sw_language_model_default(classifier);
    sw_language_model *made = &setup->language_model;

    if (!name)
        return sw_fail(error, SHAPWISE_USAGE,
                       "no well-known base model has the vocabulary of %s; give --language-model "
                       "the model that it was tuned from",
                       setup->model->name);

    const shapwise_status status =
        sw_language_model_load(name, classifier, &work, &setup->arena, made, error);

    if (status != SHAPWISE_OK)
        return status;

    const size_t most = sw_encoder_describe(made->encoder)->vocabulary_size - made->n_excluded;

    setup->rules.language_model = made;
    if (setup->rules.n_candidates <= most)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_USAGE,
                   "the language model has only %zu tokens to propose; lower --candidates", most);
}

static const shapwise_value *open_method(sw_text_setup *setup)
{
    const sw_text_rules *rules = &setup->rules;
    sw_builder object = {0};

    sw_method_open(&object, setup->model);
    sw_task_describe(rules->classifier, &object);
    if (!rules->classifier->task->generates) {
        sw_put_string(&object, "activation", sw_activation_name(rules->classifier->link));
        sw_put_count(&object, "max_length", sw_window_length(rules->classifier));
    }
    sw_put_string(&object, "baseline", rules->baseline->name);
    if (reweights(setup))
        sw_put_string(&object, "reweight", setup->options->reweight);
    if (rules->n_candidates)
        sw_put_count(&object, "candidates", rules->n_candidates);
    if (rules->corpus)
        sw_put_value(&object, "corpus", rules->corpus->identity);
    if (rules->prior) {
        sw_open_list(&object, "prior");
        for (size_t k = 0; k < rules->classifier->n_outputs; k++)
            sw_put_number(&object, NULL, rules->prior[k]);
        sw_close(&object);
    }
    if (rules->language_model) {
        sw_put_string(&object, "language_model", rules->language_model->name);
        sw_put_string(&object, "language_model_id", rules->language_model->id);
    }
    return sw_build(&object, &setup->arena);
}

shapwise_status sw_text_setup_create(const sw_setup *given, void **setup, shapwise_error *error)
{
    sw_text_setup *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->model = given->model;
    made->options = given->options;
    made->is_member = given->is_member;

    shapwise_status status = read_options(given, made, error);

    if (status == SHAPWISE_OK && made->rules.baseline->needs_language_model)
        status = load_language_model(made, error);
    if (status == SHAPWISE_OK && given->stand_ins)
        status = load_corpus(made, given->stand_ins, error);
    if (status == SHAPWISE_OK && !(made->method = open_method(made)))
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        *setup = made;
    else
        sw_text_setup_free(made);
    return status;
}

void sw_text_setup_free(void *state)
{
    sw_text_setup *setup = state;

    if (!setup)
        return;
    sw_memo_forget(&setup->probes.scorer.memo);
    sw_encoder_free(setup->language_model.encoder);
    sw_arena_free(&setup->arena);
    sw_free(setup);
}
