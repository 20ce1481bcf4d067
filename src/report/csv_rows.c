#include "report/csv_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/csv_cell.h"
#include "report/wording.h"

enum { ALWAYS = 1, FEATURES = 2, WORDS = 4, CELLS = 8, PAIRS = 16, BOUNDS = 32, DETAILS = 64 };

/* In the order in which the functions below write them. */
static const struct {
    const char *name;
    unsigned group;
} header[] = {
    {"output", ALWAYS},     {"prediction", ALWAYS}, {"base", FEATURES},   {"scale", FEATURES},
    {"additive", FEATURES}, {"feature", FEATURES},  {"position", WORDS},  {"side", WORDS},
    {"start", WORDS},       {"end", WORDS},         {"unknown", WORDS},   {"data", CELLS},
    {"to_feature", PAIRS},  {"to_position", PAIRS}, {"value", FEATURES},  {"se", FEATURES},
    {"low", FEATURES},      {"high", FEATURES},     {"reversed", BOUNDS}, {"details", DETAILS},
    {"interval", FEATURES}, {"level", FEATURES},    {"notes", ALWAYS},    {"error", ALWAYS}};

/* One record's lines. What they share is formatted once. */
typedef struct {
    const shapwise_record *record;
    unsigned groups;
    sw_buffer *csv;
    sw_buffer before, after;
} lines;

static bool is_directed(const shapwise_record *record)
{
    return strcmp(sw_get_string(record->method, "index", ""), "asymmetric") == 0;
}

static unsigned groups_of(const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_ERROR || record->kind == SHAPWISE_RECORD_PREDICTION)
        return ALWAYS;
    return ALWAYS | FEATURES | (record->text ? WORDS : CELLS) | (record->pair_values ? PAIRS : 0) |
           (record->interval && strcmp(record->interval, "bounds") == 0 ? BOUNDS : 0) |
           (record->kind == SHAPWISE_RECORD_DIAGNOSIS || is_directed(record) ? DETAILS : 0);
}

static bool is_taken(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(header); i++)
        if (strcmp(name, header[i].name) == 0)
            return true;
    return strcmp(name, "index") == 0;
}

void sw_csv_rows_start(const shapwise_record *first, sw_csv_columns *columns, sw_arena *arena,
                       sw_buffer *csv)
{

    *columns = (sw_csv_columns){groups_of(first), sw_value_copy(first->keep, arena)};

    /* An empty text has no pairs, and may come first. */
    if (sw_get(first->method, "index"))
        columns->groups |= PAIRS;
    sw_csv_text(csv, "index");
    for (shapwise_member at = {0}; shapwise_value_next(columns->keep, &at);)
        sw_csv_text(csv, is_taken(at.key) ? sw_arena_printf(arena, "keep_%s", at.key) : at.key);
    for (size_t i = 0; i < SW_LENGTH(header); i++)
        if (header[i].group & columns->groups)
            sw_csv_text(csv, header[i].name);
    sw_csv_end_line(csv);
    csv->failed |= arena->failed;
}

/* Adds the index and the kept cells; false if the record keeps a column that the header lacks. */
static bool add_row_cells(const shapwise_record *record, const shapwise_value *kept_columns,
                          sw_buffer *csv)
{
    const shapwise_value *keep = record->keep;
    bool fits = true;

    sw_csv_number(csv, (double)record->index);
    for (shapwise_member at = {0}; shapwise_value_next(kept_columns, &at);)
        sw_csv_value(csv, sw_get(keep, at.key));
    for (shapwise_member at = {0}; shapwise_value_next(keep, &at);)
        fits &= shapwise_value_get(kept_columns, at.key) != NULL;

    return fits;
}

static void add_closing_cells(const shapwise_record *record, unsigned groups, sw_buffer *csv)
{
    sw_buffer notes = {0};

    if (groups & FEATURES) {
        sw_csv_text(csv, record->interval);
        sw_csv_number(csv, record->interval ? record->level : NAN);
    }
    for (size_t i = 0; i < record->n_notes; i++)
        sw_buffer_printf(&notes, "%s%s", i ? " " : "", record->notes[i]);
    sw_csv_text(csv, notes.bytes);
    sw_csv_text(csv, record->error);
    sw_csv_end_line(csv);
    csv->failed |= notes.failed;
    sw_buffer_free(&notes);
}

static double number_at(const double *numbers, size_t at)
{
    return numbers ? numbers[at] : NAN;
}

static void add_feature_cells(const lines *out, size_t i)
{
    const shapwise_record *record = out->record;

    sw_buffer_add(out->csv, out->before.bytes, out->before.size);
    sw_csv_text(out->csv, record->names[i]);
    if (out->groups & WORDS) {
        sw_csv_number(out->csv, (double)i);
        sw_csv_number(out->csv, record->side ? record->side[i] : 0);
        sw_csv_number(out->csv, record->start ? (double)record->start[i] : NAN);
        sw_csv_number(out->csv, record->start ? (double)record->end[i] : NAN);
        sw_csv_text(out->csv, sw_word_reading_of(record, i).unknown ? "true" : NULL);
    } else if (record->labels && record->labels[i]) {
        sw_csv_text(out->csv, record->labels[i]);
    } else {
        sw_csv_number(out->csv, number_at(record->data, i));
    }
}

static void add_feature(const lines *out, size_t i)
{
    const shapwise_record *record = out->record;
    const double *const numbers[] = {record->values, record->se, record->low, record->high};

    add_feature_cells(out, i);
    if (out->groups & PAIRS)
        sw_buffer_add_text(out->csv, ",,");
    for (size_t k = 0; k < SW_LENGTH(numbers); k++)
        sw_csv_number(out->csv, number_at(numbers[k], i));
    if (out->groups & BOUNDS)
        sw_csv_text(out->csv, record->reversed && record->reversed[i] ? "true" : "false");
    if (out->groups & DETAILS)
        sw_csv_value(out->csv, sw_feature_details(record, i));
    sw_buffer_add(out->csv, out->after.bytes, out->after.size);
}

static void add_pair(const lines *out, size_t i)
{
    const shapwise_record *record = out->record;
    const double *const numbers[] = {record->pair_values, NULL, record->pair_low,
                                     record->pair_high};

    add_feature_cells(out, record->pair_from[i]);
    sw_csv_text(out->csv, record->names[record->pair_to[i]]);
    sw_csv_number(out->csv, record->pair_to[i]);
    for (size_t k = 0; k < SW_LENGTH(numbers); k++)
        sw_csv_number(out->csv, number_at(numbers[k], i));
    sw_buffer_add(out->csv, ",,",
                  (size_t)(out->groups & BOUNDS ? 1 : 0) + (out->groups & DETAILS ? 1 : 0));
    sw_buffer_add(out->csv, out->after.bytes, out->after.size);
}

/* The one line of a bad row, or of an empty text. */
static void add_featureless(const lines *out)
{
    sw_buffer_add(out->csv, out->before.bytes, out->before.size);
    for (size_t i = 0, inside = 0; strcmp(header[i].name, "interval") != 0; i++) {
        inside |= strcmp(header[i].name, "feature") == 0;
        sw_buffer_add(out->csv, ",", inside && (header[i].group & out->groups));
    }
    sw_buffer_add(out->csv, out->after.bytes, out->after.size);
}

static void add_output_cells(lines *out, const char *scale, bool additive)
{
    const shapwise_record *record = out->record;

    sw_csv_text(&out->before, record->output);
    sw_csv_number(&out->before, record->prediction);
    if (out->groups & FEATURES) {
        sw_csv_number(&out->before, record->base);
        sw_csv_text(&out->before, scale);
        sw_csv_text(&out->before, record->error ? NULL : additive ? "true" : "false");
    }
}

static void add_explanation(lines *out)
{
    const shapwise_record *record = out->record;
    const size_t row_cells = out->before.size;

    add_output_cells(out, record->scale, record->additive);
    if (record->n_features == 0)
        add_featureless(out);
    for (size_t i = 0; i < record->n_features; i++)
        add_feature(out, i);
    sw_buffer_truncate(&out->before, row_cells);
    if (record->n_pairs)
        add_output_cells(out, is_directed(record) ? "log-probability" : record->scale, false);
    for (size_t i = 0; i < record->n_pairs; i++)
        add_pair(out, i);
}

static void add_prediction(const lines *out)
{
    for (size_t i = 0; i < out->record->n_features; i++) {
        sw_buffer_add(out->csv, out->before.bytes, out->before.size);
        sw_csv_text(out->csv, out->record->names[i]);
        sw_csv_number(out->csv, out->record->values[i]);
        sw_buffer_add(out->csv, out->after.bytes, out->after.size);
    }
}

static bool has_columns_for(unsigned groups, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_PREDICTION)
        return groups == ALWAYS;
    return (groups_of(record) & ~groups) == 0;
}

shapwise_status sw_csv_rows_add(const shapwise_record *record, const sw_csv_columns *columns,
                                sw_buffer *csv, shapwise_error *error)
{
    lines out = {.record = record, .groups = columns->groups, .csv = csv};
    const bool fits =
        add_row_cells(record, columns->keep, &out.before) && has_columns_for(out.groups, record);

    add_closing_cells(record, out.groups, &out.after);
    if (fits && record->kind == SHAPWISE_RECORD_PREDICTION)
        add_prediction(&out);
    else if (fits)
        add_explanation(&out);
    csv->failed |= out.before.failed || out.after.failed;
    sw_buffer_free(&out.before);
    sw_buffer_free(&out.after);
    if (!fits && !csv->failed)
        return sw_fail(error, SHAPWISE_INVALID,
                       "row %" PRIu64 " needs other CSV columns than the rows before it; write "
                       "each run to a file of its own, or use JSON Lines",
                       record->index);
    return SHAPWISE_OK;
}
