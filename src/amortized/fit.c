#include "amortized/fit.h"

#include <math.h>
#include <string.h>

#include "amortized/step.h"
#include "base/memory.h"
#include "base/pool.h"

enum {
    CHUNK = 768, /* examples are made this many at a time, on all threads */
    EXAMPLES_A_TASK = 16,
    DIVERGED = 100 /* times the untrained loss */
};

typedef struct sw_standing standing;

shapwise_status sw_fit_create(const sw_regimen *regimen, size_t n_inputs, size_t n_outputs,
                              uint64_t seed, sw_network *networks, size_t n_learners, sw_fit *fit,
                              shapwise_error *error)
{
    size_t sizes[SW_MAX_LAYERS + 1] = {n_inputs};
    sw_random random = {seed};
    sw_isa isa;
    shapwise_status status = sw_isa_choose(&isa, error);

    *fit = (sw_fit){.regimen = *regimen, .n_learners = n_learners, .networks = networks};
    for (size_t l = 1; l <= regimen->n_hidden; l++)
        sizes[l] = regimen->width;
    sizes[regimen->n_hidden + 1] = n_outputs;
    for (size_t i = 0; i < n_learners && status == SHAPWISE_OK; i++) {
        status = sw_network_create(sw_mlp_kernels_for(isa), regimen->activation, sizes,
                                   regimen->n_hidden + 1, &networks[i], error);
        if (status != SHAPWISE_OK)
            break;

        const size_t size = SW_MEMORY_KINDS * networks[i].n_parameters * sizeof(float);

        if (!(fit->memories[i] = sw_aligned_alloc(1, size)))
            return sw_no_memory(error);
        memset(fit->memories[i], 0, size);
        sw_network_randomise(&networks[i], regimen->gain, &random);
    }
    return status;
}

void sw_fit_free(sw_fit *fit)
{
    for (size_t i = 0; i < SW_MAX_LEARNERS; i++)
        sw_free(fit->memories[i]);
}

bool sw_fit_is_done(const sw_fit *fit)
{
    for (size_t i = 0; i < fit->n_learners; i++)
        if (!fit->clock.standings[i].stopped)
            return false;
    return true;
}

typedef struct {
    sw_fit *fit;
    const sw_course *course;
    sw_work work;
    sw_stepper stepper;
    size_t batch, chunk; /* the chunk is a whole number of batches */
    size_t *order;       /* of this epoch's training rows */

    size_t count; /* the examples in the arrays below */
    size_t *rows;
    uint64_t *seeds;
    float *inputs, *targets;
} run;

static shapwise_status make_piece(void *context, size_t task, size_t lane, shapwise_error *error)
{
    const run *r = context;
    const sw_course *course = r->course;
    const size_t first = task * EXAMPLES_A_TASK;

    (void)lane;
    return course->make(course->context, r->rows + first, r->seeds + first,
                        sw_min_size(EXAMPLES_A_TASK, r->count - first),
                        r->inputs + first * course->n_inputs,
                        r->targets + first * course->n_targets, error);
}

static uint64_t seed_of(const sw_course *course, uint64_t round, uint64_t example)
{
    return sw_mix(sw_mix(course->seed + round) + example);
}

/* Makes the chunk that starts at example `first`. Validation has the same examples each time. */
static shapwise_status make_chunk(run *r, bool validating, size_t first, shapwise_error *error)
{
    const sw_course *course = r->course;
    const size_t size = validating ? course->validation_size : course->epoch_size;
    const uint64_t round = validating ? 0 : (uint64_t)r->fit->clock.epoch + 1;

    r->count = sw_min_size(r->chunk, size - first);
    for (size_t i = 0; i < r->count; i++) {
        r->rows[i] = validating ? course->validation.first + (first + i) % course->validation.count
                                : course->training.first + r->order[first + i];
        r->seeds[i] = seed_of(course, round, first + i);
    }
    return sw_pool_run_light(&r->work, sw_pieces(r->count, EXAMPLES_A_TASK), make_piece, r, error);
}

static double next_rate(const run *r, const standing *s)
{
    const sw_regimen *regimen = &r->fit->regimen;
    const double steps = (double)(regimen->epochs * sw_pieces(r->course->epoch_size, r->batch));
    const double done = (s->steps + 0.5) / steps, warm_up = 0.02;

    if (regimen->patience)
        return regimen->rate * pow(0.5, s->halvings);
    return regimen->rate * fmin(done / warm_up, (1 + cos(M_PI * done)) / 2);
}

/* Takes each learner that has not stopped through the chunk. */
static shapwise_status pass_chunk(run *r, bool validating, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; i < r->fit->n_learners; i++) {
        standing *s = &r->fit->clock.standings[i];

        for (size_t at = 0; at < r->count && !s->stopped && status == SHAPWISE_OK; at += r->batch) {
            const sw_minibatch batch = {i, sw_min_size(r->batch, r->count - at),
                                        r->inputs + at * r->course->n_inputs,
                                        r->targets + at * r->course->n_targets};

            status =
                sw_step(&r->stepper, &batch, validating ? 0 : next_rate(r, s), &s->loss_sum, error);
        }
    }
    return status;
}

static double take_mean_loss(standing *s, size_t count)
{
    const double mean = s->loss_sum / (double)count;

    s->loss_sum = 0;
    return mean;
}

static shapwise_status validate(run *r, shapwise_error *error)
{
    const size_t size = r->course->validation_size;
    shapwise_status status = SHAPWISE_OK;

    for (size_t first = 0; first < size && status == SHAPWISE_OK; first += r->chunk) {
        status = make_chunk(r, true, first, error);
        if (status == SHAPWISE_OK)
            status = pass_chunk(r, true, error);
    }
    for (size_t i = 0; i < r->fit->n_learners; i++) {
        standing *s = &r->fit->clock.standings[i];

        if (!s->stopped)
            s->validation_loss = take_mean_loss(s, size);
    }
    return status;
}

/* Applies the schedule to a learner that has just been validated. */
static void judge(sw_fit *fit, size_t learner)
{
    const sw_network *network = &fit->networks[learner];
    const double patience = (double)fit->regimen.patience;
    const size_t size = network->n_parameters * sizeof(float);
    float *best = fit->memories[learner] + SW_BEST * network->n_parameters;
    standing *s = &fit->clock.standings[learner];

    if (fit->clock.epoch == 1 || !patience || s->validation_loss < s->best_loss) {
        s->best_loss = s->validation_loss;
        s->stalled_epochs = 0;
        memcpy(best, network->parameters, size);
    } else if (++s->stalled_epochs == patience) {
        s->halvings++;
    }
    if (fit->clock.epoch >= (double)fit->regimen.epochs ||
        (patience && s->stalled_epochs >= 2 * patience)) {
        s->stopped = fit->clock.epoch;
        memcpy(network->parameters, best, size);
    }
}

static shapwise_status end_epoch(run *r, shapwise_error *error)
{
    sw_fit_clock *clock = &r->fit->clock;

    for (size_t i = 0; i < r->fit->n_learners; i++)
        if (!clock->standings[i].stopped)
            clock->standings[i].loss = take_mean_loss(&clock->standings[i], r->course->epoch_size);
    clock->epoch++;
    clock->position = 0;

    const shapwise_status status = validate(r, error);

    for (size_t i = 0; i < r->fit->n_learners && status == SHAPWISE_OK; i++) {
        const standing *s = &clock->standings[i];

        if (!(s->loss + s->validation_loss <= DIVERGED * s->first_loss))
            return sw_fail(error, SHAPWISE_INVALID,
                           "the %s's loss diverged in epoch %.0f; give a lower --learning-rate",
                           r->course->name, clock->epoch);
        if (!s->stopped)
            judge(r->fit, i);
    }
    return status;
}

static shapwise_status run_epoch(run *r, sw_pause_fn pause, void *context, shapwise_error *error)
{
    sw_fit_clock *clock = &r->fit->clock;
    sw_random random = {seed_of(r->course, (uint64_t)clock->epoch + 1, UINT64_MAX)};
    shapwise_status status = SHAPWISE_OK;

    sw_random_order(&random, r->course->training.count, r->order);
    while (status == SHAPWISE_OK && clock->position < (double)r->course->epoch_size) {
        status = pause(context, r->fit, r->course, error);
        if (status == SHAPWISE_OK)
            status = make_chunk(r, false, (size_t)clock->position, error);
        if (status != SHAPWISE_OK)
            return status;
        status = pass_chunk(r, false, error);
        clock->position += (double)r->count;
    }
    return status == SHAPWISE_OK ? end_epoch(r, error) : status;
}

static shapwise_status measure_untrained(run *r, shapwise_error *error)
{
    const shapwise_status status = validate(r, error);

    for (size_t i = 0; i < r->fit->n_learners; i++)
        r->fit->clock.standings[i].first_loss = r->fit->clock.standings[i].validation_loss;
    return status;
}

shapwise_status sw_fit_run(sw_fit *fit, const sw_course *course, size_t threads, sw_pause_fn pause,
                           void *context, shapwise_error *error)
{
    const size_t batch = sw_min_size(fit->regimen.batch, course->epoch_size);
    run r = {.fit = fit,
             .course = course,
             .work.threads = threads,
             .batch = batch,
             .chunk = batch * sw_pieces(CHUNK, batch)};
    sw_arena arena = {0};
    shapwise_status status = sw_stepper_create(fit, course, batch, threads, &r.stepper, error);

    r.order = sw_arena_alloc(&arena, course->training.count, sizeof *r.order);
    r.rows = sw_arena_alloc(&arena, r.chunk, sizeof *r.rows);
    r.seeds = sw_arena_alloc(&arena, r.chunk, sizeof *r.seeds);
    r.inputs = sw_arena_alloc(&arena, r.chunk, course->n_inputs * sizeof *r.inputs);
    r.targets = sw_arena_alloc(&arena, r.chunk, course->n_targets * sizeof *r.targets);
    if (arena.failed)
        status = sw_no_memory(error);
    if (status == SHAPWISE_OK && fit->clock.standings[0].steps == 0)
        status = measure_untrained(&r, error);
    while (status == SHAPWISE_OK && !sw_fit_is_done(fit))
        status = run_epoch(&r, pause, context, error);
    sw_stepper_free(&r.stepper);
    sw_arena_free(&arena);
    return status;
}
