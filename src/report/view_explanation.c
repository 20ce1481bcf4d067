/* One explanation: the prediction, the text, and bars for the features and the pairs. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "report/terminal.h"

enum { MOST_FEATURES = 30, MOST_PAIRS = 12, LONGEST_TYPED = 14, WIDEST_KEY = 100 };
enum { MOST_IN_SECTION = 4, LONGEST_SECTION = 48 };

const char *sw_view_score(sw_terminal *terminal, double score, double gap)
{
    const double usual = fabs(score) >= 0.01 ? fmax(fabs(score), 0.1) : score;

    if (score > 0.999 && score < 1)
        gap = fabs(gap) > 0 ? fmin(fabs(gap), 1 - score) : 1 - score;
    return sw_terminal_number(terminal, score, usual, gap, false);
}

static bool is_response(const shapwise_record *record)
{
    return sw_get(record->details, "response_span") != NULL;
}

static void add_fact(sw_terminal *terminal, sw_buffer *facts, const char *name, double number,
                     double gap)
{
    if (!isnan(number))
        sw_buffer_printf(facts, "%s%s %s", facts->size ? ", " : "", name,
                         sw_view_score(terminal, number, gap));
}

static void draw_prediction(sw_terminal *terminal, const shapwise_record *record,
                            const sw_wording *wording)
{
    const shapwise_value *details = record->details;
    const double gap = record->prediction - record->base;
    const sw_span span = sw_report_extent(record, sw_get(record->details, "span"));
    sw_buffer facts = {0};

    if (record->scale)
        sw_buffer_printf(&facts, "%s%s", wording->surrogate ? "the surrogate's " : "",
                         record->scale);
    if (span.size)
        sw_buffer_printf(&facts, " for ⟦%.*s⟧", (int)span.size, span.bytes);
    if (record->additive)
        add_fact(terminal, &facts, "from a base of", record->base, gap);
    add_fact(terminal, &facts, "the model gives", sw_get_number(details, "model_prediction", NAN),
             gap);
    sw_terminal_pad_to(terminal, SW_INDENT);
    if (record->output && !is_response(record))
        sw_terminal_text(
            terminal, SW_STYLE_BOLD,
            sw_terminal_format(terminal, "%s  ", sw_view_output(terminal, record->output)));
    if (!isnan(record->prediction))
        sw_terminal_text(terminal, SW_STYLE_BOLD, sw_view_score(terminal, record->prediction, gap));
    if (terminal->column + SW_INDENT + facts.size > terminal->width)
        sw_terminal_newline(terminal);
    sw_terminal_paragraph(terminal, SW_STYLE_DIM, terminal->column + SW_INDENT,
                          sw_buffer_text(&facts));
    terminal->arena.failed |= facts.failed;
    sw_buffer_free(&facts);
}

/* A context's sources and sentences are listed by number. Only its words are marked in its text. */
static bool lists_sources(const shapwise_record *record)
{
    return is_response(record) &&
           strcmp(sw_report_unit(record->text != NULL, record->method), "word") != 0;
}

/* The start of a section or a source. */
static const char *excerpt(sw_terminal *terminal, sw_span whole)
{
    const size_t room = sw_min_size(terminal->width / 3, LONGEST_SECTION);
    sw_buffer name = {0};
    size_t at = 0;

    for (size_t width = 0; at < whole.size && width < room;) {
        const sw_glyph glyph = sw_glyph_at(whole.bytes + at, whole.size - at);
        const bool blank = strchr("\t\r\n", whole.bytes[at]) != NULL;

        sw_buffer_add(&name, blank ? " " : whole.bytes + at, glyph.size);
        width += blank ? 1 : glyph.width;
        at += glyph.size;
    }
    sw_buffer_add_text(&name, at < whole.size ? "…" : "");
    return sw_buffer_move(&name, &terminal->arena);
}

/* A word that occurs several times is told apart by its number among them. */
static const char *feature_name(sw_terminal *terminal, const shapwise_record *record,
                                size_t feature)
{
    size_t before = 0, after = 0;

    if (lists_sources(record))
        return sw_terminal_format(terminal, "[%zu] %s", feature,
                                  excerpt(terminal, sw_span_of(record->names[feature])));
    for (size_t i = 0; record->text && i < record->n_features; i++)
        if (i != feature && strcmp(record->names[i], record->names[feature]) == 0)
            ++*(i < feature ? &before : &after);

    const bool unknown = sw_word_reading_of(record, feature).unknown;

    return sw_terminal_format(terminal, "%s%s%s", record->names[feature],
                              before || after ? sw_terminal_format(terminal, " (%zu)", before + 1)
                                              : "",
                              unknown ? " " SW_UNKNOWN_MARK : "");
}

/* A number that could have been typed is written in full; any other keeps its whole digits. */
static const char *number_cell(sw_terminal *terminal, double cell)
{
    char exact[SW_NUMBER_SIZE];

    if (!isfinite(cell) || sw_number_format(cell, exact) > LONGEST_TYPED)
        return sw_terminal_format(terminal, "%.*g", (int)fmax(7, fmin(log10(fabs(cell)) + 4, 17)),
                                  cell);
    return sw_terminal_format(terminal, "%s", exact);
}

static const char *feature_cell(sw_terminal *terminal, const shapwise_record *record, size_t i)
{
    if (record->labels && record->labels[i])
        return record->labels[i];
    if (record->data && !isnan(record->data[i]))
        return number_cell(terminal, record->data[i]);

    const shapwise_value *columns = sw_get(sw_feature_details(record, i), "columns");

    return columns ? sw_report_value(columns, &terminal->arena) : record->data ? "missing" : NULL;
}

static const char *value_title(const shapwise_record *record)
{
    if (sw_get(record->details, "log_odds")) /* it has two scales, so say which */
        return record->scale;
    return record->additive ? "value" : "score";
}

static const char *interval_title(sw_terminal *terminal, const shapwise_record *record)
{
    if (record->interval && strcmp(record->interval, "bounds") == 0)
        return "bounds";
    return record->interval ? sw_terminal_format(terminal, "%g%% interval", 100 * record->level)
                            : "interval";
}

static sw_bar feature_bar(sw_terminal *terminal, const shapwise_record *record, size_t i,
                          bool ranged)
{
    return (sw_bar){feature_name(terminal, record, i),
                    feature_cell(terminal, record, i),
                    record->values[i],
                    ranged ? record->low[i] : NAN,
                    ranged ? record->high[i] : NAN,
                    record->reversed && record->reversed[i]};
}

static void draw_features(sw_terminal *terminal, const shapwise_record *record,
                          const sw_wording *wording)
{
    const size_t count = record->n_features;
    const size_t shown = count > MOST_FEATURES ? MOST_FEATURES - 1 : count;
    const sw_ranked *order = sw_rank_by_size(record->values, count, count, &terminal->arena);
    const bool ranged = record->low && !wording->exact;
    sw_bar bars[MOST_FEATURES], rest = {.low = NAN, .high = NAN};

    if (!order)
        return;
    for (size_t k = 0; k < shown; k++)
        bars[k] = feature_bar(terminal, record, order[k].number, ranged);
    for (size_t k = shown; k < count; k++)
        rest.value += record->additive ? record->values[order[k].number] : NAN;
    if (shown < count) {
        rest.name = sw_terminal_format(terminal, "(%zu others)", count - shown);
        bars[shown] = rest;
    }
    sw_terminal_newline(terminal);
    sw_view_bars(terminal,
                 (const char *[]){wording->unit, record->data ? "data" : NULL, value_title(record),
                                  interval_title(terminal, record)},
                 bars, shown + (shown < count));
}

static const shapwise_value *numbers_of(const shapwise_value *item, const sw_wording *wording)
{
    return wording->log_odds ? sw_get(item, "log_odds") : item;
}

/* Adds a section's bar, and beneath it those of its strongest words. Returns how many it added. */
static size_t add_section(sw_terminal *terminal, const shapwise_record *record,
                          const shapwise_value *section, const sw_wording *wording, sw_bar *bars)
{
    const bool ranged = record->low && !wording->exact;
    const shapwise_value *shown_numbers = numbers_of(section, wording);
    const size_t first = sw_min_size(sw_get_place(section, "first"), record->n_features);
    const size_t count = sw_min_size(sw_get_place(section, "count"), record->n_features - first);
    const size_t shown = count > 1 ? sw_min_size(count, MOST_IN_SECTION) : 0;
    const sw_ranked *order =
        sw_rank_by_size(record->values + first, count, shown, &terminal->arena);

    bars[0] = (sw_bar){.name = excerpt(terminal, sw_report_extent(record, section)),
                       .value = sw_get_number(shown_numbers, "value", NAN),
                       .low = ranged ? sw_get_number(shown_numbers, "low", NAN) : NAN,
                       .high = ranged ? sw_get_number(shown_numbers, "high", NAN) : NAN};
    for (size_t k = 0; order && k < shown; k++) {
        sw_bar *bar = &bars[k + 1];

        *bar = feature_bar(terminal, record, first + order[k].number, ranged);
        bar->name = sw_terminal_format(terminal, "  %s %s", k + 1 < shown ? "├" : "└", bar->name);
    }
    return 1 + (order ? shown : 0);
}

/* The strongest sections of a long text, in its order, each opened into its words. */
static void draw_sections(sw_terminal *terminal, const shapwise_record *record,
                          const shapwise_value *sections, const sw_wording *wording)
{
    size_t count = 0, n_bars = 0, number = 0;

    for (shapwise_member at = {0}; shapwise_value_next(sections, &at);)
        count++;

    const size_t shown = count > MOST_FEATURES ? MOST_FEATURES - 1 : count;
    double *values = sw_arena_alloc(&terminal->arena, count, sizeof *values);
    bool *listed = sw_arena_alloc(&terminal->arena, count, sizeof *listed);
    sw_bar bars[MOST_FEATURES * (1 + MOST_IN_SECTION)], rest = {.low = NAN, .high = NAN};
    const char *unit = wording->unit;

    if (!values || !listed)
        return;
    for (shapwise_member at = {0}; shapwise_value_next(sections, &at);) {
        values[number++] = sw_get_number(numbers_of(at.value, wording), "value", NAN);
        unit = sw_get_string(at.value, "unit", unit);
    }

    const sw_ranked *order = sw_rank_by_size(values, count, shown, &terminal->arena);

    for (size_t k = 0; order && k < shown; k++)
        listed[order[k].number] = true;
    number = 0;
    for (shapwise_member at = {0}; shapwise_value_next(sections, &at); number++)
        if (listed[number])
            n_bars += add_section(terminal, record, at.value, wording, bars + n_bars);
        else
            rest.value += values[number];
    rest.name = sw_terminal_format(terminal, "(%zu others)", count - shown);
    if (shown < count)
        bars[n_bars++] = rest;
    sw_terminal_newline(terminal);
    sw_view_bars(
        terminal,
        (const char *[]){unit, NULL, value_title(record), interval_title(terminal, record)}, bars,
        n_bars);
}

static void draw_pairs(sw_terminal *terminal, const shapwise_record *record,
                       const sw_wording *wording)
{
    const size_t shown = sw_min_size(record->n_pairs, MOST_PAIRS);
    const sw_ranked *order =
        sw_rank_by_size(record->pair_values, record->n_pairs, shown, &terminal->arena);
    const char *title = wording->directed ? "directed pair" : "pair";
    sw_bar bars[MOST_PAIRS];
    bool ranged = false;

    if (!order)
        return;
    for (size_t i = 0; record->pair_low && i < record->n_pairs; i++)
        ranged |= record->pair_low[i] < record->pair_high[i];
    for (size_t k = 0; k < shown; k++) {
        const size_t i = order[k].number;

        /* Two columns, so that right-to-left words cannot turn the arrow round. */
        bars[k] = (sw_bar){
            .name = feature_name(terminal, record, record->pair_from[i]),
            .detail = sw_terminal_format(terminal, "%s %s", wording->directed ? "→" : "×",
                                         feature_name(terminal, record, record->pair_to[i])),
            .value = record->pair_values[i],
            .low = ranged ? record->pair_low[i] : NAN,
            .high = ranged ? record->pair_high[i] : NAN};
    }
    sw_terminal_newline(terminal);
    sw_terminal_paragraph(terminal, SW_STYLE_BOLD, SW_INDENT,
                          shown < record->n_pairs
                              ? sw_terminal_format(terminal, "The %zu strongest of %zu %ss", shown,
                                                   record->n_pairs, title)
                              : sw_terminal_format(terminal, "The strongest %ss", title));
    sw_view_bars(terminal,
                 (const char *[]){wording->directed ? "from" : wording->unit,
                                  wording->directed ? "  to" : "  with", "value",
                                  interval_title(terminal, record)},
                 bars, shown);
}

static sw_cell detail_cell(sw_terminal *terminal, const shapwise_value *details, const char *key,
                           const char *high_key)
{
    const double value = sw_get_number(details, key, NAN);
    const double half = sw_get_number(details, high_key, NAN) - value;

    const char *text = sw_terminal_number(terminal, value, 0.1, 0, true);

    return (sw_cell){
        .text = half > 0 ? sw_terminal_format(terminal, "%s ± %s", text,
                                              sw_terminal_number(terminal, half, 0.1, 0, false))
                         : text};
}

/* What the asymmetric index gives beside its pairs. */
static void draw_influences(sw_terminal *terminal, const shapwise_record *record,
                            const sw_wording *wording)
{
    const size_t shown = sw_min_size(record->n_features, MOST_FEATURES);
    const sw_ranked *order =
        sw_rank_by_size(record->values, record->n_features, shown, &terminal->arena);
    sw_cell cells[3 * (1 + MOST_FEATURES)] = {
        {wording->unit, SW_STYLE_DIM}, {"importance", SW_STYLE_DIM}, {"influence", SW_STYLE_DIM}};

    if (!order)
        return;
    for (size_t k = 0; k < shown; k++) {
        const size_t i = order[k].number;
        const shapwise_value *details = record->feature_details[i];
        sw_cell *line = cells + 3 * (k + 1);

        line[0].text = feature_name(terminal, record, i);
        line[1] = detail_cell(terminal, details, "importance", "importance_high");
        line[2] = detail_cell(terminal, details, "influence", "influence_high");
    }
    sw_terminal_newline(terminal);
    sw_terminal_paragraph(terminal, SW_STYLE_BOLD, SW_INDENT,
                          "Alone, and through the others (log-probability)");
    sw_terminal_table(terminal, "wrr", cells, shown + 1);
}

static void draw_key(sw_terminal *terminal, const shapwise_record *record,
                     const sw_wording *wording, sw_buffer *said)
{
    const size_t start = said->size;
    const bool shaded = record->low && !wording->exact;
    const bool reversed = record->reversed && memchr(record->reversed, 1, record->n_features);
    const char *const sentences[] = {
        wording->values, wording->pairs, wording->intervals,
        shaded ? "Shading (▒░) shows the interval, and ~ marks one that spans zero." : "",
        reversed ? "↔ marks reversed bounds: the lower bound's value is the higher one." : ""};

    for (size_t i = 0; i < SW_LENGTH(sentences); i++)
        if (!strstr(sw_buffer_text(said), sentences[i]))
            sw_buffer_printf(said, "%s ", sentences[i]);
    terminal->arena.failed |= said->failed;
    if (said->size == start)
        return;
    terminal->width = sw_min_size(terminal->width, WIDEST_KEY);
    sw_terminal_newline(terminal);
    sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, said->bytes + start);
}

static const double *log_odds_of(const shapwise_record *record, const char *key, sw_arena *arena)
{
    double *numbers = sw_arena_alloc(arena, record->n_features, sizeof *numbers);

    for (size_t i = 0; numbers && i < record->n_features; i++)
        numbers[i] = sw_get_number(sw_get(sw_feature_details(record, i), "log_odds"), key, NAN);
    return numbers;
}

/* The record as its "log_odds" members tell it. */
static shapwise_record on_log_odds(const shapwise_record *record, sw_arena *arena)
{
    const shapwise_value *ends = sw_get(record->details, "log_odds");
    shapwise_record shown = *record;

    shown.scale = "log-odds";
    shown.base = sw_get_number(ends, "base", NAN);
    shown.prediction = sw_get_number(ends, "prediction", NAN);
    shown.values = log_odds_of(record, "value", arena);
    shown.low = record->low ? log_odds_of(record, "low", arena) : NULL;
    shown.high = record->low ? log_odds_of(record, "high", arena) : NULL;
    return arena->failed ? *record : shown;
}

void sw_view_explanation(sw_terminal *terminal, const shapwise_record *record, sw_buffer *said)
{
    const sw_wording wording = sw_wording_of(record, &terminal->arena);
    const shapwise_value *sections = sw_get(record->details, "sections");
    shapwise_record shown;

    sw_view_heading(terminal, record);
    if (is_response(record))
        sw_view_response(terminal, record);
    if (record->output || !isnan(record->prediction))
        draw_prediction(terminal, record, &wording);
    if (wording.log_odds) {
        shown = on_log_odds(record, &terminal->arena);
        record = &shown;
        draw_prediction(terminal, record, &wording);
    }
    if (record->text && (*record->text || record->text_pair) && !lists_sources(record)) {
        sw_terminal_newline(terminal);
        sw_view_text(terminal, record);
    }
    if (record->n_features && sections)
        draw_sections(terminal, record, sections, &wording);
    else if (record->n_features)
        draw_features(terminal, record, &wording);
    else
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT,
                              sw_get(record->details, "terms") ? "It holds none of the terms."
                                                               : "There is nothing to explain.");
    if (record->n_pairs)
        draw_pairs(terminal, record, &wording);
    if (wording.directed && record->feature_details)
        draw_influences(terminal, record, &wording);
    sw_view_notes(terminal, record);
    if (record->n_features)
        draw_key(terminal, record, &wording, said);
}
