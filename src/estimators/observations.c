#include "estimators/observations.h"

#include <math.h>

#include "base/memory.h"

enum {
    /* Using less than one in so many draws, ignoring that they are finite widens an interval by
     * under 7%. */
    NEGLIGIBLE_PART = 8,

    /* In the first pass, the last draw of each run of so many comes twice. */
    RUN = 3,

    /* Once every draw is used, the error rests on the repeats alone, which may be skewed. */
    FEWEST_REPEATS = 16,

    /* Beyond this, draws are still used evenly, but the intervals take no credit for it. */
    MOST_MOMENTS = 1 << 22
};

sw_observations sw_observations_open(size_t width, uint64_t most, uint64_t n_draws, sw_arena *arena)
{
    sw_observations observations = {.width = width};

    /* With fewer observations, none might be a second one. */
    if (n_draws > 1 && most > n_draws / NEGLIGIBLE_PART && most > sw_min_size(n_draws, RUN) &&
        sw_min_size(most, n_draws) <= MOST_MOMENTS / width) {
        observations.n_draws = n_draws;
        observations.by_draw =
            sw_arena_alloc(arena, sw_min_size(most, n_draws), width * sizeof(sw_moments));
    } else {
        observations.powers = sw_arena_alloc(arena, width, sizeof(sw_powers));
    }
    return observations;
}

static uint64_t draws_reached(uint64_t count)
{
    return count - count / (RUN + 1);
}

bool sw_observations_cover(uint64_t count, uint64_t n_draws)
{
    return count >= FEWEST_REPEATS && count - FEWEST_REPEATS >= n_draws &&
           draws_reached(count) >= n_draws;
}

/* The second pass skips the draws that came twice in the first. Later passes are plain. */
uint64_t sw_observations_slot(const sw_observations *observations, uint64_t number)
{
    const uint64_t n_draws = observations->n_draws, first_pass = n_draws + n_draws / RUN;

    if (n_draws == 0)
        return number;
    if (number < first_pass)
        return number / (RUN + 1) * RUN + sw_min_size(number % (RUN + 1), RUN - 1);
    if (number < 2 * n_draws)
        return (number - first_pass) / (RUN - 1) * RUN + (number - first_pass) % (RUN - 1);
    return number % n_draws;
}

static void add_powers(sw_powers *powers, bool first, double value)
{
    if (first)
        powers->origin = value;

    const double step = value - powers->origin;

    powers->sums[0] += step;
    powers->sums[1] += step * step;
    powers->sums[2] += step * step * step;
    powers->sums[3] += step * step * step * step;
}

void sw_observations_add(sw_observations *observations, const double *values)
{
    const uint64_t slot = sw_observations_slot(observations, observations->count);

    for (size_t i = 0; i < observations->width; i++) {
        if (observations->n_draws)
            sw_moments_add(&observations->by_draw[slot * observations->width + i], values[i]);
        else
            add_powers(&observations->powers[i], observations->count == 0, values[i]);
    }
    observations->count++;
}

static sw_figure mean_of(const sw_powers *powers, double count)
{
    const double *sums = powers->sums, mean = sums[0] / count, scale = 1 / (count * (count - 1));
    const double squares = sums[1] - mean * sums[0];
    const double fourths =
        sums[3] - mean * (4 * sums[2] - mean * (6 * sums[1] - 3 * mean * sums[0]));

    return (sw_figure){powers->origin + mean, scale * squares, scale * scale * fourths};
}

/* The error that a draw's mean has on average. Draws seen once borrow the spread of the others. */
static sw_figure error_within(const sw_moments *draws, size_t used, size_t stride)
{
    double repeated = 0;
    sw_figure within = {0};

    for (size_t d = 0; d < used; d++)
        repeated += draws[d * stride].count > 1;
    for (size_t d = 0; d < used; d++) {
        const sw_moments *draw = &draws[d * stride];

        if (draw->count < 2)
            continue;

        const double weight =
            (1 / draw->count + ((double)used - repeated) / repeated) / (double)used;
        const double term = weight * draw->squares / (draw->count - 1);

        within.variance += term;
        within.fourth += term * term * 3 / (draw->count + 1);
    }
    return within;
}

static sw_figure two_stage_mean(const sw_observations *observations, size_t figure, size_t used)
{
    const sw_moments *draws = observations->by_draw + figure;
    const double covered = (double)used / (double)observations->n_draws;
    const sw_figure within = error_within(draws, used, observations->width);
    sw_powers means = {0};
    sw_figure total = {0};

    for (size_t d = 0; d < used; d++)
        add_powers(&means, d == 0, draws[d * observations->width].mean);

    const sw_figure between = mean_of(&means, (double)used);

    sw_figure_add(&total, sqrt(1 - covered), &between);
    sw_figure_add(&total, sqrt(covered / (double)used), &within);
    total.value = between.value;
    return total;
}

void sw_observations_report(const sw_observations *observations, sw_figures *figures)
{
    const uint64_t count = observations->count, n_draws = observations->n_draws;
    const uint64_t used = sw_min_size(draws_reached(count), n_draws);

    for (size_t i = 0; i < observations->width; i++)
        figures->items[i] = n_draws ? two_stage_mean(observations, i, used)
                                    : mean_of(&observations->powers[i], (double)count);
    figures->degrees = (double)(n_draws && used == n_draws ? count - used : count - 1);
}
