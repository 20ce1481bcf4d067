/* One output's summary: the features' sizes as bars, beside their means. */
#include <inttypes.h>
#include <math.h>

#include "report/terminal.h"

enum { MOST_FEATURES = 30, WIDEST_BAR = 20, NARROWEST_BAR = 4 };
enum { NAME, ROWS, MEAN, MEAN_SE, ENDS, SIZE, SIZE_SE, BAR, N_COLUMNS };

static sw_cell error_cell(sw_terminal *terminal, const sw_moments *moments, double largest)
{
    const char *se = sw_terminal_number(terminal, sw_moments_se(moments), largest, 0, false);

    return (sw_cell){moments->count > 1 ? sw_terminal_format(terminal, "±%s", se) : NULL,
                     SW_STYLE_DIM};
}

static const char *bar_text(sw_terminal *terminal, double share, size_t width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const char full[] = "████████████████████";
    const size_t length = share > 0 && share <= 1 ? (size_t)(share * 8 * (double)width) : 0;

    _Static_assert(sizeof full - 1 == WIDEST_BAR * (sizeof "█" - 1), "a block for each column");
    return sw_terminal_format(terminal, "%.*s%s", (int)(length / 8 * (sizeof "█" - 1)), full,
                              eighths[length % 8]);
}

static void fill_row(sw_terminal *terminal, const sw_summary_feature *feature, double largest,
                     sw_cell row[N_COLUMNS])
{
    const double mean = sw_summary_mean(&feature->value), size = sw_summary_mean(&feature->size);
    const sw_summary_ends ends = sw_summary_mean_ends(feature);
    const double width = ends.high - ends.low;

    row[NAME].text = feature->unknown
                         ? sw_terminal_format(terminal, "%s " SW_UNKNOWN_MARK, feature->name)
                         : feature->name;
    row[MEAN] =
        (sw_cell){sw_terminal_number(terminal, mean, largest, 0, true), mean > 0   ? SW_STYLE_RAISES
                                                                        : mean < 0 ? SW_STYLE_LOWERS
                                                                                   : SW_STYLE_DIM};
    row[MEAN_SE] = error_cell(terminal, &feature->value, largest);
    if (ends.low < ends.high)
        row[ENDS] = (sw_cell){
            sw_terminal_format(terminal, "%s to %s%s",
                               sw_terminal_number(terminal, ends.low, largest, width, true),
                               sw_terminal_number(terminal, ends.high, largest, width, true),
                               ends.reversed ? " reversed" : ""),
            SW_STYLE_DIM};
    row[SIZE].text = sw_terminal_number(terminal, size, largest, 0, false);
    row[SIZE_SE] = error_cell(terminal, &feature->size, largest);
}

/* The bars give way to the names. */
static size_t bar_width(const sw_terminal *terminal, const sw_cell *cells, size_t n_rows)
{
    size_t used = SW_INDENT;

    for (size_t c = 0; c < BAR; c++) {
        const size_t width = sw_column_width(cells, n_rows, N_COLUMNS, c);

        used += width ? SW_GAP + width : 0;
    }
    return sw_min_size(WIDEST_BAR, sw_max_size(used + NARROWEST_BAR, terminal->width) - used);
}

static void draw_table(sw_terminal *terminal, const sw_summary_group *group, size_t shown,
                       const char *unit)
{
    sw_cell cells[MOST_FEATURES + 1][N_COLUMNS] = {
        {[NAME] = {unit, SW_STYLE_DIM},
         [ROWS] = {group->like.text ? "texts" : NULL, SW_STYLE_DIM},
         [MEAN] = {"mean", SW_STYLE_DIM},
         [SIZE] = {"size", SW_STYLE_DIM}}};
    double largest = 0;

    for (size_t i = 0; i < shown; i++)
        largest = fmax(largest, group->features[i].size.mean);
    for (size_t i = 0; i < shown; i++) {
        fill_row(terminal, &group->features[i], largest, cells[i + 1]);
        if (group->like.text)
            cells[i + 1][ROWS].text =
                sw_terminal_format(terminal, "%.0f", group->features[i].value.count);
        if (cells[i + 1][ENDS].text)
            cells[0][ENDS] = (sw_cell){"mean interval", SW_STYLE_DIM};
    }

    const size_t width = bar_width(terminal, (const sw_cell *)cells, shown + 1);

    for (size_t i = 0; i < shown; i++)
        cells[i + 1][BAR].text = bar_text(terminal, group->features[i].size.mean / largest, width);
    sw_terminal_table(terminal, "wrrrrrrl", (const sw_cell *)cells, shown + 1);
}

void sw_view_summary(sw_terminal *terminal, const sw_summary_group *group)
{
    const size_t shown = sw_min_size(group->count, MOST_FEATURES);
    const sw_wording wording = sw_summary_wording(group, &terminal->arena);
    const char *title = sw_terminal_format(
        terminal, "%s · %" PRIu64 " row%s",
        group->like.output ? sw_view_output(terminal, group->like.output) : "Summary",
        group->n_rows, group->n_rows == 1 ? "" : "s");

    sw_terminal_spell_out(terminal, title, sw_view_rule(terminal, title));
    draw_table(terminal, group, shown, wording.unit);
    if (shown < group->count)
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT,
                              sw_terminal_format(terminal,
                                                 "and %zu more, which the CSV format lists",
                                                 group->count - shown));
    sw_terminal_newline(terminal);
    if (group->notes)
        sw_view_remark(terminal, "Note:", group->notes);
    sw_terminal_paragraph(
        terminal, SW_STYLE_DIM, SW_INDENT,
        sw_terminal_format(
            terminal,
            "%s Size is the mean absolute value, and ± is a standard error over the rows.%s",
            wording.values, group->like.text ? " The order weighs size against frequency." : ""));
}
