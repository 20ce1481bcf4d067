/* Estimates, as the records and "method" members that users see. */
#include <inttypes.h>
#include <math.h>

#include "estimators/estimate.h"

static const double *copy(const double *numbers, size_t count, shapwise_results *results)
{
    return sw_arena_copy(&results->arena, numbers, count, sizeof *numbers);
}

/* Whether a typical interval spans more than half the distance from the least value to the most. */
static bool too_wide_to_rank(const sw_series *series, size_t count)
{
    double least = INFINITY, most = -INFINITY, width = 0;

    if (count < 2 || !series->low)
        return false;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, series->values[i]);
        most = fmax(most, series->values[i]);
        width += (series->high[i] - series->low[i]) / (double)count;
    }
    return width > (most - least) / 2 + 1e-9 * fmax(fabs(least), fabs(most));
}

static void note_shortfall(const char *problem, const sw_estimate *estimate,
                           shapwise_results *results, shapwise_record *record)
{
    sw_buffer note = {0};

    sw_buffer_printf(&note, "%s after %" PRIu64 " calls;", problem, estimate->calls);
    if (estimate->mostly_rounding) {
        sw_buffer_add_text(&note, " most of the error is rounding, which --precision f32 removes.");
    } else { /* the remedy raises each limit that holds the calls down */
        if (estimate->given_budget || !estimate->given_samples)
            sw_buffer_printf(&note, " --budget %" PRIu64, 4 * estimate->budget);
        if (estimate->given_samples)
            sw_buffer_printf(&note, " --samples %" PRIu64, 4 * estimate->given_samples);
        sw_buffer_add_text(&note, " would about halve the intervals.");
    }
    sw_results_add_note(results, record, sw_buffer_text(&note));
    results->arena.failed |= note.failed;
    sw_buffer_free(&note);
}

static const char *missed_goal(const sw_estimate *estimate)
{
    if (estimate->settle)
        return estimate->tolerance > 0 ? "The tolerance or a settled order was not reached"
                                       : "The order of the strongest features was not settled";
    return estimate->tolerance > 0 ? "The tolerance was not reached"
                                   : "The stopping rule was not met";
}

static void copy_values(const sw_estimate *estimate, size_t target, shapwise_results *results,
                        shapwise_record *record)
{
    const sw_target_estimate *own = &estimate->targets[target];
    const size_t n = estimate->n_players;

    record->n_features = n;
    record->scale = sw_scale_name(estimate->scale);
    record->base = own->base;
    record->prediction = own->prediction;
    record->additive = 1;
    record->values = copy(own->shapley.values, n, results);
    record->se = copy(own->shapley.se, n, results);
    record->low = copy(own->shapley.low, n, results);
    record->high = copy(own->shapley.high, n, results);
    record->interval = own->shapley.low ? "sampling" : NULL;
    record->level = own->shapley.low ? estimate->level : 0;
    record->interval_details =
        own->shapley.low ? sw_correlations_build(&own->correlations, &results->arena) : NULL;
    if (estimate->unfinished)
        note_shortfall(missed_goal(estimate), estimate, results, record);
}

void sw_estimate_to_record(const sw_estimate *estimate, size_t target, shapwise_results *results,
                           shapwise_record *record)
{
    copy_values(estimate, target, results, record);
    if (!estimate->unfinished &&
        too_wide_to_rank(&estimate->targets[target].shapley, estimate->n_players))
        note_shortfall("The intervals are too wide to rank the features", estimate, results,
                       record);
}

void sw_estimate_put_method(const sw_estimate *estimate, sw_builder *object)
{
    sw_put_string(object, "estimator", estimate->estimator);
    sw_put_count(object, "calls", estimate->calls);
    sw_put_count(object, "budget", estimate->budget);
    if (estimate->draws)
        sw_put_count(object, "draws", estimate->draws);
    if (estimate->tolerance > 0)
        sw_put_number(object, "tolerance", estimate->tolerance);
    if (estimate->settle)
        sw_put_count(object, "settle", estimate->settle);
}

static void put_with_interval(sw_builder *object, const char *const keys[3],
                              const sw_series *series, size_t player)
{
    sw_put_number(object, keys[0], series->values[player]);
    if (series->low) {
        sw_put_number(object, keys[1], series->low[player]);
        sw_put_number(object, keys[2], series->high[player]);
    }
}

static void add_feature_details(const sw_target_interactions *own, shapwise_results *results,
                                shapwise_record *record)
{
    static const char *const importance[] = {"importance", "importance_low", "importance_high"};
    static const char *const influence[] = {"influence", "influence_low", "influence_high"};
    const shapwise_value **details =
        sw_arena_alloc(&results->arena, record->n_features, sizeof *details);

    for (size_t i = 0; details && i < record->n_features; i++) {
        sw_builder object = {0};

        sw_put_members(&object, sw_feature_details(record, i));
        put_with_interval(&object, importance, &own->importance, i);
        put_with_interval(&object, influence, &own->influence, i);
        details[i] = sw_build(&object, &results->arena);
    }
    record->feature_details = details;
}

void sw_interactions_to_record(const sw_interactions *interactions, size_t target,
                               shapwise_results *results, shapwise_record *record)
{
    const sw_target_interactions *own = &interactions->targets[target];
    const size_t count = interactions->n_pairs;

    copy_values(&interactions->estimate, target, results, record);
    record->n_pairs = count;
    record->pair_from = sw_arena_copy(&results->arena, interactions->from, count, sizeof(uint32_t));
    record->pair_to = sw_arena_copy(&results->arena, interactions->to, count, sizeof(uint32_t));
    record->pair_values = copy(own->pairs.values, count, results);
    record->pair_low = copy(own->pairs.low, count, results);
    record->pair_high = copy(own->pairs.high, count, results);
    if (interactions->index == SW_INTERACTION_ASYMMETRIC)
        add_feature_details(own, results, record);
    if (!interactions->estimate.unfinished && too_wide_to_rank(&own->pairs, count))
        note_shortfall("The intervals are too wide to rank the pairs", &interactions->estimate,
                       results, record);
}

void sw_interactions_put_method(const sw_interactions *interactions, sw_builder *object)
{
    const bool directed = interactions->index == SW_INTERACTION_ASYMMETRIC;

    sw_put_string(object, "index", directed ? "asymmetric" : "shapley");
    if (directed)
        sw_put_string(object, "pair_scale", sw_scale_name(SW_SCALE_LOG_PROBABILITY));
    sw_estimate_put_method(&interactions->estimate, object);
}
