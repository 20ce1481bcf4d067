#include "ensemble/record.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"

static bool same_items(const void *a, const void *b, size_t size)
{
    return a && b ? memcmp(a, b, size) == 0 : a == b;
}

bool sw_records_line_up(const shapwise_record *const *members, size_t count)
{
    const shapwise_record *a = members[0];

    for (size_t m = 1; m < count; m++) {
        const shapwise_record *b = members[m];

        if (a->n_features != b->n_features || a->n_pairs != b->n_pairs ||
            !same_items(a->start, b->start, a->n_features * sizeof *a->start) ||
            !same_items(a->end, b->end, a->n_features * sizeof *a->end))
            return false;
    }
    return true;
}

/* The values and intervals of a record's features, or of its pairs. */
typedef struct {
    const double *values, *se, *low, *high;
} series;

static series series_of(const shapwise_record *record, bool pairs)
{
    return pairs ? (series){record->pair_values, NULL, record->pair_low, record->pair_high}
                 : (series){record->values, record->se, record->low, record->high};
}

/* The members share a seed, so their sampling errors may all lean one way and not show in their
 * spread. The mean of those errors bounds the mean's, and is added to it. */
static series average_series(const sw_averaging *averaging, const shapwise_record *const *members,
                             bool pairs, sw_arena *arena)
{
    const size_t n = pairs ? members[0]->n_pairs : members[0]->n_features;
    const double count = (double)averaging->n_members;
    const bool with_spread = sw_chosen(averaging->interval, "ensemble");
    double *values = sw_arena_alloc(arena, n, 4 * sizeof *values);

    if (!values)
        return (series){0};

    double *se = values + n, *low = se + n, *high = low + n;

    for (size_t i = 0; i < n; i++) {
        sw_moments moments = {0};
        double sampling_se = 0, sampling_half = 0;

        for (size_t m = 0; m < averaging->n_members; m++) {
            const series member = series_of(members[m], pairs);

            sw_moments_add(&moments, member.values[i]);
            if (sw_chosen(members[m]->interval, "sampling") && member.low) {
                sampling_se += member.se ? member.se[i] / count : 0;
                sampling_half += (member.high[i] - member.low[i]) / 2 / count;
            }
        }

        const double spread = with_spread ? sw_moments_se(&moments) : 0;
        const double half = hypot(averaging->t * spread, sampling_half);

        values[i] = moments.mean;
        se[i] = hypot(spread, sampling_se);
        low[i] = values[i] - half;
        high[i] = values[i] + half;
    }
    return averaging->interval ? (series){values, se, low, high} : (series){.values = values};
}

/* A feature's details hold for the mean only if they are the same for every member. */
static const shapwise_value *const *shared_details(const shapwise_record *const *members,
                                                   size_t count)
{
    const shapwise_value *const *first = members[0]->feature_details;

    for (size_t m = 1; first && m < count; m++) {
        const shapwise_value *const *other = members[m]->feature_details;

        for (size_t i = 0; i < members[0]->n_features; i++)
            if (!other || !sw_values_equal(first[i], other[i]))
                return NULL;
    }
    return first;
}

/* The settings, which the members share, then each member's own "method". */
static const shapwise_value *join_methods(const sw_averaging *averaging,
                                          const shapwise_record *const *members, sw_arena *arena)
{
    static const char *const personal[] = {"version", "model", "model_id", "calls", "members"};
    sw_builder object = {0};

    sw_method_open(&object, averaging->model);
    sw_put_members_except(&object, members[0]->method, personal, SW_LENGTH(personal));
    sw_open_list(&object, "members");
    for (size_t m = 0; m < averaging->n_members; m++)
        sw_put_value(&object, NULL, members[m]->method);
    sw_close(&object);
    return sw_build(&object, arena);
}

static const shapwise_value *method_of(sw_averaging *averaging,
                                       const shapwise_record *const *members, sw_arena *arena)
{
    bool changed = false;

    for (size_t m = 0; m < averaging->n_members; m++) {
        changed |= averaging->last_own_methods[m] != members[m]->method;
        averaging->last_own_methods[m] = members[m]->method;
    }
    if (changed)
        averaging->last_method = join_methods(averaging, members, arena);
    return averaging->last_method;
}

static void add_new_notes(const shapwise_record *member, shapwise_results *results,
                          shapwise_record *mean)
{
    for (size_t i = 0; i < member->n_notes; i++) {
        bool known = false;

        for (size_t k = 0; k < mean->n_notes; k++)
            known |= sw_chosen(mean->notes[k], member->notes[i]);
        if (!known)
            sw_results_add_note(results, mean, member->notes[i]);
    }
}

static shapwise_record average_numbers(const sw_averaging *averaging,
                                       const shapwise_record *const *members, sw_arena *arena)
{
    const series features = average_series(averaging, members, false, arena);
    shapwise_record mean = *members[0];
    sw_moments prediction = {0}, base = {0};

    for (size_t m = 0; m < averaging->n_members; m++) {
        sw_moments_add(&prediction, members[m]->prediction);
        sw_moments_add(&base, members[m]->base);
    }
    mean.prediction = prediction.mean;
    mean.base = base.mean;
    mean.values = features.values;
    mean.se = features.se;
    mean.low = features.low;
    mean.high = features.high;
    if (mean.pair_values) {
        const series pairs = average_series(averaging, members, true, arena);

        mean.pair_values = pairs.values;
        mean.pair_low = pairs.low;
        mean.pair_high = pairs.high;
    }
    mean.reversed = NULL;
    mean.interval = averaging->interval;
    mean.level = averaging->level;
    mean.interval_details = NULL;
    return mean;
}

void sw_average_records(sw_averaging *averaging, const shapwise_record *const *members,
                        shapwise_results *results)
{
    shapwise_record *mean = sw_results_add(results, SHAPWISE_RECORD_EXPLANATION, NULL);

    if (!mean)
        return;
    *mean = average_numbers(averaging, members, &results->arena);
    mean->feature_details = averaging->model->signature.n_columns
                                ? averaging->player_details
                                : shared_details(members, averaging->n_members);
    mean->method = method_of(averaging, members, &results->arena);
    for (size_t m = 1; m < averaging->n_members; m++) {
        add_new_notes(members[m], results, mean);
        if (!sw_values_equal(members[m]->details, mean->details))
            mean->details = NULL;
    }
}
