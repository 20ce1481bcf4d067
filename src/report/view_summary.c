/* One group's summary: the features' means with their intervals, and their sizes as bars. For a
 * comparison, their changes. */
#include <inttypes.h>
#include <math.h>

#include "base/utf8.h"
#include "report/terminal.h"

enum {
    MOST_FEATURES = 30,
    MOST_TERMS = 200,
    MOST_EXAMPLES = 5,
    WIDEST_BAR = 20,
    NARROWEST_BAR = 4
};
enum { NAME, ROWS, BEFORE, AFTER, MEAN, FLAG, INTERVAL, ENDS, SIZE, SIZE_SE, BAR, N_COLUMNS };

static const char *bar_text(sw_terminal *terminal, double share, size_t width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const char full[] = "████████████████████";
    const size_t length = share > 0 && share <= 1 ? (size_t)(share * 8 * (double)width) : 0;

    _Static_assert(sizeof full - 1 == WIDEST_BAR * (sizeof "█" - 1), "a block for each column");
    return sw_terminal_format(terminal, "%.*s%s", (int)(length / 8 * (sizeof "█" - 1)), full,
                              eighths[length % 8]);
}

static sw_style style_of(const sw_test *test)
{
    if (test->estimate == 0 || sw_spans_zero(test->low, test->high))
        return SW_STYLE_DIM;
    return test->estimate > 0 ? SW_STYLE_RAISES : SW_STYLE_LOWERS;
}

static sw_cell range_cell(sw_terminal *terminal, sw_summary_ends ends, double largest)
{
    const double width = ends.high - ends.low;

    if (!(ends.low < ends.high))
        return (sw_cell){0};
    return (sw_cell){
        sw_terminal_format(terminal, "%s to %s%s",
                           sw_terminal_number(terminal, ends.low, largest, width, true),
                           sw_terminal_number(terminal, ends.high, largest, width, true),
                           ends.reversed ? " reversed" : ""),
        SW_STYLE_DIM};
}

/* What a line of the table shows. */
typedef struct {
    const sw_summary_feature *feature;
    const sw_change *change; /* or NULL */
    const sw_test *test;
    double length; /* of its bar */
} item;

static item item_at(const sw_summary_group *group, size_t i)
{
    const sw_change *change = group->before ? &group->changes[i] : NULL;
    const sw_summary_feature *feature = change ? change->after : &group->features[i];
    const sw_test *test = change ? &change->test : &feature->test;

    return (item){feature, change, test,
                  change || group->by_mean ? fabs(test->estimate) : feature->size.mean};
}

static void fill_change(sw_terminal *terminal, const sw_change *change, double largest,
                        sw_cell row[N_COLUMNS])
{
    const double before = change->before->value.count, after = change->after->value.count;

    if (change->measure == SW_SIZE)
        row[NAME].text = sw_terminal_format(terminal, "%s (size)", row[NAME].text);
    if (row[ROWS].text && before != after)
        row[ROWS].text = sw_terminal_format(terminal, "%.0f, %.0f", before, after);
    row[BEFORE].text = sw_terminal_number(terminal, sw_measure_of(change->before, change->measure),
                                          largest, 0, change->measure == SW_VALUE);
    row[AFTER].text = sw_terminal_number(terminal, sw_measure_of(change->after, change->measure),
                                         largest, 0, change->measure == SW_VALUE);
}

static void fill_row(sw_terminal *terminal, const sw_summary_group *group, item shown,
                     double largest, sw_cell row[N_COLUMNS])
{
    const sw_summary_feature *feature = shown.feature;
    const sw_test *test = shown.test;

    row[NAME].text = feature->unknown
                         ? sw_terminal_format(terminal, "%s " SW_UNKNOWN_MARK, feature->name)
                         : feature->name;
    if (group->like.text)
        row[ROWS].text = sw_terminal_format(terminal, "%.0f", feature->value.count);
    row[MEAN] =
        (sw_cell){sw_terminal_number(terminal, test->estimate, largest, 0, true), style_of(test)};
    row[FLAG] = (sw_cell){test->flagged ? "*" : NULL, SW_STYLE_WARNING};
    row[INTERVAL] = range_cell(terminal, (sw_summary_ends){test->low, test->high, false}, largest);
    if (shown.change)
        fill_change(terminal, shown.change, largest, row);
    if (shown.change || group->by_mean)
        return;
    if (!sw_chosen(group->like.interval, "sampling")) /* which the mean's own interval holds */
        row[ENDS] = range_cell(terminal, sw_summary_mean_ends(feature), largest);
    row[SIZE].text = sw_terminal_number(terminal, feature->size.mean, largest, 0, false);
    if (feature->size.count > 1)
        row[SIZE_SE] =
            (sw_cell){sw_terminal_format(terminal, "±%s",
                                         sw_terminal_number(terminal, sw_moments_se(&feature->size),
                                                            largest, 0, false)),
                      SW_STYLE_DIM};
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

static void draw_table(sw_terminal *terminal, const sw_summary_group *group, size_t shown)
{
    const char *const titles[N_COLUMNS] = {[NAME] = group->unit,
                                           [ROWS] = "texts",
                                           [BEFORE] = "before",
                                           [AFTER] = "after",
                                           [MEAN] = group->before ? "change" : "mean",
                                           [INTERVAL] = "interval",
                                           [ENDS] = "rows' intervals",
                                           [SIZE] = "size"};
    sw_cell(*cells)[N_COLUMNS] = sw_arena_alloc(&terminal->arena, shown + 1, sizeof *cells);
    double largest = 0;

    if (!cells || !shown)
        return;
    for (size_t i = 0; i < shown; i++)
        largest = fmax(largest, item_at(group, i).length);
    for (size_t i = 0; i < shown; i++) {
        const item own = item_at(group, i);

        fill_row(terminal, group, own, own.change && largest == 0 ? 1 : largest, cells[i + 1]);
        for (size_t c = 0; c < N_COLUMNS; c++)
            if (cells[i + 1][c].text)
                cells[0][c] = (sw_cell){titles[c], SW_STYLE_DIM};
    }

    const size_t width = bar_width(terminal, (const sw_cell *)cells, shown + 1);

    for (size_t i = 0; i < shown; i++)
        cells[i + 1][BAR].text = bar_text(terminal, item_at(group, i).length / largest, width);
    sw_terminal_table(terminal, "wrrrrlrrrrl", (const sw_cell *)cells, shown + 1);
}

/* The strongest example of each of the first flagged words. */
static void draw_examples(sw_terminal *terminal, const sw_summary_group *group, size_t shown)
{
    for (size_t i = 0, drawn = 0; i < shown && drawn < MOST_EXAMPLES; i++) {
        const item own = item_at(group, i);
        const sw_example *example = own.feature->examples;

        if (!own.test->flagged || !example->text)
            continue;

        const int start = (int)sw_utf8_skip(example->text, example->start);
        const int end = (int)sw_utf8_skip(example->text, example->end);

        if (drawn++ == 0)
            sw_terminal_newline(terminal);
        sw_terminal_pad_to(terminal, SW_INDENT);
        sw_terminal_text(terminal, SW_STYLE_DIM,
                         sw_terminal_format(terminal, "Row %" PRIu64 ":", example->index));
        sw_terminal_paragraph(terminal, SW_STYLE_PLAIN, terminal->column + 1,
                              sw_terminal_format(terminal, "%.*s[%.*s]%s", start, example->text,
                                                 end - start, example->text + start,
                                                 example->text + end));
    }
}

static const char *title_of(sw_terminal *terminal, const sw_summary_group *group)
{
    const char *earlier =
        group->before ? sw_terminal_format(terminal, "%" PRIu64 " → ", group->before->n_rows) : "";

    return sw_terminal_format(terminal, "%s%s%s · %s%" PRIu64 " row%s",
                              group->like.output ? sw_view_output(terminal, group->like.output)
                                                 : "Summary",
                              *group->title ? " · " : "", group->title, earlier, group->n_rows,
                              group->n_rows == 1 ? "" : "s");
}

void sw_view_summary(sw_terminal *terminal, const sw_summary_group *group)
{
    const size_t count = group->before ? group->n_changes : group->count;
    const size_t shown =
        sw_min_size(count, sw_chosen(group->unit, "term") ? MOST_TERMS : MOST_FEATURES);
    const char *title = title_of(terminal, group);

    sw_terminal_spell_out(terminal, title, sw_view_rule(terminal, title));
    draw_table(terminal, group, shown);
    if (shown < count)
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT,
                              sw_terminal_format(terminal,
                                                 "and %zu more, which the CSV format lists",
                                                 count - shown));
    draw_examples(terminal, group, shown);
    sw_terminal_newline(terminal);
    if (group->notes)
        sw_view_remark(terminal, "Note:", group->notes);
    if (count)
        sw_terminal_paragraph(terminal, SW_STYLE_DIM, SW_INDENT,
                              sw_terminal_format(terminal, "%s %s",
                                                 sw_summary_wording(group, &terminal->arena).values,
                                                 sw_summary_key(group, &terminal->arena)));
}
