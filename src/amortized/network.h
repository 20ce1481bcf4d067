/* A multilayer perceptron: its forward and backward passes. */
#ifndef SW_AMORTIZED_NETWORK_H
#define SW_AMORTIZED_NETWORK_H

#include "base/memory.h"
#include "base/random.h"
#include "kernels/mlp/mlp.h"

enum { SW_MAX_LAYERS = 8 };

typedef enum { SW_RELU, SW_SMOOTH, SW_LEAKY } sw_mlp_activation;

/* Its weights are [n_in + 1][stride]: a row of weights for each input, then the biases.
 * Columns past `n_out` are zero. */
typedef struct {
    size_t n_in, n_out, stride;
    size_t offset;  /* in the network's parameters */
    float *weights; /* there */
} sw_mlp_layer;

typedef struct {
    const sw_mlp_kernels *kernels;
    sw_mlp_activation activation; /* after each layer but the last */
    size_t n_layers;
    sw_mlp_layer layers[SW_MAX_LAYERS];
    size_t n_parameters;
    float *parameters;
} sw_mlp;

/* Zeroed floats[count][size], aligned for the kernels. Requires size > 0. */
float *sw_aligned_floats(sw_arena *arena, size_t count, size_t size);

/* A network of zeros, with sizes[n_layers + 1] units. Check the arena. */
sw_mlp sw_mlp_open(const sw_mlp_kernels *kernels, sw_mlp_activation activation, const size_t *sizes,
                   size_t n_layers, sw_arena *arena);

/* Draws each layer's parameters uniformly within +-gain / sqrt(n_in). PyTorch's gain is 1. */
void sw_mlp_randomise(sw_mlp *network, double gain, sw_random *random);

/* The numbers of a batch on its way through a network. Each array is [rows][a layer's stride]. */
typedef struct {
    float *outputs[SW_MAX_LAYERS];

    /* Only for learning. The forward pass leaves the activation's slopes here, and the backward
     * pass turns them into the loss's gradient by the layer's sums. */
    float *deltas[SW_MAX_LAYERS];
} sw_pass;

/* The floats that a pass needs for each row. */
size_t sw_pass_size(const sw_mlp *network, bool learning);

/* Lays a pass out over memory[rows * sw_pass_size], and gives its part from row `first` on. */
sw_pass sw_pass_over(const sw_mlp *network, bool learning, size_t rows, size_t first,
                     float *memory);

/* Takes inputs[rows][input_stride], and returns the last layer's outputs. */
const float *sw_mlp_forward(const sw_mlp *network, const float *inputs, size_t input_stride,
                            size_t rows, const sw_pass *pass);

/* Fills the deltas of the hidden layers from the last layer's, which the caller sets. Requires
 * hidden layers whose sizes are multiples of SW_MLP_PAD. */
void sw_mlp_backward(const sw_mlp *network, size_t rows, const sw_pass *pass);

/* Some of one layer's rows of parameters. Row `n_in`, the biases, must come alone. */
typedef struct {
    size_t layer, first, count;
} sw_block;

/* After both passes, fills gradient[block.count][the layer's stride], summed over the batch. */
void sw_mlp_gradient(const sw_mlp *network, const float *inputs, size_t input_stride, size_t rows,
                     const sw_pass *pass, sw_block block, float *gradient);

static inline const sw_mlp_layer *sw_last_layer(const sw_mlp *network)
{
    return &network->layers[network->n_layers - 1];
}

#endif
