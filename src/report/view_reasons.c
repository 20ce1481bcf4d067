/* A row's reasons as a line of JSON, and for a terminal. */
#include <math.h>

#include "base/number.h"
#include "formats/result_line.h"
#include "report/reasons.h"
#include "report/terminal.h"

static const char *label_of(const shapwise_record *record, size_t i)
{
    return record->labels ? record->labels[i] : NULL;
}

static void put_doubt(sw_builder *line, const char *key, int doubt)
{
    if (doubt < 0)
        sw_put_value(line, key, NULL);
    else
        sw_put_bool(line, key, doubt);
}

static void put_reasons(sw_builder *line, const shapwise_record *record,
                        const shapwise_reason_list *list)
{
    sw_put_string(line, "kind", "reasons");
    sw_put_count(line, "index", record->index);
    if (record->keep)
        sw_put_value(line, "keep", record->keep);
    sw_put_string(line, "output", record->output);
    sw_put_string(line, "scale", record->scale);
    sw_put_number(line, "prediction", record->prediction);
    sw_put_number(line, "base", record->base);
    sw_put_string(line, "by", list->by);
    sw_open_list(line, "reasons");
    for (const shapwise_reason *item = list->items; item < list->items + list->count; item++) {
        sw_open_object(line, NULL);
        sw_put_feature(line, record, item->feature);
        if (item->wording)
            sw_put_string(line, "wording", item->wording);
        put_doubt(line, "could_swap", item->could_swap);
        sw_close(line);
    }
    sw_close(line);
    put_doubt(line, "could_change", list->could_change);
    sw_put_interval(line, record);
    if (record->n_notes)
        sw_put_strings(line, "notes", record->notes, record->n_notes);
    sw_put_value(line, "method", record->method);
    sw_put_members(line, record->details);
}

void sw_jsonl_add_reasons(sw_stream *output, const shapwise_record *record,
                          const shapwise_reason_list *list)
{
    sw_builder line = {.bytes = output->text, .json = !output->as_values};

    sw_open_object(&line, NULL);
    if (record->error)
        sw_put_record(&line, record);
    else
        put_reasons(&line, record, list);
    sw_close(&line);
    sw_buffer_add(&line.bytes, "\n", line.json);
    output->text = line.bytes;
}

static const char *cell_of(sw_terminal *terminal, const shapwise_record *record, size_t i)
{
    char digits[SW_NUMBER_SIZE];

    if (label_of(record, i) || !record->data)
        return label_of(record, i);
    if (isnan(record->data[i]))
        return sw_get(sw_feature_details(record, i), "columns") ? NULL : "missing";
    return sw_terminal_format(terminal, "%.*s", (int)sw_number_format(record->data[i], digits),
                              digits);
}

static void draw_list(sw_terminal *terminal, const shapwise_record *record,
                      const shapwise_reason_list *list)
{
    enum { WIDTH = 5 };
    sw_cell *cells = sw_arena_alloc(&terminal->arena, list->count, WIDTH * sizeof *cells);

    for (size_t k = 0; cells && k < list->count; k++) {
        const shapwise_reason *item = &list->items[k];
        const double value = record->values[item->feature];
        const double largest = fabs(record->values[list->items->feature]);
        sw_cell *line = cells + WIDTH * k;

        line[0] = (sw_cell){sw_terminal_format(terminal, "%zu", k + 1), SW_STYLE_DIM};
        line[1].text = item->wording ? item->wording : record->names[item->feature];
        line[2].text = cell_of(terminal, record, item->feature);
        line[3] = (sw_cell){sw_terminal_number(terminal, value, largest, 0, true),
                            value > 0 ? SW_STYLE_RAISES : SW_STYLE_LOWERS};
        line[4] = (sw_cell){item->could_swap > 0 ? "could swap" : NULL, SW_STYLE_DIM};
    }
    if (cells)
        sw_terminal_table(terminal, "rwlrl", cells, list->count);
}

void sw_pretty_add_reasons(sw_stream *output, const shapwise_record *record,
                           const shapwise_reason_list *list)
{
    sw_terminal terminal = {.out = &output->text, .width = output->width, .color = output->color};

    sw_view_heading(&terminal, record);
    if (record->error) {
        sw_view_remark(&terminal, "Error:", record->error);
    } else {
        sw_terminal_paragraph(
            &terminal, SW_STYLE_PLAIN, SW_INDENT,
            sw_terminal_format(&terminal, "%s: %s %s%s",
                               sw_view_output(&terminal, record->output ? record->output : "score"),
                               record->scale ? record->scale : "",
                               sw_view_score(&terminal, record->prediction, 0),
                               list->count ? "" : "; no feature is such a reason"));
        draw_list(&terminal, record, list);
    }
    if (list->could_change > 0)
        sw_view_remark(&terminal, "Doubt:", "noise could change this list.");
    sw_view_notes(&terminal, record);
    sw_terminal_newline(&terminal);
    output->text.failed |= terminal.arena.failed;
    sw_arena_free(&terminal.arena);
}
