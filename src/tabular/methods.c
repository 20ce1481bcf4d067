/* The options that the table methods read alike. */
#include "tabular/methods.h"

/* A softmax's raw scores are not log-odds: those of one class depend on all the scores. */
static sw_scale default_scale(const shapwise_model *model)
{
    const sw_link link = model->signature.link;
    const bool additive = model->predictor.additive || model->reason; /* or stands in for one */

    if (link == SW_LINK_PROBABILITY || (!additive && sw_link_gives_probability(link)))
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
    shapwise_status status = SHAPWISE_OK;
    sw_builder object = {0};

    sw_method_open(&object, setup->model);
    if (setup->model->iterations)
        sw_put_string(&object, "iterations", setup->model->iterations);
    sw_put_string(&object, "baseline", setup->stand_ins ? "background" : "path-dependent");
    if (setup->stand_ins)
        status = sw_method_put_background(&object, setup->stand_ins, error);
    *method = sw_build(&object, arena);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

shapwise_status sw_table_explainer_make(const sw_setup *setup, size_t size,
                                        sw_table_prepare_fn finish, void **state,
                                        shapwise_error *error)
{
    if (sw_chosen(setup->options->interval, "learned"))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--interval learned needs a trained explainer; give one with --explainer");
    if (setup->options->prediction_interval)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--prediction-interval sets the bounds of --interval bounds; add that");
    if (setup->options->background_weights && !setup->stand_ins)
        return sw_fail(error, SHAPWISE_USAGE,
                       "--background-weights weighs the rows of a background; give --background");

    sw_table_explainer *made = sw_calloc(1, size);

    if (!made)
        return sw_no_memory(error);
    made->model = setup->model;

    shapwise_status status =
        sw_choose_scale(setup, default_scale(setup->model), &made->scale, error);

    if (status == SHAPWISE_OK)
        status = sw_table_players_read(&setup->model->signature, setup->options->groups,
                                       &made->arena, &made->players, error);
    if (status == SHAPWISE_OK) {
        made->used = sw_find_used_players(&made->players, &made->arena);
        status = describe_method(setup, &made->arena, &made->method, error);
    }
    if (status == SHAPWISE_OK && (status = finish(setup, made, error)) == SHAPWISE_OK)
        *state = made;
    else
        sw_table_explainer_free(made);
    return status;
}

void sw_table_explainer_free(void *state)
{
    sw_arena_free(&((sw_table_explainer *)state)->arena);
    sw_free(state);
}

shapwise_status sw_table_check_task(shapwise_task task, shapwise_error *error)
{
    if (task == SHAPWISE_DIAGNOSE)
        return sw_fail(error, SHAPWISE_USAGE,
                       "diagnose is for text models; use explain or interactions for a table");
    return SHAPWISE_OK;
}
