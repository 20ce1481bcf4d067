/* The CSV format. Records wait until the header is known: bad rows for the first good one, and
 * evaluations and descriptions for the end. */
#include <math.h>

#include "base/memory.h"
#include "formats/result_line.h"
#include "report/csv_cell.h"
#include "report/csv_rows.h"
#include "report/format.h"

typedef struct {
    bool started; /* with a header */
    sw_csv_columns columns;
    shapwise_results waiting;
} csv_state;

static void put_aside(csv_state *state, const shapwise_record *record)
{
    shapwise_results *waiting = &state->waiting;
    shapwise_record *copy = sw_results_add(waiting, record->kind,
                                           &(sw_row){.index = record->index, .keep = record->keep});

    if (copy) {
        copy->error = sw_arena_strdup(&waiting->arena, record->error);
        copy->details = sw_value_copy(record->details, &waiting->arena);
    }
}

static shapwise_status refuse_mixture(shapwise_error *error)
{
    return sw_fail(
        error, SHAPWISE_INVALID,
        "these results are of several kinds, which one CSV file cannot hold; use JSON Lines");
}

static shapwise_status start_rows(sw_output *output, const shapwise_record *first,
                                  shapwise_error *error)
{
    csv_state *state = output->state;
    shapwise_status status = SHAPWISE_OK;

    state->started = true;
    sw_csv_rows_start(first, &state->columns, &state->waiting.arena, &output->text);
    for (size_t i = 0; status == SHAPWISE_OK && i < state->waiting.count; i++) {
        const shapwise_record *record = &state->waiting.records[i];

        status = record->error ? sw_csv_rows_add(record, &state->columns, &output->text, error)
                               : refuse_mixture(error);
    }
    return status;
}

static void start_summary(sw_output *output)
{
    csv_state *state = output->state;

    if (!state->started)
        sw_buffer_add_text(&output->text,
                           "output,scale,feature,rows,count,mean,mean_se,mean_abs,mean_abs_se,"
                           "mean_low,mean_high,reversed,interval,level,additive,error,index,unit,"
                           "unknown,notes\n");
    state->started = true;
}

static void write_summary_error(const shapwise_record *record, sw_buffer *csv)
{
    sw_buffer_add_text(csv, ",,,,,,,,,,,,,,,");
    sw_csv_text(csv, record->error);
    sw_csv_number(csv, (double)record->index);
    sw_buffer_add_text(csv, ",,\n");
}

static shapwise_status add(sw_output *output, const shapwise_record *record, size_t count,
                           size_t *taken, shapwise_error *error)
{
    csv_state *state = output->state;
    const bool is_row = sw_is_row(record);

    (void)count;
    *taken = 1;
    if (output->summary_only) {
        start_summary(output);
        write_summary_error(record, &output->text);
        return SHAPWISE_OK;
    }
    if (!state->started && (!is_row || record->error)) {
        put_aside(state, record);
        return state->waiting.arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
    }
    if (!is_row)
        return refuse_mixture(error);

    const shapwise_status status = state->started ? SHAPWISE_OK : start_rows(output, record, error);

    return status == SHAPWISE_OK ? sw_csv_rows_add(record, &state->columns, &output->text, error)
                                 : status;
}

/* A line for each record, and a column for each member that any of them has. */
static void write_members(shapwise_results *waiting, sw_buffer *csv)
{
    sw_arena *arena = &waiting->arena;
    const shapwise_value *keys = NULL;

    for (shapwise_record *at = waiting->records; at < waiting->records + waiting->count; at++) {
        sw_builder line = {0}, all = {0};

        sw_put_record(&line, at);
        at->details = sw_build_shared(&line, at->details, arena);
        sw_put_members(&all, keys);
        for (shapwise_member member = {0}; shapwise_value_next(at->details, &member);)
            if (!shapwise_value_get(keys, member.key))
                sw_put_value(&all, member.key, NULL);
        keys = sw_build_shared(&all, keys, arena);
    }
    for (shapwise_member at = {0}; shapwise_value_next(keys, &at);)
        sw_csv_text(csv, at.key);
    sw_csv_end_line(csv);
    for (size_t i = 0; i < waiting->count; i++) {
        for (shapwise_member at = {0}; shapwise_value_next(keys, &at);)
            sw_csv_value(csv, sw_get(waiting->records[i].details, at.key));
        sw_csv_end_line(csv);
    }
    csv->failed |= arena->failed;
}

static void write_summary_line(const sw_summary_group *group, const sw_summary_feature *feature,
                               sw_buffer *csv)
{
    const shapwise_record *like = &group->like;
    const sw_summary_ends ends = sw_summary_mean_ends(feature);
    const double numbers[] = {feature->value.count,
                              (double)feature->count,
                              sw_summary_mean(&feature->value),
                              sw_moments_se(&feature->value),
                              sw_summary_mean(&feature->size),
                              sw_moments_se(&feature->size),
                              ends.low,
                              ends.high};

    sw_csv_text(csv, like->output);
    sw_csv_text(csv, like->scale);
    sw_csv_text(csv, feature->name);
    for (size_t i = 0; i < SW_LENGTH(numbers); i++)
        sw_csv_number(csv, numbers[i]);
    sw_csv_text(csv, ends.reversed ? "true" : NULL);
    sw_csv_text(csv, like->interval);
    sw_csv_number(csv, like->interval ? like->level : NAN);
    sw_csv_text(csv, like->additive ? "true" : "false");
    sw_buffer_add_text(csv, ",,");
    sw_csv_text(csv, group->unit);
    sw_csv_text(csv, feature->unknown ? "true" : NULL);
    sw_csv_text(csv, group->notes);
    sw_csv_end_line(csv);
}

static void write_summary(sw_output *output, const sw_summary *summary)
{
    start_summary(output);
    for (size_t g = 0; g < summary->count; g++) {
        const sw_summary_group *group = &summary->groups[g];

        if (group->count == 0) /* only empty texts */
            write_summary_line(group, &(sw_summary_feature){0}, &output->text);
        for (size_t i = 0; i < group->count; i++)
            write_summary_line(group, &group->features[i], &output->text);
    }
}

static shapwise_status finish(sw_output *output, const sw_summary *summary, shapwise_error *error)
{
    csv_state *state = output->state;
    const shapwise_results *waiting = &state->waiting;
    size_t n_bad = 0;

    for (size_t i = 0; i < waiting->count; i++)
        n_bad += waiting->records[i].error != NULL;
    if (output->summary_only)
        write_summary(output, summary);
    else if (!state->started && n_bad < waiting->count)
        write_members(&state->waiting, &output->text);
    else if (!state->started)
        return start_rows(output, n_bad ? waiting->records : &(shapwise_record){0}, error);
    return SHAPWISE_OK;
}

static bool is_settled(const void *state)
{
    return ((const csv_state *)state)->started;
}

static void clear(void *context)
{
    csv_state *state = context;

    sw_arena_free(&state->waiting.arena);
    sw_free(state->waiting.records);
}

const sw_format sw_format_csv = {.name = "csv",
                                 .state_size = sizeof(csv_state),
                                 .add = add,
                                 .is_settled = is_settled,
                                 .finish = finish,
                                 .clear = clear};
