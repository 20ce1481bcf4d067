/* The weights that define each index. */
#include "estimators/index.h"

#include <math.h>

#include "base/memory.h"

double sw_binomial(size_t n, size_t k)
{
    double count = 1;

    for (size_t i = 0; i < sw_min_size(k, n - k) && isfinite(count); i++)
        count = count * (double)(n - i) / (double)(i + 1);
    return count;
}

static double log_binomial(size_t n, size_t k)
{
    double sum = 0;

    for (size_t i = 0; i < sw_min_size(k, n - k); i++)
        sum += log((double)(n - i) / (double)(i + 1));
    return sum;
}

/* Zero for a case that no coalition of the size has. */
static double over(double numerator, double denominator)
{
    return denominator > 0 ? numerator / denominator : 0;
}

static sw_weights shapley_value(size_t n, size_t size)
{
    return (sw_weights){{{over(-1, (double)(n - size)), 0}, {0, over(1, (double)size)}}};
}

/* Grabisch and Roubens, "An Axiomatic Approach to the Concept of Interaction among Players in
 * Cooperative Games", 1999. */
static sw_weights shapley_interaction(size_t n, size_t size)
{
    const double all = (double)n, in = (double)size, out = all - in, split = over(-all, in * out);

    return (sw_weights){{{over(all, out * (out - 1)), split}, {split, over(all, in * (in - 1))}}};
}

/* The weight, in the asymmetric interaction's second term, of what `from` adds to `joined` of the
 * `others`, times exp(log_factor). Powers are taken relative to 3^others, which would overflow. */
static double context_weight(size_t others, size_t joined, double log_factor)
{
    if (others < 2 || joined == 0 || joined > others)
        return 0;

    const double m = (double)others, u = (double)joined, shift = log_factor - m * log(3);

    return (exp(shift + u * M_LN2) - exp(shift + (m - u) * M_LN2) - exp(shift)) /
           (1 - 2 * pow(2.0 / 3, m) + pow(3, -m));
}

/* "Suboptimal Shapley Value Explanations", Eq. 5-8, between single players. */
static sw_weights asymmetric_interaction(size_t n, size_t size)
{
    const double log_count = log_binomial(n, size);
    const double even = exp(log_count - ((double)n - 2) * M_LN2);
    const double absent = context_weight(n - 1, size, log_count);
    const double present = size ? -context_weight(n - 1, size - 1, log_count) : 0;

    return (sw_weights){{{absent + even, absent - even}, {present - even, present + even}}};
}

static sw_weights importance(size_t n, size_t size)
{
    return (sw_weights){{{size == 0 ? -1 : 0, 0}, {0, size == 1 ? (double)n : 0}}};
}

/* Eq. 9-10: the sum over the edges that lead to the player. */
static sw_weights influence(size_t n, size_t size)
{
    const sw_weights edge = asymmetric_interaction(n, size);
    const double in = (double)size, out = (double)(n - size);

    return (sw_weights){{{in * edge.at[1][0] + (out - 1) * edge.at[0][0], 0},
                         {0, (in - 1) * edge.at[1][1] + out * edge.at[0][1]}}};
}

/* Eq. 12. An index of its own, since the errors of its two terms are not independent. */
static sw_weights directional_bias(size_t n, size_t size)
{
    const sw_weights alone = importance(n, size), edges = influence(n, size);

    return (sw_weights){
        {{alone.at[0][0] + edges.at[0][0], 0}, {0, alone.at[1][1] + edges.at[1][1]}}};
}

const sw_index sw_shapley_value = {.attributes = true, .weights = shapley_value};
const sw_index sw_shapley_interaction = {.of_pairs = true, .weights = shapley_interaction};
const sw_index sw_asymmetric_interaction = {.of_pairs = true, .weights = asymmetric_interaction};
const sw_index sw_importance = {.attributes = true, .weights = importance};
const sw_index sw_influence = {.weights = influence};
const sw_index sw_directional_bias = {.attributes = true, .weights = directional_bias};
