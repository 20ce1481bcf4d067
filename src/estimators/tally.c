#include "estimators/tally.h"

sw_tally sw_tally_open(const sw_job *job, size_t channel, size_t first_part, sw_figure *figures,
                       sw_arena *arena)
{
    const size_t n = job->n_players;
    sw_tally tally = {.n_players = n, .members = sw_arena_alloc(arena, n, sizeof(size_t))};

    for (size_t p = first_part; p < job->n_parts; p++) {
        const size_t offset = sw_job_offset(job, p, channel);

        if (offset == SIZE_MAX)
            continue;

        sw_tally_part *part = &tally.parts[tally.n_parts++];

        part->index = job->parts[p].index;
        part->figures = figures + offset;
        part->weights = sw_arena_alloc(arena, n + 1, sizeof *part->weights);
        part->from = sw_arena_alloc(arena, n, sizeof *part->from);
        part->to = sw_arena_alloc(arena, n, sizeof *part->to);
        for (size_t size = 0; part->weights && size <= n; size++)
            part->weights[size] = part->index->weights(n, size);
    }
    return tally;
}

static sw_figure plus(sw_figure a, sw_figure b)
{
    return (sw_figure){a.value + b.value, a.variance + b.variance, a.fourth + b.fourth};
}

static sw_figure minus(sw_figure a, sw_figure b)
{
    return (sw_figure){a.value - b.value, a.variance - b.variance, a.fourth - b.fourth};
}

/* What the two coalitions add to a figure whose players the first one holds, or does not. */
static sw_figure contribution(const sw_tally_part *part, size_t n, size_t size, int from, int to,
                              const double worths[2], const double errors[2])
{
    const double own = part->weights[size].at[from][to];
    const double other = part->weights[n - size].at[!from][!to];
    sw_figure figure = {.value = own * worths[0] + other * worths[1]};

    if (errors)
        sw_figure_add_error(&figure, own * errors[0] + other * errors[1]);
    return figure;
}

/* By inclusion and exclusion, which touches only the pairs inside the coalition. */
static void add_to_pairs(sw_tally_part *part, size_t n, const size_t *members, size_t size,
                         const double worths[2], const double errors[2])
{
    const sw_figure neither = contribution(part, n, size, 0, 0, worths, errors);
    const sw_figure from = minus(contribution(part, n, size, 1, 0, worths, errors), neither);
    const sw_figure to = minus(contribution(part, n, size, 0, 1, worths, errors), neither);
    const sw_figure both =
        minus(contribution(part, n, size, 1, 1, worths, errors), plus(neither, plus(from, to)));

    part->all = plus(part->all, neither);
    for (size_t a = 0; a < size; a++) {
        sw_figure *row = part->figures + members[a] * n;

        part->from[members[a]] = plus(part->from[members[a]], from);
        part->to[members[a]] = plus(part->to[members[a]], to);
        for (size_t b = a + 1; b < size; b++)
            row[members[b]] = plus(row[members[b]], both);
    }
}

static void add_to_players(sw_tally_part *part, size_t n, const uint8_t *mask, size_t size,
                           const double worths[2], const double errors[2])
{
    const sw_figure cases[2] = {contribution(part, n, size, 0, 0, worths, errors),
                                contribution(part, n, size, 1, 1, worths, errors)};

    for (size_t i = 0; i < n; i++)
        part->figures[i] = plus(part->figures[i], cases[mask ? mask[i] : 0]);
}

void sw_tally_add(sw_tally *tally, const uint8_t *mask, const double worths[2],
                  const double errors[2])
{
    const size_t n = tally->n_players;
    size_t size = 0;

    for (size_t i = 0; mask && i < n; i++) {
        tally->members[size] = i;
        size += mask[i];
    }
    for (size_t p = 0; p < tally->n_parts; p++) {
        if (tally->parts[p].index->of_pairs)
            add_to_pairs(&tally->parts[p], n, tally->members, size, worths, errors);
        else
            add_to_players(&tally->parts[p], n, mask, size, worths, errors);
    }
}

static void close_pairs(const sw_tally_part *part, size_t n)
{
    for (size_t i = 0; i < n; i++) {
        for (size_t j = i + 1; j < n; j++) {
            const sw_figure shared = plus(part->all, part->figures[i * n + j]);

            part->figures[i * n + j] = plus(shared, plus(part->from[i], part->to[j]));
            part->figures[j * n + i] = plus(shared, plus(part->from[j], part->to[i]));
        }
    }
}

void sw_tally_close(sw_tally *tally, const double *terms)
{
    for (size_t p = 0; p < tally->n_parts; p++) {
        const sw_tally_part *part = &tally->parts[p];

        if (part->index->of_pairs)
            close_pairs(part, tally->n_players);
        for (size_t i = 0; terms && part->index->attributes && i < tally->n_players; i++)
            part->figures[i].value += terms[i];
    }
}
