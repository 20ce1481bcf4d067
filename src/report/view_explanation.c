/* One explanation: the prediction, the text, and bars for the features and the pairs. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "report/terminal.h"

/* ---- The text, its words marked by their background or, without colour, by signs beneath ---- */

static const char white_space[] = " \t\r\n";

/* Shares of the largest value, below which a word is left unmarked. */
static const double faintest_shade = 0.04, faintest_sign = 0.1;

typedef struct {
    sw_terminal *terminal;
    sw_buffer signs; /* the line beneath the current one */
    bool after_space;
} flow;

static void end_line(flow *text)
{
    sw_terminal_newline(text->terminal);
    if (text->signs.size) {
        sw_terminal_text(text->terminal, SW_STYLE_PLAIN, text->signs.bytes);
        sw_terminal_newline(text->terminal);
        sw_buffer_truncate(&text->signs, 0);
    }
}

static void underline(flow *text, size_t from, char sign)
{
    for (size_t at = text->signs.size; sign && at < text->terminal->column; at++)
        sw_buffer_add(&text->signs, at < from ? " " : &sign, 1);
}

/* Adds text that has no white space. A space before it takes `gap_style`. */
static void add_piece(flow *text, const char *bytes, size_t size, sw_style style, char sign,
                      sw_style gap_style)
{
    sw_terminal *terminal = text->terminal;
    const size_t width = sw_glyphs_width(bytes, size);

    /* A column stays free for punctuation, which should not start a line. */
    if (terminal->column > SW_INDENT &&
        terminal->column + width + (text->after_space ? 2 : 0) > terminal->width)
        end_line(text);
    else if (terminal->column > SW_INDENT && text->after_space)
        sw_terminal_text(terminal, gap_style, " ");
    text->after_space = false;
    for (size_t at = 0; at < size;) {
        if (at)
            end_line(text);
        sw_terminal_pad_to(terminal, SW_INDENT);

        const size_t from = terminal->column;

        at += sw_terminal_fill(terminal, style, bytes + at, size - at);
        underline(text, from, sign);
    }
}

static void add_stretch(flow *text, const char *bytes, size_t size, sw_style style, char sign)
{
    for (size_t at = 0; at < size;) {
        size_t end = at;

        while (end < size && !strchr(white_space, bytes[end]))
            end++;
        if (end > at)
            add_piece(text, bytes + at, end - at, style, sign, at ? style : SW_STYLE_PLAIN);
        text->after_space |= end < size;
        at = end + 1;
    }
}

static void add_word(flow *text, const char *bytes, size_t size, const shapwise_record *record,
                     size_t word, double largest)
{
    const double value = record->values ? record->values[word] : 0;
    const bool unsure = record->low && sw_spans_zero(record->low[word], record->high[word]);
    const double share = unsure || !isfinite(value) || largest == 0 ? 0 : fabs(value) / largest;
    const size_t shade = sw_min_size((size_t)(share * SW_SHADES), SW_SHADES - 1);
    const sw_style first_shade = value > 0 ? SW_STYLE_ON_RAISES : SW_STYLE_ON_LOWERS;
    const char *sign = text->terminal->color || share < faintest_sign ? "" : value > 0 ? "+" : "-";

    add_stretch(text, bytes, size,
                share < faintest_shade ? SW_STYLE_PLAIN : (sw_style)(first_shade + shade), *sign);
}

/* What the model never read is not worth a screenful. */
static void add_unread(flow *text, const char *rest)
{
    const size_t count = sw_utf8_count(rest, strlen(rest));
    const char *note = sw_terminal_format(text->terminal, " [%zu more characters, unread]", count);

    if (count)
        add_stretch(text, note, strlen(note), SW_STYLE_DIM, 0);
}

/* Marks the words from `*word` on that lie in `rest`. Without offsets, they are searched for. */
static void add_side(flow *text, const shapwise_record *record, uint8_t side, size_t *word,
                     double largest)
{
    const char *rest = side ? record->text_pair : record->text;
    const int64_t cut = side ? record->pair_truncated_at : record->truncated_at;
    uint64_t offset = 0;

    if (!rest)
        return;
    for (; *word < record->n_features; ++*word) {
        const size_t i = *word;
        const char *start = record->start ? NULL : strstr(rest, record->names[i]);
        size_t size = strlen(record->names[i]);

        if (record->start && (record->side && record->side[i]) == side) {
            if (record->start[i] < offset)
                continue;
            start = rest + sw_utf8_skip(rest, record->start[i] - offset);
            size = sw_utf8_skip(start, record->end[i] - record->start[i]);
            offset = record->end[i];
        }
        if (!start)
            break;
        add_stretch(text, rest, (size_t)(start - rest), SW_STYLE_PLAIN, 0);
        add_word(text, start, size, record, i, largest);
        rest = start + size;
    }
    if (cut >= 0)
        add_unread(text, rest);
    else
        add_stretch(text, rest, strlen(rest), SW_STYLE_PLAIN, 0);
    if (text->terminal->column)
        end_line(text);
}

static void draw_text(sw_terminal *terminal, const shapwise_record *record)
{
    flow text = {.terminal = terminal};
    double largest = 0;
    size_t word = 0;

    for (size_t i = 0; record->values && i < record->n_features; i++)
        if (isfinite(record->values[i]))
            largest = fmax(largest, fabs(record->values[i]));
    if (record->text)
        add_side(&text, record, 0, &word, largest);
    if (record->text_pair) {
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, "paired with");
        add_side(&text, record, 1, &word, largest);
    }
    terminal->arena.failed |= text.signs.failed;
    sw_buffer_free(&text.signs);
}

/* ---- The numbers ---- */

enum { MOST_FEATURES = 30, MOST_PAIRS = 12, LONGEST_TYPED = 14, WIDEST_KEY = 100 };

const char *sw_view_score(sw_terminal *terminal, double score, double gap)
{
    const double usual = fabs(score) >= 0.01 ? fmax(fabs(score), 0.1) : score;

    if (score > 0.999 && score < 1)
        gap = fabs(gap) > 0 ? fmin(fabs(gap), 1 - score) : 1 - score;
    return sw_terminal_number(terminal, score, usual, gap, false);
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
    sw_buffer facts = {0};

    if (record->scale)
        sw_buffer_printf(&facts, "%s%s", wording->surrogate ? "the surrogate's " : "",
                         record->scale);
    if (record->additive)
        add_fact(terminal, &facts, "from a base of", record->base, gap);
    add_fact(terminal, &facts, "the model gives", sw_get_number(details, "model_prediction", NAN),
             gap);
    sw_terminal_pad_to(terminal, SW_INDENT);
    if (record->output)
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

/* A word that occurs several times is told apart by its number among them. */
static const char *feature_name(sw_terminal *terminal, const shapwise_record *record,
                                size_t feature)
{
    size_t before = 0, after = 0;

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

static const char *interval_title(sw_terminal *terminal, const shapwise_record *record)
{
    if (record->interval && strcmp(record->interval, "bounds") == 0)
        return "bounds";
    return record->interval ? sw_terminal_format(terminal, "%g%% interval", 100 * record->level)
                            : "interval";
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
    for (size_t k = 0; k < shown; k++) {
        const size_t i = order[k].number;

        bars[k] = (sw_bar){feature_name(terminal, record, i),
                           feature_cell(terminal, record, i),
                           record->values[i],
                           ranged ? record->low[i] : NAN,
                           ranged ? record->high[i] : NAN,
                           record->reversed && record->reversed[i]};
    }
    for (size_t k = shown; k < count; k++)
        rest.value += record->additive ? record->values[order[k].number] : NAN;
    if (shown < count) {
        rest.name = sw_terminal_format(terminal, "(%zu others)", count - shown);
        bars[shown] = rest;
    }
    sw_terminal_newline(terminal);
    sw_view_bars(terminal,
                 (const char *[]){wording->unit, record->data ? "data" : NULL,
                                  record->additive ? "value" : "score",
                                  interval_title(terminal, record)},
                 bars, shown + (shown < count));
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

void sw_view_explanation(sw_terminal *terminal, const shapwise_record *record, sw_buffer *said)
{
    const sw_wording wording = sw_wording_of(record, &terminal->arena);

    sw_view_heading(terminal, record);
    if (record->output || !isnan(record->prediction))
        draw_prediction(terminal, record, &wording);
    if (record->text && (*record->text || record->text_pair)) {
        sw_terminal_newline(terminal);
        draw_text(terminal, record);
    }
    if (record->n_features)
        draw_features(terminal, record, &wording);
    else
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, "There is nothing to explain.");
    if (record->n_pairs)
        draw_pairs(terminal, record, &wording);
    if (wording.directed && record->feature_details)
        draw_influences(terminal, record, &wording);
    sw_view_notes(terminal, record);
    if (record->n_features)
        draw_key(terminal, record, &wording, said);
}
