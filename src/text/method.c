/* Explanations, interactions and diagnoses of texts, a row at a time. */
#include "text/method.h"
#include "base/hash.h"

#include "text/walks.h"
#include "text/windows.h"

enum { FEWEST_WINDOWS_FOR_WALKS = 4, FEWEST_PLAYERS_FOR_WALKS = 64 };

/* One row's work. */
typedef struct {
    const sw_text_setup *setup;
    shapwise_results *results;
    sw_arena arena;
    sw_question question;
    sw_text_rules rules; /* the setup's, with the question's classifier */
    sw_window_memory windows;
    sw_text_plan plan;
    sw_text_game game;
    sw_request request;
    sw_builder method; /* for the task to add to */
} row_job;

/* Completes the method, and adds a record with it for each target. NULL if memory ran out. */
static shapwise_record *add_records(row_job *job, shapwise_record_kind kind,
                                    const sw_estimate *estimate, uint64_t n_scored)
{
    shapwise_results *results = job->results;

    sw_put_count(&job->method, "sequences", n_scored + job->game.reduced.n_scored);
    if (job->request.samples)
        sw_put_count(&job->method, "samples", job->request.samples);
    sw_put_count(&job->method, "seed", job->setup->options->seed);

    const shapwise_value *method = sw_build(&job->method, &results->arena);

    for (size_t t = 0; t < estimate->n_targets; t++) {
        shapwise_record *record = sw_text_record_add(&job->plan, kind, results);

        if (!record)
            return NULL;
        record->method = method;
        sw_question_to_record(&job->question, estimate->targets[t].output, results, record);
    }
    return &results->records[results->count - estimate->n_targets];
}

/* A long text's probability tends to saturate, so each target is also estimated in log-odds, from
 * the same calls. The probe's calls count as the estimate's. */
static shapwise_status explain_by_levels(row_job *job, shapwise_error *error)
{
    const size_t n_targets = job->request.n_targets;
    const uint64_t probes = job->plan.levels.calls;
    const bool both = job->request.scale == SW_SCALE_PROBABILITY;
    size_t *outputs = sw_arena_alloc(&job->arena, 2 * n_targets, sizeof *outputs);
    sw_scale *scales = sw_arena_alloc(&job->arena, 2 * n_targets, sizeof *scales);
    sw_request request = job->request;
    sw_estimate estimate;

    if (job->arena.failed)
        return sw_no_memory(error);
    for (size_t t = 0; t < n_targets; t++) {
        outputs[t] = outputs[n_targets + t] = request.outputs[t];
        scales[t] = request.scale;
        scales[n_targets + t] = SW_SCALE_LOG_ODDS;
    }
    request.outputs = outputs;
    request.scales = scales;
    request.n_targets *= 1 + both;
    request.budget -= request.budget ? probes : 0;

    const shapwise_status status =
        sw_estimate_shapley(&job->game.game, &request, &job->arena, &estimate, error);

    if (status != SHAPWISE_OK)
        return status;
    estimate.n_targets = n_targets;
    estimate.calls += probes;
    estimate.budget += probes;
    sw_estimate_put_method(&estimate, &job->method);

    shapwise_record *records =
        add_records(job, SHAPWISE_RECORD_EXPLANATION, &estimate, job->plan.levels.scorer.n_scored);

    for (size_t t = 0; records && t < n_targets; t++) {
        sw_estimate_to_record(&estimate, t, job->results, &records[t]);
        sw_text_record_add_levels(&job->plan, &estimate.targets[t],
                                  both ? &estimate.targets[n_targets + t] : NULL, job->results,
                                  &records[t]);
    }
    return SHAPWISE_OK;
}

static shapwise_status explain(row_job *job, shapwise_error *error)
{
    if (job->plan.levels.n_sections)
        return explain_by_levels(job, error);

    const bool by_entropy = job->setup->by_entropy;
    const sw_series *plain = NULL;
    sw_estimate estimate;
    const shapwise_status status =
        by_entropy
            ? sw_entropy_estimate(&job->game, &job->request, &job->arena, &estimate, &plain, error)
            : sw_estimate_shapley(&job->game.game, &job->request, &job->arena, &estimate, error);

    if (status != SHAPWISE_OK)
        return status;
    sw_estimate_put_method(&estimate, &job->method);

    shapwise_record *records =
        add_records(job, SHAPWISE_RECORD_EXPLANATION, &estimate, job->game.scorer.n_scored);

    for (size_t t = 0; records && t < job->request.n_targets; t++) {
        sw_estimate_to_record(&estimate, t, job->results, &records[t]);
        if (plain)
            sw_text_record_mark_reweighted(&plain[t], job->results, &records[t]);
    }
    return SHAPWISE_OK;
}

static shapwise_status audit(row_job *job, shapwise_error *error)
{
    shapwise_results scratch = {0};
    const shapwise_record *words =
        sw_text_record_add(&job->plan, SHAPWISE_RECORD_EXPLANATION, &scratch);
    sw_audit made;
    const shapwise_status status = words ? sw_audit_text(&job->setup->terms, words, &job->game.game,
                                                         &job->request, &job->arena, &made, error)
                                         : sw_no_memory(error);

    sw_arena_free(&scratch.arena);
    sw_free(scratch.records);
    if (status != SHAPWISE_OK)
        return status;
    sw_estimate_put_method(&made.estimate, &job->method);

    shapwise_record *records =
        add_records(job, SHAPWISE_RECORD_EXPLANATION, &made.estimate, job->game.scorer.n_scored);

    for (size_t t = 0; records && t < job->request.n_targets; t++)
        sw_audit_to_record(&made, t, job->results, &records[t]);
    return SHAPWISE_OK;
}

static shapwise_status find_interactions(row_job *job, shapwise_error *error)
{
    sw_interactions interactions;
    const shapwise_status status = sw_estimate_interactions(
        &job->game.game, &job->request, sw_interaction_index_from_options(job->setup->options),
        &job->arena, &interactions, error);

    if (status != SHAPWISE_OK)
        return status;
    sw_interactions_put_method(&interactions, &job->method);

    shapwise_record *records = add_records(job, SHAPWISE_RECORD_EXPLANATION, &interactions.estimate,
                                           job->game.scorer.n_scored);

    for (size_t t = 0; records && t < job->request.n_targets; t++)
        sw_interactions_to_record(&interactions, t, job->results, &records[t]);
    return SHAPWISE_OK;
}

static shapwise_status diagnose(row_job *job, shapwise_error *error)
{
    sw_diagnosis diagnosis;
    const shapwise_status status =
        sw_diagnose(&job->game, &job->request, &job->arena, &diagnosis, error);

    if (status != SHAPWISE_OK)
        return status;
    sw_put_string(&job->method, "measured_with", diagnosis.absent);
    sw_put_string(&job->method, "estimator", diagnosis.exact ? "exact" : "stratified");
    sw_put_count(&job->method, "draws", diagnosis.n_walks);
    sw_put_count(&job->method, "calls", diagnosis.calls);
    sw_put_count(&job->method, "budget", diagnosis.budget);

    shapwise_record *records =
        add_records(job, SHAPWISE_RECORD_DIAGNOSIS, &diagnosis.own.estimate, diagnosis.n_scored);

    for (size_t t = 0; records && t < job->request.n_targets; t++)
        sw_diagnosis_to_record(&diagnosis, job->setup->rules.classifier, t, job->results,
                               &records[t]);
    return SHAPWISE_OK;
}

/* A text that is enumerated, or nearly, stays in f32 whichever precision is named: rounding would
 * be its whole error, which a few checks cannot bound. */
static bool is_dense(const row_job *job, shapwise_task task)
{
    const sw_interaction_index index = sw_interaction_index_from_options(job->setup->options);

    return sw_estimate_is_dense(&job->game.game, &job->request,
                                task == SHAPWISE_INTERACTIONS ? &index : NULL);
}

static shapwise_status start_row(row_job *job, const sw_call *call, size_t number,
                                 shapwise_error *error)
{
    const sw_text_setup *setup = job->setup;
    const sw_row *row = &call->rows->items[number];
    const sw_work work = sw_work_part(&call->work, number, call->rows->count);
    const sw_work posing = sw_work_slice(&work, 0, 0);
    shapwise_status status = sw_question_pose(setup->model, setup->options, row, &call->targets,
                                              number, &posing, &job->arena, &job->question, error);

    if (status != SHAPWISE_OK)
        return status;
    job->question.classifier = sw_windows_remember(job->question.classifier, &job->windows);
    job->rules = setup->rules;
    job->rules.classifier = job->question.classifier;
    job->request = sw_request_from_options(setup->options);
    job->request.seed = sw_text_seed(row, setup->options->seed);

    /* Copies of a text would share one walk's error, which then would not average out. */
    if (sw_audits(setup->options))
        job->request.seed = sw_hash(job->request.seed, &row->index, sizeof row->index);
    job->request.scale = setup->scale;
    job->request.n_targets = job->question.n_targets;
    job->request.outputs = job->question.outputs; /* SW_PREDICTED is SW_TOP_OUTPUT */
    job->request.work = work;
    job->request.sparse = job->question.classifier->task->generates;
    if (job->request.sparse && !setup->options->scale)
        job->request.scale = SW_SCALE_LOG_PROBABILITY;
    status = sw_text_plan_make(setup, call->task, &job->question, &posing, &job->arena, &job->plan,
                               error);
    if (status == SHAPWISE_OK)
        status =
            sw_text_game_open(&job->rules, &job->plan.text, job->request.seed, &job->game, error);
    if (status == SHAPWISE_OK && job->plan.levels.n_sections)
        sw_levels_prepare(&job->plan.levels, &job->game);
    if (status == SHAPWISE_OK && !sw_audits(setup->options) && !is_dense(job, call->task))
        status = sw_text_choose_precision(&job->game, &job->request, call->task, error);
    if (status != SHAPWISE_OK)
        return status;

    /* A call in int8 takes about half the time. Levels have chosen their players by their calls. */
    const bool in_int8 = sw_chosen(sw_text_game_precision(&job->game), "int8");

    job->request.default_cap = job->plan.calls * (in_int8 && !job->plan.levels.n_sections ? 2 : 1);

    /* A walk's step changes a window or two, where any other coalition changes them all. */
    if (!job->request.estimator && call->task == SHAPWISE_EXPLAIN && !job->plan.n_words &&
        job->plan.text.players.count >= FEWEST_PLAYERS_FOR_WALKS &&
        sw_windows_count(job->rules.classifier, &job->plan.text.tokens) >= FEWEST_WINDOWS_FOR_WALKS)
        job->request.estimator = "permutation";
    sw_put_members(&job->method, setup->method);
    sw_put_string(&job->method, "precision", sw_text_game_precision(&job->game));
    sw_put_string(&job->method, "unit", job->plan.unit);
    return SHAPWISE_OK;
}

static shapwise_status run_row(const sw_text_setup *setup, const sw_call *call, size_t number,
                               shapwise_results *results, shapwise_error *error)
{
    static shapwise_status (*const tasks[])(row_job *, shapwise_error *) = {
        [SHAPWISE_EXPLAIN] = explain,
        [SHAPWISE_INTERACTIONS] = find_interactions,
        [SHAPWISE_DIAGNOSE] = diagnose};
    row_job job = {.setup = setup, .results = results};
    shapwise_error reason;
    shapwise_status status = start_row(&job, call, number, &reason);

    if (status == SHAPWISE_OK)
        status = (sw_audits(setup->options) ? audit : tasks[call->task])(&job, &reason);
    sw_text_game_close(&job.game);
    sw_levels_close(&job.plan.levels);
    sw_windows_forget(&job.windows);
    sw_buffer_free(&job.method.bytes);
    sw_arena_free(&job.arena);
    if (status == SHAPWISE_INVALID || status == SHAPWISE_USAGE)
        sw_results_add_error(results, &call->rows->items[number], reason.message);
    else if (status != SHAPWISE_OK)
        return sw_fail(error, status, "%s", reason.message);
    return results->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Refuses a task that the options or the model cannot serve. */
static shapwise_status check_task(const sw_text_setup *setup, shapwise_task task,
                                  shapwise_error *error)
{
    const bool diagnoses = task == SHAPWISE_DIAGNOSE;
    const bool asymmetric =
        task == SHAPWISE_INTERACTIONS && sw_chosen(setup->options->index, "asymmetric");

    if (task != SHAPWISE_EXPLAIN && sw_audits(setup->options))
        return sw_fail(error, SHAPWISE_USAGE,
                       "an audit gives only words' values; leave out --audit and --terms");
    if (task != SHAPWISE_EXPLAIN && setup->by_entropy)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--reweight entropy only ranks words, and defines no game to examine; "
                       "leave it out, or use --reweight greedy");
    if (diagnoses && !setup->rules.baseline->propose)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the %s baseline has no stand-ins to diagnose; use --baseline random, "
                       "conditional or mask",
                       setup->rules.baseline->name);
    if ((diagnoses || asymmetric) && setup->rules.classifier->towers)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s needs a probability, and %s gives a similarity; explain a classifier of "
                       "its embeddings, by --head",
                       diagnoses ? "a diagnosis" : "the asymmetric index", setup->model->name);
    if ((diagnoses || asymmetric) && !sw_link_gives_probability(setup->rules.classifier->link))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s needs a probability, which %s does not give; use --activation sigmoid "
                       "if its score is a log-odds",
                       diagnoses ? "a diagnosis" : "the asymmetric index", setup->model->name);
    return SHAPWISE_OK;
}

static shapwise_status run(const void *state, const sw_call *call, shapwise_results *results,
                           shapwise_error *error)
{
    shapwise_status status = check_task(state, call->task, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < call->rows->count; i++) {
        const sw_row *row = &call->rows->items[i];

        if (row->error)
            sw_results_add_error(results, row, row->error);
        else
            status = run_row(state, call, i, results, error);
    }
    return status;
}

static bool applies(const sw_setup *setup)
{
    return sw_text_model_classifier(setup->model) != NULL;
}

const sw_method sw_text_method = {applies, sw_text_setup_create, run, sw_text_setup_free,
                                  sw_batch_of_one};
