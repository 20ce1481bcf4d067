/* The variance from a game's reduced precision. */
#include "estimators/rounding.h"

#include <math.h>

/* The errors act as would independent ones in a sample of so many coalitions for each statistic.
 * Measured on int8 classifiers. */
static const double COALITIONS_PER_STATISTIC = 4;

/* Logits err about twice as much where a probability is steep as where the checks mostly fall. */
static const double STEEP = 4;

/* Rounded weights also stretch the scores, so this part of a value's variance goes by its square.
 */
static const double PROPORTIONAL = 0.35;

void sw_rounding_add(const sw_game *game, const double *raw, size_t output, sw_scale scale,
                     double *scratch, sw_moments *shifts)
{
    const size_t k = game->n_outputs, check = (size_t)shifts->count % game->rounding.n_checks;

    for (size_t i = 0; i < k; i++)
        scratch[i] = raw[i] - game->rounding.errors[check * k + i];
    sw_moments_add(shifts, sw_scale_score(game->link, scale, raw, k, output) -
                               sw_scale_score(game->link, scale, scratch, k, output));
}

double sw_rounding_square(const sw_moments *shifts, bool of_probability, double relative)
{
    if (shifts->count == 0)
        return 0;
    return (shifts->squares / shifts->count + shifts->mean * shifts->mean) *
           (of_probability ? STEEP : 1) * (1 - PROPORTIONAL + PROPORTIONAL * relative);
}

/* The mean square of an index's weight, over the coalitions of a size. */
static double mean_square_weight(const sw_index *index, size_t n, size_t size)
{
    const sw_weights weights = index->weights(n, size);
    const double present = (double)size / (double)n, chances[2] = {1 - present, present};
    double sum = 0;

    for (int from = 0; from < 2; from++)
        for (int to = 0; to < 2; to++)
            sum += chances[from] * (index->of_pairs ? chances[to] : from == to) *
                   pow(weights.at[from][to], 2);
    return sum;
}

double sw_rounding_factor(const sw_index *index, size_t n_players)
{
    double factor = 0;

    for (size_t size = 1; size < n_players; size++) {
        const size_t statistics_per_size = sw_index_length(index, n_players) / n_players;

        factor += mean_square_weight(index, n_players, size) /
                  fmin(sw_binomial(n_players, size),
                       COALITIONS_PER_STATISTIC * (double)statistics_per_size);
    }
    return factor;
}
