#include "trees/forest/linear.h"

#include <math.h>

#include "trees/forest/builder.h"

shapwise_status sw_linear_copy(const sw_linear_term *given, size_t n_scores, sw_column *columns,
                               size_t n_columns, sw_arena *arena, sw_linear_term *copy,
                               shapwise_error *error)
{
    const size_t count = given->count;

    for (size_t i = 0; i < n_scores * count; i++) {
        const size_t column = (size_t)given->columns[i % count];

        if (column >= n_columns)
            return sw_damaged(error, "a coefficient is for a column that the model lacks");
        if (!isfinite(given->weights[i]))
            return sw_fail(error, SHAPWISE_INVALID,
                           "a coefficient is not finite; training may have diverged");
        columns[column].unused &= given->weights[i] == 0;
        if (columns[column].derived)
            columns[columns[column].source].unused &= given->weights[i] == 0;
    }
    *copy =
        (sw_linear_term){count, sw_arena_copy(arena, given->columns, count, sizeof(int32_t)),
                         sw_arena_copy(arena, given->weights, n_scores * count, sizeof(double))};
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

double sw_linear_score(const sw_linear_term *linear, size_t score, const double *cells)
{
    double sum = 0;

    for (size_t i = 0; i < linear->count; i++)
        sum += linear->weights[score * linear->count + i] * cells[linear->columns[i]];
    return sum;
}

double sw_linear_reach(const sw_linear_term *linear, size_t score, const double *cells,
                       const double *means)
{
    double sum = 0;

    for (size_t i = 0; i < linear->count; i++)
        sum += fabs(linear->weights[score * linear->count + i]) *
               (fabs(cells[linear->columns[i]]) + fabs(means[i]));
    return sum;
}

const char *sw_linear_fault(const sw_linear_term *linear, const sw_signature *signature,
                            const double *cells, sw_arena *arena)
{
    for (size_t i = 0; i < linear->count; i++) {
        const double cell = cells[linear->columns[i]];

        if (isfinite(cell))
            continue;

        const sw_column *column = &signature->columns[linear->columns[i]];
        const char *fault = sw_arena_printf(
            arena, "column \"%s\" is %s%s, so the model has no prediction; give it a number",
            column->derived ? signature->columns[column->source].name : column->name,
            isnan(cell) ? "missing" : "infinite", column->derived ? " after the steps" : "");

        return fault ? fault : "";
    }
    return NULL;
}

shapwise_status sw_linear_means(const sw_linear_term *linear, const sw_signature *signature,
                                const double *cells, const double *weights, size_t n_rows,
                                sw_arena *arena, const double **means, shapwise_error *error)
{
    double *sums = sw_arena_alloc(arena, linear->count, sizeof *sums), total = 0;

    if (!sums)
        return sw_no_memory(error);

    /* Distances from the first row are summed, so a constant column's mean is its cell. */
    for (size_t row = 0; linear->count > 0 && row < n_rows; row++) {
        const double *own = cells + row * signature->n_columns, weight = weights ? weights[row] : 1;
        const char *fault = sw_linear_fault(linear, signature, own, arena);

        if (fault)
            return arena->failed
                       ? sw_no_memory(error)
                       : sw_fail(error, SHAPWISE_INVALID,
                                 "the background has a bad row, at index %zu: %s", row, fault);
        for (size_t i = 0; i < linear->count; i++)
            sums[i] += weight * (own[linear->columns[i]] - cells[linear->columns[i]]);
        total += weight;
    }
    for (size_t i = 0; i < linear->count; i++)
        sums[i] = cells[linear->columns[i]] + sums[i] / total;
    *means = sums;
    return SHAPWISE_OK;
}

void sw_linear_add_values(const sw_linear_term *linear, size_t score, const double *cells,
                          const double *means, const uint32_t *player, double *values)
{
    for (size_t i = 0; i < linear->count; i++)
        values[player[linear->columns[i]]] +=
            linear->weights[score * linear->count + i] * (cells[linear->columns[i]] - means[i]);
}
