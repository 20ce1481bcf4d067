#include "trees/forest/recipe.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"
#include "trees/forest/builder.h"

/* Files hold these numbers. The functions of one argument follow, in the order of `functions`. */
typedef enum {
    OP_ADD,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_CLIP,
    OP_REPLACE,
    OP_REQUIRE,
    OP_LOOK_UP,
    OP_INTERPOLATE,
    OP_SPLINE,
    OP_FUNCTION
} operation_kind;

enum { MOST_DEGREE = 15 };

static double to_float32(double x)
{
    return (float)x;
}

static double normal_quantile(double p)
{
    const double level = fabs(2 * p - 1);

    if (level > 0 && level < 1)
        return copysign(sw_t_critical(level, INFINITY), p - 0.5);
    return level == 0 ? 0 : level == 1 ? copysign(INFINITY, p - 0.5) : NAN;
}

static double (*const functions[])(double) = {
    to_float32, fabs,  floor, ceil,  trunc, rint, sqrt, cbrt, exp,   expm1,
    log,        log1p, log2,  log10, sin,   cos,  atan, tanh, asinh, normal_quantile};

/* How many of the ascending `knots` are at most x. */
static size_t rank(const double *knots, size_t count, double x)
{
    size_t low = 0;

    while (low < count) {
        const size_t middle = (low + count) / 2;

        if (knots[middle] <= x)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* `numbers` has the results for a missing and for any other cell, the keys, and their results. */
static double look_up(const double *numbers, size_t n_keys, double x)
{
    const double *keys = numbers + 2;
    const size_t after = rank(keys, n_keys, x);

    return after > 0 && keys[after - 1] == x ? keys[n_keys + after - 1] : numbers[!isnan(x)];
}

/* numpy.interp */
static double interpolate(const double *xs, size_t count, double x)
{
    const double *ys = xs + count;
    const size_t after = rank(xs, count, x), at = after - 1;

    if (after == 0)
        return isnan(x) ? x : ys[0];
    if (after == count || xs[at] == x)
        return ys[at];
    return (ys[after] - ys[at]) / (xs[after] - xs[at]) * (x - xs[at]) + ys[at];
}

/* De Boor's recursion, for n coefficients after n + degree + 1 knots. The end pieces go on. */
static double spline(size_t degree, const double *knots, size_t n, double x)
{
    const size_t piece = degree + rank(knots + degree + 1, n - degree - 1, x);
    double basis[MOST_DEGREE + 1] = {1}, sum = 0;

    for (size_t j = 1; j <= degree; j++) {
        double carried = 0;

        for (size_t i = 1; i <= j; i++) {
            const double high = knots[piece + i], low = knots[piece + i - j];
            const double share = high == low ? 0 : basis[i - 1] / (high - low);

            basis[i - 1] = carried + share * (high - x);
            carried = share * (x - low);
        }
        basis[j] = carried;
    }
    for (size_t i = 0; i <= degree; i++)
        sum += knots[n + 1 + piece + i] * basis[i];
    return isnan(x) ? x : sum;
}

static double operate(const sw_operation *operation, const double *numbers, const double *slots)
{
    const size_t count = (size_t)operation->count;
    const double x = slots[operation->input], y = count ? numbers[0] : slots[operation->other];

    switch (operation->kind) {
    case OP_ADD:
        return x + y;
    case OP_MULTIPLY:
        return x * y;
    case OP_DIVIDE:
        return x / y;
    case OP_REMAINDER:
        return fmod(x, y) + (fmod(x, y) < 0 ? y : 0);
    case OP_CLIP:
        return x < numbers[0] ? numbers[0] : x > numbers[1] ? numbers[1] : x;
    case OP_REPLACE:
        return x == numbers[0] || (isnan(x) && isnan(numbers[0])) ? numbers[1] : x;
    case OP_REQUIRE:
        return x;
    case OP_LOOK_UP:
        return look_up(numbers, count / 2 - 1, x);
    case OP_INTERPOLATE:
        return interpolate(numbers, count / 2, x);
    case OP_SPLINE:
        return spline((size_t)y, numbers + 1, (count - (size_t)y) / 2 - 1, x);
    default:
        return functions[operation->kind - OP_FUNCTION](x);
    }
}

static size_t source_of(const sw_recipe *recipe, size_t n_sources, size_t slot)
{
    while (slot >= n_sources)
        slot = (size_t)recipe->operations[slot - n_sources].input;
    return slot;
}

size_t sw_recipe_apply(const sw_recipe *recipe, size_t n_sources, const double *sources,
                       double *slots, double *cells)
{
    const double *numbers = recipe->numbers;
    size_t refused = SIZE_MAX;

    memcpy(slots, sources, n_sources * sizeof *slots);
    memcpy(cells, sources, n_sources * sizeof *cells);
    for (size_t i = 0; i < recipe->n_operations; i++) {
        const sw_operation *operation = &recipe->operations[i];
        const double x = slots[n_sources + i] = operate(operation, numbers, slots);

        if (operation->kind == OP_REQUIRE && refused == SIZE_MAX &&
            (isnan(x) ? numbers[2] == 0 : x < numbers[0] || x > numbers[1]))
            refused = source_of(recipe, n_sources, n_sources + i);
        numbers += operation->count;
    }
    for (size_t j = 0; j < recipe->n_results; j++)
        cells[n_sources + j] = slots[recipe->results[j]];
    return refused;
}

static bool has_its_numbers(const sw_operation *operation, const double *numbers)
{
    const int32_t count = operation->count;

    switch (operation->kind) {
    case OP_CLIP:
    case OP_REPLACE:
        return count == 2;
    case OP_REQUIRE:
        return count == 3;
    case OP_LOOK_UP:
    case OP_INTERPOLATE:
        return count >= 2 && count % 2 == 0;
    case OP_SPLINE:
        for (int32_t degree = 0; count > 0 && degree <= MOST_DEGREE; degree++)
            if (numbers[0] == degree)
                return count >= 3 * degree + 4 && (count - degree) % 2 == 0;
        return false;
    default:
        return count <= (operation->kind < OP_CLIP);
    }
}

/* Fills sources[n_sources + n_operations] with the one column that each slot depends on. */
static bool is_valid(const sw_recipe *recipe, const sw_column *columns, size_t n_sources,
                     size_t *sources)
{
    size_t used = 0, n_slots = 0;

    for (; n_slots < n_sources; n_slots++) {
        if (columns[n_slots].derived)
            return false;
        sources[n_slots] = n_slots;
    }
    for (size_t i = 0; i < recipe->n_operations; i++) {
        const sw_operation *operation = &recipe->operations[i];
        const size_t input = (size_t)operation->input, other = (size_t)operation->other;

        if ((size_t)operation->kind >= OP_FUNCTION + SW_LENGTH(functions) || input >= n_slots ||
            other >= n_slots || sources[input] != sources[other] ||
            (size_t)operation->count > recipe->n_numbers - used ||
            !has_its_numbers(operation, recipe->numbers + used))
            return false;
        used += (size_t)operation->count;
        sources[n_slots++] = sources[input];
    }
    for (size_t j = 0; j < recipe->n_results; j++) {
        const sw_column *column = &columns[n_sources + j];
        const size_t slot = (size_t)recipe->results[j];

        if (slot >= n_slots || !column->derived || column->source != sources[slot])
            return false;
    }
    return used == recipe->n_numbers;
}

shapwise_status sw_recipe_copy(const sw_recipe *given, const sw_signature *signature,
                               sw_arena *arena, sw_recipe *copy, shapwise_error *error)
{
    if (given->n_results == 0 && given->n_operations == 0)
        return SHAPWISE_OK;

    const size_t n_sources = signature->n_columns - given->n_results;
    size_t *sources = sw_calloc(signature->n_columns + given->n_operations, sizeof *sources);

    if (!sources)
        return sw_no_memory(error);

    const bool valid = given->n_results > 0 && given->n_results < signature->n_columns &&
                       is_valid(given, signature->columns, n_sources, sources);

    sw_free(sources);
    if (!valid)
        return sw_damaged(error, "its pipeline's operations do not fit together");
    *copy = *given;
    copy->results = sw_arena_copy(arena, given->results, given->n_results, sizeof(int32_t));
    copy->operations =
        sw_arena_copy(arena, given->operations, given->n_operations, sizeof(sw_operation));
    copy->numbers = sw_arena_copy(arena, given->numbers, given->n_numbers, sizeof(double));
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}
