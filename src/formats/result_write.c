/* From a record to its line. */
#include <math.h>

#include "formats/result_line.h"

static void put_known(sw_builder *line, const char *key, const double *numbers, size_t at)
{
    if (numbers && !isnan(numbers[at]))
        sw_put_number(line, key, numbers[at]);
}

static void put_text(sw_builder *line, const char *key, const char *text)
{
    if (text)
        sw_put_string(line, key, text);
}

static void put_cell(sw_builder *line, const shapwise_record *record, size_t i)
{
    const double cell = record->data[i];

    if (record->labels && record->labels[i]) {
        sw_put_string(line, "data", record->labels[i]);
        if (fabs(cell) < 0x1p53) /* beyond that, it only stands for the label */
            sw_put_number(line, "code", cell);
    } else if (isinf(cell)) { /* null would say that it is missing; JSON readers overflow this */
        sw_put_digits(line, "data", cell > 0 ? "1e999" : "-1e999");
    } else if (!isnan(cell) || !sw_get(sw_feature_details(record, i), "columns")) {
        sw_put_number(line, "data", cell);
    }
}

void sw_put_feature(sw_builder *line, const shapwise_record *record, size_t i)
{
    sw_put_string(line, "name", record->names[i]);
    if (record->start) {
        sw_put_number(line, "start", (double)record->start[i]);
        sw_put_number(line, "end", (double)record->end[i]);
    }
    if (record->side && record->side[i])
        sw_put_number(line, "side", 1);
    if (record->data)
        put_cell(line, record, i);
    if (record->values)
        sw_put_number(line, "value", record->values[i]);
    put_known(line, "se", record->se, i);
    put_known(line, "low", record->low, i);
    put_known(line, "high", record->high, i);
    if (record->reversed && record->reversed[i])
        sw_put_bool(line, "reversed", true);
    if (record->feature_details)
        sw_put_members(line, record->feature_details[i]);
}

static void put_pairs(sw_builder *line, const shapwise_record *record)
{
    sw_open_list(line, "pairs");
    for (size_t i = 0; i < record->n_pairs; i++) {
        sw_open_object(line, NULL);
        sw_put_number(line, "from", record->pair_from[i]);
        sw_put_number(line, "to", record->pair_to[i]);
        sw_put_number(line, "value", record->pair_values[i]);
        put_known(line, "low", record->pair_low, i);
        put_known(line, "high", record->pair_high, i);
        if (record->pair_details)
            sw_put_members(line, record->pair_details[i]);
        sw_close(line);
    }
    sw_close(line);
}

void sw_put_interval(sw_builder *line, const shapwise_record *record)
{
    if (!record->interval) {
        sw_put_value(line, "interval", NULL);
        return;
    }
    sw_open_object(line, "interval");
    sw_put_string(line, "kind", record->interval);
    sw_put_number(line, "level", record->level);
    sw_put_members(line, record->interval_details);
    sw_close(line);
}

static void put_explanation(sw_builder *line, const shapwise_record *record)
{
    put_text(line, "text", record->text);
    put_text(line, "text_pair", record->text_pair);
    put_text(line, "output", record->output);
    put_text(line, "scale", record->scale);
    put_known(line, "prediction", &record->prediction, 0);
    put_known(line, "base", &record->base, 0);
    sw_put_bool(line, "additive", record->additive);
    sw_open_list(line, "features");
    for (size_t i = 0; i < record->n_features; i++) {
        sw_open_object(line, NULL);
        sw_put_feature(line, record, i);
        sw_close(line);
    }
    sw_close(line);
    if (record->pair_values)
        put_pairs(line, record);
    sw_put_interval(line, record);
}

static void put_outputs(sw_builder *line, const shapwise_record *record)
{
    sw_open_object(line, "outputs");
    for (size_t i = 0; i < record->n_features; i++)
        sw_put_number(line, record->names[i], record->values[i]);
    sw_close(line);
}

static void put_row(sw_builder *line, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_EXPLANATION || record->kind == SHAPWISE_RECORD_DIAGNOSIS)
        sw_put_string(line, "format", SW_RESULT_FORMAT);
    if (record->kind == SHAPWISE_RECORD_DIAGNOSIS)
        sw_put_string(line, "kind", "diagnosis");
    sw_put_number(line, "index", (double)record->index);
    if (record->keep)
        sw_put_value(line, "keep", record->keep);
    if (record->kind == SHAPWISE_RECORD_ERROR)
        sw_put_string(line, "error", record->error);
    else if (record->kind == SHAPWISE_RECORD_PREDICTION)
        put_outputs(line, record);
    else
        put_explanation(line, record);
    if (record->truncated_at >= 0)
        sw_put_number(line, "truncated_at", (double)record->truncated_at);
    if (record->pair_truncated_at >= 0)
        sw_put_number(line, "pair_truncated_at", (double)record->pair_truncated_at);
    if (record->n_notes)
        sw_put_strings(line, "notes", record->notes, record->n_notes);
    if (record->method)
        sw_put_value(line, "method", record->method);
}

void sw_put_record(sw_builder *line, const shapwise_record *record)
{
    if (sw_is_row(record))
        put_row(line, record);
    sw_put_members(line, record->details);
}
