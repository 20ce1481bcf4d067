/* Epochs, schedules and steps of AdamW (Loshchilov and Hutter, "Decoupled Weight Decay
 * Regularization"). */
#include <math.h>
#include <string.h>

#include "amortized/training/fit.h"

/* ---- One step ---- */

enum {
    ROWS_A_TASK = 48,
    BLOCK_FLOATS = 4096,        /* a block's gradient is used while it is still in the cache */
    PRODUCTS_A_THREAD = 3 << 20 /* with less, waking a thread costs more than it saves */
};

static void cut_blocks(const sw_mlp *network, sw_stepper *s, sw_arena *arena)
{
    sw_buffer list = {0};

    for (size_t l = 0; l < network->n_layers; l++) {
        const sw_mlp_layer *layer = &network->layers[l];
        const size_t rows = sw_max_size(BLOCK_FLOATS / layer->stride / 6, 1) * 6; /* whole tiles */

        s->block_size = sw_max_size(s->block_size, rows * layer->stride);
        for (size_t first = 0; first < layer->n_in; first += rows)
            sw_buffer_add(&list, &(sw_block){l, first, sw_min_size(rows, layer->n_in - first)},
                          sizeof(sw_block));
        sw_buffer_add(&list, &(sw_block){l, layer->n_in, 1}, sizeof(sw_block));
    }
    s->n_blocks = list.size / sizeof(sw_block);
    s->blocks = (const void *)sw_buffer_move(&list, arena);
}

sw_stepper sw_stepper_open(sw_fit *fit, const sw_objective *objective, size_t max_count,
                           size_t threads, sw_arena *arena)
{
    const sw_mlp *network = fit->networks;
    const size_t worthwhile = sw_pieces(network->n_parameters * max_count, PRODUCTS_A_THREAD);
    sw_stepper s = {fit, objective, .work.threads = sw_min_size(threads, worthwhile),
                    .max_count = max_count};

    cut_blocks(network, &s, arena);
    s.gradients = sw_aligned_floats(arena, s.work.threads, s.block_size);
    s.losses = sw_arena_alloc(arena, max_count, sizeof *s.losses);
    s.pass_memory = sw_aligned_floats(arena, max_count, sw_pass_size(network, true));
    return s;
}

typedef struct {
    const sw_stepper *stepper;
    const sw_minibatch *batch;
    sw_mlp *network;
    bool learning;
    sw_adamw_step adamw;
} step;

/* Makes an example's gradient part of the batch's mean. Specks would slow every later product. */
static void share_gradient(const sw_mlp_layer *last, size_t batch_size, float *gradient)
{
    const float share = 1 / (float)batch_size;

    for (size_t j = 0; j < last->stride; j++)
        gradient[j] = j >= last->n_out || fabsf(gradient[j]) < 1e-12F ? 0 : gradient[j] * share;
}

static shapwise_status pass_rows(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const step *j = context;
    const sw_objective *objective = j->stepper->objective;
    const sw_mlp_layer *last = sw_last_layer(j->network);
    const size_t first = task * ROWS_A_TASK;
    const size_t rows = sw_min_size(ROWS_A_TASK, j->batch->count - first);
    const sw_pass pass =
        sw_pass_over(j->network, true, j->stepper->max_count, first, j->stepper->pass_memory);
    const float *outputs =
        sw_mlp_forward(j->network, j->batch->inputs + first * objective->n_inputs,
                       objective->n_inputs, rows, &pass);

    (void)lane, (void)error;
    for (size_t r = 0; r < rows; r++) {
        float *gradient = pass.deltas[j->network->n_layers - 1] + r * last->stride;

        j->stepper->losses[first + r] =
            objective->loss(objective->context, j->batch->learner, outputs + r * last->stride,
                            j->batch->targets + (first + r) * objective->n_targets, gradient);
        share_gradient(last, j->batch->count, gradient);
    }
    if (j->learning)
        sw_mlp_backward(j->network, rows, &pass);
    return SHAPWISE_OK;
}

static shapwise_status update_block(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const step *j = context;
    const sw_stepper *stepper = j->stepper;
    const sw_block block = stepper->blocks[task];
    const sw_mlp_layer *layer = &j->network->layers[block.layer];
    const size_t at = layer->offset + block.first * layer->stride, n = j->network->n_parameters;
    const sw_pass pass =
        sw_pass_over(j->network, true, stepper->max_count, 0, stepper->pass_memory);
    float *gradient = stepper->gradients + lane * stepper->block_size;
    float *moments = stepper->fit->optimiser[j->batch->learner] + at;

    (void)error;
    sw_mlp_gradient(j->network, j->batch->inputs, stepper->objective->n_inputs, j->batch->count,
                    &pass, block, gradient);
    j->network->kernels->adamw(&j->adamw, gradient, block.count * layer->stride,
                               j->network->parameters + at, moments + SW_MEANS * n,
                               moments + SW_SQUARES * n);
    return SHAPWISE_OK;
}

static sw_adamw_step adamw_step(const sw_hyperparameters *settings, double rate, double number)
{
    const double beta_1 = 0.9, epsilon = 1e-8, settled = sqrt(1 - pow(settings->beta_2, number));

    return (sw_adamw_step){.shrink = (float)(1 - rate * settings->decay),
                           .rate = (float)(rate * settled / (1 - pow(beta_1, number))),
                           .epsilon = (float)(epsilon * settled),
                           .keep_1 = (float)beta_1,
                           .keep_2 = (float)settings->beta_2,
                           .blend_1 = (float)(1 - beta_1),
                           .blend_2 = (float)(1 - settings->beta_2)};
}

shapwise_status sw_step(const sw_stepper *stepper, const sw_minibatch *batch, double rate,
                        double *loss_sum, shapwise_error *error)
{
    sw_fit *fit = stepper->fit;
    step j = {stepper, batch, &fit->networks[batch->learner], .learning = rate > 0};
    const shapwise_status status = sw_pool_run_light(
        &stepper->work, sw_pieces(batch->count, ROWS_A_TASK), pass_rows, &j, error);

    if (status != SHAPWISE_OK)
        return status;
    for (size_t r = 0; r < batch->count; r++)
        *loss_sum += stepper->losses[r];
    if (!j.learning)
        return SHAPWISE_OK;
    j.adamw = adamw_step(&fit->settings, rate, ++fit->progress.learners[batch->learner].steps);
    return sw_pool_run_light(&stepper->work, stepper->n_blocks, update_block, &j, error);
}

/* ---- The whole fit ---- */

enum {
    CHUNK = 768, /* examples are made this many at a time, on all threads */
    EXAMPLES_A_TASK = 16,
    DIVERGED = 100, /* times the untrained loss */
    DIVERGED_WITH_PATIENCE = 1000000
};

sw_fit sw_fit_open(const sw_hyperparameters *settings, const sw_mlp_kernels *kernels,
                   size_t n_inputs, size_t n_outputs, uint64_t seed, sw_mlp *networks,
                   size_t n_learners, sw_arena *arena)
{
    size_t sizes[SW_MAX_LAYERS + 1] = {n_inputs};
    sw_random random = {seed};
    sw_fit fit = {.settings = *settings, .n_learners = n_learners, .networks = networks};

    for (size_t l = 1; l <= settings->n_hidden; l++)
        sizes[l] = settings->width;
    sizes[settings->n_hidden + 1] = n_outputs;
    for (size_t i = 0; i < n_learners; i++) {
        networks[i] =
            sw_mlp_open(kernels, settings->activation, sizes, settings->n_hidden + 1, arena);
        fit.optimiser[i] =
            sw_aligned_floats(arena, SW_OPTIMISER_ARRAYS * networks[i].n_parameters, 1);
        if (!arena->failed)
            sw_mlp_randomise(&networks[i], settings->gain, &random);
    }
    return fit;
}

bool sw_fit_is_done(const sw_fit *fit)
{
    for (size_t i = 0; i < fit->n_learners; i++)
        if (!fit->progress.learners[i].stopped)
            return false;
    return true;
}

typedef struct {
    sw_fit *fit;
    const sw_objective *objective;
    sw_work work;
    sw_stepper stepper;
    size_t batch, chunk; /* the chunk is a whole number of batches */
    size_t *order;       /* of this epoch's training rows */

    /* The chunk in hand: `count` examples, from `first` on. */
    bool validating;
    size_t first, count;
    float *inputs, *targets;
} run;

static uint64_t seed_of(const sw_objective *objective, uint64_t round, uint64_t example)
{
    return sw_mix(sw_mix(objective->seed + round) + example);
}

/* Validation has the same examples each time. */
static shapwise_status make_piece(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_objective *objective = r->objective;
    const size_t at = task * EXAMPLES_A_TASK, count = sw_min_size(EXAMPLES_A_TASK, r->count - at);
    const uint64_t round = r->validating ? 0 : (uint64_t)r->fit->progress.epoch + 1;
    size_t rows[EXAMPLES_A_TASK];
    uint64_t seeds[EXAMPLES_A_TASK];

    (void)lane;
    for (size_t i = 0, example = r->first + at; i < count; i++, example++) {
        rows[i] = r->validating
                      ? objective->validation.first + example % objective->validation.count
                      : objective->training.first + r->order[example];
        seeds[i] = seed_of(objective, round, example);
    }
    return objective->make(objective->context, rows, seeds, count,
                           r->inputs + at * objective->n_inputs,
                           r->targets + at * objective->n_targets, error);
}

static double next_rate(const run *r, const sw_learner_state *s)
{
    const sw_hyperparameters *settings = &r->fit->settings;
    const double steps = (double)(settings->epochs * sw_pieces(r->objective->epoch_size, r->batch));
    const double done = (s->steps + 0.5) / steps, warm_up = 0.02;

    if (settings->patience)
        return settings->rate * pow(0.5, s->halvings);
    return settings->rate * fmin(done / warm_up, (1 + cos(M_PI * done)) / 2);
}

/* Makes the chunk that starts at example `first`, and takes each learner that has not stopped
 * through it. */
static shapwise_status pass_chunk(run *r, bool validating, size_t first, shapwise_error *error)
{
    const size_t size = validating ? r->objective->validation_size : r->objective->epoch_size;

    r->validating = validating;
    r->first = first;
    r->count = sw_min_size(r->chunk, size - first);

    shapwise_status status =
        sw_pool_run_light(&r->work, sw_pieces(r->count, EXAMPLES_A_TASK), make_piece, r, error);

    for (size_t i = 0; i < r->fit->n_learners; i++) {
        sw_learner_state *s = &r->fit->progress.learners[i];

        for (size_t at = 0; at < r->count && !s->stopped && status == SHAPWISE_OK; at += r->batch) {
            const sw_minibatch batch = {i, sw_min_size(r->batch, r->count - at),
                                        r->inputs + at * r->objective->n_inputs,
                                        r->targets + at * r->objective->n_targets};

            status =
                sw_step(&r->stepper, &batch, validating ? 0 : next_rate(r, s), &s->loss_sum, error);
        }
    }
    return status;
}

/* Ends a pass over `count` examples: each learner that has not stopped gets its mean loss. */
static void take_losses(sw_fit *fit, bool validating, size_t count)
{
    for (sw_learner_state *s = fit->progress.learners; s < fit->progress.learners + fit->n_learners;
         s++) {
        if (!s->stopped)
            *(validating ? &s->validation_loss : &s->loss) = s->loss_sum / (double)count;
        if (s->steps == 0)
            s->first_loss = s->validation_loss;
        s->loss_sum = 0;
    }
}

static shapwise_status validate(run *r, shapwise_error *error)
{
    const size_t size = r->objective->validation_size;
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; first < size && status == SHAPWISE_OK; first += r->chunk)
        status = pass_chunk(r, true, first, error);
    take_losses(r->fit, true, size);
    return status;
}

/* Applies the schedule to a learner that has just been validated. */
static void judge(sw_fit *fit, size_t learner)
{
    const sw_mlp *network = &fit->networks[learner];
    const double patience = (double)fit->settings.patience;
    const size_t size = network->n_parameters * sizeof(float);
    float *best = fit->optimiser[learner] + SW_BEST * network->n_parameters;
    sw_learner_state *s = &fit->progress.learners[learner];

    if (fit->progress.epoch == 1 || !patience || s->validation_loss < s->best_loss) {
        s->best_loss = s->validation_loss;
        s->stalled_epochs = 0;
        memcpy(best, network->parameters, size);
    } else if (++s->stalled_epochs == patience) {
        s->halvings++;
    }
    if (fit->progress.epoch >= (double)fit->settings.epochs ||
        (patience && s->stalled_epochs >= 2 * patience)) {
        s->stopped = fit->progress.epoch;
        memcpy(network->parameters, best, size);
    }
}

/* A schedule with patience has no warm-up, and at the paper's own rate its loss has spikes. Once it
 * has learned something it outlives any, since it goes back to its best weights. */
static bool has_diverged(const sw_fit *fit, const sw_learner_state *s)
{
    const bool patient = fit->settings.patience > 0;
    const double most = patient ? DIVERGED_WITH_PATIENCE : DIVERGED;

    if (patient && fit->progress.epoch > 1 && s->best_loss < s->first_loss)
        return false;
    return !(s->loss + s->validation_loss <= most * s->first_loss);
}

static shapwise_status end_epoch(run *r, shapwise_error *error)
{
    sw_fit_progress *progress = &r->fit->progress;

    take_losses(r->fit, false, r->objective->epoch_size);
    progress->epoch++;
    progress->position = 0;

    const shapwise_status status = validate(r, error);

    for (size_t i = 0; i < r->fit->n_learners && status == SHAPWISE_OK; i++) {
        const sw_learner_state *s = &progress->learners[i];

        if (has_diverged(r->fit, s))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the %s's loss diverged in epoch %.0f; give a lower --learning-rate",
                           r->objective->name, progress->epoch);
        if (!s->stopped)
            judge(r->fit, i);
    }
    return status;
}

static shapwise_status run_epoch(run *r, sw_pause_fn pause, void *context, shapwise_error *error)
{
    sw_fit_progress *progress = &r->fit->progress;
    sw_random random = {seed_of(r->objective, (uint64_t)progress->epoch + 1, UINT64_MAX)};
    shapwise_status status;

    sw_random_order(&random, r->objective->training.count, r->order);
    while (progress->position < (double)r->objective->epoch_size) {
        if ((status = pause(context, r->fit, r->objective, error)) ||
            (status = pass_chunk(r, false, (size_t)progress->position, error)))
            return status;
        progress->position += (double)r->count;
    }
    return end_epoch(r, error);
}

shapwise_status sw_fit_run(sw_fit *fit, const sw_objective *objective, size_t threads,
                           sw_pause_fn pause, void *context, shapwise_error *error)
{
    const size_t batch = sw_min_size(fit->settings.batch, objective->epoch_size);
    run r = {.fit = fit,
             .objective = objective,
             .work.threads = threads,
             .batch = batch,
             .chunk = batch * sw_pieces(CHUNK, batch)};
    sw_arena arena = {0};

    r.stepper = sw_stepper_open(fit, objective, batch, threads, &arena);
    r.order = sw_arena_alloc(&arena, objective->training.count, sizeof *r.order);
    r.inputs = sw_arena_alloc(&arena, r.chunk, objective->n_inputs * sizeof *r.inputs);
    r.targets = sw_arena_alloc(&arena, r.chunk, objective->n_targets * sizeof *r.targets);

    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK && fit->progress.learners[0].steps == 0)
        status = validate(&r, error);
    while (status == SHAPWISE_OK && !sw_fit_is_done(fit))
        status = run_epoch(&r, pause, context, error);

    sw_arena_free(&arena);
    return status;
}
