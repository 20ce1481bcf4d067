#include "text/evaluate/evaluation.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/stats.h"

typedef struct {
    sw_moments values[SW_N_METRICS];
    sw_moments differences[SW_N_METRICS]; /* from the first set, text by text */
} line_tally;

typedef struct {
    const sw_trial_plan *plan;
    line_tally *tallies; /* [sw_trial_lines], at first zero */
    size_t n_texts;
    size_t n_uneven; /* texts in which the sets differ in their number of words */
    shapwise_results *results;
} scoreboard;

static const char *const metric_names[SW_N_METRICS] = {"log_odds", "comprehensiveness",
                                                       "sufficiency", "spearman", "overlap"};
static const struct {
    const char *file, *yardstick;
} yardsticks[SW_N_YARDSTICKS] = {{"(random floor)", "floor"}, {"(greedy ceiling)", "ceiling"}};

static size_t count_metrics(const sw_trial_plan *plan)
{
    return plan->reference ? SW_N_METRICS : SW_SPEARMAN;
}

static void put_metric(sw_builder *object, size_t metric, const char *suffix, double number)
{
    char key[sizeof "comprehensiveness_diff_se"];

    snprintf(key, sizeof key, "%s%s", metric_names[metric], suffix);
    sw_put_number(object, key, number);
}

static sw_builder open_line(const sw_trial_plan *plan, size_t line)
{
    const size_t entry = line % sw_trial_entries(plan), setting = line / sw_trial_entries(plan);
    sw_builder object = {0};

    if (entry < plan->n_sets) {
        sw_put_string(&object, "file", plan->sets[entry].name);
    } else {
        sw_put_string(&object, "file", yardsticks[entry - plan->n_sets].file);
        sw_put_string(&object, "yardstick", yardsticks[entry - plan->n_sets].yardstick);
    }
    sw_put_count(&object, "top", plan->percents[setting % plan->n_tops]);
    sw_put_string(&object, "remove", plan->removals[setting / plan->n_tops].baseline->name);
    if (entry > 0)
        sw_put_string(&object, "versus", plan->sets[0].name);
    return object;
}

static void close_line(const scoreboard *board, sw_builder *object, uint64_t index)
{
    shapwise_record *record = sw_results_add(board->results, SHAPWISE_RECORD_EVALUATION, NULL);

    sw_put_value(object, "method", board->plan->method);

    const shapwise_value *details = sw_build(object, &board->results->arena);

    if (record) {
        record->index = index;
        record->details = details;
    }
}

static void add_row_line(const scoreboard *board, const shapwise_record *record,
                         const sw_trial *trial, size_t line)
{
    const sw_trial_plan *plan = board->plan;
    const size_t entry = line % sw_trial_entries(plan);
    const double *metrics = trial->lines[line].metrics, *first = trial->lines[line - entry].metrics;
    sw_builder object = open_line(plan, line);

    sw_put_count(&object, "index", record->index);
    if (record->keep)
        sw_put_value(&object, "keep", record->keep);
    sw_put_string(&object, "output", plan->signature->outputs[trial->output]);
    sw_put_count(&object, "words", trial->lines[line].n_words);
    for (size_t metric = 0; metric < count_metrics(plan); metric++) {
        put_metric(&object, metric, "", metrics[metric]);
        if (entry > 0)
            put_metric(&object, metric, "_diff", metrics[metric] - first[metric]);
    }
    close_line(board, &object, record->index);
}

/* Counts a text's trial; with `per_row`, also adds its records. */
static void count_trial(scoreboard *board, const shapwise_record *record, const sw_trial *trial)
{
    bool uneven = false;

    for (size_t line = 0; line < sw_trial_lines(board->plan); line++) {
        const sw_metrics *own = &trial->lines[line];
        const sw_metrics *first = own - line % sw_trial_entries(board->plan);
        line_tally *tally = &board->tallies[line];

        for (size_t metric = 0; metric < SW_N_METRICS; metric++) {
            sw_moments_add_known(&tally->values[metric], own->metrics[metric]);
            sw_moments_add_known(&tally->differences[metric],
                                 own->metrics[metric] - first->metrics[metric]);
        }
        uneven |= own->n_words != first->n_words;
        if (board->plan->options->per_row)
            add_row_line(board, record, trial, line);
    }
    board->n_texts++;
    board->n_uneven += uneven;
}

static double mean_of(const sw_moments *moments)
{
    return moments->count > 0 ? moments->mean : NAN;
}

static void add_mean_line(const scoreboard *board, size_t line)
{
    const line_tally *tally = &board->tallies[line];
    sw_builder object = open_line(board->plan, line);

    sw_put_count(&object, "texts", board->n_texts);
    for (size_t metric = 0; metric < count_metrics(board->plan); metric++) {
        put_metric(&object, metric, "", mean_of(&tally->values[metric]));
        put_metric(&object, metric, "_se", sw_moments_se(&tally->values[metric]));
        if (metric >= SW_SPEARMAN)
            put_metric(&object, metric, "_texts", tally->values[metric].count);
        if (line % sw_trial_entries(board->plan) == 0)
            continue;
        put_metric(&object, metric, "_diff", mean_of(&tally->differences[metric]));
        put_metric(&object, metric, "_diff_se", sw_moments_se(&tally->differences[metric]));
    }
    close_line(board, &object, 0);
}

static bool is_shared(const sw_trial_plan *plan, const shapwise_record *record)
{
    for (size_t set = 0; set < plan->n_sets; set++) {
        const sw_explanations found = sw_catalog_find(&plan->sets[set], record);

        if (found.count == 0 || (set == 0 && found.items[0] != record))
            return false;
    }
    return true;
}

/* Lists each text that all sets explain, by its first record in the first set. */
static shapwise_status find_texts(const sw_trial_plan *plan, sw_arena *arena,
                                  sw_explanations *texts, shapwise_error *error)
{
    const shapwise_results *first = plan->sets[0].results;
    const shapwise_record **items = sw_arena_alloc(arena, first->count, sizeof *items);

    if (!items)
        return sw_no_memory(error);
    *texts = (sw_explanations){0, items};
    for (size_t i = 0; i < first->count; i++)
        if (is_shared(plan, &first->records[i]))
            items[texts->count++] = &first->records[i];
    if (texts->count == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "no text is in all of the files; explain the same texts in each, or "
                       "evaluate the files one by one");
    return SHAPWISE_OK;
}

static size_t count_rated(const sw_catalog *reference, sw_explanations texts)
{
    size_t count = 0;

    for (size_t i = 0; i < texts.count; i++)
        count += sw_catalog_find(reference, texts.items[i]).count > 0;
    return count;
}

/* A faulty reference is refused before the model runs. */
static shapwise_status check_reference(const sw_catalog *reference, sw_explanations texts,
                                       shapwise_error *error)
{
    for (size_t i = 0; i < reference->results->count; i++) {
        const shapwise_record *record = &reference->results->records[i];
        shapwise_status status = SHAPWISE_OK;
        sw_arena arena = {0};

        if (record->kind == SHAPWISE_RECORD_ERROR)
            status = sw_fail(error, SHAPWISE_INVALID, "%s", record->error);
        else if (record->kind == SHAPWISE_RECORD_EXPLANATION && record->text)
            status = sw_ratings_read(record, &arena, &(sw_ratings){0}, error);
        sw_arena_free(&arena);
        if (status != SHAPWISE_OK) {
            sw_error_prefix(error, "the reference %s, at index %" PRIu64, reference->name,
                            record->index);
            return status;
        }
    }
    if (count_rated(reference, texts) > 0)
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "the reference %s rates none of the explained texts; explain its own texts, "
                   "by giving that file as the input",
                   reference->name);
}

static void pass_on_errors(const sw_catalog *set, shapwise_results *results)
{
    for (size_t i = 0; i < set->results->count; i++) {
        const shapwise_record *record = &set->results->records[i];
        shapwise_error fault;

        if (record->kind != SHAPWISE_RECORD_ERROR)
            continue;
        sw_error_set(&fault, "%s: %s", set->name, record->error);
        sw_results_add_error(results, &(sw_row){.index = record->index, .keep = record->keep},
                             fault.message);
    }
}

/* A text that cannot be evaluated becomes an error record. If none can, the last fault counts. */
static shapwise_status evaluate_texts(scoreboard *board, sw_explanations texts,
                                      shapwise_error *error)
{
    const sw_work work = sw_options_work(board->plan->options, "Evaluating");
    shapwise_error fault = {"no text has a word to rank; explain texts that are not empty"};
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < texts.count; i++) {
        const shapwise_record *record = texts.items[i];
        const sw_work part = sw_work_part(&work, i, texts.count);
        sw_arena arena = {0};
        sw_trial trial;

        status = sw_trial_run(board->plan, record, &part, &arena, &trial, &fault);
        if (status == SHAPWISE_OK && trial.lines)
            count_trial(board, record, &trial);
        if (status == SHAPWISE_INVALID)
            sw_results_add_error(board->results,
                                 &(sw_row){.index = record->index, .keep = record->keep},
                                 fault.message);
        if (status == SHAPWISE_OK || status == SHAPWISE_INVALID)
            status = sw_work_report(&part, 1, &fault);
        sw_arena_free(&arena);
    }
    if (status == SHAPWISE_OK && board->n_texts == 0)
        status = SHAPWISE_INVALID;
    return status == SHAPWISE_OK ? status : sw_fail(error, status, "%s", fault.message);
}

/* A note if the set says that it explained another model, or this one set up otherwise. */
static const char *compare_methods(const sw_catalog *set, const shapwise_value *ours,
                                   sw_arena *arena)
{
    static const char *const keys[] = {"model_id", "activation", "max_length", "windows",
                                       "overlap"};
    const shapwise_value *theirs = set->by_text.count ? set->by_text.items[0]->method : NULL;

    for (size_t i = 0; i < SW_LENGTH(keys); i++) {
        const char *then = shapwise_value_text(sw_get(theirs, keys[i]), NULL);
        const char *now = shapwise_value_text(sw_get(ours, keys[i]), NULL);

        if (then && now && strcmp(then, now) != 0)
            return sw_arena_printf(arena,
                                   "%s was made with the %s %s, and is judged with %s. Give the "
                                   "same model and options, unless that is meant.",
                                   set->name, keys[i], then, now);
    }
    return NULL;
}

/* They go to the last evaluation record. */
static void add_notes(scoreboard *board, sw_explanations texts, sw_arena *arena)
{
    const sw_trial_plan *plan = board->plan;
    const char **notes = sw_arena_alloc(arena, 2 * plan->n_sets + 2, sizeof *notes);
    const size_t n_rated = plan->reference ? count_rated(plan->reference, texts) : texts.count;
    size_t count = 0;

    for (size_t set = 0; notes && set < plan->n_sets; set++)
        if ((notes[count] = compare_methods(&plan->sets[set], plan->method, arena)))
            count++;
    for (size_t set = 0; notes && set < plan->n_sets; set++)
        if (plan->sets[set].n_texts > board->n_texts)
            notes[count++] = sw_arena_printf(
                arena,
                "Only %zu of the %zu texts of %s count: the rest are missing from another file, "
                "have no words, or have errors.",
                board->n_texts, plan->sets[set].n_texts, plan->sets[set].name);
    if (notes && board->n_uneven > 0)
        notes[count++] = sw_arena_printf(
            arena,
            "The files cut %zu of the %zu texts into different numbers of words, so their top "
            "words are not equally much of the text.",
            board->n_uneven, board->n_texts);
    if (notes && n_rated < texts.count)
        notes[count++] = sw_arena_printf(
            arena,
            "The reference rates only %zu of the %zu texts. A text must be the same in both files, "
            "even in its spaces and the form of its accents.",
            n_rated, texts.count);
    board->results->arena.failed |= arena->failed;
    if (count == 0 || board->results->arena.failed)
        return;

    shapwise_record *last = &board->results->records[board->results->count - 1];
    sw_builder object = {0};

    while (last->kind != SHAPWISE_RECORD_EVALUATION)
        last--;
    sw_put_members(&object, last->details);
    sw_put_strings(&object, "notes", notes, count);
    last->details = sw_build(&object, &board->results->arena);
}

shapwise_status sw_trials_run(const sw_trial_plan *plan, sw_arena *arena, shapwise_results *results,
                              shapwise_error *error)
{
    scoreboard board = {plan, sw_arena_alloc(arena, sw_trial_lines(plan), sizeof(line_tally)),
                        .results = results};
    sw_explanations texts = {0};
    shapwise_status status =
        board.tallies ? find_texts(plan, arena, &texts, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK && plan->reference)
        status = check_reference(plan->reference, texts, error);
    for (size_t set = 0; set < plan->n_sets; set++)
        pass_on_errors(&plan->sets[set], results);
    if (status != SHAPWISE_OK || (status = evaluate_texts(&board, texts, error)))
        return status;
    for (size_t line = 0; !plan->options->per_row && line < sw_trial_lines(plan); line++)
        add_mean_line(&board, line);
    add_notes(&board, texts, arena);
    return SHAPWISE_OK;
}
