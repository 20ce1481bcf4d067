/* The order of the strongest Shapley values: their errors' correlations, and whether it is settled.
 */
#include <math.h>

#include "estimators/estimator.h"

/* Each look is another chance to settle on a wrong order. Looks share most of their calls, so all
 * together risk about as much as so many independent ones. */
static const double INDEPENDENT_LOOKS = 4;

/* The strongest player after `last`, or the first after SIZE_MAX. Equals keep their order. */
static size_t next_strongest(const sw_statistic *values, size_t n, size_t last)
{
    const double limit = last == SIZE_MAX ? INFINITY : fabs(values[last].value);
    size_t next = SIZE_MAX;

    for (size_t i = 0; i < n; i++) {
        const double size = fabs(values[i].value);

        if ((size < limit || (size == limit && i > last)) &&
            (next == SIZE_MAX || size > fabs(values[next].value)))
            next = i;
    }
    return next;
}

void sw_job_watch(const sw_job *job, size_t channel, const sw_statistic *values)
{
    sw_correlations *products = &job->channels[channel].products;
    size_t player = SIZE_MAX;

    *products = (sw_correlations){0};
    while (products->count < SW_MOST_CORRELATED &&
           (player = next_strongest(values, job->n_players, player)) != SIZE_MAX)
        products->features[products->count++] = player;
}

void sw_job_add_errors(const sw_job *job, size_t channel, const double *errors, double factor)
{
    sw_correlations *products = &job->channels[channel].products;

    for (size_t a = 0; a < products->count; a++)
        for (size_t b = 0; b <= a; b++)
            products->between[a][b] +=
                factor * factor * errors[products->features[a]] * errors[products->features[b]];
}

/* The game's rounding counts as independent of the sampling. */
sw_correlations sw_job_correlations(const sw_job *job, size_t target)
{
    const size_t first = sw_job_offset(job, 0, target);
    sw_correlations found = job->channels[target].products;
    double scales[SW_MOST_CORRELATED];

    if (job->exact)
        return (sw_correlations){0};
    for (size_t a = 0; a < found.count; a++) {
        const size_t number = first + found.features[a];
        const double square = job->statistics[number].variance /
                              (sw_job_statistic(job, number).variance * found.between[a][a]);

        scales[a] = isfinite(square) && square > 0 ? sqrt(square) : 0;
        for (size_t b = 0; b < a; b++)
            found.between[a][b] *= scales[a] * scales[b];
    }
    return found;
}

/* An error within the arithmetic's own is none, or exact ties would never settle. */
static sw_noisy noisy_value(const sw_job *job, size_t number, double largest, sw_quantiles *known)
{
    const double reach = sw_half_width(known, sw_job_statistic(job, number));

    return (sw_noisy){job->statistics[number].value, reach > 1e-12 * largest ? reach : 0};
}

/* Without correlations, a reader of the record holds all intervals together, and so must we. */
static double target_doubt(const sw_job *job, size_t target)
{
    const size_t n = job->n_players, first = sw_job_offset(job, 0, target);
    const sw_statistic *values = job->statistics + first;
    const sw_correlations known = sw_job_correlations(job, target);
    const double risks = fmax(INDEPENDENT_LOOKS, known.count ? 0 : (double)n);
    sw_quantiles quantiles = {1 - (1 - job->request->level) / risks, job->degrees, {0}};
    size_t player = SIZE_MAX;
    double doubt = 0, largest = 0;

    for (size_t rank = 0; rank < sw_min_size(job->request->settle, n); rank++) {
        player = next_strongest(values, n, player);
        largest = fmax(largest, fabs(values[player].value));

        const sw_noisy own = noisy_value(job, first + player, largest, &quantiles);

        doubt = fmax(doubt, sw_order_doubt(own, (sw_noisy){0}, 0, false));
        for (size_t i = 0; i < n; i++) {
            const sw_noisy other = noisy_value(job, first + i, largest, &quantiles);

            if (i != player)
                doubt = fmax(doubt,
                             sw_order_doubt(own, other, sw_correlation(&known, player, i), true));
        }
    }
    return doubt;
}

double sw_job_rank_doubt(const sw_job *job)
{
    double doubt = 0;

    for (size_t t = 0; job->request->settle && t < job->request->n_targets; t++)
        doubt = fmax(doubt, target_doubt(job, t));
    return doubt;
}
