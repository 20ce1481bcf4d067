/* From a row's cells to a network's inputs. */
#include <math.h>
#include <stdlib.h>

#include "amortized/trained.h"
#include "base/stats.h"

enum { MAX_FLAGS = 64, MAX_DEVIATIONS = 100, FEW_VALUES_A_RAMP = 3 };

/* Larger cells count as this, so that their squares stay finite. */
static const double largest_cell = 1e100;

/* A distinct value of a column. */
typedef struct {
    double value;
    size_t count;
} level;

typedef struct {
    sw_input *items;
    size_t count;
} input_list;

static int by_value(const void *a, const void *b)
{
    const double x = ((const level *)a)->value, y = ((const level *)b)->value;

    return (x > y) - (x < y);
}

static int commonest_first(const void *a, const void *b)
{
    const size_t x = ((const level *)a)->count, y = ((const level *)b)->count;

    return x == y ? by_value(a, b) : x < y ? 1 : -1;
}

static inline double clamp(double x, double low, double high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

static inline double read_cell(const sw_input *input, double cell)
{
    if (input->kind == SW_INPUT_CLAMP)
        return isnan(cell) ? input->centre : clamp(cell, input->low, input->high);
    return input->kind == SW_INPUT_EQUALS ? cell == input->low : isnan(cell) != 0;
}

/* Lists a column's distinct finite values in order, and returns their number. */
static size_t list_levels(const double *cells, size_t n_rows, size_t stride, level *levels,
                          size_t *n_missing)
{
    size_t count = 0, distinct = 0;

    *n_missing = 0;
    for (size_t r = 0; r < n_rows; r++) {
        const double cell = cells[r * stride];

        *n_missing += isnan(cell) != 0;
        if (isfinite(cell)) /* adding zero turns -0 into 0, which keeps the order unique */
            levels[count++] = (level){clamp(cell, -largest_cell, largest_cell) + 0.0, 1};
    }
    qsort(levels, count, sizeof *levels, by_value);
    for (size_t i = 0; i < count; i++) {
        if (distinct && levels[distinct - 1].value == levels[i].value)
            levels[distinct - 1].count++;
        else
            levels[distinct++] = levels[i];
    }
    return distinct;
}

static sw_moments moments_of(const sw_input *input, const level *levels, size_t distinct)
{
    sw_moments moments = {0};

    for (size_t i = 0; i < distinct; i++)
        for (size_t copy = 0; copy < levels[i].count; copy++)
            sw_moments_add(&moments, read_cell(input, levels[i].value));
    return moments;
}

static void add_centred(input_list *list, sw_input input, const level *levels, size_t distinct)
{
    input.centre = moments_of(&input, levels, distinct).mean;
    if (isfinite(input.gain)) /* a subnormal spread has no inverse */
        list->items[list->count++] = input;
}

static void add_standardised(input_list *list, const level *levels, size_t distinct)
{
    const sw_input whole = {.low = -largest_cell, .high = largest_cell};
    const sw_moments moments = moments_of(&whole, levels, distinct);
    const double deviation = sqrt(moments.squares / moments.count);

    add_centred(list,
                (sw_input){.low = moments.mean - MAX_DEVIATIONS * deviation,
                           .high = moments.mean + MAX_DEVIATIONS * deviation,
                           .gain = 1 / deviation},
                levels, distinct);
}

static void add_flags(input_list *list, level *levels, size_t distinct)
{
    qsort(levels, distinct, sizeof *levels, commonest_first);
    for (size_t i = 0; i < sw_min_size(distinct, MAX_FLAGS); i++)
        add_centred(list, (sw_input){.kind = SW_INPUT_EQUALS, .low = levels[i].value, .gain = 1},
                    levels, distinct);
}

/* A value weighs the root of its count, so that a column of mostly zeros still gets knots among its
 * other values. With few values, which may well be a category's codes, each is a knot. */
static void add_ramps(input_list *list, const level *levels, size_t distinct, size_t ramps)
{
    double left = 0, taken = 0, low = levels[0].value;

    if (distinct <= FEW_VALUES_A_RAMP * ramps)
        ramps = distinct - 1;
    for (size_t i = 1; i < distinct; i++)
        left += sqrt((double)levels[i].count);
    for (size_t i = 1; i < distinct; i++) {
        const double high = levels[i].value;

        taken += sqrt((double)levels[i].count);
        if (distinct - i <= ramps || (ramps > 1 && taken * (double)ramps >= left)) {
            add_centred(list, (sw_input){.low = low, .high = high, .gain = 1 / (high - low)},
                        levels, distinct);
            left -= taken;
            taken = 0;
            low = high;
            ramps--;
        }
    }
}

static sw_seen add_column(input_list *list, const sw_column *column, level *levels, size_t distinct,
                          double missing_share, size_t ramps)
{
    const sw_seen seen = {distinct ? levels[0].value : 1, distinct ? levels[distinct - 1].value : 0,
                          missing_share > 0};

    if (distinct > 1 && ramps == 0)
        add_standardised(list, levels, distinct);
    else if (distinct > 1 && column->categorical)
        add_flags(list, levels, distinct);
    else if (distinct > 1)
        add_ramps(list, levels, distinct, ramps);
    if (distinct > 0 && missing_share > 0)
        list->items[list->count++] =
            (sw_input){.kind = SW_INPUT_MISSING, .centre = missing_share, .gain = 1};
    return seen;
}

sw_row_encoding sw_encoding_fit(const sw_signature *signature, const double *cells, size_t n_rows,
                                size_t ramps, sw_arena *arena)
{
    const size_t n = signature->n_columns,
                 most = sw_max_size(FEW_VALUES_A_RAMP * ramps, MAX_FLAGS) + 1;
    input_list list = {sw_arena_alloc(arena, n, most * sizeof(sw_input)), 0};
    sw_seen *seen = sw_arena_alloc(arena, n, sizeof *seen);
    level *levels = sw_arena_alloc(arena, n_rows, sizeof *levels);
    sw_row_encoding encoding = {.n_columns = n, .inputs = list.items, .seen = seen};

    if (arena->failed)
        return encoding;
    for (size_t c = 0; c < n; c++) {
        size_t n_missing;
        const size_t distinct = list_levels(cells + c, n_rows, n, levels, &n_missing);
        const size_t first = list.count;

        seen[c] = add_column(&list, &signature->columns[c], levels, distinct,
                             (double)n_missing / (double)n_rows, ramps);
        if (signature->columns[c].unused)
            list.count = first;
        for (size_t i = first; i < list.count; i++)
            list.items[i].column = (uint32_t)c;
    }
    encoding.n_inputs = list.count;
    sw_encoding_index(&encoding, arena);
    return encoding;
}

void sw_encoding_index(sw_row_encoding *encoding, sw_arena *arena)
{
    size_t *first = sw_arena_alloc(arena, encoding->n_columns + 1, sizeof *first);

    if (!first)
        return;
    for (size_t i = 0; i < encoding->n_inputs; i++)
        first[encoding->inputs[i].column + 1]++;
    encoding->n_varying = 0;
    for (size_t c = 0; c < encoding->n_columns; c++) {
        encoding->n_varying += first[c + 1] > 0;
        first[c + 1] += first[c];
    }
    encoding->first_input = first;
}

void sw_encode(const sw_row_encoding *encoding, const double *cells, const uint8_t *mask,
               float *encoded)
{
    float *present = encoded + encoding->n_inputs;

    for (size_t c = 0; c < encoding->n_columns; c++)
        present[c] = (float)((!mask || mask[c]) & sw_column_varies(encoding, c));
    for (size_t i = 0; i < encoding->n_inputs; i++) {
        const sw_input *input = &encoding->inputs[i];
        const double centred = read_cell(input, cells[input->column]) - input->centre;

        encoded[i] = (float)(centred * input->gain) * present[input->column];
    }
}

bool sw_is_unfamiliar(const sw_row_encoding *encoding, size_t column, double cell)
{
    const sw_seen *seen = &encoding->seen[column];
    const size_t first = encoding->first_input[column], end = encoding->first_input[column + 1];
    const double margin = (seen->most - seen->least) / 2;

    if (isnan(cell))
        return seen->missing == 0;
    if (first == end || encoding->inputs[first].kind != SW_INPUT_EQUALS)
        return cell < seen->least - margin || cell > seen->most + margin;
    for (size_t i = first; i < end; i++)
        if (encoding->inputs[i].kind == SW_INPUT_EQUALS && cell == encoding->inputs[i].low)
            return false;
    return true;
}
