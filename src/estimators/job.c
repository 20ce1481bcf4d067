/* Scoring coalitions: in batches, with their draws, on each channel's scale. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "estimators/coalitions.h"
#include "estimators/estimator.h"

enum { BATCH_CALLS = 8192, BATCH_BYTES = 4 << 20 };

/* A step of a fit takes time by the players, or by their square. */
enum { PLAYER_STEPS_PER_REPORT = 1 << 15 };

typedef struct {
    size_t capacity;
    uint8_t *masks;
    uint64_t *draws;
    double *raw, *scratch;
    sw_moments *group; /* [n_channels]: the scores so far of the coalition in hand */
} batch;

size_t sw_job_offset(const sw_job *job, size_t part, size_t channel)
{
    const sw_part *wanted = &job->parts[part];

    if (channel < wanted->channel || channel >= wanted->channel + job->request->n_targets)
        return SIZE_MAX;
    return wanted->offset +
           (channel - wanted->channel) * sw_index_length(wanted->index, job->n_players);
}

/* The request's work, at the point that the calls so far have reached. */
static sw_work work_of(const sw_job *job, uint64_t next_calls)
{
    const double budget = (double)job->budget;

    return sw_work_slice(&job->request->work, (double)job->calls / budget,
                         (double)(job->calls + next_calls) / budget);
}

bool sw_job_check(sw_job *job, const sw_arena *scratch)
{
    if (job->status == SHAPWISE_OK && scratch->failed)
        job->status = sw_no_memory(job->error);
    return job->status == SHAPWISE_OK;
}

bool sw_job_share(sw_job *job, size_t n_tasks, sw_task_fn task, void *context)
{
    const sw_work work = work_of(job, 0);

    if (job->status == SHAPWISE_OK && n_tasks > 0)
        job->status = sw_pool_run_light(&work, n_tasks, task, context, job->error);
    return job->status == SHAPWISE_OK;
}

bool sw_job_poll(sw_job *job, size_t step)
{
    if (job->status == SHAPWISE_OK &&
        (step + 1) % sw_pieces(PLAYER_STEPS_PER_REPORT, job->n_players) == 0) {
        const sw_work work = work_of(job, 0);

        job->status = sw_work_report(&work, 0, job->error);
    }
    return job->status == SHAPWISE_OK;
}

uint64_t sw_job_seed(const sw_job *job, const char *purpose, uint64_t number)
{
    return sw_mix(sw_hash(job->request->seed, purpose, strlen(purpose)) + number);
}

static batch open_batch(const sw_job *job, uint64_t calls, sw_arena *arena)
{
    const size_t n_outputs = job->game->n_outputs;
    const size_t fitting = BATCH_BYTES / (job->n_players + n_outputs * sizeof(double));
    const size_t capacity = sw_min_size(calls, sw_min_size(BATCH_CALLS, fitting + 1));

    return (batch){.capacity = capacity,
                   .masks = sw_arena_alloc(arena, capacity, job->n_players),
                   .draws = sw_arena_alloc(arena, capacity, sizeof(uint64_t)),
                   .raw = sw_arena_alloc(arena, capacity, n_outputs * sizeof(double)),
                   .scratch = sw_arena_alloc(arena, n_outputs, sizeof(double)),
                   .group = sw_arena_alloc(arena, job->n_channels, sizeof(sw_moments))};
}

static void call_game(sw_job *job, const batch *calls, size_t count)
{
    const sw_game *game = job->game;
    const sw_coalitions coalitions = {count, calls->masks, game->n_draws ? calls->draws : NULL};
    const sw_work work = work_of(job, count);

    job->calls += count;
    job->status = game->score(game->context, &coalitions, &work, calls->raw, job->error);
    if (job->status == SHAPWISE_OK)
        job->status = sw_work_report(&work, 1, job->error);
}

static double score_on(const sw_job *job, const double *raw, const sw_channel *channel)
{
    return sw_scale_score(job->game->link, channel->scale, raw, job->game->n_outputs,
                          channel->output);
}

static bool check_finite(sw_job *job, const double *worths, size_t count)
{
    /* Variances and their errors take fourth powers. */
    const double largest = 1e60;

    for (size_t i = 0; job->status == SHAPWISE_OK && i < count; i++)
        if (!(fabs(worths[i]) <= largest))
            job->status = sw_fail(job->error, SHAPWISE_INVALID,
                                  "a coalition's score is %s; the model must give a finite score "
                                  "whichever features are absent",
                                  isnan(worths[i]) ? "not a number" : "infinite, or beyond 1e60");
    return job->status == SHAPWISE_OK;
}

bool sw_job_predict(sw_job *job)
{
    sw_arena arena = {0};
    const batch call = open_batch(job, 1, &arena);

    if (sw_job_check(job, &arena)) {
        memset(call.masks, 1, job->n_players);
        call_game(job, &call, 1);
    }
    for (size_t c = 0; job->status == SHAPWISE_OK && c < job->n_channels; c++) {
        if (job->channels[c].output == SW_TOP_OUTPUT)
            job->channels[c].output = sw_top_output(call.raw, job->game->n_outputs);
        job->predictions[c] = score_on(job, call.raw, &job->channels[c]);
        if (job->request->bases)
            check_finite(job, &job->request->bases[job->channels[c].output], 1);
    }
    sw_arena_free(&arena);
    return check_finite(job, job->predictions, job->n_channels);
}

/* log p(y | S) is the logarithm of a mean over draws. That of a sample's mean is too low, by half
 * its squared relative error to a first approximation. */
static double log_of_mean(const sw_job *job, const sw_moments *probabilities)
{
    const double unseen = 1 - probabilities->count / (double)job->game->n_draws;
    const double mean = probabilities->mean < DBL_MIN ? DBL_MIN : probabilities->mean;
    const double relative_error = sw_moments_se(probabilities) / mean;

    return log(mean) + (job->noisy ? unseen * relative_error * relative_error / 2 : 0);
}

/* A draw's weight stretches its worths away from the prediction, which all draws share. Their plain
 * mean is then the weighted one, so estimators need not know of weights. */
static double weighted(const sw_job *job, uint64_t draw, double prediction, double score)
{
    const double *weights = job->game->draw_weights;

    return weights ? prediction + weights[draw] * (score - prediction) : score;
}

/* Adds one call's scores to its group. The group's last call writes the worths. */
static void add_to_group(const sw_job *job, const batch *calls, size_t call, double *worths)
{
    const double *raw = calls->raw + call * job->game->n_outputs;
    sw_moments *group = calls->group;

    for (size_t c = 0; c < job->n_channels; c++) {
        sw_channel *own = &job->channels[c];
        const double score = score_on(job, raw, own);
        const bool logarithm = job->group > 1 && own->scale == SW_SCALE_LOG_PROBABILITY;

        if (job->game->rounding.n_checks)
            sw_rounding_add(job->game, raw, own->output, own->scale, calls->scratch, &own->shifts);
        sw_moments_add(&group[c],
                       weighted(job, calls->draws[call], logarithm ? 0 : job->predictions[c],
                                logarithm ? exp(score) : score));
        if (group[c].count == (double)job->group) {
            worths[c] = logarithm ? log_of_mean(job, &group[c]) : group[c].mean;
            group[c] = (sw_moments){0};
        }
    }
}

static void fill_batch(const sw_job *job, sw_coalition_fn coalition, const void *context,
                       uint64_t first, size_t count, const batch *calls)
{
    const uint64_t seed = sw_job_seed(job, "draws", 0);
    uint64_t last_position = UINT64_MAX, draw = 0;

    for (size_t i = 0; i < count; i++) {
        const uint64_t member = (first + i) % job->group;
        const uint64_t slot =
            coalition(job, context, (first + i) / job->group, calls->masks + i * job->n_players);
        const uint64_t position = slot * job->group + member;

        if (job->noisy && position != last_position)
            draw = sw_shuffled(seed, job->game->n_draws, position);
        last_position = position;
        calls->draws[i] = job->noisy ? draw : member;
    }
}

bool sw_job_score(sw_job *job, size_t count, sw_coalition_fn coalition, const void *context,
                  double *worths)
{
    const uint64_t total = count * job->group;
    sw_arena arena = {0};
    const batch calls = open_batch(job, total, &arena);

    for (uint64_t first = 0; sw_job_check(job, &arena) && first < total; first += calls.capacity) {
        const size_t size = sw_min_size(calls.capacity, total - first);

        fill_batch(job, coalition, context, first, size, &calls);
        call_game(job, &calls, size);
        for (size_t i = 0; job->status == SHAPWISE_OK && i < size; i++)
            add_to_group(job, &calls, i, worths + (first + i) / job->group * job->n_channels);
    }
    sw_arena_free(&arena);
    return check_finite(job, worths, count * job->n_channels);
}

bool sw_job_walk(sw_job *job, size_t count, const size_t *ranks, const uint64_t *slots,
                 uint64_t calls, double *worths)
{
    const sw_game *game = job->game;
    const size_t length = job->n_players + 1;
    const uint64_t seed = sw_job_seed(job, "draws", 0);
    const sw_work work = work_of(job, calls);
    sw_arena arena = {0};
    uint64_t *draws = sw_arena_alloc(&arena, count, sizeof *draws);
    double *raw = sw_arena_alloc(&arena, count * length, game->n_outputs * sizeof *raw);

    for (size_t k = 0; draws && job->noisy && k < count; k++)
        draws[k] = sw_shuffled(seed, game->n_draws, slots[k]);
    job->calls += calls;
    if (sw_job_check(job, &arena))
        job->status =
            game->walk(game->context, &(sw_game_walks){count, ranks, draws}, raw, job->error);
    for (size_t k = 0; draws && job->status == SHAPWISE_OK && k < count; k++) {
        for (size_t c = 0; c < job->n_channels; c++) {
            double worth = 0;

            /* Many steps change nothing, and a scale costs as much as a step. */
            for (size_t at = k * length; at < (k + 1) * length; at++) {
                const double *own = raw + at * game->n_outputs;
                bool changed = at == k * length;

                for (const double *one = own; !changed && one < own + game->n_outputs; one++)
                    changed = *one != *(one - game->n_outputs);
                if (changed)
                    worth = weighted(job, draws[k], job->predictions[c],
                                     score_on(job, own, &job->channels[c]));
                worths[at * job->n_channels + c] = worth;
            }
        }
    }
    if (job->status == SHAPWISE_OK)
        job->status = sw_work_report(&work, 1, job->error);
    sw_arena_free(&arena);
    return check_finite(job, worths, count * length * job->n_channels);
}

static uint64_t write_listed(const sw_job *job, const void *context, size_t number, uint8_t *mask)
{
    const size_t n = job->n_players;
    const sw_mask_list list = *(const sw_mask_list *)context;
    const size_t slot = number >> list.paired;
    const uint8_t complement = number & list.paired;

    for (size_t i = 0; i < n; i++)
        mask[i] = list.masks ? list.masks[slot * n + i] ^ complement : 0;
    return list.first_slot + slot;
}

bool sw_job_score_list(sw_job *job, sw_mask_list list, size_t count, double *worths)
{
    return sw_job_score(job, count, write_listed, &list, worths);
}
