/* Bars on either side of an axis. A bar is solid as far as its whole interval reaches, and shaded
 * across the interval: darker up to the value, lighter beyond it. */
#include <math.h>

#include "report/terminal.h"

enum { GAP = 2, NARROWEST_PLOT = 14, WIDEST_PLOT = 48, NARROWEST_LABEL = 8 };
enum { NAME, DETAIL, VALUE, INTERVAL, N_COLUMNS };

typedef struct {
    size_t widths[N_COLUMNS];
    size_t left, right; /* the plot's cells on each side of the axis */
    double step;        /* the value of one cell */
} layout;

typedef struct {
    const char *cells[N_COLUMNS];
} line;

static double finite_or_zero(double number)
{
    return isfinite(number) ? number : 0;
}

static double reach(const sw_bar *bar, double sign)
{
    return fmax(fmax(0, finite_or_zero(sign * bar->value)),
                fmax(finite_or_zero(sign * bar->low), finite_or_zero(sign * bar->high)));
}

static const char *interval_text(sw_terminal *terminal, const sw_bar *bar, double largest)
{
    if (isnan(bar->low) || isnan(bar->high))
        return "";

    const double width = bar->high - bar->low;

    return sw_terminal_format(
        terminal, "%s to %s %s", sw_terminal_finely(terminal, bar->low, largest, width, true),
        sw_terminal_finely(terminal, bar->high, largest, width, true), bar->reversed ? "↔" : " ");
}

/* The titles, then the bars. */
static line *make_lines(sw_terminal *terminal, const sw_bar_titles *titles, const sw_bar *bars,
                        size_t count)
{
    line *lines = sw_arena_alloc(&terminal->arena, count + 1, sizeof *lines);
    double largest = 0;

    if (!lines)
        return NULL;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fmax(reach(&bars[i], 1), reach(&bars[i], -1)));
    lines[0] = (line){{titles->name, titles->detail, titles->value}};
    for (size_t i = 0; i < count; i++) {
        const sw_bar *bar = &bars[i];
        const char *value =
            sw_terminal_format(terminal, "%s%s", sw_spans_zero(bar->low, bar->high) ? "~ " : "",
                               sw_terminal_number(terminal, bar->value, largest, true));

        lines[i + 1] =
            (line){{bar->name, bar->detail, value, interval_text(terminal, bar, largest)}};
        if (titles->interval && *lines[i + 1].cells[INTERVAL])
            lines[0].cells[INTERVAL] = sw_terminal_format(terminal, "%s  ", titles->interval);
    }
    return lines;
}

static size_t text_width(const size_t widths[N_COLUMNS])
{
    size_t total = SW_INDENT;

    for (size_t c = 0; c < N_COLUMNS; c++)
        total += widths[c] ? widths[c] + (c == INTERVAL ? 0 : GAP) : 0;
    return total;
}

/* Cuts the labels until the plot fits. On a very narrow terminal the plot goes instead. */
static size_t fit_columns(const sw_terminal *terminal, const line *lines, size_t n_lines,
                          size_t widths[N_COLUMNS])
{
    for (size_t i = 0; i < n_lines; i++)
        for (size_t c = 0; c < N_COLUMNS; c++)
            if (lines[i].cells[c])
                widths[c] = sw_max_size(
                    widths[c], sw_min_size(sw_terminal_width(lines[i].cells[c]), terminal->width));
    while (text_width(widths) + sw_max_size(NARROWEST_PLOT, terminal->width / 5) >
           terminal->width) {
        size_t *wider = &widths[widths[DETAIL] >= widths[NAME] ? DETAIL : NAME];

        if (*wider <= NARROWEST_LABEL)
            break;
        --*wider;
    }
    if (text_width(widths) > terminal->width)
        widths[INTERVAL] = 0;
    return sw_min_size(terminal->width - sw_min_size(text_width(widths), terminal->width),
                       WIDEST_PLOT);
}

static void place_axis(const sw_bar *bars, size_t count, size_t room, layout *plot)
{
    double left = 0, right = 0;

    for (size_t i = 0; i < count; i++) {
        left = fmax(left, reach(&bars[i], -1));
        right = fmax(right, reach(&bars[i], 1));
    }
    plot->step = room < NARROWEST_PLOT / 2 ? 0 : (left + right) / (double)(room - 3);
    if (isnormal(plot->step)) {
        plot->left = (size_t)ceil(left / plot->step);
        plot->right = (size_t)ceil(right / plot->step);
    }
}

/* The symbol for the `number`th cell from the axis, on the side that `sign` gives. */
static const char *symbol(const sw_bar *bar, double sign, size_t number, double step)
{
    static const char *const eighths[] = {"▏", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    const bool ranged = bar->low < bar->high;
    const double value = sign * bar->value / step - (double)number; /* in cells, from this one */
    const double near =
        ranged ? fmin(sign * bar->low, sign * bar->high) / step - (double)number : value;
    const double far =
        ranged ? fmax(sign * bar->low, sign * bar->high) / step - (double)number : value;

    if (near >= 0.5 && (far - near >= 1 || value >= 1))
        return "█";
    if (far >= 0.5 && (far - near >= 1 || sw_spans_zero(bar->low, bar->high)))
        return value >= 0.5 ? "▒" : "░";
    if (!(value > 0.02) || sw_spans_zero(bar->low, bar->high))
        return " ";
    if (value >= 1)
        return "█";
    if (sign > 0)
        return eighths[(size_t)(value * 8)];
    return value > 0.75 ? "█" : value > 0.3 ? "▐" : "▕";
}

static void draw_side(sw_terminal *terminal, const sw_bar *bar, const layout *plot, double sign,
                      sw_style style)
{
    const size_t count = sign > 0 ? plot->right : plot->left;
    sw_buffer cells = {0};

    for (size_t i = 0; i < count; i++)
        sw_buffer_add_text(&cells, symbol(bar, sign, sign > 0 ? i : count - 1 - i, plot->step));
    while (sign > 0 && cells.size && cells.bytes[cells.size - 1] == ' ')
        sw_buffer_truncate(&cells, cells.size - 1);
    sw_terminal_text(terminal, style, sw_buffer_text(&cells));
    terminal->arena.failed |= cells.failed;
    sw_buffer_free(&cells);
}

static void draw_cells(sw_terminal *terminal, const line *row, const layout *plot,
                       const sw_style styles[N_COLUMNS])
{
    sw_terminal_pad_to(terminal, SW_INDENT);
    for (size_t c = 0; c < N_COLUMNS; c++) {
        if (!plot->widths[c])
            continue;
        sw_terminal_cell(terminal, styles[c], row->cells[c] ? row->cells[c] : "", plot->widths[c],
                         c >= VALUE);
        sw_terminal_pad_to(terminal, terminal->column + (c == INTERVAL ? 0 : GAP));
    }
}

static void draw_bar(sw_terminal *terminal, const sw_bar *bar, const line *row, const layout *plot)
{
    const bool faint = sw_spans_zero(bar->low, bar->high) || bar->value == 0;
    const sw_style ink = faint ? SW_STYLE_DIM : bar->value > 0 ? SW_STYLE_RAISES : SW_STYLE_LOWERS;

    draw_cells(
        terminal, row, plot,
        (sw_style[]){faint ? SW_STYLE_DIM : SW_STYLE_PLAIN, SW_STYLE_DIM, ink, SW_STYLE_DIM});
    if (plot->left || plot->right) {
        sw_terminal_pad_to(terminal, terminal->column + (plot->widths[INTERVAL] ? 1 : 0));
        draw_side(terminal, bar, plot, -1, ink);
        sw_terminal_text(terminal, SW_STYLE_DIM, "│");
        draw_side(terminal, bar, plot, 1, ink);
    }
    sw_terminal_newline(terminal);
    for (size_t c = NAME; c <= DETAIL; c++)
        sw_terminal_spell_out(terminal, row->cells[c], plot->widths[c]);
}

void sw_view_bars(sw_terminal *terminal, const sw_bar_titles *titles, const sw_bar *bars,
                  size_t count)
{
    const line *lines = make_lines(terminal, titles, bars, count);
    layout plot = {0};

    if (!lines)
        return;
    place_axis(bars, count, fit_columns(terminal, lines, count + 1, plot.widths), &plot);
    draw_cells(terminal, lines, &plot,
               (sw_style[]){SW_STYLE_DIM, SW_STYLE_DIM, SW_STYLE_DIM, SW_STYLE_DIM});
    sw_terminal_newline(terminal);
    for (size_t i = 0; i < count; i++)
        draw_bar(terminal, &bars[i], &lines[i + 1], &plot);
}
