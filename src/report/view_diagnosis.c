/* One diagnosis: each word, its commonest stand-ins, and how far each of them leans. */
#include <math.h>

#include "report/terminal.h"

enum { WORD, STAND_IN, SHARE, ENTROPY, IMPORTANCE, BIAS, INTERVAL, N_COLUMNS };

static const char *decimals(sw_terminal *terminal, const char *format, double number)
{
    return isnan(number) ? "-" : sw_terminal_format(terminal, format, number);
}

/* A bias is coloured where it is clearly above or below the word's own. */
static void put_bias(sw_terminal *terminal, sw_cell *row, double own, double bias, double low,
                     double high)
{
    const sw_style style = low > own    ? SW_STYLE_RAISES
                           : high < own ? SW_STYLE_LOWERS
                                        : SW_STYLE_PLAIN;

    row[BIAS] = (sw_cell){decimals(terminal, "%+.2f", bias), style};
    if (low < high)
        row[INTERVAL] =
            (sw_cell){sw_terminal_format(terminal, "± %.2f", (high - low) / 2), SW_STYLE_DIM};
}

static void add_replacement(sw_terminal *terminal, const shapwise_value *replacement, double own,
                            double n_draws, sw_buffer *table)
{
    sw_cell row[N_COLUMNS] = {0};
    const double count = sw_get_number(replacement, "count", NAN);

    row[STAND_IN].text = sw_terminal_format(terminal, "%s", sw_get_string(replacement, "word", ""));
    row[SHARE].text = decimals(terminal, "%.0f%%", 100 * count / n_draws);
    row[ENTROPY].text = decimals(terminal, "%.2f", sw_get_number(replacement, "entropy", NAN));
    row[IMPORTANCE].text =
        decimals(terminal, "%+.2f", sw_get_number(replacement, "importance", NAN));
    put_bias(terminal, row, own, sw_get_number(replacement, "bias", NAN),
             sw_get_number(replacement, "low", NAN), sw_get_number(replacement, "high", NAN));
    sw_buffer_add(table, row, sizeof row);
}

static void add_word(sw_terminal *terminal, const shapwise_record *record, size_t i,
                     sw_buffer *table)
{
    const shapwise_value *details = sw_feature_details(record, i);
    const shapwise_value *replacements = sw_get(details, "replacements");
    const double own = record->values ? record->values[i] : NAN;
    sw_cell row[N_COLUMNS] = {{record->names[i], SW_STYLE_BOLD}, {"(itself)", SW_STYLE_DIM}};

    row[IMPORTANCE].text = decimals(terminal, "%+.2f", sw_get_number(details, "importance", NAN));
    put_bias(terminal, row, own, own, record->low ? record->low[i] : NAN,
             record->high ? record->high[i] : NAN);
    sw_buffer_add(table, row, sizeof row);
    for (shapwise_member at = {0}; shapwise_value_next(replacements, &at);)
        add_replacement(terminal, at.value, own, sw_get_number(record->method, "draws", NAN),
                        table);
}

static void draw_findings(sw_terminal *terminal, const shapwise_record *record)
{
    static const char *const titles[N_COLUMNS] = {"word",    "stand-in", "share",
                                                  "entropy", "alone",    "bias"};
    sw_buffer table = {0};

    for (size_t c = 0; c < N_COLUMNS; c++)
        sw_buffer_add(&table, &(sw_cell){titles[c], SW_STYLE_DIM}, sizeof(sw_cell));
    for (size_t i = 0; i < record->n_features; i++)
        add_word(terminal, record, i, &table);
    sw_terminal_table(terminal, "wwrrrrl", (const void *)table.bytes,
                      table.size / sizeof(sw_cell[N_COLUMNS]));
    terminal->arena.failed |= table.failed;
    sw_buffer_free(&table);
}

static const char *key(sw_terminal *terminal, const shapwise_record *record)
{
    const char *output = record->output ? record->output : "the output";

    return sw_terminal_format(
        terminal,
        "A stand-in that says nothing about the class has entropy near 1. Bias is how far it "
        "argues for %s, alone and through the other words, in log-probability. Compare it with "
        "the word's own: a stand-in with as much bias does the word's job, and so hides its "
        "value. Any ± is a %g%% interval.",
        output, 100 * record->level);
}

void sw_view_diagnosis(sw_terminal *terminal, const shapwise_record *record)
{
    sw_view_heading(terminal, record);
    sw_terminal_paragraph(terminal, SW_STYLE_BOLD, SW_INDENT,
                          sw_terminal_format(terminal, "Stand-ins of the %s baseline, for %s",
                                             sw_get_string(record->method, "baseline", "chosen"),
                                             record->output ? record->output : "the output"));
    sw_terminal_newline(terminal);
    if (record->n_features) {
        draw_findings(terminal, record);
        sw_terminal_newline(terminal);
    }
    sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT,
                          record->n_features ? key(terminal, record)
                                             : "There is nothing to diagnose.");
    sw_view_notes(terminal, record);
}
