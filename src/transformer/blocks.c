/* The blocks that a forward pass is composed of. */
#include <math.h>
#include <string.h>

#include "transformer/network.h"

void sw_run_linear(sw_batch *batch, const sw_linear_layer *layer, sw_linear_pass pass)
{
    if (batch->status == SHAPWISE_OK)
        batch->status = sw_linear_layer_run(layer, batch->in_f32, pass, &batch->work, batch->error);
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
    const size_t width = norm->width;

    for (size_t row = 0; row < n_rows && batch->status == SHAPWISE_OK; row++)
        network->kernels->layer_norm(states + row * width, width, norm->gain, norm->bias,
                                     network->epsilon);
}

void sw_apply_transform(sw_batch *batch, const sw_transform *transform, const float *x,
                        size_t n_rows, float *y)
{
    const size_t count = n_rows * batch->network->facts.width;

    if (transform->dense.n_out == 0) {
        memcpy(y, x, count * sizeof *y);
        return;
    }
    sw_apply_linear(batch, &transform->dense, transform->activation, x, n_rows, y);
    for (size_t i = 0; i < count && !transform->activation; i++)
        y[i] = tanhf(y[i]);
    if (transform->norm.width)
        sw_normalize(batch, &transform->norm, y, n_rows);
}

static void add_row(const float *table, size_t row, size_t width, float *state)
{
    for (size_t i = 0; table && i < width; i++)
        state[i] += table[row * width + i];
}

void sw_embed(sw_batch *batch, sw_encoder_token token, float *state)
{
    const sw_network *network = batch->network;
    const size_t width = network->embedding_width;

    if (batch->status == SHAPWISE_OK)
        batch->status = sw_safetensors_read_floats(network->words.file, network->words.tensor,
                                                   token.id * width, width, state, batch->error);
    add_row(network->types, token.type, width, state);
    add_row(network->positions, token.position, width, state);
    sw_normalize(batch, &network->embedding_norm, state, 1);
}

void sw_project(sw_batch *batch, const sw_layer *layer, const float *states, size_t n_rows,
                sw_projections projections)
{
    const sw_linear_layer *const parts[] = {&layer->query, &layer->key, &layer->value};

    for (size_t i = 0; i < SW_LENGTH(parts); i++)
        sw_apply_linear(batch, parts[i], SW_ACTIVATION_NONE, states, n_rows,
                        projections.queries + i * projections.gap);
}

static sw_strided from_row(sw_strided rows, size_t row)
{
    return (sw_strided){rows.data ? rows.data + row * rows.stride : NULL, rows.stride};
}

void sw_attend_head(sw_batch *batch, sw_projections projections, size_t head, sw_attention kind)
{
    const size_t width = batch->network->facts.width, head_width = batch->network->head_width;
    sw_attention one = kind;

    one.width = head_width;
    one.scale = kind.scale > 0 ? kind.scale : 1 / sqrtf((float)head_width);
    for (size_t s = 0; s < batch->count && batch->status == SHAPWISE_OK; s++) {
        const size_t row = batch->starts[s] - batch->starts[0];
        float *queries = projections.queries + row * width + head * head_width;

        one.n_queries = one.n_keys = batch->starts[s + 1] - batch->starts[s];
        one.queries = (sw_strided){queries, width};
        one.keys = (sw_strided){queries + projections.gap, width};
        one.values = (sw_strided){queries + 2 * projections.gap, width};
        one.positions = batch->positions + row;
        one.relative.by_query = from_row(kind.relative.by_query, row);
        one.relative.by_key = from_row(kind.relative.by_key, row);
        batch->network->kernels->attend(&one, batch->attention);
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
