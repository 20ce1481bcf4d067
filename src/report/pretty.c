/* The format for people at a terminal: the small views, the parts that the larger ones share, and
 * the choice among them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/scale.h"
#include "report/terminal.h"

enum { WIDEST_RULE = 100, WIDEST_OUTPUT = 24, MOST_OUTPUTS = 3 };

const char *sw_view_output(sw_terminal *terminal, const char *output)
{
    const bool bare_number = *output && !output[strspn(output, "0123456789.-")];

    return bare_number ? sw_terminal_format(terminal, "output %s", output) : output;
}

size_t sw_view_rule(sw_terminal *terminal, const char *title)
{
    const size_t end = sw_min_size(terminal->width, WIDEST_RULE);

    sw_terminal_text(terminal, SW_STYLE_DIM, "── ");

    const size_t width = sw_min_size(sw_terminal_width(title), end - 2 * terminal->column);

    sw_terminal_cell(terminal, SW_STYLE_PLAIN, title, width, false);
    sw_terminal_pad_to(terminal, terminal->column + 1);
    sw_terminal_repeat(terminal, SW_STYLE_DIM, "─", end - terminal->column);
    sw_terminal_newline(terminal);
    return width;
}

void sw_view_heading(sw_terminal *terminal, const shapwise_record *record)
{
    const char *kept = sw_report_kept(record, &terminal->arena);

    sw_view_rule(terminal, sw_terminal_format(terminal, "Row %" PRIu64 "%s%s", record->index,
                                              *kept ? " · " : "", kept));
}

void sw_view_remark(sw_terminal *terminal, const char *label, const char *text)
{
    sw_terminal_pad_to(terminal, SW_INDENT);
    sw_terminal_text(terminal, SW_STYLE_WARNING, label);
    sw_terminal_paragraph(terminal, SW_STYLE_PLAIN, terminal->column + 1, text);
}

void sw_view_notes(sw_terminal *terminal, const shapwise_record *record)
{
    if (record->n_notes)
        sw_terminal_newline(terminal);
    for (size_t i = 0; i < record->n_notes; i++)
        sw_view_remark(terminal, "Note:", record->notes[i]);
}

static void draw_members(sw_terminal *terminal, const shapwise_value *object, size_t indent)
{
    size_t widest = 0;

    for (shapwise_member at = {0}; shapwise_value_next(object, &at);) {
        widest = sw_max_size(widest, sw_min_size(sw_terminal_width(at.key), terminal->width / 3));
    }
    for (shapwise_member at = {0}; shapwise_value_next(object, &at);) {
        const bool nested = shapwise_value_type(at.value) == SHAPWISE_TYPE_OBJECT;

        sw_terminal_pad_to(terminal, indent);
        sw_terminal_cell(terminal, SW_STYLE_DIM, at.key, widest, false);
        sw_terminal_paragraph(terminal, SW_STYLE_PLAIN, indent + widest + SW_INDENT,
                              nested ? "" : sw_report_value(at.value, &terminal->arena));
        if (nested)
            draw_members(terminal, at.value, indent + SW_INDENT);
    }
}

/* Rows arrive in batches, so their columns must not depend on their neighbours. */
static const char *padded_output(sw_terminal *terminal, const shapwise_record *record,
                                 size_t output)
{
    const char *name = sw_view_output(terminal, record->names[output]);
    size_t widest = 0;

    for (size_t i = 0; i < record->n_features; i++)
        widest =
            sw_max_size(widest, sw_min_size(sw_terminal_width(record->names[i]), WIDEST_OUTPUT));
    widest -= sw_min_size(widest, sw_terminal_width(record->names[output]));
    return sw_terminal_format(terminal, "%s%*s", name, (int)widest, "");
}

/* Fills two cells for each of the highest outputs, the highest first. */
static void add_outputs(sw_terminal *terminal, const shapwise_record *record, sw_cell *cells)
{
    double *scores =
        sw_arena_copy(&terminal->arena, record->values, record->n_features, sizeof *scores);

    for (size_t k = 0; scores && k < sw_min_size(record->n_features, MOST_OUTPUTS); k++) {
        const size_t top = sw_top_output(scores, record->n_features);
        const sw_style style = k ? SW_STYLE_DIM : SW_STYLE_BOLD;

        cells[2 * k] = (sw_cell){padded_output(terminal, record, top), style};
        cells[2 * k + 1] = (sw_cell){
            sw_terminal_format(terminal, "%-8s", sw_view_score(terminal, record->values[top], 0)),
            style};
        scores[top] = -INFINITY;
    }
}

/* An entity or an answer comes first, as the line may be cut before its place in the text. */
static const char *predicted_text(sw_terminal *terminal, const shapwise_record *record)
{
    const sw_span span = sw_report_extent(record, sw_get(record->details, "span"));
    const char *text = record->text_pair
                           ? sw_terminal_format(terminal, "%s │ %s",
                                                record->text ? record->text : "", record->text_pair)
                           : record->text;

    return span.size ? sw_terminal_format(terminal, "⟦%.*s⟧ %s", (int)span.size, span.bytes, text)
                     : text;
}

static void view_predictions(sw_terminal *terminal, const shapwise_record *records, size_t count)
{
    static const char alignment[] = "rlwrwrwrll";
    const size_t n_columns = sizeof alignment - 1;
    sw_cell *cells = sw_arena_alloc(&terminal->arena, count, n_columns * sizeof *cells);

    _Static_assert(sizeof alignment - 1 == 4 + 2 * MOST_OUTPUTS, "two columns for each output");
    if (!cells)
        return;
    for (size_t i = 0; i < count; i++) {
        const shapwise_record *record = &records[i];
        sw_cell *row = cells + i * n_columns;

        row[0] = (sw_cell){sw_terminal_format(terminal, "%3" PRIu64, record->index), SW_STYLE_DIM};
        row[1].text = sw_report_kept(record, &terminal->arena);
        add_outputs(terminal, record, row + 2);
        if (record->n_features > MOST_OUTPUTS)
            row[n_columns - 2] =
                (sw_cell){sw_terminal_format(terminal, "+%zu", record->n_features - MOST_OUTPUTS),
                          SW_STYLE_DIM};
        row[n_columns - 1].text = predicted_text(terminal, record);
    }
    sw_terminal_table(terminal, alignment, cells, count);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < records[i].n_notes; k++)
            sw_view_remark(terminal,
                           sw_terminal_format(terminal, "Row %" PRIu64 ":", records[i].index),
                           records[i].notes[k]);
}

/* ---- The format ---- */

enum { LONGEST_RUN = 1000 };

typedef struct {
    bool started;
    shapwise_record_kind last_kind;
    sw_buffer keys; /* the sentences shown so far */
} pretty;

static sw_terminal open_terminal(sw_stream *output)
{
    return (sw_terminal){.out = &output->text, .width = output->width, .color = output->color};
}

static void close_terminal(sw_terminal *terminal)
{
    terminal->out->failed |= terminal->arena.failed;
    sw_arena_free(&terminal->arena);
}

/* Predictions and evaluations come in runs, which share a table. Returns how many it drew. */
static size_t draw(sw_terminal *terminal, pretty *state, const shapwise_record *records,
                   size_t count)
{
    size_t run = 1;

    switch (records->kind) {
    case SHAPWISE_RECORD_ERROR:
        sw_view_heading(terminal, records);
        sw_view_remark(terminal, "Error:", records->error);
        break;
    case SHAPWISE_RECORD_EXPLANATION:
        sw_view_explanation(terminal, records, &state->keys);
        break;
    case SHAPWISE_RECORD_DIAGNOSIS:
        sw_view_diagnosis(terminal, records);
        break;
    case SHAPWISE_RECORD_DESCRIPTION:
        draw_members(terminal, records->details, 0);
        break;
    default:
        while (run < sw_min_size(count, LONGEST_RUN) && records[run].kind == records->kind)
            run++;
        (sw_is_row(records) ? view_predictions : sw_view_evaluation)(terminal, records, run);
    }
    return run;
}

static size_t add(sw_stream *output, const shapwise_record *records, size_t count)
{
    pretty *state = output->state;
    const shapwise_record_kind kind = records->kind;
    sw_terminal terminal = open_terminal(output);

    if (state->started && !(kind == SHAPWISE_RECORD_PREDICTION && state->last_kind == kind))
        sw_terminal_newline(&terminal);
    state->started = true;
    state->last_kind = kind;
    count = draw(&terminal, state, records, count);
    close_terminal(&terminal);
    return count;
}

static void finish(sw_stream *output, const sw_summary *summary)
{
    const pretty *state = output->state;
    sw_terminal terminal = open_terminal(output);

    for (size_t i = 0; i < summary->count; i++) {
        if (i || state->started)
            sw_terminal_newline(&terminal);
        sw_view_summary(&terminal, &summary->groups[i]);
    }
    close_terminal(&terminal);
}

static void clear(void *state)
{
    sw_buffer_free(&((pretty *)state)->keys);
}

const sw_format sw_format_pretty = {
    .name = "pretty", .state_size = sizeof(pretty), .add = add, .finish = finish, .clear = clear};
