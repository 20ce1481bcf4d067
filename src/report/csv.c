/* The CSV format (RFC 4180), in which text stays text, in a spreadsheet and on a terminal. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "formats/result_line.h"
#include "report/reasons.h"
#include "report/terminal.h"

/* ---- Cells: each adds a comma too. NULL and NaN are empty ---- */

/* Spreadsheets run a cell that starts with one of these, also in its full-width form. */
static bool starts_formula(const char *text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    const sw_span bare = sw_span_trim(sw_span_of(text));
    double number;

    if (*text == '\t')
        return true;
    for (size_t i = 0; bare.size && i < SW_LENGTH(signs); i++)
        if (*bare.bytes == *signs[i] && strncmp(bare.bytes, signs[i], strlen(signs[i])) == 0)
            return !sw_number_parse(bare.bytes, bare.size, &number) || !isfinite(number);
    return false;
}

static void add_escaped(sw_buffer *csv, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        const char *plain = text;

        while ((*text >= ' ' && *text <= '~' && *text != '"') || *text == '\n' || *text == '\t')
            text++;
        sw_buffer_add(csv, plain, (size_t)(text - plain));
        if (*text == '"') {
            sw_buffer_add_text(csv, "\"\"");
            text++;
        } else if (*text) {
            const sw_glyph glyph = sw_glyph_at(text, (size_t)(end - text));

            sw_glyph_put(csv, &glyph, text);
            text += glyph.size;
        }
    }
}

static void put_text(sw_buffer *csv, const char *text)
{
    if (!text)
        text = "";

    /* In some countries spreadsheets split at semicolons. */
    const bool quoted = strpbrk(text, ",;\"\n\t") != NULL;

    sw_buffer_add(csv, "\"", quoted);
    sw_buffer_add(csv, "'", starts_formula(text));
    add_escaped(csv, text);
    sw_buffer_add_text(csv, quoted ? "\"," : ",");
}

static void put_number(sw_buffer *csv, double number)
{
    char text[SW_NUMBER_SIZE];
    const size_t size = isnan(number) ? 0 : sw_number_format(number, text);

    text[size] = ',';
    sw_buffer_add(csv, text, size + 1);
}

static void put_value(sw_buffer *csv, const shapwise_value *value)
{
    const shapwise_type type = shapwise_value_type(value);
    sw_buffer json = {0};

    if (type != SHAPWISE_TYPE_NULL && type != SHAPWISE_TYPE_STRING)
        sw_value_write(value, &json);
    put_text(csv, json.bytes ? json.bytes : shapwise_value_text(value, NULL));
    csv->failed |= json.failed;
    sw_buffer_free(&json);
}

/* Turns the last comma into a line end. */
static void end_line(sw_buffer *csv)
{
    if (csv->size && !csv->failed)
        csv->bytes[csv->size - 1] = '\n';
}

/* ---- Rows, in long form: a line for each feature, pair or predicted output ---- */

enum {
    ALWAYS = 1,
    FEATURES = 2,
    WORDS = 4,
    CELLS = 8,
    PAIRS = 16,
    BOUNDS = 32,
    DETAILS = 64,
    SPANS = 128
};

/* In the order in which the functions below write them. */
static const struct {
    const char *name;
    unsigned group;
} header[] = {
    {"span_start", SPANS}, {"span_end", SPANS},  {"output", ALWAYS},     {"prediction", ALWAYS},
    {"base", FEATURES},    {"scale", FEATURES},  {"additive", FEATURES}, {"feature", FEATURES},
    {"position", WORDS},   {"side", WORDS},      {"start", WORDS},       {"end", WORDS},
    {"unknown", WORDS},    {"data", CELLS},      {"to_feature", PAIRS},  {"to_position", PAIRS},
    {"value", FEATURES},   {"se", FEATURES},     {"low", FEATURES},      {"high", FEATURES},
    {"reversed", BOUNDS},  {"details", DETAILS}, {"interval", FEATURES}, {"level", FEATURES},
    {"notes", ALWAYS},     {"error", ALWAYS}};

typedef struct {
    unsigned groups; /* of the columns, which the first good record decides; 0 until then */
    const shapwise_value *keep; /* its keys are the kept columns; may be NULL */
    shapwise_results waiting;
    size_t n_reasons; /* if not 0, each record has one line, with room for so many reasons */
    bool worded;
} csv_state;

/* One record's lines. What they share is formatted once. */
typedef struct {
    const shapwise_record *record;
    unsigned groups;
    sw_buffer *csv;
    sw_buffer before, after;
} lines;

static unsigned groups_of(const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_ERROR || record->kind == SHAPWISE_RECORD_PREDICTION)
        return ALWAYS;
    return ALWAYS | FEATURES | (record->text ? WORDS : CELLS) | (record->pair_values ? PAIRS : 0) |
           (record->interval && strcmp(record->interval, "bounds") == 0 ? BOUNDS : 0) |
           (record->kind == SHAPWISE_RECORD_DIAGNOSIS || sw_is_directed(record) ? DETAILS : 0);
}

static bool is_taken(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(header); i++)
        if (strcmp(name, header[i].name) == 0)
            return true;
    return strcmp(name, "index") == 0;
}

/* For reasons, which have such a column for each rank: "reason_1". */
static const char *const ranked[] = {"reason", "wording", "data", "value"};

static bool is_taken_by_reasons(const char *name)
{
    for (size_t i = 0; i < SW_LENGTH(ranked); i++) {
        const size_t size = strlen(ranked[i]);

        if (strncmp(name, ranked[i], size) == 0 && name[size] == '_' && name[size + 1] &&
            !name[size + 1 + strspn(name + size + 1, "0123456789")])
            return true;
    }
    return strcmp(name, "could_change") == 0;
}

static void add_reasons_header(const csv_state *state, sw_buffer *csv)
{
    sw_buffer_add_text(csv, "output,prediction,base,scale,");
    for (size_t k = 1; k <= state->n_reasons; k++)
        for (size_t i = 0; i < SW_LENGTH(ranked); i++)
            if (state->worded || strcmp(ranked[i], "wording") != 0)
                sw_buffer_printf(csv, "%s_%zu,", ranked[i], k);
    sw_buffer_add_text(csv, "could_change,notes,error,");
}

static void write_header(const shapwise_record *first, csv_state *state, sw_buffer *csv)
{
    sw_arena *arena = &state->waiting.arena;

    state->groups = groups_of(first);
    state->keep = sw_value_copy(first->keep, arena);

    /* An empty text has no pairs, and may come first. */
    if (sw_get(first->method, "index"))
        state->groups |= PAIRS;

    /* Likewise, a text may have no entity. */
    if (sw_get(first->details, "span") ||
        sw_chosen(sw_get_string(first->method, "task", NULL), "entities"))
        state->groups |= SPANS;
    put_text(csv, "index");
    for (shapwise_member at = {0}; shapwise_value_next(state->keep, &at);)
        put_text(csv, is_taken(at.key) || (state->n_reasons && is_taken_by_reasons(at.key))
                          ? sw_arena_printf(arena, "keep_%s", at.key)
                          : at.key);
    if (state->n_reasons)
        add_reasons_header(state, csv);
    for (size_t i = 0; !state->n_reasons && i < SW_LENGTH(header); i++)
        if (header[i].group & state->groups)
            put_text(csv, header[i].name);
    end_line(csv);
    csv->failed |= arena->failed;
}

/* Adds the index and the kept cells; false if the record keeps a column that the header lacks. */
static bool add_row_cells(const shapwise_record *record, const shapwise_value *kept_columns,
                          sw_buffer *csv)
{
    const shapwise_value *keep = record->keep;
    bool fits = true;

    put_number(csv, (double)record->index);
    for (shapwise_member at = {0}; shapwise_value_next(kept_columns, &at);)
        put_value(csv, sw_get(keep, at.key));
    for (shapwise_member at = {0}; shapwise_value_next(keep, &at);)
        fits &= shapwise_value_get(kept_columns, at.key) != NULL;

    return fits;
}

static void add_closing_cells(const shapwise_record *record, unsigned groups, sw_buffer *csv)
{
    sw_buffer notes = {0};

    if (groups & FEATURES) {
        put_text(csv, record->interval);
        put_number(csv, record->interval ? record->level : NAN);
    }
    for (size_t i = 0; i < record->n_notes; i++)
        sw_buffer_printf(&notes, "%s%s", i ? " " : "", record->notes[i]);
    put_text(csv, notes.bytes);
    put_text(csv, record->error);
    end_line(csv);
    csv->failed |= notes.failed;
    sw_buffer_free(&notes);
}

static double number_at(const double *numbers, size_t at)
{
    return numbers ? numbers[at] : NAN;
}

static void put_data(sw_buffer *csv, const shapwise_record *record, size_t i)
{
    if (record->labels && record->labels[i])
        put_text(csv, record->labels[i]);
    else
        put_number(csv, number_at(record->data, i));
}

static void add_feature_cells(const lines *out, size_t i)
{
    const shapwise_record *record = out->record;

    sw_buffer_add(out->csv, out->before.bytes, out->before.size);
    put_text(out->csv, record->names[i]);
    if (out->groups & WORDS) {
        put_number(out->csv, (double)i);
        put_number(out->csv, record->side ? record->side[i] : 0);
        put_number(out->csv, record->start ? (double)record->start[i] : NAN);
        put_number(out->csv, record->start ? (double)record->end[i] : NAN);
        put_text(out->csv, sw_word_reading_of(record, i).unknown ? "true" : NULL);
    } else {
        put_data(out->csv, record, i);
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
        put_number(out->csv, number_at(numbers[k], i));
    if (out->groups & BOUNDS)
        put_text(out->csv, record->reversed && record->reversed[i] ? "true" : "false");
    if (out->groups & DETAILS)
        put_value(out->csv, sw_feature_details(record, i));
    sw_buffer_add(out->csv, out->after.bytes, out->after.size);
}

static void add_pair(const lines *out, size_t i)
{
    const shapwise_record *record = out->record;
    const double *const numbers[] = {record->pair_values, NULL, record->pair_low,
                                     record->pair_high};

    add_feature_cells(out, record->pair_from[i]);
    put_text(out->csv, record->names[record->pair_to[i]]);
    put_number(out->csv, record->pair_to[i]);
    for (size_t k = 0; k < SW_LENGTH(numbers); k++)
        put_number(out->csv, number_at(numbers[k], i));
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

    put_text(&out->before, record->output);
    put_number(&out->before, record->prediction);
    if (out->groups & FEATURES) {
        put_number(&out->before, record->base);
        put_text(&out->before, scale);
        put_text(&out->before, record->error ? NULL : additive ? "true" : "false");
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
        add_output_cells(out, sw_is_directed(record) ? "log-probability" : record->scale, false);
    for (size_t i = 0; i < record->n_pairs; i++)
        add_pair(out, i);
}

static void add_prediction(const lines *out)
{
    for (size_t i = 0; i < out->record->n_features; i++) {
        sw_buffer_add(out->csv, out->before.bytes, out->before.size);
        put_text(out->csv, out->record->names[i]);
        put_number(out->csv, out->record->values[i]);
        sw_buffer_add(out->csv, out->after.bytes, out->after.size);
    }
}

static bool has_columns_for(unsigned groups, const shapwise_record *record)
{
    if (record->kind == SHAPWISE_RECORD_PREDICTION)
        return !(groups & FEATURES);
    return (groups_of(record) & ~groups) == 0;
}

static void refuse_other_columns(sw_stream *output, const shapwise_record *record)
{
    sw_error_set(&output->refusal,
                 "row %" PRIu64 " needs other CSV columns than the rows before it; write each run "
                 "to a file of its own, or use JSON Lines",
                 record->index);
}

static void write_row(sw_stream *output, const shapwise_record *record)
{
    const csv_state *state = output->state;
    sw_buffer *csv = &output->text;
    lines out = {.record = record, .groups = state->groups, .csv = csv};
    const bool fits =
        add_row_cells(record, state->keep, &out.before) && has_columns_for(out.groups, record);

    if (out.groups & SPANS) {
        put_value(&out.before, sw_get(sw_get(record->details, "span"), "start"));
        put_value(&out.before, sw_get(sw_get(record->details, "span"), "end"));
    }
    add_closing_cells(record, out.groups, &out.after);
    if (fits && record->kind == SHAPWISE_RECORD_PREDICTION)
        add_prediction(&out);
    else if (fits)
        add_explanation(&out);
    csv->failed |= out.before.failed || out.after.failed;
    sw_buffer_free(&out.before);
    sw_buffer_free(&out.after);
    if (!fits)
        refuse_other_columns(output, record);
}

static void write_reasons(sw_stream *output, const shapwise_record *record,
                          const shapwise_reason_list *list)
{
    const csv_state *state = output->state;
    sw_buffer *csv = &output->text;

    if (!add_row_cells(record, state->keep, csv))
        refuse_other_columns(output, record);
    put_text(csv, record->output);
    put_number(csv, record->prediction);
    put_number(csv, record->base);
    put_text(csv, record->scale);
    for (size_t k = 0; k < list->count; k++) {
        const shapwise_reason *item = &list->items[k];

        put_text(csv, record->names[item->feature]);
        if (state->worded)
            put_text(csv, item->wording);
        put_data(csv, record, item->feature);
        put_number(csv, record->values[item->feature]);
    }
    for (size_t k = list->count; k < state->n_reasons; k++)
        sw_buffer_add_text(csv, state->worded ? ",,,," : ",,,");
    put_text(csv, list->could_change < 0 ? NULL : list->could_change ? "true" : "false");
    add_closing_cells(record, ALWAYS, csv);
}

/* ---- Records wait until the header is known: bad rows for a good one, others for the end ---- */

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

static void refuse_mixture(sw_stream *output)
{
    sw_error_set(
        &output->refusal,
        "these results are of several kinds, which one CSV file cannot hold; use JSON Lines");
}

static void start_rows(sw_stream *output, const shapwise_record *first)
{
    csv_state *state = output->state;

    output->settled = true;
    write_header(first, state, &output->text);
    for (size_t i = 0; !*output->refusal.message && i < state->waiting.count; i++)
        if (state->n_reasons)
            write_reasons(output, &state->waiting.records[i],
                          &(shapwise_reason_list){.could_change = -1});
        else if (state->waiting.records[i].error)
            write_row(output, &state->waiting.records[i]);
        else
            refuse_mixture(output);
}

void sw_csv_expect_reasons(sw_stream *output, size_t count, bool worded)
{
    csv_state *state = output->state;

    state->n_reasons = count;
    state->worded = worded;
}

void sw_csv_add_reasons(sw_stream *output, const shapwise_record *record,
                        const shapwise_reason_list *list)
{
    csv_state *state = output->state;

    if (!state->groups && record->error) {
        put_aside(state, record);
        output->text.failed |= state->waiting.arena.failed;
        return;
    }
    if (!state->groups)
        start_rows(output, record);
    write_reasons(output, record, list);
}

static void write_cells(const shapwise_value *cells, sw_buffer *csv)
{
    for (shapwise_member at = {0}; shapwise_value_next(cells, &at);)
        put_value(csv, at.value);
    end_line(csv);
}

static void start_summary(sw_stream *output)
{
    csv_state *state = output->state;

    if (!state->groups)
        sw_summary_write_header(output->summary, write_cells, &output->text);
    state->groups = ALWAYS;
}

static size_t add(sw_stream *output, const shapwise_record *record, size_t count)
{
    csv_state *state = output->state;

    (void)count;
    if (output->summary_only) {
        start_summary(output);
        sw_summary_write_bad_row(output->summary, record, write_cells, &output->text);
    } else if (!state->groups && (!sw_is_row(record) || record->error)) {
        put_aside(state, record);
        output->text.failed |= state->waiting.arena.failed;
    } else if (!sw_is_row(record)) {
        refuse_mixture(output);
    } else {
        if (!state->groups)
            start_rows(output, record);
        if (!*output->refusal.message)
            write_row(output, record);
    }
    return 1;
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
        put_text(csv, at.key);
    end_line(csv);
    for (size_t i = 0; i < waiting->count; i++) {
        for (shapwise_member at = {0}; shapwise_value_next(keys, &at);)
            put_value(csv, sw_get(waiting->records[i].details, at.key));
        end_line(csv);
    }
    csv->failed |= arena->failed;
}

static void write_summary(sw_stream *output, const sw_summary *summary)
{
    start_summary(output);
    sw_summary_write_table(summary, write_cells, &output->text);
}

static void finish(sw_stream *output, const sw_summary *summary)
{
    csv_state *state = output->state;
    const shapwise_results *waiting = &state->waiting;
    size_t n_bad = 0;

    for (size_t i = 0; i < waiting->count; i++)
        n_bad += waiting->records[i].error != NULL;
    if (output->summary_only)
        write_summary(output, summary);
    else if (!state->groups && n_bad < waiting->count)
        write_members(&state->waiting, &output->text);
    else if (!state->groups)
        start_rows(output, n_bad ? waiting->records : &(shapwise_record){0});
}

static void clear(void *context)
{
    csv_state *state = context;

    sw_arena_free(&state->waiting.arena);
    sw_free(state->waiting.records);
}

const sw_format sw_format_csv = {
    .name = "csv", .state_size = sizeof(csv_state), .add = add, .finish = finish, .clear = clear};
