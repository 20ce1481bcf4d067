/* A game in which the players merely add up, as under a bag of words. The focused kernel has no
 * such part, and would only come near its values. */
#include <math.h>

#include "base/memory.h"
#include "estimators/proxy/proxy.h"

/* A misfit below this part of the game's range is only the rounding of doubles. */
static const double ROUNDING = 1e-10;

/* For a sample that never parts some players, and so cannot tell their terms. */
static const double RIDGE = 1e-11;

bool sw_fit_additive(const sw_focused_sample *sample, size_t channel, double base, sw_arena *arena,
                     sw_statistic *values)
{
    sw_job *job = sample->job;
    const size_t n = job->n_players;
    const double *worths = sample->worths + channel;
    double *matrix = sw_arena_alloc(arena, n, n * sizeof *matrix), range = 0;
    double *moments = sw_arena_alloc(arena, n, sizeof *moments);
    double *terms = sw_arena_alloc(arena, n, sizeof *terms);

    if (!sw_job_check(job, arena))
        return false;
    for (size_t i = 0; i < n; i++)
        matrix[i * n + i] = RIDGE;
    for (size_t k = 0; k < sample->count && sw_job_poll(job, k); k++) {
        const uint8_t *mask = sample->masks + k * n;
        const double gain = worths[k * job->n_channels] - base;

        range = fmax(range, fabs(gain));
        for (size_t i = 0; i < n; i++) {
            moments[i] += mask[i] * gain;
            for (size_t j = 0; mask[i] && j <= i; j++)
                matrix[i * n + j] += mask[j];
        }
    }
    if (!sw_cholesky_invert(job, matrix, n))
        return false;
    sw_cholesky_solve(matrix, n, moments, terms);
    for (size_t k = 0; k < sample->count; k++) {
        double misfit = worths[k * job->n_channels] - base;

        for (size_t i = 0; i < n; i++)
            misfit -= sample->masks[k * n + i] * terms[i];
        if (!(fabs(misfit) <= ROUNDING * range))
            return false;
    }
    for (size_t i = 0; i < n; i++)
        values[i] = (sw_statistic){.value = terms[i]};
    return true;
}
