/* From the worths of coalitions and their complements to any index of index.h. */
#include <math.h>

#include "estimators/estimator.h"

sw_sums sw_sums_open(const sw_job *job, size_t channel, size_t first_part, sw_statistic *statistics,
                     sw_arena *arena)
{
    const size_t n = job->n_players;
    sw_sums sums = {.n_players = n, .members = sw_arena_alloc(arena, n, sizeof(size_t))};

    for (size_t p = first_part; p < job->n_parts; p++) {
        const size_t offset = sw_job_offset(job, p, channel);

        if (offset == SIZE_MAX)
            continue;

        sw_part_sums *part = &sums.parts[sums.n_parts++];

        part->index = job->parts[p].index;
        part->statistics = statistics + offset;
        part->weights = sw_arena_alloc(arena, n + 1, sizeof *part->weights);
        part->from = sw_arena_alloc(arena, n, sizeof *part->from);
        part->to = sw_arena_alloc(arena, n, sizeof *part->to);
        for (size_t size = 0; part->weights && size <= n; size++)
            part->weights[size] = part->index->weights(n, size);
    }
    return sums;
}

static sw_statistic plus(sw_statistic a, sw_statistic b)
{
    return (sw_statistic){a.value + b.value, a.variance + b.variance, a.fourth + b.fourth};
}

static sw_statistic minus(sw_statistic a, sw_statistic b)
{
    return (sw_statistic){a.value - b.value, a.variance - b.variance, a.fourth - b.fourth};
}

typedef struct {
    double worths[2], errors[2];
} weighted;

/* What the two coalitions add to a statistic whose players the first one holds, or does not. */
static sw_statistic contribution(const sw_part_sums *part, size_t n, size_t size, int from, int to,
                                 const weighted *pair)
{
    const double own = part->weights[size].at[from][to];
    const double other = part->weights[n - size].at[!from][!to];
    sw_statistic statistic = {.value = own * pair->worths[0] + other * pair->worths[1]};

    sw_statistic_add_error(&statistic, own * pair->errors[0] + other * pair->errors[1]);
    return statistic;
}

/* By inclusion and exclusion, which touches only the pairs inside the coalition. */
static void add_to_pairs(sw_part_sums *part, size_t n, const size_t *members, size_t size,
                         const weighted *pair)
{
    const sw_statistic neither = contribution(part, n, size, 0, 0, pair);
    const sw_statistic from = minus(contribution(part, n, size, 1, 0, pair), neither);
    const sw_statistic to = minus(contribution(part, n, size, 0, 1, pair), neither);
    const sw_statistic both =
        minus(contribution(part, n, size, 1, 1, pair), plus(neither, plus(from, to)));

    part->all = plus(part->all, neither);
    for (size_t a = 0; a < size; a++) {
        sw_statistic *row = part->statistics + members[a] * n;

        part->from[members[a]] = plus(part->from[members[a]], from);
        part->to[members[a]] = plus(part->to[members[a]], to);
        for (size_t b = a + 1; b < size; b++)
            row[members[b]] = plus(row[members[b]], both);
    }
}

static void add_to_players(sw_part_sums *part, size_t n, const uint8_t *mask, size_t size,
                           const weighted *pair)
{
    const sw_statistic cases[2] = {contribution(part, n, size, 0, 0, pair),
                                   contribution(part, n, size, 1, 1, pair)};

    for (size_t i = 0; i < n; i++)
        part->statistics[i] = plus(part->statistics[i], cases[mask[i]]);
}

void sw_sums_add(sw_sums *sums, const uint8_t *mask, double share, const double worths[2],
                 double unseen, const double errors[2])
{
    const size_t n = sums->n_players;
    const double error_share = share * sqrt(unseen);
    const weighted pair = {{share * worths[0], share * worths[1]},
                           {error_share * errors[0], error_share * errors[1]}};
    size_t size = 0;

    for (size_t i = 0; i < n; i++) {
        sums->members[size] = i;
        size += mask[i];
    }
    for (size_t p = 0; p < sums->n_parts; p++) {
        if (sums->parts[p].index->of_pairs)
            add_to_pairs(&sums->parts[p], n, sums->members, size, &pair);
        else
            add_to_players(&sums->parts[p], n, mask, size, &pair);
    }
}

static void close_pairs(const sw_part_sums *part, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t j = i + 1; j < n; j++) {
            const sw_statistic shared = plus(part->all, part->statistics[i * n + j]);

            part->statistics[i * n + j] = plus(shared, plus(part->from[i], part->to[j]));
            part->statistics[j * n + i] = plus(shared, plus(part->from[j], part->to[i]));
        }
    }
}

void sw_sums_close(sw_sums *sums, const double *terms)
{
    for (size_t p = 0; p < sums->n_parts; p++) {
        const sw_part_sums *part = &sums->parts[p];

        if (part->index->of_pairs)
            close_pairs(part, sums->n_players);
        for (size_t i = 0; terms && part->index->attributes && i < sums->n_players; i++)
            part->statistics[i].value += terms[i];
    }
}
