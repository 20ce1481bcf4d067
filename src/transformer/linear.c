/* Packs linear layers' weights, and runs them. */
#include "transformer/linear.h"

#include <math.h>

#include "base/system/process.h"

enum {
    /* Outputs that are read at once, and rearranged while still in the cache. A multiple of every
     * panel's width. */
    PIECE = 96,
    MOST_PASS_WEIGHTS = 1200 * 1000
};

static sw_linear view(const sw_linear_layer *layer, bool quantized, float *panels)
{
    return (sw_linear){quantized ? layer->quantizer : layer->f32_kernels,
                       layer->n_out,
                       layer->n_in,
                       panels,
                       quantized ? layer->factors : NULL,
                       layer->bias};
}

/* Fills weights[count][n_in], for at most a piece. */
static shapwise_status read_outputs(const sw_linear_layer *layer, size_t first, size_t count,
                                    float *weights, shapwise_error *error)
{
    const sw_stored_tensor from = layer->stored;
    const size_t n_in = layer->n_in;
    shapwise_status status = SHAPWISE_OK;

    if (!layer->transposed)
        return sw_safetensors_read_floats(from.file, from.tensor, layer->first + first * n_in,
                                          count * n_in, weights, error);
    for (size_t i = 0; i < n_in && status == SHAPWISE_OK; i++) {
        float column[PIECE];

        status = sw_safetensors_read_floats(
            from.file, from.tensor, layer->first + i * layer->n_out + first, count, column, error);
        for (size_t output = 0; output < count && status == SHAPWISE_OK; output++)
            weights[output * n_in + i] = column[output];
    }
    return status;
}

/* Replaces each square by its root, after adding a little of their mean to each. */
static void take_roots(float *squares, size_t count)
{
    float mean = 1e-20F;

    for (size_t i = 0; i < count; i++)
        mean += squares[i] / (float)count;
    for (size_t i = 0; i < count; i++)
        squares[i] = sqrtf(squares[i] / mean + 0.05F);
}

/* A few channels of a BERT's states are far larger than the rest, and would set their blocks'
 * scales. As in SmoothQuant (Xiao and others, 2023), this shares each channel's size evenly between
 * the input and its weights. The norm's gain and bias stand in for measured inputs, and a sample of
 * the outputs for all. */
static void balance(const sw_linear_layer *layer, const float *sample, size_t n_sampled,
                    float *factors, float *inverses)
{
    const size_t n_in = layer->n_in;
    const sw_norm *norm = layer->input_norm;

    for (size_t i = 0; i < n_in; i++) {
        inverses[i] = norm ? norm->gain[i] * norm->gain[i] + norm->bias[i] * norm->bias[i] : 1;
        factors[i] = norm ? 0 : 1;
    }
    for (size_t output = 0; output < n_sampled && norm; output++)
        for (size_t i = 0; i < n_in; i++)
            factors[i] += sample[output * n_in + i] * sample[output * n_in + i];
    take_roots(factors, n_in);
    take_roots(inverses, n_in);
    for (size_t i = 0; i < n_in; i++) {
        factors[i] = sqrtf(factors[i] / inverses[i]);
        inverses[i] = 1 / factors[i];
    }
}

/* Packs the outputs from `first` as `linear`'s. `weights` has room for a piece and one more output.
 */
static shapwise_status pack(const sw_linear_layer *layer, size_t first, const sw_linear *linear,
                            float *weights, shapwise_error *error)
{
    const size_t step = linear->factors || layer->transposed ? PIECE : linear->kernels->panel_width;
    float *inverses = weights + PIECE * layer->n_in;

    for (size_t done = 0; done < linear->n_out; done += step) {
        const size_t count = sw_min_size(linear->n_out - done, step);
        const shapwise_status status = read_outputs(layer, first + done, count, weights, error);

        if (status != SHAPWISE_OK)
            return status;
        if (done == 0 && linear->factors)
            balance(layer, weights, count, layer->factors, inverses);
        sw_linear_pack(linear, done, count, weights, inverses);
    }
    return SHAPWISE_OK;
}

/* What is packed next. A layer with a quantizer is packed that way first, and then in f32. */
static sw_linear next_form(const sw_linear_layer *layer)
{
    return view(layer, layer->quantizer && !layer->quantized, layer->place);
}

static shapwise_status pack_layer(void *layers, size_t task, size_t lane, shapwise_error *error)
{
    sw_linear_layer *layer = ((sw_linear_layer **)layers)[task];
    const sw_linear linear = next_form(layer);

    (void)lane;
    if (layer->panels)
        return SHAPWISE_OK;

    float *weights = sw_aligned_alloc(PIECE + 1, layer->n_in * sizeof *weights);
    const shapwise_status status =
        weights ? pack(layer, 0, &linear, weights, error) : sw_no_memory(error);

    if (linear.factors)
        layer->quantized = layer->place;
    else if (status == SHAPWISE_OK)
        layer->panels = layer->place;
    sw_free(weights);
    return status;
}

static size_t packed_size(const sw_linear_layer *layer)
{
    const sw_linear linear = next_form(layer);

    return layer->panels ? 0 : sw_whole_lines(sw_linear_size(&linear));
}

static float *allocate_block(size_t n_floats)
{
    float *block = sw_aligned_alloc(n_floats, sizeof *block);

    sw_advise_huge_pages(block, n_floats * sizeof *block);
    return block;
}

/* After a failure, the layers keep their places in the block for the next attempt. */
shapwise_status sw_linear_layers_pack(sw_linear_layers *layers, const sw_work *work,
                                      shapwise_error *error)
{
    sw_linear_layer **items = (sw_linear_layer **)layers->list.bytes;
    const size_t count = layers->list.size / sizeof *items;
    float **block = layers->claimed ? &layers->fallback_block : &layers->block;

    if (!*block) {
        size_t size = 0;

        for (size_t i = 0; i < count; i++)
            size += packed_size(items[i]);
        if (layers->list.failed || !(*block = allocate_block(size)))
            return sw_no_memory(error);
        for (size_t i = 0, at = 0; i < count; at += packed_size(items[i++]))
            items[i]->place = *block + at;
    }
    return sw_pool_run(work, count, pack_layer, items, error);
}

void sw_linear_layers_free(sw_linear_layers *layers)
{
    sw_buffer_free(&layers->list);
    sw_free(layers->block);
    sw_free(layers->fallback_block);
}

shapwise_status sw_linear_layers_begin_call(sw_linear_layers *layers, bool falls_back,
                                            const sw_work *work, shapwise_error *error)
{
    size_t lead = layers->lead;

    /* A call that loses this race goes uncounted, which changes no score. */
    if (!falls_back && lead)
        (void)atomic_compare_exchange_strong(&layers->lead, &lead, lead - 1);
    if (!falls_back || layers->lead++ < SW_FALLBACK_LEAD_BEFORE_KEEPING ||
        atomic_exchange(&layers->claimed, true))
        return SHAPWISE_OK;

    const shapwise_status status = sw_linear_layers_pack(layers, work, error);

    layers->claimed = status == SHAPWISE_OK;
    return status;
}

/* Each pass packs the rows again, so many rows call for long passes. Short ones stay in the cache.
 */
static size_t outputs_a_pass(size_t n_rows, size_t n_in)
{
    return sw_pieces(sw_min_size(2 * n_rows, sw_pieces(MOST_PASS_WEIGHTS, n_in)), PIECE) * PIECE;
}

typedef struct {
    const sw_linear_layer *layer;
    sw_linear linear;
    sw_linear_pass pass;
    size_t outputs_a_task;
} layer_pass;

static shapwise_status run_packed(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const layer_pass *job = context;

    (void)task, (void)lane, (void)error;
    sw_linear_run(&job->linear, job->pass);
    return SHAPWISE_OK;
}

static shapwise_status run_stored(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const layer_pass *job = context;
    const sw_linear_layer *layer = job->layer;
    const size_t first = task * job->outputs_a_task;
    const size_t end = sw_min_size(first + job->outputs_a_task, layer->n_out);
    const size_t step = outputs_a_pass(job->pass.n_rows, layer->n_in);
    sw_linear part = {layer->f32_kernels, step, .n_in = layer->n_in};
    const size_t size = sw_linear_size(&part);
    shapwise_status status = SHAPWISE_OK;

    (void)lane;
    part.panels = sw_aligned_alloc(size + (PIECE + 1) * part.n_in, sizeof(float));
    if (!part.panels)
        return sw_no_memory(error);
    for (size_t done = first; done < end && status == SHAPWISE_OK; done += part.n_out) {
        sw_linear_pass some = job->pass;

        part.n_out = sw_min_size(end - done, step);
        part.bias = layer->bias ? layer->bias + done : NULL;
        some.y.data += done;
        status = pack(layer, done, &part, (float *)part.panels + size, error);
        if (status == SHAPWISE_OK)
            sw_linear_run(&part, some);
    }
    sw_free(part.panels);
    return status;
}

shapwise_status sw_linear_layer_run(const sw_linear_layer *layer, bool in_f32, sw_linear_pass pass,
                                    const sw_work *work, shapwise_error *error)
{
    const bool quantized = layer->quantizer && !in_f32;
    const size_t n_pieces = sw_pieces(layer->n_out, PIECE);
    layer_pass job = {layer, view(layer, quantized, quantized ? layer->quantized : layer->panels),
                      pass, sw_pieces(n_pieces, sw_pool_lanes(work, n_pieces)) * PIECE};

    if (pass.n_rows == 0 || n_pieces == 0)
        return SHAPWISE_OK;
    if (job.linear.panels)
        return sw_pool_run(work, 1, run_packed, &job, error);
    return sw_pool_run(work, sw_pieces(layer->n_out, job.outputs_a_task), run_stored, &job, error);
}
