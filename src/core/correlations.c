#include "core/correlations.h"

#include <math.h>

/* A correlation is an estimate too, so it may cancel only so much of two errors. */
static const double MOST_CANCELLING = 0.75;

double sw_correlation(const sw_correlations *known, size_t feature, size_t other)
{
    for (size_t a = 1; a < known->count; a++)
        for (size_t b = 0; b < a; b++)
            if ((known->features[a] == feature && known->features[b] == other) ||
                (known->features[a] == other && known->features[b] == feature))
                return known->between[a][b];
    return NAN;
}

const shapwise_value *sw_correlations_build(const sw_correlations *known, sw_arena *arena)
{
    sw_builder details = {0};

    if (known->count < 2)
        return NULL;
    sw_open_object(&details, "correlations");
    sw_open_list(&details, "features");
    for (size_t a = 0; a < known->count; a++)
        sw_put_count(&details, NULL, known->features[a]);
    sw_close(&details);
    sw_open_list(&details, "values");
    for (size_t a = 1; a < known->count; a++)
        for (size_t b = 0; b < a; b++)
            sw_put_number(&details, NULL, round(100 * known->between[a][b]) / 100);
    sw_close(&details);
    sw_close(&details);
    return sw_build(&details, arena);
}

sw_correlations sw_correlations_read(const shapwise_value *interval_details)
{
    const shapwise_value *stored = sw_get(interval_details, "correlations");
    const shapwise_value *features = sw_get(stored, "features"), *values = sw_get(stored, "values");
    shapwise_member feature = {0}, value = {0};
    sw_correlations known = {0};

    while (known.count < SW_MOST_CORRELATED && shapwise_value_next(features, &feature)) {
        const double position = shapwise_value_number(feature.value);

        if (!(position >= 0 && position <= UINT32_MAX))
            return (sw_correlations){0};
        for (size_t b = 0; b < known.count; b++) {
            if (!shapwise_value_next(values, &value) ||
                !(fabs(shapwise_value_number(value.value)) <= 1))
                return (sw_correlations){0};
            known.between[known.count][b] = shapwise_value_number(value.value);
        }
        known.features[known.count++] = (size_t)position;
    }
    return known;
}

static double doubt_of_difference(sw_noisy a, sw_noisy b, double correlation)
{
    const double counted = isnan(correlation) ? -1 : fmin(correlation, MOST_CANCELLING);
    const double square = a.reach * a.reach + b.reach * b.reach - 2 * counted * a.reach * b.reach;

    return square == 0 ? 0 : sqrt(square) / fabs(a.value - b.value);
}

/* One is the larger in size if it leads both the other and its negative. */
double sw_order_doubt(sw_noisy a, sw_noisy b, double correlation, bool by_size)
{
    const double plain = doubt_of_difference(a, b, correlation);

    return by_size
               ? fmax(plain, doubt_of_difference(a, (sw_noisy){-b.value, b.reach}, -correlation))
               : plain;
}
