#include "tabular/options.h"

#include "trees/model.h"

/* A softmax's raw scores are not log-odds: those of one class depend on all the scores. */
static sw_scale default_scale(const shapwise_model *model)
{
    const sw_link link = model->signature.link;
    const bool of_trees = sw_forest_of(model) || model->reason; /* or a function in their place */

    if (link == SW_LINK_PROBABILITY || (!of_trees && sw_link_gives_probability(link)))
        return SW_SCALE_PROBABILITY;
    return link == SW_LINK_SIGMOID ? SW_SCALE_LOG_ODDS : SW_SCALE_RAW;
}

bool sw_table_scale_is_sum(const sw_setup *setup)
{
    const sw_scale own = default_scale(setup->model);
    sw_scale scale;

    if (sw_choose_scale(setup, own, &scale, NULL) != SHAPWISE_OK)
        return false;
    return scale == own || scale == SW_SCALE_RAW ||
           setup->model->signature.link == SW_LINK_IDENTITY;
}

static shapwise_status describe_method(const sw_setup *setup, sw_arena *arena,
                                       const shapwise_value **method, shapwise_error *error)
{
    const sw_forest *forest = sw_forest_of(setup->model);
    shapwise_status status = SHAPWISE_OK;
    sw_builder object = {0};

    sw_method_open(&object, setup->model);
    if (forest && forest->iterations)
        sw_put_string(&object, "iterations", forest->iterations);
    sw_put_string(&object, "baseline", setup->stand_ins ? "background" : "path-dependent");
    if (setup->stand_ins)
        status = sw_method_put_background(&object, setup->stand_ins, error);
    *method = sw_build(&object, arena);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

shapwise_status sw_table_options_read(const sw_setup *setup, sw_arena *arena,
                                      sw_table_options *options, shapwise_error *error)
{
    if (sw_chosen(setup->options->interval, "learned"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--interval learned needs a trained explainer; give one with --explainer");
    if (setup->options->prediction_interval)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--prediction-interval sets the bounds of --interval bounds; add that");

    shapwise_status status =
        sw_choose_scale(setup, default_scale(setup->model), &options->scale, error);

    if (status == SHAPWISE_OK)
        status = sw_table_players_read(&setup->model->signature, setup->options->groups, arena,
                                       &options->players, error);
    if (status == SHAPWISE_OK)
        status = describe_method(setup, arena, &options->method, error);
    return status;
}

shapwise_status sw_table_check_task(shapwise_task task, shapwise_error *error)
{
    if (task == SHAPWISE_DIAGNOSE)
        return sw_fail(error, SHAPWISE_USAGE,
                       "diagnose is for text models; use explain or interactions for a table");
    return SHAPWISE_OK;
}
