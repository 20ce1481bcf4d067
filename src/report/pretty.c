/* The format for people at a terminal. */
#include <string.h>

#include "base/memory.h"
#include "report/format.h"
#include "report/view.h"

enum { LONGEST_RUN = 1000, WIDEST_KEY = 100 };

static const struct {
    sw_view *draw;
    bool takes_runs;
} views[] = {[SHAPWISE_RECORD_ERROR] = {sw_view_error, false},
             [SHAPWISE_RECORD_EXPLANATION] = {sw_view_explanation, false},
             [SHAPWISE_RECORD_PREDICTION] = {sw_view_predictions, true},
             [SHAPWISE_RECORD_DIAGNOSIS] = {sw_view_diagnosis, false},
             [SHAPWISE_RECORD_EVALUATION] = {sw_view_evaluation, true},
             [SHAPWISE_RECORD_DESCRIPTION] = {sw_view_description, false}};

typedef struct {
    bool started;
    shapwise_record_kind last_kind;
    sw_buffer keys; /* the sentences shown so far */
} pretty;

static sw_terminal open_terminal(sw_output *output)
{
    return (sw_terminal){.out = &output->text, .width = output->width, .color = output->color};
}

static shapwise_status close_terminal(sw_terminal *terminal, shapwise_error *error)
{
    const bool failed = terminal->arena.failed;

    sw_arena_free(&terminal->arena);
    return failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Says how to read an explanation, leaving out what has been said before. */
static void draw_key(sw_terminal *terminal, pretty *state, const shapwise_record *record)
{
    const size_t start = state->keys.size;
    const char *sentences[SW_KEY_SIZE];

    sw_view_key(terminal, record, sentences);
    for (size_t i = 0; i < SW_KEY_SIZE; i++)
        if (!strstr(sw_buffer_text(&state->keys), sentences[i]))
            sw_buffer_printf(&state->keys, "%s ", sentences[i]);
    terminal->arena.failed |= state->keys.failed;
    if (state->keys.size == start)
        return;
    terminal->width = sw_min_size(terminal->width, WIDEST_KEY);
    sw_terminal_newline(terminal);
    sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, state->keys.bytes + start);
}

static shapwise_status add(sw_output *output, const shapwise_record *records, size_t count,
                           size_t *taken, shapwise_error *error)
{
    pretty *state = output->state;
    const shapwise_record_kind kind = records->kind;
    sw_terminal terminal = open_terminal(output);

    for (*taken = 1; views[kind].takes_runs && *taken < sw_min_size(count, LONGEST_RUN) &&
                     records[*taken].kind == kind;)
        ++*taken;
    if (state->started && !(kind == SHAPWISE_RECORD_PREDICTION && state->last_kind == kind))
        sw_terminal_newline(&terminal);
    state->started = true;
    state->last_kind = kind;
    views[kind].draw(&terminal, records, *taken);
    if (kind == SHAPWISE_RECORD_EXPLANATION && records->n_features)
        draw_key(&terminal, state, records);
    return close_terminal(&terminal, error);
}

static shapwise_status finish(sw_output *output, const sw_summary *summary, shapwise_error *error)
{
    const pretty *state = output->state;
    sw_terminal terminal = open_terminal(output);

    for (size_t i = 0; i < summary->count; i++) {
        if (i || state->started)
            sw_terminal_newline(&terminal);
        sw_view_summary(&terminal, &summary->groups[i]);
    }
    return close_terminal(&terminal, error);
}

static void clear(void *state)
{
    sw_buffer_free(&((pretty *)state)->keys);
}

const sw_format sw_format_pretty = {
    .name = "pretty", .state_size = sizeof(pretty), .add = add, .finish = finish, .clear = clear};
