#include "amortized/mixing.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    CANDIDATES = 12,
    REPLACE_ONE_IN = 8 /* large sets from one donor would still give the donor away */
};

/* Cells are compared by their places in their column, from 0 to 1. */
static const float missing_place = -0.5F, other_category = 0.5F;

typedef struct {
    const sw_signature *signature;
    size_t n_given, rounds;
    float *places;   /* [n_given][n_columns] */
    size_t *sources; /* [n_columns]: the row that gives each cell of the new row */
    uint8_t *kept;   /* [n_columns] */
} mixer;

typedef struct {
    double cell;
    size_t row;
} entry;

static int by_cell(const void *a, const void *b)
{
    const double x = ((const entry *)a)->cell, y = ((const entry *)b)->cell;

    return (x > y) - (x < y);
}

static void place_column(const mixer *m, const double *cells, size_t column, entry *entries)
{
    const size_t n = m->signature->n_columns;
    size_t count = 0;

    for (size_t r = 0; r < m->n_given; r++) {
        m->places[r * n + column] = missing_place;
        if (!isnan(cells[r * n + column]))
            entries[count++] = (entry){cells[r * n + column], r};
    }
    qsort(entries, count, sizeof *entries, by_cell);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && entries[end].cell == entries[first].cell)
            end++;
        for (size_t i = first; i < end; i++)
            m->places[entries[i].row * n + column] = (float)(first + end) / (float)(2 * count);
    }
}

static float distance_in_kept(const mixer *m, size_t candidate)
{
    const size_t n = m->signature->n_columns;
    float sum = 0;

    for (size_t c = 0; c < n; c++) {
        const float gap = fabsf(m->places[candidate * n + c] - m->places[m->sources[c] * n + c]);

        sum += (float)m->kept[c] *
               (m->signature->columns[c].categorical && gap > 0 ? other_category : gap);
    }
    return sum;
}

static void replace_some(const mixer *m, sw_random *random)
{
    const size_t n = m->signature->n_columns;
    float least = INFINITY;
    size_t donor = 0;

    for (size_t c = 0; c < n; c++)
        m->kept[c] = sw_random_next(random) % REPLACE_ONE_IN != 0;
    for (size_t i = 0; i < CANDIDATES; i++) {
        const size_t candidate = sw_random_below(random, m->n_given);
        const float distance = distance_in_kept(m, candidate);

        if (distance < least) {
            least = distance;
            donor = candidate;
        }
    }
    for (size_t c = 0; c < n; c++)
        m->sources[c] = m->kept[c] ? m->sources[c] : donor;
}

static void mix_row(const mixer *m, const double *cells, sw_random *random, double *mixed)
{
    const size_t n = m->signature->n_columns, start = sw_random_below(random, m->n_given);

    for (size_t c = 0; c < n; c++)
        m->sources[c] = start;
    for (size_t round = 0; round < m->rounds; round++)
        replace_some(m, random);
    for (size_t c = 0; c < n; c++)
        mixed[c] = cells[m->sources[c] * n + c];
}

shapwise_status sw_mix_rows(const sw_signature *signature, const double *cells, size_t n_given,
                            size_t rounds, sw_random *random, size_t n_mixed, double *mixed,
                            shapwise_error *error)
{
    if (n_mixed == 0)
        return SHAPWISE_OK;

    const size_t n = signature->n_columns;
    sw_arena arena = {0};
    const mixer m = {signature,
                     n_given,
                     rounds,
                     sw_arena_alloc(&arena, n_given, n * sizeof(float)),
                     sw_arena_alloc(&arena, n, sizeof(size_t)),
                     sw_arena_alloc(&arena, n, 1)};
    entry *entries = sw_arena_alloc(&arena, n_given, sizeof *entries);
    const bool ready = !arena.failed;

    for (size_t c = 0; ready && c < n; c++)
        place_column(&m, cells, c, entries);
    for (size_t r = 0; ready && r < n_mixed; r++)
        mix_row(&m, cells, random, mixed + r * n);
    sw_arena_free(&arena);
    return ready ? SHAPWISE_OK : sw_no_memory(error);
}
