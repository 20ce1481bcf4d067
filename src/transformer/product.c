#include "transformer/product.h"

#include <math.h>

#include "base/memory.h"

/* Outputs that are read at once, and rearranged while still in the cache. A multiple of every
 * panel's width. */
enum { PIECE = 96, MOST_PASS_WEIGHTS = 1200 * 1000 };

static sw_linear plain(const sw_product *product)
{
    return (sw_linear){product->kernels, product->form.n_out, product->form.n_in, product->packed,
                       product->bias};
}

/* The inputs' factors follow the panels. */
static sw_rounded_linear rounded(const sw_product *product)
{
    sw_rounded_linear linear = {.kernels = product->rounding,
                                .n_out = product->form.n_out,
                                .n_in = product->form.n_in,
                                .panels = (uint32_t *)product->packed,
                                .bias = product->bias};

    if (product->packed)
        linear.factors = product->packed + sw_rounded_size(&linear);
    return linear;
}

size_t sw_product_size(const sw_product *product)
{
    if (product->rounding) {
        const sw_rounded_linear linear = rounded(product);

        return sw_rounded_size(&linear) + linear.n_in;
    }

    const sw_linear linear = plain(product);

    return product->onednn ? linear.n_out * linear.n_in : sw_linear_size(&linear);
}

static shapwise_status read_outputs(const sw_product *product, size_t first, size_t count,
                                    float *weights, shapwise_error *error)
{
    const size_t n_in = product->form.n_in;

    return sw_safetensors_read_floats(product->stored.file, product->stored.tensor, first * n_in,
                                      count * n_in, weights, error);
}

/* Sets sizes[i] to the root of squares[i], after adding a little of their mean to each. */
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
static void balance(const sw_product *product, const float *sample, size_t n_sampled,
                    float *factors, float *inverses)
{
    const size_t n_in = product->form.n_in;
    const sw_norm *norm = product->input_norm;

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

/* Packs `count` outputs from `first` as `linear`'s. `weights` has room for a piece. */
static shapwise_status pack_plain(const sw_product *product, size_t first, const sw_linear *linear,
                                  float *weights, shapwise_error *error)
{
    const size_t step = linear->kernels->panel_width;
    shapwise_status status = SHAPWISE_OK;

    for (size_t done = 0; done < linear->n_out && status == SHAPWISE_OK; done += step) {
        const size_t count = sw_min_size(linear->n_out - done, step);

        status = read_outputs(product, first + done, count, weights, error);
        if (status == SHAPWISE_OK)
            sw_linear_pack(linear, done, count, weights, linear->n_in, 1);
    }
    return status;
}

/* `weights` has room for a piece, and one more output. */
static shapwise_status pack_rounded(const sw_product *product, float *weights,
                                    shapwise_error *error)
{
    const sw_rounded_linear linear = rounded(product);
    float *inverses = weights + PIECE * linear.n_in;

    for (size_t done = 0; done < linear.n_out; done += PIECE) {
        const size_t count = sw_min_size(linear.n_out - done, PIECE);
        const shapwise_status status = read_outputs(product, done, count, weights, error);

        if (status != SHAPWISE_OK)
            return status;
        if (done == 0)
            balance(product, weights, count, product->packed + sw_rounded_size(&linear), inverses);
        sw_rounded_pack(&linear, done, count, weights, inverses);
    }
    return SHAPWISE_OK;
}

shapwise_status sw_product_pack(const sw_product *product, shapwise_error *error)
{
    const sw_linear linear = plain(product);
    float *weights =
        sw_aligned_alloc(product->onednn ? linear.n_out : PIECE + 1, linear.n_in * sizeof *weights);
    shapwise_status status;

    if (!weights)
        return sw_no_memory(error);
    if (product->rounding) {
        status = pack_rounded(product, weights, error);
    } else if (product->onednn) {
        status = read_outputs(product, 0, linear.n_out, weights, error);
        if (status == SHAPWISE_OK)
            status = sw_onednn_pack(product->onednn, weights, product->packed, error);
    } else {
        status = pack_plain(product, 0, &linear, weights, error);
    }
    sw_free(weights);
    return status;
}

/* Each pass packs the rows again, so many rows call for long passes. Short ones stay in the cache.
 */
static size_t outputs_a_pass(size_t n_rows, size_t n_in)
{
    return sw_pieces(sw_min_size(2 * n_rows, sw_pieces(MOST_PASS_WEIGHTS, n_in)), PIECE) * PIECE;
}

static shapwise_status run_stored(const sw_product *product, sw_linear_pass pass,
                                  shapwise_error *error)
{
    const size_t step = outputs_a_pass(pass.n_rows, product->form.n_in);
    sw_linear part = {product->kernels, step, product->form.n_in, NULL, NULL};
    const size_t size = sw_linear_size(&part);
    shapwise_status status = SHAPWISE_OK;

    part.panels = sw_aligned_alloc(size + PIECE * part.n_in, sizeof(float));
    if (!part.panels)
        return sw_no_memory(error);
    for (size_t done = 0; done < product->form.n_out && status == SHAPWISE_OK; done += part.n_out) {
        sw_linear_pass some = pass;

        part.n_out = sw_min_size(product->form.n_out - done, step);
        part.bias = product->bias + done;
        some.y.data += done;
        status = pack_plain(product, done, &part, part.panels + size, error);
        if (status == SHAPWISE_OK)
            sw_linear_run(&part, some);
    }
    sw_free(part.panels);
    return status;
}

static shapwise_status run_rounded(const sw_product *product, sw_linear_pass pass,
                                   shapwise_error *error)
{
    const sw_rounded_linear linear = rounded(product);
    uint32_t *scratch = sw_aligned_alloc(sw_rounded_scratch(&linear, pass.n_rows), sizeof *scratch);

    if (!scratch)
        return sw_no_memory(error);
    sw_rounded_run(&linear, pass, scratch);
    sw_free(scratch);
    return SHAPWISE_OK;
}

shapwise_status sw_product_run(const sw_product *product, float *x, size_t n_rows, float *y,
                               shapwise_error *error)
{
    const sw_product_form form = product->form;
    const sw_linear linear = plain(product);
    const sw_linear_pass pass = {n_rows,         x, form.n_in, {y, form.n_out}, form.accumulate,
                                 form.activation};

    if (n_rows == 0)
        return SHAPWISE_OK;
    if (!product->packed)
        return run_stored(product, pass, error);
    if (product->rounding)
        return run_rounded(product, pass, error);
    if (product->onednn)
        return sw_onednn_run(product->onednn, product->packed, product->bias, x, n_rows, y, error);
    sw_linear_run(&linear, pass);
    return SHAPWISE_OK;
}
