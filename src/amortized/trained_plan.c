#include "amortized/trained_plan.h"

#include <math.h>

static bool was_given(const shapwise_options *options, const char *name)
{
    for (size_t i = 0; i < options->given.count; i += 2)
        if (sw_chosen(options->given.items[i], name))
            return true;
    return false;
}

static const char *interval_of(const shapwise_options *options, const sw_trained *trained)
{
    if (options->interval)
        return options->interval;
    if (trained->heads.n_vectors == 2)
        return "bounds";
    return options->estimator ? "sampling" : "learned";
}

/* NULL, or why the options cannot be honoured. */
static const char *objection(const sw_setup *setup, const sw_trained *trained, const char *interval)
{
    const shapwise_options *options = setup->options;
    const bool bounds = sw_chosen(interval, "bounds"), ensemble = trained->heads.n_vectors == 2;

    if (setup->stand_ins)
        return "a trained explainer has learned what stands in for absent cells; drop --background";
    if (options->samples)
        return "a trained explainer draws no background rows; drop --samples";
    if (sw_chosen(interval, "ensemble"))
        return "a trained explainer has no members; use --interval bounds or learned";
    if ((bounds || options->prediction_interval) && !ensemble)
        return "this explainer imitates a single model, whose prediction has no bounds; use "
               "--interval learned, or train on a bagged forest or several models";
    if (options->prediction_interval &&
        sw_chosen(options->prediction_interval, "range") != trained->range)
        return "this explainer learned another --prediction-interval; drop it, or train again";
    if (bounds && was_given(options, "level") && options->level != trained->level)
        return "this explainer learned its bounds at another --level; drop it, or train again";
    if (options->estimator && sw_chosen(interval, "learned"))
        return "--interval learned bounds the error of the networks' values; drop --estimator";
    if (!options->estimator && (options->budget || options->tolerance > 0 || options->groups ||
                                sw_chosen(interval, "sampling")))
        return "--budget, --tolerance, --groups and --interval sampling do not apply to the "
               "networks' values; drop them, or name an --estimator to run on the surrogate";
    return NULL;
}

static shapwise_status set_bars(const sw_trained *trained, sw_trained_plan *plan,
                                shapwise_error *error)
{
    const size_t n = trained->signature.n_columns, count = trained->signature.n_outputs * n;
    const size_t rank = sw_conformal_rank(trained->n_calibration, plan->level);
    double *bars = sw_arena_alloc(&plan->arena, count, sizeof *bars);

    if (!bars)
        return sw_no_memory(error);
    if (rank >= trained->n_calibration)
        return sw_fail(error, SHAPWISE_USAGE,
                       "this level needs %.0f calibration rows, and the explainer had %zu; give a "
                       "lower --level, or train on more rows",
                       ceil(plan->level / (1 - plan->level) - 1e-6), trained->n_calibration);
    for (size_t i = 0; i < count; i++)
        bars[i] = sw_trained_error(trained, i / n, i % n, rank);
    plan->bars = bars;
    return SHAPWISE_OK;
}

static const shapwise_value *write_method(const sw_setup *setup, const sw_trained *trained,
                                          sw_arena *arena)
{
    sw_builder object = {0};

    sw_method_open(&object, setup->model);
    sw_put_string(&object, "imitates", trained->model_name);
    sw_put_string(&object, "imitates_id", trained->model_id);
    if (trained->heads.n_vectors == 2)
        sw_put_string(&object, "prediction_interval", trained->range ? "range" : "t");
    if (!setup->options->estimator)
        sw_put_string(&object, "estimator", "fastshap");
    return sw_build(&object, arena);
}

shapwise_status sw_trained_plan_make(const sw_setup *setup, sw_trained_plan *plan,
                                     shapwise_error *error)
{
    const shapwise_options *options = setup->options;
    const sw_trained *trained = &(plan->model = sw_trained_model_of(setup->model))->trained;
    const char *interval = interval_of(options, trained);
    const char *reason = objection(setup, trained, interval);

    if (reason)
        return sw_fail(error, SHAPWISE_USAGE, "%s", reason);
    plan->level = was_given(options, "level") ? options->level : trained->level;
    plan->estimation = (sw_part_estimation){.request = sw_request_from_options(options),
                                            .bounds = sw_chosen(interval, "bounds"),
                                            .level = trained->range ? NAN : trained->level,
                                            .method = write_method(setup, trained, &plan->arena)};

    shapwise_status status =
        sw_choose_response_scale(setup, trained->raw_is_response, "a trained explainer knows",
                                 &plan->estimation.scale, error);

    if (status == SHAPWISE_OK)
        status = sw_table_players_read(&setup->model->signature, options->groups, &plan->arena,
                                       &plan->players, error);
    if (status == SHAPWISE_OK)
        plan->estimation.used = sw_find_used_players(&plan->players, &plan->arena);
    if (status == SHAPWISE_OK && sw_chosen(interval, "learned"))
        status = set_bars(trained, plan, error);
    return status == SHAPWISE_OK && plan->arena.failed ? sw_no_memory(error) : status;
}
