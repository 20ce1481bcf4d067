#include "estimators/walk.h"

/* The coalitions are, in this order: the empty one, if it is noisy; the order's first 1 .. n - 1
 * players; then either their complements or, for each rank, the n - 1 prefixes that flipping that
 * player takes off the walk. */

static size_t forward_length(const sw_walk *walk)
{
    return walk->job->noisy + walk->job->n_players - 1;
}

size_t sw_walk_length(const sw_walk *walk)
{
    const size_t n = walk->job->n_players;

    return forward_length(walk) + (n - 1) * (sw_job_pairs(walk->job) ? n : walk->reversed);
}

void sw_walk_coalition(const sw_walk *walk, const size_t *ranks, size_t number, uint8_t *mask)
{
    const size_t n = walk->job->n_players, further = number - forward_length(walk);
    const bool forward = number < forward_length(walk), complement = !forward && walk->reversed;
    size_t size = forward ? number + !walk->job->noisy : further + 1, flipped = SIZE_MAX;

    if (!forward && !complement) {
        flipped = further / (n - 1);
        size = further % (n - 1) + (further % (n - 1) >= flipped ? 2 : 0);
    }
    for (size_t i = 0; i < n; i++)
        mask[i] = (ranks[i] < size) ^ complement ^ (ranks[i] == flipped);
}

typedef struct {
    const sw_walk *walk;
    const double *worths;
    size_t channel;
} view;

static double worth_at(const view *seen, size_t number)
{
    return seen->worths[number * seen->walk->job->n_channels + seen->channel];
}

static double prefix_worth(const view *seen, size_t size)
{
    const sw_job *job = seen->walk->job;

    if (size == job->n_players)
        return job->predictions[seen->channel];
    return size == 0 && !job->noisy ? seen->walk->base[seen->channel]
                                    : worth_at(seen, size - !job->noisy);
}

static double complement_worth(const view *seen, size_t size)
{
    const size_t n = seen->walk->job->n_players;

    return size == 0 || size == n ? prefix_worth(seen, n - size)
                                  : worth_at(seen, forward_length(seen->walk) + size - 1);
}

/* What the player of this rank adds to the others among the order's first `size`. */
static double gain(const view *seen, size_t rank, size_t size)
{
    const size_t first = forward_length(seen->walk) + rank * (seen->walk->job->n_players - 1);

    if (size < rank)
        return worth_at(seen, first + size) - prefix_worth(seen, size);
    if (size > rank + 1)
        return prefix_worth(seen, size) - worth_at(seen, first + size - 2);
    return prefix_worth(seen, rank + 1) - prefix_worth(seen, rank);
}

static void observe_players(const view *seen, const size_t *ranks, double *values)
{
    for (size_t i = 0; i < seen->walk->job->n_players; i++) {
        values[i] = gain(seen, ranks[i], ranks[i]);
        if (seen->walk->reversed)
            values[i] = (values[i] + complement_worth(seen, ranks[i]) -
                         complement_worth(seen, ranks[i] + 1)) /
                        2;
    }
}

/* The others who precede one player of a pair come with just the weights that the index asks for.
 */
static void observe_pairs(const view *seen, const size_t *ranks, double *values)
{
    const size_t n = seen->walk->job->n_players;

    for (size_t i = 0; i < n; i++) {
        for (size_t j = i + 1; j < n; j++) {
            const size_t a = ranks[i], b = ranks[j];

            values[i * n + j] = values[j * n + i] = (gain(seen, a, b + 1) - gain(seen, a, b) +
                                                     gain(seen, b, a + 1) - gain(seen, b, a)) /
                                                    2;
        }
    }
}

/* A walk serves the asymmetric index's parts only for a lone player, whose gain is all there is. */
void sw_walk_observe(const sw_walk *walk, const size_t *ranks, const double *worths, double *values)
{
    const sw_job *job = walk->job;

    for (size_t c = 0; c < job->n_channels; c++) {
        const view seen = {walk, worths, c};

        values[c] = prefix_worth(&seen, 0);
        for (size_t p = 0; p < job->n_parts; p++) {
            const size_t offset = sw_job_offset(job, p, c);

            if (offset != SIZE_MAX && job->parts[p].index->of_pairs)
                observe_pairs(&seen, ranks, values + offset);
            else if (offset != SIZE_MAX && job->parts[p].index->attributes)
                observe_players(&seen, ranks, values + offset);
        }
    }
}
