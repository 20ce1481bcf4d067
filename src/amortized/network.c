/* The perceptron's passes, as matrix products of the kernels. */
#include "amortized/network.h"

#include <math.h>

static size_t padded(size_t count)
{
    return sw_pieces(count, SW_MLP_PAD) * SW_MLP_PAD;
}

/* Rows that lie a large power of two apart would crowd into a few sets of the cache. */
static size_t stride_for(size_t n_out)
{
    return padded(n_out) % 256 ? padded(n_out) : padded(n_out) + SW_MLP_PAD;
}

float *sw_aligned_floats(sw_arena *arena, size_t count, size_t size)
{
    const size_t item = size * sizeof(float);
    char *bytes = sw_arena_alloc(arena, count + sw_pieces(SW_ALIGNMENT, item), item);

    return bytes ? (void *)(bytes + -(uintptr_t)bytes % SW_ALIGNMENT) : NULL;
}

sw_mlp sw_mlp_open(const sw_mlp_kernels *kernels, sw_mlp_activation activation, const size_t *sizes,
                   size_t n_layers, sw_arena *arena)
{
    sw_mlp network = {.kernels = kernels, .activation = activation, .n_layers = n_layers};

    for (size_t l = 0; l < n_layers; l++) {
        network.layers[l] = (sw_mlp_layer){sizes[l], sizes[l + 1], stride_for(sizes[l + 1]),
                                           .offset = network.n_parameters};
        network.n_parameters += (sizes[l] + 1) * network.layers[l].stride;
    }
    network.parameters = sw_aligned_floats(arena, network.n_parameters, 1);
    for (size_t l = 0; network.parameters && l < n_layers; l++)
        network.layers[l].weights = network.parameters + network.layers[l].offset;
    return network;
}

void sw_mlp_randomise(sw_mlp *network, double gain, sw_random *random)
{
    for (size_t l = 0; l < network->n_layers; l++) {
        const sw_mlp_layer *layer = &network->layers[l];
        const double bound = gain / sqrt((double)layer->n_in);

        for (size_t i = 0; i <= layer->n_in; i++)
            for (size_t j = 0; j < layer->n_out; j++)
                layer->weights[i * layer->stride + j] =
                    (float)(bound * (2 * sw_random_uniform(random) - 1));
    }
}

size_t sw_pass_size(const sw_mlp *network, bool learning)
{
    size_t size = 0;

    for (size_t l = 0; l < network->n_layers; l++)
        size += network->layers[l].stride;
    return learning ? 2 * size : size;
}

sw_pass sw_pass_over(const sw_mlp *network, bool learning, size_t rows, size_t first, float *memory)
{
    sw_pass pass = {0};

    for (size_t l = 0; l < network->n_layers; l++) {
        const size_t size = rows * network->layers[l].stride;

        pass.outputs[l] = memory + first * network->layers[l].stride;
        pass.deltas[l] = learning ? pass.outputs[l] + size : NULL;
        memory += learning ? 2 * size : size;
    }
    return pass;
}

/* Multiplies by layer `l`'s inputs, most of which are zero after a ReLU. */
static void multiply(const sw_mlp *network, size_t l, const sw_mlp_matmul *product)
{
    if (l > 0 && network->activation == SW_RELU)
        network->kernels->multiply_sparse(product);
    else
        network->kernels->multiply(product);
}

const float *sw_mlp_forward(const sw_mlp *network, const float *inputs, size_t input_stride,
                            size_t rows, const sw_pass *pass)
{
    const sw_activate_fn activate = network->activation == SW_RELU    ? network->kernels->relu
                                    : network->activation == SW_LEAKY ? network->kernels->leaky
                                                                      : network->kernels->smooth;

    for (size_t l = 0; l < network->n_layers; l++) {
        const sw_mlp_layer *layer = &network->layers[l];

        multiply(network, l,
                 &(sw_mlp_matmul){.rows = rows,
                                  .depth = layer->n_in,
                                  .width = padded(layer->n_out),
                                  .a = l ? pass->outputs[l - 1] : inputs,
                                  .a_stride = l ? layer[-1].stride : input_stride,
                                  .a_step = 1,
                                  .b = layer->weights,
                                  .b_stride = layer->stride,
                                  .bias = layer->weights + layer->n_in * layer->stride,
                                  .c = pass->outputs[l],
                                  .c_stride = layer->stride});
        for (size_t r = 0; l + 1 < network->n_layers && r < rows; r++)
            activate(pass->outputs[l] + r * layer->stride,
                     pass->deltas[l] ? pass->deltas[l] + r * layer->stride : NULL,
                     padded(layer->n_out));
    }
    return pass->outputs[network->n_layers - 1];
}

void sw_mlp_backward(const sw_mlp *network, size_t rows, const sw_pass *pass)
{
    for (size_t l = network->n_layers - 1; l > 0; l--) {
        const sw_mlp_layer *layer = &network->layers[l];

        network->kernels->multiply_back(
            &(sw_mlp_matmul){.rows = rows,
                             .depth = padded(layer->n_out),
                             .width = layer->n_in,
                             .a = pass->deltas[l],
                             .a_stride = layer->stride,
                             .b = layer->weights,
                             .b_stride = layer->stride,
                             .c = pass->deltas[l - 1],
                             .c_stride = network->layers[l - 1].stride});
    }
}

void sw_mlp_gradient(const sw_mlp *network, const float *inputs, size_t input_stride, size_t rows,
                     const sw_pass *pass, sw_block block, float *gradient)
{
    static const float one = 1; /* the biases' input */
    const size_t l = block.layer;
    const sw_mlp_layer *layer = &network->layers[l];
    sw_mlp_matmul product = {.rows = block.count,
                             .depth = rows,
                             .width = padded(layer->n_out),
                             .a = &one,
                             .b = pass->deltas[l],
                             .b_stride = layer->stride,
                             .c = gradient,
                             .c_stride = layer->stride};

    if (block.first < layer->n_in) {
        product.a = (l ? pass->outputs[l - 1] : inputs) + block.first;
        product.a_stride = 1;
        product.a_step = l ? network->layers[l - 1].stride : input_stride;
    }
    multiply(network, l, &product);
    for (size_t i = 0; i < block.count; i++)
        for (size_t j = product.width; j < layer->stride; j++)
            gradient[i * layer->stride + j] = 0;
}
