#include <math.h>
#include <string.h>

#include "base/json_write.h"
#include "formats/result_line.h"

/* These run for every feature of every row, so each takes its key ready-made, comma included. */
static void put_number(sw_buffer *json, const char *key, double number)
{
    sw_buffer_add_text(json, key);
    sw_json_number(json, number);
}

static void put_known(sw_buffer *json, const char *key, const double *numbers, size_t at)
{
    if (numbers && !isnan(numbers[at]))
        put_number(json, key, numbers[at]);
}

static void put_text(sw_buffer *json, const char *key, const char *text)
{
    if (text) {
        sw_buffer_add_text(json, key);
        sw_json_string(json, text);
    }
}

static void put_object(sw_buffer *json, const char *key, const char *object)
{
    if (object) {
        sw_buffer_add_text(json, key);
        sw_buffer_add_text(json, object);
    }
}

static void put_cell(sw_buffer *json, const shapwise_record *record, size_t i)
{
    const char *details = record->feature_details ? record->feature_details[i] : NULL;
    const double cell = record->data[i];

    if (record->labels && record->labels[i]) {
        put_text(json, ", \"data\": ", record->labels[i]);
        put_known(json, ", \"code\": ", record->data, i);
    } else if (isinf(cell)) { /* null would say that it is missing; JSON readers overflow this */
        sw_buffer_add_text(json, cell > 0 ? ", \"data\": 1e999" : ", \"data\": -1e999");
    } else if (!isnan(cell) || !details || !strstr(details, "\"columns\":")) {
        put_number(json, ", \"data\": ", cell);
    }
}

static void put_feature(sw_buffer *json, const shapwise_record *record, size_t i)
{
    sw_buffer_add_text(json, i ? ", {\"name\": " : "{\"name\": ");
    sw_json_string(json, record->names[i]);
    if (record->start) {
        put_number(json, ", \"start\": ", (double)record->start[i]);
        put_number(json, ", \"end\": ", (double)record->end[i]);
    }
    if (record->side && record->side[i])
        sw_buffer_add_text(json, ", \"side\": 1");
    if (record->data)
        put_cell(json, record, i);
    if (record->values)
        put_number(json, ", \"value\": ", record->values[i]);
    put_known(json, ", \"se\": ", record->se, i);
    put_known(json, ", \"low\": ", record->low, i);
    put_known(json, ", \"high\": ", record->high, i);
    if (record->reversed && record->reversed[i])
        sw_buffer_add_text(json, ", \"reversed\": true");
    if (record->feature_details)
        sw_json_put_members(json, record->feature_details[i]);
    sw_buffer_add_char(json, '}');
}

static void put_pairs(sw_buffer *json, const shapwise_record *record)
{
    sw_buffer_add_text(json, ", \"pairs\": [");
    for (size_t i = 0; i < record->n_pairs; i++) {
        put_number(json, i ? ", {\"from\": " : "{\"from\": ", record->pair_from[i]);
        put_number(json, ", \"to\": ", record->pair_to[i]);
        put_number(json, ", \"value\": ", record->pair_values[i]);
        put_known(json, ", \"low\": ", record->pair_low, i);
        put_known(json, ", \"high\": ", record->pair_high, i);
        if (record->pair_details)
            sw_json_put_members(json, record->pair_details[i]);
        sw_buffer_add_char(json, '}');
    }
    sw_buffer_add_char(json, ']');
}

static void put_interval(sw_buffer *json, const shapwise_record *record)
{
    if (!record->interval) {
        sw_buffer_add_text(json, ", \"interval\": null");
        return;
    }
    put_text(json, ", \"interval\": {\"kind\": ", record->interval);
    put_number(json, ", \"level\": ", record->level);
    sw_json_put_members(json, record->interval_details);
    sw_buffer_add_char(json, '}');
}

static void put_explanation(sw_buffer *json, const shapwise_record *record)
{
    put_text(json, ", \"text\": ", record->text);
    put_text(json, ", \"text_pair\": ", record->text_pair);
    put_text(json, ", \"output\": ", record->output);
    put_text(json, ", \"scale\": ", record->scale);
    put_known(json, ", \"prediction\": ", &record->prediction, 0);
    put_known(json, ", \"base\": ", &record->base, 0);
    sw_buffer_add_text(json, record->additive ? ", \"additive\": true" : ", \"additive\": false");
    sw_buffer_add_text(json, ", \"features\": [");
    for (size_t i = 0; i < record->n_features; i++)
        put_feature(json, record, i);
    sw_buffer_add_char(json, ']');
    if (record->pair_values)
        put_pairs(json, record);
    put_interval(json, record);
}

static void put_outputs(sw_buffer *json, const shapwise_record *record)
{
    sw_buffer_add_text(json, ", \"outputs\": {");
    for (size_t i = 0; i < record->n_features; i++)
        sw_json_put_number(json, record->names[i], record->values[i]);
    sw_buffer_add_char(json, '}');
}

static void put_row(sw_buffer *json, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_EXPLANATION || record->kind == SHAPWISE_RECORD_DIAGNOSIS)
        sw_buffer_add_text(json, "\"format\": \"" SW_RESULT_FORMAT "\", ");
    if (record->kind == SHAPWISE_RECORD_DIAGNOSIS)
        sw_buffer_add_text(json, "\"kind\": \"diagnosis\", ");
    put_number(json, "\"index\": ", (double)record->index);
    put_object(json, ", \"keep\": ", record->keep);
    if (record->kind == SHAPWISE_RECORD_ERROR)
        sw_json_put_string(json, "error", record->error);
    else if (record->kind == SHAPWISE_RECORD_PREDICTION)
        put_outputs(json, record);
    else
        put_explanation(json, record);
    if (record->truncated_at >= 0)
        put_number(json, ", \"truncated_at\": ", (double)record->truncated_at);
    if (record->pair_truncated_at >= 0)
        put_number(json, ", \"pair_truncated_at\": ", (double)record->pair_truncated_at);
    if (record->n_notes)
        sw_json_put_strings(json, "notes", record->notes, record->n_notes);
    put_object(json, ", \"method\": ", record->method);
}

void sw_result_write(const shapwise_record *record, sw_buffer *json)
{
    sw_buffer_add_char(json, '{');
    if (record->kind != SHAPWISE_RECORD_EVALUATION && record->kind != SHAPWISE_RECORD_DESCRIPTION)
        put_row(json, record);
    sw_json_put_members(json, record->details);
    sw_buffer_add_char(json, '}');
}
