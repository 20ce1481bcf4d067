#include "estimators/focus.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "estimators/strata.h"

typedef struct {
    double key, doubt;
    uint32_t size, number;
} candidate;

static double plain_key(const sw_focus *sample, size_t size, double number)
{
    return (number + 0.5) / sample->rates[size];
}

/* Takes the coalition whose key would be lowest in full doubt. Its key is infinite at the end. */
static candidate take_next(const sw_focus *sample, double *taken)
{
    candidate next = {.key = INFINITY, .doubt = 1};

    for (uint32_t size = 1; size < sample->job->n_players; size++) {
        const double key = plain_key(sample, size, taken[size]);

        if (key < next.key && taken[size] < sample->population[size])
            next = (candidate){key, 1, size, (uint32_t)taken[size]};
    }
    taken[next.size]++;
    return next;
}

static void write_mask(const sw_focus *sample, const candidate *own, uint8_t *mask)
{
    sw_coalition_of_size(sample->job->n_players, own->size, sample->population[own->size],
                         sw_job_seed(sample->job, "focus", own->size), own->number, mask);
}

static void add(sw_focus *sample, const candidate *own)
{
    write_mask(sample, own, sample->masks + sample->count * sample->job->n_players);
    sample->sizes[sample->count] = own->size;
    sample->doubts[sample->count++] = own->doubt;
}

typedef struct {
    size_t n_players;
    const uint8_t *masks;
} mask_list;

static uint64_t copy_mask(const void *context, size_t number, uint8_t *mask)
{
    const mask_list *list = context;

    memcpy(mask, list->masks + number * list->n_players, list->n_players);
    return 0;
}

static shapwise_status score_from(const sw_focus *sample, size_t first, shapwise_error *error)
{
    sw_job *job = sample->job;
    const mask_list list = {job->n_players, sample->masks + first * job->n_players};

    return sw_job_score(job, sample->count - first, copy_mask, &list,
                        sample->worths + first * job->n_channels, error);
}

shapwise_status sw_focus_start(sw_job *job, size_t count, size_t capacity, sw_arena *arena,
                               sw_focus *sample, shapwise_error *error)
{
    const size_t n = job->n_players, worths_size = job->n_channels * sizeof(double);

    *sample = (sw_focus){.job = job,
                         .population = sw_arena_alloc(arena, n, sizeof(double)),
                         .rates = sw_arena_alloc(arena, n, sizeof(double)),
                         .in_pilot = sw_arena_alloc(arena, n, sizeof(double)),
                         .count = SW_FOCUS_ENDS,
                         .masks = sw_arena_alloc(arena, capacity, n),
                         .sizes = sw_arena_alloc(arena, capacity, sizeof(size_t)),
                         .worths = sw_arena_alloc(arena, capacity, worths_size),
                         .doubts = sw_arena_alloc(arena, capacity, sizeof(double))};
    if (arena->failed)
        return sw_no_memory(error);

    /* Neyman's allocation with costs: see strata.c. */
    for (size_t size = 1; size < n; size++) {
        sample->population[size] = sw_binomial(n, size);
        sample->rates[size] = 1 / sqrt((double)(size * (n - size)) * job->game->costs[size]);
    }

    /* The job has scored all already. */
    memset(sample->masks, 1, n);
    sample->sizes[0] = n;
    memcpy(sample->worths, job->predictions, worths_size);
    while (sample->count < count) {
        const candidate next = take_next(sample, sample->in_pilot);

        add(sample, &next);
    }
    return score_from(sample, 1, error);
}

static int by_key(const void *first, const void *second)
{
    const candidate *a = first, *b = second;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->size != b->size ? (a->size < b->size ? -1 : 1)
                              : (a->number > b->number) - (a->number < b->number);
}

/* Lists candidates until none that remains could be among the `wanted` lowest. A key is never below
 * its plain one, so it is enough that so many lie below the next plain key. */
static shapwise_status list_candidates(const sw_focus *sample, size_t wanted, sw_doubt_fn doubt,
                                       void *context, double *taken, sw_buffer *list,
                                       shapwise_error *error)
{
    uint8_t *mask = sample->masks + sample->count * sample->job->n_players;
    shapwise_status status = SHAPWISE_OK;

    for (size_t count = 1; status == SHAPWISE_OK; count++) {
        candidate next = take_next(sample, taken);
        const double plain = next.key;

        if (isinf(plain))
            break;
        write_mask(sample, &next, mask);
        next.doubt = doubt(context, mask);
        next.key /= next.doubt;
        sw_buffer_add(list, &next, sizeof next);
        status = list->failed ? sw_no_memory(error) : sw_job_heed(sample->job, count, error);
        if (status != SHAPWISE_OK || count % sw_pieces(wanted, 4) != 0)
            continue;

        const candidate *items = (const candidate *)(const void *)list->bytes;
        size_t below = 0;

        for (size_t k = 0; k < count; k++)
            below += items[k].key <= plain;
        if (below >= wanted)
            break;
    }
    return status;
}

shapwise_status sw_focus_extend(sw_focus *sample, size_t count, sw_doubt_fn doubt, void *context,
                                shapwise_error *error)
{
    const size_t n = sample->job->n_players, first = sample->count;
    double *taken = sw_calloc(n, sizeof *taken);
    sw_buffer list = {0};

    if (!taken)
        return sw_no_memory(error);
    memcpy(taken, sample->in_pilot, n * sizeof *taken);

    const shapwise_status status =
        list_candidates(sample, count - first, doubt, context, taken, &list, error);

    if (status == SHAPWISE_OK) {
        candidate *items = (candidate *)(void *)list.bytes;

        qsort(items, list.size / sizeof *items, sizeof *items, by_key);
        for (size_t k = 0; k < count - first; k++)
            add(sample, &items[k]);
        sample->last_key = items[count - first - 1].key;
    }
    sw_free(taken);
    sw_buffer_free(&list);
    return status != SHAPWISE_OK ? status : score_from(sample, first, error);
}

double sw_focus_density(const sw_focus *sample, size_t member)
{
    const size_t size = sample->sizes[member];
    const double by_key = round(sample->last_key * sample->rates[size] * sample->doubts[member]);

    return fmin(fmax(fmax(by_key, sample->in_pilot[size]), 1), sample->population[size]);
}
