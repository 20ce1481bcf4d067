#include "core/method.h"

size_t sw_target_output(const sw_targets *targets, size_t target, size_t row, const double *raw,
                        size_t n_outputs)
{
    if (targets->outputs[target] != SW_PREDICTED)
        return targets->outputs[target];
    return targets->predicted ? targets->predicted[row] : sw_top_output(raw, n_outputs);
}

shapwise_status sw_choose_scale(const sw_setup *setup, sw_scale fallback, sw_scale *scale,
                                shapwise_error *error)
{
    const sw_link link = setup->model->signature.link;
    const sw_scale chosen =
        sw_scale_for_link(sw_scale_named(setup->options->scale, fallback), link);

    if (chosen == SW_SCALE_LOG_ODDS && !sw_link_gives_probability(link))
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s gives no probability, so it has no log-odds; use --scale raw",
                       setup->model->name);
    *scale = chosen;
    return SHAPWISE_OK;
}

void sw_method_open(sw_builder *object, const shapwise_model *model)
{
    sw_put_string(object, "version", SHAPWISE_VERSION);
    sw_put_string(object, "model", model->name);
    sw_put_string(object, "model_id", model->id);
    if (model->route)
        sw_put_string(object, "route", model->route);
    if (model->reason)
        sw_put_string(object, "route_reason", model->reason);
}
