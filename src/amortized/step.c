#include "amortized/step.h"

#include <math.h>

#include "base/memory.h"
#include "base/pool.h"

enum {
    ROWS_A_TASK = 48,
    BLOCK_FLOATS = 4096,        /* a block's gradient is used while it is still in the cache */
    PRODUCTS_A_THREAD = 3 << 20 /* with less, waking a thread costs more than it saves */
};

/* Lists the blocks, unless `blocks` is NULL, and returns their number. */
static size_t cut_blocks(const sw_network *network, sw_block *blocks, size_t *largest)
{
    size_t count = 0;

    for (size_t l = 0; l < network->n_layers; l++) {
        const sw_mlp_layer *layer = &network->layers[l];
        const size_t rows = sw_max_size(BLOCK_FLOATS / layer->stride / 6, 1) * 6; /* whole tiles */

        *largest = sw_max_size(*largest, rows * layer->stride);
        for (size_t first = 0; first < layer->n_in; first += rows, count++)
            if (blocks)
                blocks[count] = (sw_block){l, first, sw_min_size(rows, layer->n_in - first)};
        if (blocks)
            blocks[count] = (sw_block){l, layer->n_in, 1};
        count++;
    }
    return count;
}

shapwise_status sw_stepper_create(sw_fit *fit, const sw_course *course, size_t max_count,
                                  size_t threads, sw_stepper *stepper, shapwise_error *error)
{
    const sw_network *network = fit->networks;
    const size_t worthwhile = sw_pieces(network->n_parameters * max_count, PRODUCTS_A_THREAD);
    sw_stepper *s = stepper;

    *s = (sw_stepper){
        .fit = fit, .course = course, .work.threads = sw_min_size(threads, worthwhile)};
    s->n_blocks = cut_blocks(network, NULL, &s->block_size);
    s->blocks = sw_calloc(s->n_blocks, sizeof *s->blocks);
    s->gradients = sw_aligned_alloc(s->work.threads, s->block_size * sizeof(float));
    s->memory = sw_aligned_alloc(max_count, sw_pass_size(network, true) * sizeof(float));
    s->losses = sw_calloc(max_count, sizeof *s->losses);
    if (!s->blocks || !s->gradients || !s->memory || !s->losses)
        return sw_no_memory(error);
    cut_blocks(network, s->blocks, &s->block_size);
    s->pass = sw_pass_over(network, true, max_count, s->memory);
    return SHAPWISE_OK;
}

void sw_stepper_free(sw_stepper *stepper)
{
    sw_free(stepper->blocks);
    sw_free(stepper->gradients);
    sw_free(stepper->memory);
    sw_free(stepper->losses);
}

typedef struct {
    const sw_stepper *stepper;
    const sw_minibatch *batch;
    sw_network *network;
    bool learning;
    sw_adamw_step adamw;
} job;

/* Makes an example's gradient part of the batch's mean. Specks would slow every later product. */
static void share_gradient(const sw_mlp_layer *last, size_t batch_size, float *gradient)
{
    const float share = 1 / (float)batch_size;

    for (size_t j = 0; j < last->stride; j++)
        gradient[j] = j >= last->n_out || fabsf(gradient[j]) < 1e-12F ? 0 : gradient[j] * share;
}

static shapwise_status pass_rows(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const job *j = context;
    const sw_course *course = j->stepper->course;
    const sw_mlp_layer *last = sw_last_layer(j->network);
    const size_t first = task * ROWS_A_TASK;
    const size_t rows = sw_min_size(ROWS_A_TASK, j->batch->count - first);
    const sw_pass pass = sw_pass_from(j->network, &j->stepper->pass, first);
    const float *outputs = sw_network_forward(
        j->network, j->batch->inputs + first * course->n_inputs, course->n_inputs, rows, &pass);

    (void)lane, (void)error;
    for (size_t r = 0; r < rows; r++) {
        float *gradient = pass.deltas[j->network->n_layers - 1] + r * last->stride;

        j->stepper->losses[first + r] =
            course->loss(course->context, j->batch->learner, outputs + r * last->stride,
                         j->batch->targets + (first + r) * course->n_targets, gradient);
        share_gradient(last, j->batch->count, gradient);
    }
    if (j->learning)
        sw_network_backward(j->network, rows, &pass);
    return SHAPWISE_OK;
}

static shapwise_status update_block(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const job *j = context;
    const sw_stepper *stepper = j->stepper;
    const sw_block block = stepper->blocks[task];
    const sw_mlp_layer *layer = &j->network->layers[block.layer];
    const size_t at = layer->offset + block.first * layer->stride, n = j->network->n_parameters;
    float *gradient = stepper->gradients + lane * stepper->block_size;
    float *memory = stepper->fit->memories[j->batch->learner] + at;

    (void)error;
    sw_network_gradient(j->network, j->batch->inputs, stepper->course->n_inputs, j->batch->count,
                        &stepper->pass, block, gradient);
    j->network->kernels->adamw(&j->adamw, gradient, block.count * layer->stride,
                               j->network->parameters + at, memory + SW_MEANS * n,
                               memory + SW_SQUARES * n);
    return SHAPWISE_OK;
}

static sw_adamw_step adamw_step(const sw_regimen *regimen, double rate, double number)
{
    const double beta_1 = 0.9, epsilon = 1e-8, settled = sqrt(1 - pow(regimen->beta_2, number));

    return (sw_adamw_step){.shrink = (float)(1 - rate * regimen->decay),
                           .rate = (float)(rate * settled / (1 - pow(beta_1, number))),
                           .epsilon = (float)(epsilon * settled),
                           .keep_1 = (float)beta_1,
                           .keep_2 = (float)regimen->beta_2,
                           .blend_1 = (float)(1 - beta_1),
                           .blend_2 = (float)(1 - regimen->beta_2)};
}

shapwise_status sw_step(const sw_stepper *stepper, const sw_minibatch *batch, double rate,
                        double *loss_sum, shapwise_error *error)
{
    sw_fit *fit = stepper->fit;
    job j = {stepper, batch, &fit->networks[batch->learner], .learning = rate > 0};
    const shapwise_status status = sw_pool_run_light(
        &stepper->work, sw_pieces(batch->count, ROWS_A_TASK), pass_rows, &j, error);

    if (status != SHAPWISE_OK)
        return status;
    for (size_t r = 0; r < batch->count; r++)
        *loss_sum += stepper->losses[r];
    if (!j.learning)
        return SHAPWISE_OK;
    j.adamw = adamw_step(&fit->regimen, rate, ++fit->clock.standings[batch->learner].steps);
    return sw_pool_run_light(&stepper->work, stepper->n_blocks, update_block, &j, error);
}
