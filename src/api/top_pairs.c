#include "api/top_pairs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

typedef struct {
    double strength;
    size_t pair;
} ranked_pair;

static int strongest_first(const void *left, const void *right)
{
    const ranked_pair *a = left, *b = right;

    if (a->strength != b->strength)
        return a->strength > b->strength ? -1 : 1;
    return a->pair < b->pair ? -1 : a->pair > b->pair;
}

static const void *pick(sw_arena *arena, const void *items, size_t size, const ranked_pair *ranks,
                        size_t count)
{
    char *picked = items ? sw_arena_alloc(arena, count, size) : NULL;

    for (size_t i = 0; picked && i < count; i++)
        memcpy(picked + i * size, (const char *)items + ranks[i].pair * size, size);
    return picked;
}

static void keep_top(shapwise_record *record, size_t count, sw_arena *arena)
{
    ranked_pair *ranks = sw_calloc(record->n_pairs, sizeof *ranks);

    if (!ranks) {
        arena->failed = true;
        return;
    }
    for (size_t i = 0; i < record->n_pairs; i++)
        ranks[i] = (ranked_pair){fabs(record->pair_values[i]), i};
    qsort(ranks, record->n_pairs, sizeof *ranks, strongest_first);
    count = sw_min_size(count, record->n_pairs);
    record->n_pairs = count;
    record->pair_from = pick(arena, record->pair_from, sizeof(uint32_t), ranks, count);
    record->pair_to = pick(arena, record->pair_to, sizeof(uint32_t), ranks, count);
    record->pair_values = pick(arena, record->pair_values, sizeof(double), ranks, count);
    record->pair_low = pick(arena, record->pair_low, sizeof(double), ranks, count);
    record->pair_high = pick(arena, record->pair_high, sizeof(double), ranks, count);
    sw_free(ranks);
}

void sw_keep_top_pairs(shapwise_results *results, size_t count)
{
    for (size_t i = 0; i < results->count && !results->arena.failed; i++)
        if (results->records[i].n_pairs)
            keep_top(&results->records[i], count, &results->arena);
}
