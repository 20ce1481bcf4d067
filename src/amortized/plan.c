/* What the options ask of a trained explainer, or of an ensemble's bounds. */
#include <math.h>

#include "amortized/method.h"

/* The response's scale is all that bounds and surrogates know. */
static shapwise_status choose_scale(const sw_setup *setup, bool raw_is_response, const char *what,
                                    const char **scale, shapwise_error *error)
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

    if (setup->stand_ins || setup->options->background_weights)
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
    if (!options->estimator && (options->budget || options->tolerance > 0 || options->settle ||
                                options->groups || sw_chosen(interval, "sampling")))
        return "--budget, --tolerance, --settle, --groups and --interval sampling do not apply to "
               "the "
               "networks' values; drop them, or name an --estimator to run on the surrogate";
    return NULL;
}

static shapwise_status plan_trained(const sw_setup *setup, sw_amortized_plan *plan,
                                    sw_builder *method, shapwise_error *error)
{
    const shapwise_options *options = setup->options;
    const sw_trained_model *model = sw_trained_model_of(setup->model);
    const sw_trained *trained = plan->trained = &model->trained;
    const char *interval = interval_of(options, trained);
    const char *reason = objection(setup, trained, interval);
    const double level = was_given(options, "level") ? options->level : trained->level;

    if (reason)
        return sw_fail(error, SHAPWISE_USAGE, "%s", reason);
    plan->original = model->original ? &model->original->predictor : NULL;
    plan->by_networks = !options->estimator;
    plan->bounds = sw_chosen(interval, "bounds");
    plan->learned = sw_chosen(interval, "learned");
    plan->level = plan->bounds && trained->range ? NAN : level;
    plan->error_rank = sw_conformal_rank(trained->n_calibration, level);
    if (plan->learned && plan->error_rank >= trained->n_calibration)
        return sw_fail(error, SHAPWISE_USAGE,
                       "this level needs %.0f calibration rows, and the explainer had %zu; give a "
                       "lower --level, or train on more rows",
                       ceil(level / (1 - level) - 1e-6), trained->n_calibration);

    sw_trained_put_origin(trained, method);
    if (plan->by_networks)
        sw_put_string(method, "estimator", "fastshap");
    return choose_scale(setup, trained->raw_is_response, "a trained explainer knows", &plan->scale,
                        error);
}

static shapwise_status plan_bounds(const sw_setup *setup, sw_amortized_plan *plan,
                                   sw_builder *method, shapwise_error *error)
{
    const shapwise_rows *background = setup->stand_ins;
    const bool range = sw_chosen(setup->options->prediction_interval, "range");

    if (setup->model->predictor.n_members < 2)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is a single model, so its prediction has no bounds; give a bagged "
                       "forest or several models",
                       setup->model->name);
    if (!background)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--interval bounds needs rows to stand in for absent cells; give "
                       "--background, or a trained --explainer");

    plan->original = &setup->model->predictor;
    plan->bounds = true;
    plan->level = range ? NAN : setup->options->level;
    plan->ensemble = sw_bounds_of(plan->original, range, setup->options->level);
    plan->predictor = sw_bounds_predictor(&plan->ensemble);

    plan->game = (sw_table_game){.predictor = &plan->predictor, .groups = &plan->used.groups};

    sw_put_string(method, "prediction_interval", range ? "range" : "t");
    sw_put_count(method, "members", plan->original->n_members);

    shapwise_status status;

    if ((status = sw_table_background_make(setup, &plan->arena, &plan->game.background, error)) ||
        (status = choose_scale(setup, sw_raw_is_response(setup->model->signature.link),
                               "bounds explain", &plan->scale, error)))
        return status;
    return sw_method_put_background(method, background, error);
}

void sw_amortized_plan_free(void *state)
{
    sw_arena_free(&((sw_amortized_plan *)state)->arena);
    sw_free(state);
}

shapwise_status sw_amortized_plan_make(const sw_setup *setup, void **state, shapwise_error *error)
{
    sw_amortized_plan *plan = sw_calloc(1, sizeof *plan);
    sw_builder method = {0};

    if (!plan)
        return sw_no_memory(error);
    sw_method_open(&method, setup->model);

    shapwise_status status = (sw_trained_model_of(setup->model) ? plan_trained : plan_bounds)(
        setup, plan, &method, error);

    plan->method = sw_build(&method, &plan->arena);
    plan->request = sw_request_from_options(setup->options);
    plan->request.scale = SW_SCALE_RAW;
    plan->request.cheap_calls = true;
    if (status == SHAPWISE_OK)
        status = sw_table_players_read(&setup->model->signature, setup->options->groups,
                                       &plan->arena, &plan->players, error);
    if (status == SHAPWISE_OK)
        plan->used = sw_find_used_players(&plan->players, &plan->arena);
    if (status == SHAPWISE_OK && plan->arena.failed)
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK)
        *state = plan;
    else
        sw_amortized_plan_free(plan);
    return status;
}
