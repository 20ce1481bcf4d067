/* Bars on either side of an axis. A bar is solid as far as its whole interval reaches, and shaded
 * across the interval: darker up to the value, lighter beyond it. */
#include <math.h>

#include "report/terminal.h"

enum { NARROWEST_PLOT = 14, WIDEST_PLOT = 48, NARROWEST_LABEL = 8 };
enum { NAME, DETAIL, VALUE, INTERVAL, N_COLUMNS };

typedef struct {
    size_t widths[N_COLUMNS];
    size_t left, right; /* the plot's cells on each side of the axis */
    double step;        /* the value of one cell */
} layout;

static double finite_or_zero(double number)
{
    return isfinite(number) ? number : 0;
}

/* How far the bars reach from the axis, on the side that `sign` gives. */
static double reach(const sw_bar *bars, size_t count, double sign)
{
    double most = 0;

    for (const sw_bar *bar = bars; bar < bars + count; bar++)
        most = fmax(fmax(most, finite_or_zero(sign * bar->value)),
                    fmax(finite_or_zero(sign * bar->low), finite_or_zero(sign * bar->high)));
    return most;
}

static const char *interval_text(sw_terminal *terminal, const sw_bar *bar, double largest)
{
    if (isnan(bar->low) || isnan(bar->high))
        return "";

    const double width = bar->high - bar->low;

    return sw_terminal_format(
        terminal, "%s to %s %s", sw_terminal_number(terminal, bar->low, largest, width, true),
        sw_terminal_number(terminal, bar->high, largest, width, true), bar->reversed ? "↔" : " ");
}

static void fill_row(sw_terminal *terminal, const sw_bar *bar, double largest, sw_cell *row)
{
    const bool unsure = sw_spans_zero(bar->low, bar->high), faint = unsure || bar->value == 0;

    row[NAME] = (sw_cell){bar->name, faint ? SW_STYLE_DIM : SW_STYLE_PLAIN};
    row[DETAIL] = (sw_cell){bar->detail, SW_STYLE_DIM};
    row[VALUE].text =
        sw_terminal_format(terminal, "%s%s", unsure ? "~ " : "",
                           sw_terminal_number(terminal, bar->value, largest, 0, true));
    row[VALUE].style = faint ? SW_STYLE_DIM : bar->value > 0 ? SW_STYLE_RAISES : SW_STYLE_LOWERS;
    row[INTERVAL] = (sw_cell){interval_text(terminal, bar, largest), SW_STYLE_DIM};
}

static size_t text_width(const size_t widths[N_COLUMNS])
{
    size_t total = SW_INDENT;

    for (size_t c = 0; c < N_COLUMNS; c++)
        total += widths[c] ? widths[c] + (c == INTERVAL ? 0 : SW_GAP) : 0;
    return total;
}

/* Cuts the labels until the plot fits. On a very narrow terminal the plot goes instead. */
static size_t fit_columns(const sw_terminal *terminal, const sw_cell *cells, size_t n_rows,
                          size_t widths[N_COLUMNS])
{
    for (size_t c = 0; c < N_COLUMNS; c++)
        widths[c] = sw_min_size(sw_column_width(cells, n_rows, N_COLUMNS, c), terminal->width);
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

static void place_axis(double left, double right, size_t room, layout *plot)
{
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

static void draw_cells(sw_terminal *terminal, const sw_cell *row, const layout *plot)
{
    sw_terminal_pad_to(terminal, SW_INDENT);
    for (size_t c = 0; c < N_COLUMNS; c++) {
        if (!plot->widths[c])
            continue;
        sw_terminal_cell(terminal, row[c].style, row[c].text ? row[c].text : "", plot->widths[c],
                         c >= VALUE);
        sw_terminal_pad_to(terminal, terminal->column + (c == INTERVAL ? 0 : SW_GAP));
    }
}

static void draw_bar(sw_terminal *terminal, const sw_bar *bar, const sw_cell *row,
                     const layout *plot)
{
    draw_cells(terminal, row, plot);
    if (plot->left || plot->right) {
        sw_terminal_pad_to(terminal, terminal->column + (plot->widths[INTERVAL] ? 1 : 0));
        draw_side(terminal, bar, plot, -1, row[VALUE].style);
        sw_terminal_text(terminal, SW_STYLE_DIM, "│");
        draw_side(terminal, bar, plot, 1, row[VALUE].style);
    }
    sw_terminal_newline(terminal);
    for (size_t c = NAME; c <= DETAIL; c++)
        sw_terminal_spell_out(terminal, row[c].text, plot->widths[c]);
}

void sw_view_bars(sw_terminal *terminal, const char *const titles[4], const sw_bar *bars,
                  size_t count)
{
    const double left = reach(bars, count, -1), right = reach(bars, count, 1);
    sw_cell *cells = sw_arena_alloc(&terminal->arena, count + 1, N_COLUMNS * sizeof *cells);
    layout plot = {0};

    if (!cells)
        return;
    for (size_t c = 0; c < N_COLUMNS; c++)
        cells[c] = (sw_cell){c == INTERVAL ? NULL : titles[c], SW_STYLE_DIM};
    for (size_t i = 0; i < count; i++)
        fill_row(terminal, &bars[i], fmax(left, right), cells + (i + 1) * N_COLUMNS);
    if (sw_column_width(cells, count + 1, N_COLUMNS, INTERVAL))
        cells[INTERVAL].text = sw_terminal_format(terminal, "%s  ", titles[INTERVAL]);
    place_axis(left, right, fit_columns(terminal, cells, count + 1, plot.widths), &plot);
    draw_cells(terminal, cells, &plot);
    sw_terminal_newline(terminal);
    for (size_t i = 0; i < count; i++)
        draw_bar(terminal, &bars[i], cells + (i + 1) * N_COLUMNS, &plot);
}
