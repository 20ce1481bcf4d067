/* One text's trial: each ranking of its words, under each kind of removal. */
#include <string.h>

#include "base/random.h"
#include "text/evaluate/evaluation.h"
#include "text/game.h"
#include "text/tasks/task.h"

/* One ranking of the text. The floor and the ceiling rank the first set's players. */
typedef struct {
    sw_text text;
    sw_ratings ratings; /* of its players; none for the ceiling */
} entry;

typedef struct {
    const sw_trial_plan *plan;
    const shapwise_record *record;
    sw_arena *arena;
    sw_text whole; /* the tokens, without players */
    uint64_t seed;
    sw_scorer scorer; /* behind all of its games, since entries often agree on the top words */
    size_t predicted;
    entry *entries;
    sw_trial *trial;
} running;

/* An explanation that names no output is of the predicted one; such a rating, of any. NULL if there
 * is none. */
static const shapwise_record *find_explanation(const running *job, const sw_catalog *set,
                                               size_t output)
{
    const sw_explanations found = sw_catalog_find(set, job->record);

    for (size_t i = 0; i < found.count; i++) {
        const char *label = found.items[i]->output;

        if (label ? strcmp(label, job->plan->signature->outputs[output]) == 0
                  : output == job->predicted || set == job->plan->reference)
            return found.items[i];
    }
    return NULL;
}

static shapwise_status choose_output(running *job, shapwise_error *error)
{
    const sw_signature *signature = job->plan->signature;
    const char *label = sw_catalog_find(&job->plan->sets[0], job->record).items[0]->output;

    job->trial->output = job->predicted;
    if (find_explanation(job, &job->plan->sets[0], job->predicted))
        return SHAPWISE_OK;
    for (job->trial->output = 0; job->trial->output < signature->n_outputs; job->trial->output++)
        if (strcmp(label, signature->outputs[job->trial->output]) == 0)
            return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "%s explains \"%s\", which is not an output of this model; give the model that "
                   "was explained",
                   job->plan->sets[0].name, label);
}

static shapwise_status read_set(running *job, size_t set, shapwise_error *error)
{
    const shapwise_record *record =
        find_explanation(job, &job->plan->sets[set], job->trial->output);
    entry *made = &job->entries[set];
    sw_ratings given;
    shapwise_status status =
        record ? sw_ratings_read(record, job->arena, &given, error)
               : sw_fail(error, SHAPWISE_INVALID,
                         "it does not explain \"%s\" here, as the first file does; explain the "
                         "same --target in each",
                         job->plan->signature->outputs[job->trial->output]);

    made->text = job->whole;
    if (status == SHAPWISE_OK)
        status = sw_players_place(made->text.row, &made->text.tokens, given.extents, given.count,
                                  job->arena, &made->text.players, error);
    if (status == SHAPWISE_INVALID)
        sw_error_prefix(error, "%s", job->plan->sets[set].name);
    if (status != SHAPWISE_OK)
        return status;
    made->ratings = sw_ratings_for_players(&given, &made->text.players, job->arena);
    return job->arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* The floor's scores have mean zero, so that joining words for a reference favours none. */
static void add_yardsticks(running *job)
{
    entry *yardsticks = job->entries + job->plan->n_sets;
    const size_t count = job->entries[0].ratings.count;
    double *scores = sw_arena_alloc(job->arena, count, sizeof *scores);
    sw_random random = {sw_hash(job->seed, "floor", strlen("floor"))};

    for (size_t i = 0; scores && i < count; i++)
        scores[i] = sw_random_uniform(&random) - 0.5;
    yardsticks[SW_FLOOR] = job->entries[0];
    yardsticks[SW_FLOOR].ratings.scores = scores;
    if (job->plan->options->ceiling)
        yardsticks[SW_CEILING].text = job->entries[0].text;
}

static sw_metrics *line_at(const running *job, size_t removal, size_t top, size_t number)
{
    return &job->trial
                ->lines[(removal * job->plan->n_tops + top) * sw_trial_entries(job->plan) + number];
}

static shapwise_status find_orders(const running *job, size_t number, const sw_removal *removal,
                                   const sw_work *work, sw_orders *orders, shapwise_error *error)
{
    const sw_trial_plan *plan = job->plan;
    const size_t n = removal->game->n_players;
    size_t deepest = 0;

    if (number != plan->n_sets + SW_CEILING) {
        orders->removed = orders->kept =
            sw_rank_order(job->entries[number].ratings.scores, n, job->arena);
        return orders->removed ? SHAPWISE_OK : sw_no_memory(error);
    }
    for (size_t top = 0; top < plan->n_tops; top++)
        deepest = sw_max_size(deepest, sw_top_count(plan->percents[top], n));
    return sw_removal_search(removal, deepest, work, job->arena, orders, error);
}

static shapwise_status measure_entry(const running *job, size_t kind, size_t number,
                                     const sw_game *game, const sw_work *work,
                                     shapwise_error *error)
{
    const sw_trial_plan *plan = job->plan;
    const sw_work searching = sw_work_slice(work, 0, 0.9), measuring = sw_work_slice(work, 0.9, 1);
    const sw_removal removal =
        sw_removal_make(game, job->trial->output, plan->samples, job->seed, job->arena);
    sw_metrics *measured = sw_arena_alloc(job->arena, plan->n_tops, sizeof *measured);
    sw_orders orders;
    shapwise_status status = job->arena->failed
                                 ? sw_no_memory(error)
                                 : find_orders(job, number, &removal, &searching, &orders, error);

    if (status == SHAPWISE_OK)
        status = sw_removal_measure(&removal, orders, plan->percents, plan->n_tops, &measuring,
                                    job->arena, measured, error);
    for (size_t top = 0; status == SHAPWISE_OK && top < plan->n_tops; top++)
        *line_at(job, kind, top, number) = measured[top];
    return status;
}

/* Every entry gets the same seed, and so the same donors, which keeps their differences sharp. */
static shapwise_status measure_faithfulness(running *job, const sw_work *work,
                                            shapwise_error *error)
{
    const size_t n_entries = sw_trial_entries(job->plan),
                 n_games = job->plan->n_removals * n_entries;
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < n_games; i++) {
        const size_t kind = i / n_entries, number = i % n_entries;
        const sw_work part = sw_work_part(work, i, n_games);
        sw_text_rules rules = job->plan->removals[kind];
        sw_text_game game;

        rules.classifier = job->scorer.classifier;
        status = sw_text_game_open(&rules, &job->entries[number].text, job->seed, &game, error);
        game.scorer.backing = &job->scorer;
        if (status == SHAPWISE_OK)
            status = measure_entry(job, kind, number, &game.game, &part, error);
        sw_text_game_close(&game);
    }
    return status;
}

static void compare_entry(const running *job, size_t number, const sw_ratings *reference)
{
    const sw_trial_plan *plan = job->plan;
    const sw_aligned_ratings words =
        sw_ratings_align(&job->entries[number].ratings, reference, job->arena);
    const sw_rank *ours = sw_ranks(words.scores, words.count, job->arena);
    const sw_rank *theirs = sw_ranks(words.reference, words.count, job->arena);

    for (size_t i = 0; ours && theirs && i < plan->n_removals * plan->n_tops; i++) {
        const size_t top = i % plan->n_tops;
        double *metrics = line_at(job, i / plan->n_tops, top, number)->metrics;

        metrics[SW_SPEARMAN] = sw_spearman(ours, theirs, words.count);
        metrics[SW_OVERLAP] = sw_top_overlap(ours, theirs, words.count,
                                             sw_top_count(plan->percents[top], words.count));
    }
}

static shapwise_status measure_agreement(const running *job, shapwise_error *error)
{
    const shapwise_record *rated = find_explanation(job, job->plan->reference, job->trial->output);
    sw_ratings reference;

    if (!rated)
        return SHAPWISE_OK;

    const shapwise_status status = sw_ratings_read(rated, job->arena, &reference, error);

    for (size_t number = 0; status == SHAPWISE_OK && number <= job->plan->n_sets + SW_FLOOR;
         number++)
        compare_entry(job, number, &reference);
    return job->arena->failed ? sw_no_memory(error) : status;
}

static shapwise_status read_entries(running *job, const sw_work *work, shapwise_error *error)
{
    const size_t n_outputs = job->plan->signature->n_outputs;
    double *raw = sw_arena_alloc(job->arena, n_outputs, sizeof *raw);
    sw_question question;
    shapwise_status status = raw ? sw_question_of_record(job->plan->model, job->record, work,
                                                         job->arena, &question, error)
                                 : sw_no_memory(error);

    if (status != SHAPWISE_OK)
        return status;
    job->whole.tokens = question.tokens;
    job->scorer = sw_scorer_make(sw_classifier_in_f32(question.classifier));
    status = sw_scorer_score_text(&job->scorer, &job->whole.tokens, work, raw, error);
    if (status != SHAPWISE_OK)
        return status;
    job->predicted = sw_top_output(raw, n_outputs);
    status = choose_output(job, error);
    for (size_t set = 0; status == SHAPWISE_OK && set < job->plan->n_sets; set++)
        status = read_set(job, set, error);
    return status;
}

shapwise_status sw_trial_run(const sw_trial_plan *plan, const shapwise_record *record,
                             const sw_work *work, sw_arena *arena, sw_trial *trial,
                             shapwise_error *error)
{
    const sw_row row = {.text = record->text, .text_pair = record->text_pair};
    const sw_work predicting = sw_work_slice(work, 0, 0);
    running job = {.plan = plan,
                   .record = record,
                   .arena = arena,
                   .whole = {.row = &row, .unit = SW_UNIT_GIVEN},
                   .seed = sw_text_seed(&row, plan->options->seed),
                   .entries = sw_arena_alloc(arena, sw_trial_entries(plan), sizeof(entry)),
                   .trial = trial};
    shapwise_status status =
        job.entries ? read_entries(&job, &predicting, error) : sw_no_memory(error);
    bool has_words = true;

    trial->lines = NULL;
    for (size_t set = 0; status == SHAPWISE_OK && set < plan->n_sets; set++)
        has_words &= job.entries[set].ratings.count > 0;
    if (status == SHAPWISE_OK && has_words) {
        add_yardsticks(&job);
        trial->lines = sw_arena_alloc(arena, sw_trial_lines(plan), sizeof *trial->lines);
        status = arena->failed ? sw_no_memory(error) : measure_faithfulness(&job, work, error);
    }
    if (status == SHAPWISE_OK && has_words && plan->reference)
        status = measure_agreement(&job, error);
    sw_memo_forget(&job.scorer.memo);
    return status;
}
