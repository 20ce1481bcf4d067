#include "amortized/bounds_records.h"

#include "amortized/bounds.h"

static void put_pair(sw_builder *object, const char *key, double lower, double upper)
{
    sw_open_list(object, key);
    sw_put_number(object, NULL, lower);
    sw_put_number(object, NULL, upper);
    sw_close(object);
}

void sw_record_set_bounds(shapwise_record *record, sw_bound lower, sw_bound upper, double level,
                          sw_arena *arena)
{
    const size_t n = record->n_features;
    double *values = sw_arena_alloc(arena, n, 3 * sizeof *values);
    uint8_t *reversed = sw_arena_alloc(arena, n, 1);
    sw_builder object = {0};

    if (arena->failed)
        return;
    for (size_t i = 0; i < n; i++) {
        reversed[i] = lower.values[i] > upper.values[i];
        values[i] = (lower.values[i] + upper.values[i]) / 2;
        values[n + i] = reversed[i] ? upper.values[i] : lower.values[i];
        values[2 * n + i] = reversed[i] ? lower.values[i] : upper.values[i];
    }
    put_pair(&object, "base", lower.base, upper.base);
    put_pair(&object, "prediction", lower.prediction, upper.prediction);
    record->base = (lower.base + upper.base) / 2;
    record->prediction = (lower.prediction + upper.prediction) / 2;
    record->values = values;
    record->low = values + n;
    record->high = values + 2 * n;
    record->reversed = reversed;
    record->interval = "bounds";
    record->level = level;
    record->interval_details = sw_build(&object, arena);
}

static sw_bound bound_of(const sw_target_estimate *target)
{
    return (sw_bound){target->base, target->prediction, target->shapley.values};
}

static void add_records(const sw_part_estimation *estimation, const sw_estimate *estimate,
                        size_t n_targets, size_t row, const sw_table_records *records)
{
    sw_arena *arena = &records->results->arena;
    sw_builder object = {0};

    sw_put_members(&object, estimation->method);
    sw_estimate_put_method(estimate, &object);
    sw_put_count(&object, "seed", estimation->request.seed);

    const shapwise_value *method = sw_build(&object, arena);

    for (size_t t = 0; t < n_targets; t++) {
        const sw_target_estimate *parts = estimate->targets + t;
        shapwise_record *record = sw_table_records_add(records, row, parts->output);

        if (!record)
            return;
        sw_estimate_to_record(estimate, t, records->results, record);
        record->scale = estimation->scale;
        record->method = method;
        if (estimation->bounds)
            sw_record_set_bounds(record, bound_of(parts + SW_LOWER * n_targets),
                                 bound_of(parts + SW_UPPER * n_targets), estimation->level, arena);
        sw_add_unused_players(&estimation->used, false, record, arena);
    }
}

shapwise_status sw_estimate_parts(const sw_part_estimation *estimation, const sw_game *game,
                                  const sw_call *call, size_t row, const double *scores,
                                  const sw_table_records *records, shapwise_error *error)
{
    const shapwise_rows *rows = call->rows;
    const size_t count = call->targets.count, n_outputs = records->players->signature->n_outputs;
    sw_request request = estimation->request;
    sw_arena arena = {0};
    sw_estimate estimate;
    shapwise_error reason;
    size_t *outputs = sw_arena_alloc(&arena, count, SW_PARTS * sizeof *outputs);

    if (!outputs)
        return sw_no_memory(error);
    request.n_targets = estimation->bounds ? SW_PARTS * count : count;
    for (size_t i = 0; i < request.n_targets; i++)
        outputs[i] = i / count * n_outputs +
                     sw_target_output(&call->targets, i % count, row, scores, n_outputs);
    request.outputs = outputs;
    request.scale = SW_SCALE_RAW;
    request.cheap_calls = true;
    request.seed =
        sw_table_row_seed(request.seed, rows->cells + row * rows->n_columns, rows->n_columns);
    request.work = sw_work_part(&call->work, row, rows->count);

    const shapwise_status status = sw_estimate_shapley(game, &request, &arena, &estimate, &reason);

    if (status == SHAPWISE_OK)
        add_records(estimation, &estimate, count, row, records);
    else if (status == SHAPWISE_INVALID)
        sw_results_add_error(records->results, &rows->items[row], reason.message);
    sw_arena_free(&arena);
    if (status != SHAPWISE_OK && status != SHAPWISE_INVALID)
        return sw_fail(error, status, "%s", reason.message);
    return sw_work_report(&request.work, 1, error);
}

shapwise_status sw_choose_response_scale(const sw_setup *setup, bool raw_is_response,
                                         const char *what, const char **scale,
                                         shapwise_error *error)
{
    const bool regression = raw_is_response && setup->model->signature.link == SW_LINK_IDENTITY;
    sw_scale chosen;
    const shapwise_status status =
        sw_choose_scale(setup, regression ? SW_SCALE_RAW : SW_SCALE_PROBABILITY, &chosen, error);

    if (status != SHAPWISE_OK)
        return status;
    if (chosen != SW_SCALE_PROBABILITY && chosen != SW_SCALE_RESPONSE &&
        !(chosen == SW_SCALE_RAW && raw_is_response))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s only the model's probability or response; drop --scale", what);
    *scale = sw_scale_name(chosen);
    return SHAPWISE_OK;
}
