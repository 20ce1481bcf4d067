#include "text/evaluate/scoreboard.h"

#include <math.h>
#include <stdio.h>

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

static void close_line(const sw_scoreboard *board, sw_builder *object, uint64_t index)
{
    shapwise_record *record = sw_results_add(board->results, SHAPWISE_RECORD_EVALUATION, NULL);

    sw_put_value(object, "method", board->method);

    const shapwise_value *details = sw_build(object, &board->results->arena);

    if (record) {
        record->index = index;
        record->details = details;
    }
}

static void add_row_line(const sw_scoreboard *board, const shapwise_record *record,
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

void sw_scoreboard_add(sw_scoreboard *board, const shapwise_record *record, const sw_trial *trial)
{
    bool uneven = false;

    for (size_t line = 0; line < sw_trial_lines(board->plan); line++) {
        const sw_trial_line *own = &trial->lines[line];
        const sw_trial_line *first = own - line % sw_trial_entries(board->plan);
        sw_tally *tally = &board->tallies[line];

        for (size_t metric = 0; metric < SW_N_METRICS; metric++) {
            sw_moments_add_known(&tally->values[metric], own->metrics[metric]);
            sw_moments_add_known(&tally->differences[metric],
                                 own->metrics[metric] - first->metrics[metric]);
        }
        uneven |= own->n_words != first->n_words;
        if (board->per_row)
            add_row_line(board, record, trial, line);
    }
    board->n_texts++;
    board->n_uneven += uneven;
}

static double mean_of(const sw_moments *moments)
{
    return moments->count > 0 ? moments->mean : NAN;
}

static void add_mean_line(const sw_scoreboard *board, size_t line)
{
    const sw_tally *tally = &board->tallies[line];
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

void sw_scoreboard_finish(sw_scoreboard *board, const char *const *notes, size_t n_notes)
{
    shapwise_results *results = board->results;
    sw_builder object = {0};

    for (size_t line = 0; !board->per_row && line < sw_trial_lines(board->plan); line++)
        add_mean_line(board, line);
    if (n_notes == 0 || results->arena.failed)
        return;

    shapwise_record *last = &results->records[results->count - 1];

    while (last->kind != SHAPWISE_RECORD_EVALUATION)
        last--;
    sw_put_members(&object, last->details);
    sw_put_strings(&object, "notes", notes, n_notes);
    last->details = sw_build(&object, &results->arena);
}
