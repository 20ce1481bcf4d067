/* The blocks that a forward pass is composed of. */
#include <math.h>

#include "transformer/network.h"

void sw_run_linear(sw_batch *batch, const sw_linear_layer *layer, sw_linear_pass pass)
{
    if (batch->status == SHAPWISE_OK)
        batch->status = sw_linear_layer_run(layer, batch->in_f32, pass, batch->error);
}

void sw_apply_linear(sw_batch *batch, const sw_linear_layer *layer, sw_activation activation,
                     const float *x, size_t n_rows, float *y)
{
    sw_run_linear(batch, layer,
                  (sw_linear_pass){n_rows, x, layer->n_in, {y, layer->n_out}, false, activation});
}

void sw_add_linear(sw_batch *batch, const sw_linear_layer *layer, const float *x, size_t n_rows,
                   float *y)
{
    sw_run_linear(batch, layer,
                  (sw_linear_pass){n_rows, x, layer->n_in, {y, layer->n_out}, .accumulate = true});
}

void sw_normalize(const sw_batch *batch, const sw_norm *norm, float *states, size_t n_rows)
{
    const sw_network *network = batch->network;
    const size_t width = network->facts.width;

    for (size_t row = 0; row < n_rows && batch->status == SHAPWISE_OK; row++)
        network->kernels->layer_norm(states + row * width, width, norm->gain, norm->bias,
                                     network->epsilon);
}

void sw_attend(sw_batch *batch, sw_projections projections)
{
    const size_t width = batch->network->facts.width, head_width = batch->network->head_width;

    for (size_t s = 0; s < batch->count && batch->status == SHAPWISE_OK; s++) {
        const size_t n_tokens = batch->starts[s + 1] - batch->starts[s];
        float *queries = projections.queries + (batch->starts[s] - batch->starts[0]) * width;

        for (float *head = queries; head < queries + width; head += head_width) {
            const sw_attention attention = {.n_queries = n_tokens,
                                            .n_keys = n_tokens,
                                            .width = head_width,
                                            .queries = {head, width},
                                            .keys = {head + projections.gap, width},
                                            .values = {head + 2 * projections.gap, width},
                                            .scale = 1 / sqrtf((float)head_width)};

            batch->network->kernels->attend(&attention, batch->attention);
        }
    }
}

void sw_check_scores(sw_batch *batch, const float *scores, size_t count)
{
    for (size_t i = 0; i < count && batch->status == SHAPWISE_OK; i++)
        if (!isfinite(scores[i]))
            batch->status =
                sw_fail(batch->error, SHAPWISE_INVALID,
                        "the model gives a score that is not finite; its weights are damaged, "
                        "so download or save it again");
}
