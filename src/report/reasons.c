/* Choosing a row's reasons, and judging whether noise could change them. */
#include "report/reasons.h"

#include <math.h>
#include <string.h>

#include "core/correlations.h"

/* How strong a reason a feature could be, within its widened interval. */
typedef struct {
    double least, most;
} reach;

struct shapwise_reasons {
    sw_arena arena;
    size_t most;
    const char *by;
    double sign; /* of the values that count, or 0 for both */
    const shapwise_value *wording;

    sw_arena matched; /* the latest features' names, and their wording */
    size_t n_matched;
    const char **names, **texts;

    double level, widening; /* for `n_noisy` intervals, since the quantiles are slow */
    size_t n_noisy;

    shapwise_reason *items;
    reach *reaches;
    size_t item_capacity, reach_capacity;
};

shapwise_status shapwise_reasons_create(const shapwise_options *options, shapwise_reasons **reasons,
                                        shapwise_error *error)
{
    options = sw_default_options(options);
    if (!reasons)
        return sw_fail(error, SHAPWISE_USAGE, "reasons must not be NULL");
    if (!options->reasons)
        return sw_fail(error, SHAPWISE_USAGE,
                       "say how many reasons a row may have, as in --reasons 4");

    shapwise_reasons *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->most = options->reasons;
    made->sign =
        sw_chosen(options->reasons_by, "positive") - sw_chosen(options->reasons_by, "negative");
    made->by = made->sign > 0 ? "positive" : made->sign < 0 ? "negative" : "magnitude";

    const shapwise_status status =
        options->wording ? sw_wording_read(options, &made->arena, &made->wording, error)
                         : SHAPWISE_OK;

    if (status == SHAPWISE_OK)
        *reasons = made;
    else
        shapwise_reasons_free(made);
    return status;
}

const shapwise_value *shapwise_reasons_wording(const shapwise_reasons *reasons)
{
    return reasons ? reasons->wording : NULL;
}

void shapwise_reasons_free(shapwise_reasons *reasons)
{
    if (!reasons)
        return;
    sw_arena_free(&reasons->arena);
    sw_arena_free(&reasons->matched);
    sw_free(reasons->items);
    sw_free(reasons->reaches);
    sw_free(reasons);
}

/* A table's rows have the same names, so that this is done once. */
static shapwise_status match_wording(shapwise_reasons *reasons, const shapwise_record *record,
                                     shapwise_error *error)
{
    const size_t count = record->n_features;
    bool same = count == reasons->n_matched;

    for (size_t i = 0; same && i < count; i++)
        same = strcmp(record->names[i], reasons->names[i]) == 0;
    if (same)
        return SHAPWISE_OK;
    sw_arena_free(&reasons->matched);
    reasons->names = sw_arena_strings(&reasons->matched, record->names, count);
    reasons->texts = sw_arena_alloc(&reasons->matched, count, sizeof *reasons->texts);

    const shapwise_status status =
        reasons->matched.failed ? sw_no_memory(error)
                                : sw_wording_match(reasons->wording, record, reasons->texts, error);

    reasons->n_matched = status == SHAPWISE_OK ? count : 0;
    return status;
}

/* Values come from differences of scores, so what is smaller than this is no effect. */
static double rounding_of(const shapwise_record *record)
{
    double sum = isfinite(record->base) ? fabs(record->base) : 0;

    for (size_t i = 0; i < record->n_features; i++)
        sum += isfinite(record->values[i]) ? fabs(record->values[i]) : 0;
    return 1e-14 * sum;
}

static double strength(const shapwise_reasons *reasons, double value)
{
    return reasons->sign ? reasons->sign * value : fabs(value);
}

/* Puts the strongest first, and of equals the earlier. Returns how many there are. */
static size_t rank(shapwise_reasons *reasons, const shapwise_record *record, double rounding)
{
    shapwise_reason *items = reasons->items;
    const double *values = record->values;
    double to_beat = rounding;
    size_t count = 0;

    for (size_t i = 0; i < record->n_features; i++) {
        const double own = strength(reasons, values[i]);

        if (!(own > to_beat))
            continue;
        count += count < reasons->most;

        size_t at = count - 1;

        for (; at && strength(reasons, values[items[at - 1].feature]) < own; at--)
            items[at] = items[at - 1];
        items[at] = (shapwise_reason){.feature = i, .could_swap = -1};
        if (count == reasons->most)
            to_beat = strength(reasons, values[items[count - 1].feature]);
    }
    return count;
}

/* This factor makes so many intervals hold at once, however their errors go together (Bonferroni).
 * Bounds have no such level. */
static double widening(shapwise_reasons *reasons, const shapwise_record *record, size_t n_noisy)
{
    const double level = record->level, each = 1 - (1 - level) / (double)n_noisy;

    if (!(level > 0 && each < 1) || sw_chosen(record->interval, "bounds"))
        return 1;
    if (n_noisy != reasons->n_noisy || level != reasons->level) {
        reasons->n_noisy = n_noisy;
        reasons->level = level;
        reasons->widening = sw_t_critical(each, INFINITY) / sw_t_critical(level, INFINITY);
    }
    return reasons->widening;
}

static reach reach_of(double sign, double value, double low, double high, double factor)
{
    if (isnan(low) || isnan(high))
        return (reach){-INFINITY, INFINITY};
    low = value - factor * fmax(value - low, 0);
    high = value + factor * fmax(high - value, 0);
    if (sign == 0)
        return (reach){fmax(fmax(low, -high), 0), fmax(high, -low)};
    return sign > 0 ? (reach){low, high} : (reach){-high, -low};
}

/* A text's values may be enumerated, and still carry the rounding of int8. */
static bool is_exact(const shapwise_record *record)
{
    return !record->text && sw_chosen(sw_get_string(record->method, "estimator", NULL), "exact");
}

/* Whether the correlation of two features' errors shows their order, though their intervals meet.
 */
static bool are_apart(const shapwise_reasons *reasons, const shapwise_record *record,
                      const sw_correlations *known, double factor, size_t a, size_t b)
{
    const double correlation = sw_correlation(known, a, b), *values = record->values;

    return !isnan(correlation) &&
           factor * sw_order_doubt((sw_noisy){values[a], record->high[a] - values[a]},
                                   (sw_noisy){values[b], record->high[b] - values[b]}, correlation,
                                   reasons->sign == 0) <
               1;
}

/* Marks each reason whose rank or sign is in doubt, and returns whether the list is. Exact ties are
 * not noise. A list is safe only if each of its comparisons is, so with known correlations these
 * need no widening by their number (Sood, "Powerful Rank Verification for Multivariate Gaussian
 * Data", 2025). They are held as two, since near ties weigh more among the lists that pass. */
static int judge(shapwise_reasons *reasons, const shapwise_record *record, size_t count,
                 double rounding)
{
    reach *reaches = reasons->reaches;
    size_t n_noisy = 0, n_possible = 0;
    bool doubt = false;

    const bool has_intervals = record->low && record->high;

    if (!has_intervals && !is_exact(record))
        return -1;
    for (size_t i = 0; has_intervals && i < record->n_features; i++)
        n_noisy += record->low[i] != record->high[i];
    for (size_t k = 0; k < count; k++)
        reasons->items[k].could_swap = 0;
    if (n_noisy == 0)
        return false;

    const sw_correlations known = sw_correlations_read(record->interval_details);
    const double factor = widening(reasons, record, known.count ? 2 : n_noisy);

    for (size_t i = 0; i < record->n_features; i++) {
        reaches[i] =
            reach_of(reasons->sign, record->values[i], record->low[i], record->high[i], factor);
        n_possible += reaches[i].most > rounding;
    }
    for (shapwise_reason *item = reasons->items; item < reasons->items + count; item++) {
        const reach own = reaches[item->feature];

        item->could_swap = own.least <= rounding;
        for (size_t i = 0; !item->could_swap && i < record->n_features; i++)
            item->could_swap = i != item->feature && own.least <= reaches[i].most &&
                               reaches[i].least <= own.most &&
                               (own.least < own.most || reaches[i].least < reaches[i].most) &&
                               !are_apart(reasons, record, &known, factor, item->feature, i);
        doubt |= item->could_swap;
    }
    return doubt || (count < reasons->most && n_possible > count);
}

static bool make_room(shapwise_reasons *reasons, size_t n_features)
{
    shapwise_reason *items =
        sw_grow(reasons->items, &reasons->item_capacity, n_features + 1, sizeof *items);
    reach *reaches =
        sw_grow(reasons->reaches, &reasons->reach_capacity, n_features + 1, sizeof *reaches);

    reasons->items = items ? items : reasons->items;
    reasons->reaches = reaches ? reaches : reasons->reaches;
    return items && reaches;
}

shapwise_status shapwise_reasons_choose(shapwise_reasons *reasons, const shapwise_record *record,
                                        shapwise_reason_list *list, shapwise_error *error)
{
    if (!reasons || !record || !list)
        return sw_fail(error, SHAPWISE_USAGE, "reasons, record and list must not be NULL");
    if (record->kind != SHAPWISE_RECORD_EXPLANATION && record->kind != SHAPWISE_RECORD_ERROR)
        return sw_fail(error, SHAPWISE_USAGE, "only explanations have reasons; drop --reasons");
    if (!make_room(reasons, record->n_features))
        return sw_no_memory(error);

    const bool worded = reasons->wording && record->n_features;
    const shapwise_status status = worded ? match_wording(reasons, record, error) : SHAPWISE_OK;

    if (status != SHAPWISE_OK)
        return status;

    const double rounding = rounding_of(record);
    const size_t count = rank(reasons, record, rounding);

    for (size_t k = 0; worded && k < count; k++)
        reasons->items[k].wording = reasons->texts[reasons->items[k].feature];
    *list = (shapwise_reason_list){.count = count,
                                   .items = reasons->items,
                                   .by = reasons->by,
                                   .could_change = judge(reasons, record, count, rounding)};
    return SHAPWISE_OK;
}
