/* Evaluation records side by side: a table for each group of metrics. */
#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "report/terminal.h"

enum { MOST_METRICS = 3 };

static const double CLEAR_LEVEL = 0.95;

typedef struct {
    const char *key, *title;
} column;

typedef struct {
    const char *title;
    bool by_removal; /* otherwise all removals give the same numbers */
    size_t n_metrics;
    column metrics[MOST_METRICS];
} section;

static const section sections[] = {
    {"Faithfulness",
     true,
     3,
     {{"log_odds", "log-odds ↓"},
      {"comprehensiveness", "comprehens. ↑"},
      {"sufficiency", "sufficiency ↓"}}},
    {"Agreement with the reference",
     false,
     2,
     {{"spearman", "Spearman's rho ↑"}, {"overlap", "top overlap ↑"}}},
};

static double number_of(sw_terminal *terminal, const shapwise_value *line, const char *key,
                        const char *suffix)
{
    return sw_get_number(line, sw_terminal_format(terminal, "%s%s", key, suffix), NAN);
}

static sw_cell metric_cell(sw_terminal *terminal, const shapwise_value *line, const char *metric,
                           bool difference)
{
    const double value = number_of(terminal, line, metric, difference ? "_diff" : "");
    const double se = number_of(terminal, line, metric, difference ? "_diff_se" : "_se");
    const double texts =
        fmin(sw_get_number(line, "texts", 0), number_of(terminal, line, metric, "_texts"));
    const bool clear =
        difference && texts >= 2 && fabs(value) > sw_t_critical(CLEAR_LEVEL, texts - 1) * se;
    const char *text =
        isnan(value) ? "-" : sw_terminal_format(terminal, difference ? "%+.3f" : "%.3f", value);

    if (!isnan(se))
        text = sw_terminal_format(terminal, "%s%s ±%.3f", clear ? "*" : "", text, se);
    if (clear)
        return (sw_cell){text, SW_STYLE_BOLD};
    return (sw_cell){text, sw_get(line, "yardstick") ? SW_STYLE_DIM : SW_STYLE_PLAIN};
}

static bool has_metrics(sw_terminal *terminal, const section *part, const shapwise_value *line,
                        bool difference)
{
    for (size_t i = 0; i < part->n_metrics; i++)
        if (!isnan(number_of(terminal, line, part->metrics[i].key, difference ? "_diff" : "")))
            return true;
    return false;
}

static void fill_row(sw_terminal *terminal, const section *part, const shapwise_value *line,
                     const shapwise_value *above, bool difference, sw_cell *cells)
{
    const double top = sw_get_number(line, "top", NAN);

    if (top != sw_get_number(above, "top", NAN))
        cells[0].text = sw_terminal_format(terminal, "%g%%", top);
    cells[1] = (sw_cell){sw_get_string(line, "file", ""),
                         sw_get(line, "yardstick") ? SW_STYLE_DIM : SW_STYLE_PLAIN};
    for (size_t i = 0; i < part->n_metrics; i++)
        cells[2 + i] = metric_cell(terminal, line, part->metrics[i].key, difference);
}

static const char *title_of(sw_terminal *terminal, const section *part, const shapwise_value *line,
                            bool difference)
{
    const char *title = part->title;

    if (difference)
        return sw_terminal_format(terminal, "Difference from %s, text by text",
                                  sw_get_string(line, "versus", ""));
    if (part->by_removal)
        title = sw_terminal_format(terminal, "%s, removing words by %s", title,
                                   sw_get_string(line, "remove", ""));
    if (sw_get(line, "index"))
        return sw_terminal_format(terminal, "Row %.0f (%s): %s", sw_get_number(line, "index", NAN),
                                  sw_get_string(line, "output", ""), title);

    const double texts =
        fmin(sw_get_number(line, "texts", NAN),
             number_of(terminal, line, part->metrics[part->n_metrics - 1].key, "_texts"));

    return sw_terminal_format(terminal, "%s (%.0f text%s)", title, texts, texts == 1 ? "" : "s");
}

static void draw_table(sw_terminal *terminal, const section *part, const shapwise_record *records,
                       size_t count, bool difference)
{
    const size_t n_columns = 2 + part->n_metrics;
    sw_cell *cells = sw_arena_alloc(&terminal->arena, count + 1, n_columns * sizeof *cells);
    const shapwise_value *first = NULL, *above = NULL;
    size_t n_rows = 1;

    for (size_t i = 0; cells && i < count; i++) {
        const shapwise_value *line = records[i].details;

        if (!has_metrics(terminal, part, line, difference))
            continue;
        fill_row(terminal, part, line, above, difference, cells + n_rows++ * n_columns);
        first = first ? first : line;
        above = line;
    }
    if (!first)
        return;
    cells[0] = (sw_cell){"top", SW_STYLE_DIM};
    cells[1] = (sw_cell){"file", SW_STYLE_DIM};
    for (size_t i = 0; i < part->n_metrics; i++)
        cells[2 + i] = (sw_cell){part->metrics[i].title, SW_STYLE_DIM};
    sw_terminal_paragraph(terminal, SW_STYLE_BOLD, difference ? SW_INDENT : 0,
                          title_of(terminal, part, first, difference));
    sw_terminal_table(terminal, sw_terminal_format(terminal, "%.*s", (int)n_columns, "rwrrr"),
                      cells, n_rows);
    sw_terminal_newline(terminal);
}

static bool share_row(const shapwise_value *a, const shapwise_value *b)
{
    return sw_get_number(a, "index", -1) == sw_get_number(b, "index", -1);
}

static bool share_table(const shapwise_value *a, const shapwise_value *b)
{
    return share_row(a, b) &&
           strcmp(sw_get_string(a, "remove", ""), sw_get_string(b, "remove", "")) == 0;
}

static void draw_tables(sw_terminal *terminal, const shapwise_record *records, size_t count)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && share_table(records[first].details, records[end].details))
            end++;

        const bool last_of_row =
            end == count || !share_row(records[first].details, records[end].details);

        for (size_t i = 0; i < SW_LENGTH(sections); i++) {
            if (!sections[i].by_removal && !last_of_row)
                continue;
            draw_table(terminal, &sections[i], records + first, end - first, false);
            if (!sw_get(records[first].details, "index"))
                draw_table(terminal, &sections[i], records + first, end - first, true);
        }
    }
}

static void draw_key(sw_terminal *terminal, const shapwise_record *records, size_t count)
{
    static const char metrics[] =
        "Arrows point to the better. Log-odds and comprehensiveness show how far the prediction "
        "falls without the top words; sufficiency, how far it falls with them alone. The floor "
        "ranks words at random, and a ceiling searches for the best.";
    static const char errors[] = "± is a standard error over texts, and * marks a difference whose "
                                 "95% interval leaves out zero.";

    sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, metrics);
    if (sw_get_number(records[0].details, "texts", 0) >= 2)
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT, errors);
    for (size_t i = 0; i < count; i++) {
        const shapwise_value *notes = sw_get(records[i].details, "notes");

        for (shapwise_member at = {0}; shapwise_value_next(notes, &at);)
            if (shapwise_value_text(at.value, NULL))
                sw_terminal_paragraph(terminal, SW_STYLE_WARNING, SW_INDENT,
                                      shapwise_value_text(at.value, NULL));
    }
}

void sw_view_evaluation(sw_terminal *terminal, const shapwise_record *records, size_t count)
{
    draw_tables(terminal, records, count);
    draw_key(terminal, records, count);
}
