/* The steps that both designs of the proxy take. Their constants were chosen on recorded games of
 * text models (tests/estimators/test_recorded_models.c), and on synthetic ones. */
#include <math.h>

#include "base/memory.h"
#include "estimators/proxy/proxy.h"

/* The fit is cubic. More players mean dearer calls, beside which it may take longer. */
enum { FITTED = 2048, FITTED_PER_PLAYER = 24 };

/* The part of the relevance that all players share equally. */
static const double SHARED_RELEVANCE = 1.0 / 3;

/* A correction starts to count once its square is so many times its variance. This part is kept
 * even if noise could explain it, since some of it is bias. */
static const double NOISE_FLOOR = 2, LEAST_KEPT = 0.35;

/* This part of a correction's square is allowed for, as the bias that it hints at. */
static const double BIAS_SHARE = 0.3;

/* The sums spread the errors evenly over the players, but a fit errs most along those who matter.
 * With this power of the relevance, large and small values are covered alike. */
static const double RELEVANCE_POWER = 0.2;

/* Probabilities are first squeezed this far from 0 and 1. Small ones matter in full once their
 * logarithm is taken. */
static const double MARGIN = 1e-5, LOGARITHM_MARGIN = 1e-12;

double sw_transform_apply(const sw_transform *transform, double worth)
{
    if (!transform->log_odds)
        return worth;

    const double margin = transform->logarithms ? LOGARITHM_MARGIN : MARGIN;
    const double p = margin + (1 - 2 * margin) * (transform->logarithms ? exp(worth) : worth);

    return log(p / (1 - p));
}

/* So the model gives the mean probability, and not an overconfident one. For normal errors (MacKay,
 * "The Evidence Framework Applied to Classification Networks", 1992). */
void sw_transform_temper(sw_transform *transform, const double *left_out, const double *targets,
                         size_t count)
{
    double variance = 0;

    for (size_t k = 0; k < count; k++)
        variance += pow(left_out[k] - targets[k], 2) / (double)count;
    transform->trust = 1 / sqrt(1 + M_PI / 8 * variance);
}

/* For the logarithm, the integral of the rule for probabilities. */
double sw_transform_undo(const sw_transform *transform, double modelled)
{
    const double tempered = transform->trust * modelled;

    if (!transform->log_odds)
        return modelled;
    if (transform->logarithms)
        return sw_scale_score(SW_LINK_SIGMOID, SW_SCALE_LOG_PROBABILITY, &tempered, 1, 0) /
               transform->trust;
    return (sw_sigmoid(tempered) - MARGIN) / (1 - 2 * MARGIN);
}

/* Players who move the game most count most in the kernel's distance between coalitions. */
void sw_terms_to_relevance(double *terms, size_t n, double power)
{
    double mean = 0;

    for (size_t i = 0; i < n; i++) {
        terms[i] = pow(fabs(terms[i]), power);
        mean += terms[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        terms[i] = (1 - SHARED_RELEVANCE) * (mean > 0 ? terms[i] / mean : 1) + SHARED_RELEVANCE;
}

size_t sw_most_fitted(size_t n_players)
{
    return sw_max_size(FITTED, FITTED_PER_PLAYER * n_players);
}

/* A residual when left out is the coefficient over its entry on the inverse's diagonal. */
void sw_ridge_solve(const double *system, size_t count, double *targets, double *scratch,
                    float *coefficients)
{
    sw_cholesky_solve(system, count, targets, scratch);
    for (size_t k = 0; k < count; k++) {
        coefficients[k] = (float)scratch[k];
        targets[k] = scratch[k] / sw_cholesky_inverse_at(system, count, k, k);
    }
}

/* A scored coalition's error counts in full for itself. For the unseen ones of its size stands its
 * error when left out of the fit, which also gives the intervals. */
void sw_add_residuals(const sw_residuals *residuals, sw_sums *sums, double *corrections)
{
    const double unseen = residuals->unseen, *fitted = residuals->fitted,
                 *left_out = residuals->left_out;
    const double estimates[2] = {(1 - unseen) * fitted[0] + unseen * left_out[0],
                                 (1 - unseen) * fitted[1] + unseen * left_out[1]};
    const double correction = residuals->share * unseen * (left_out[0] - left_out[1]);
    const sw_weights by_presence = sw_shapley_value.weights(sums->n_players, residuals->size);
    const uint8_t *mask = residuals->mask;

    sw_sums_add(sums, mask, residuals->share, estimates, unseen, left_out);
    for (size_t i = 0; corrections && i < sums->n_players; i++)
        corrections[i] += by_presence.at[mask[i]][mask[i]] * correction;
}

void sw_correlate_residuals(const sw_job *job, size_t channel, const sw_residuals *residuals,
                            double *scratch)
{
    const sw_weights by_presence = sw_shapley_value.weights(job->n_players, residuals->size);

    for (size_t i = 0; i < job->n_players; i++)
        scratch[i] = by_presence.at[residuals->mask[i]][residuals->mask[i]];
    sw_job_add_errors(job, channel, scratch,
                      residuals->share * sqrt(residuals->unseen) *
                          (residuals->left_out[0] - residuals->left_out[1]));
}

/* A correction removes the proxy's bias, but one that noise could explain adds more error than it
 * removes. So of a correction c of variance V, only the part 1 - 2V/c^2 counts in full: Breiman's
 * non-negative garrote. On short texts most are noise; on long ones they undo the fit's shrinking
 * of the largest values. */
static double kept_correction(double correction, double variance)
{
    const double square = correction * correction, noise = NOISE_FLOOR * variance;

    return square > noise ? 1 - noise / square : 0;
}

void sw_weigh_corrections(const sw_corrections *made, size_t n, sw_statistic *values)
{
    double retracted = 0;

    for (size_t i = 0; i < n; i++) {
        sw_statistic *own = &values[i];
        const double correction = made->sums[i], square = own->variance * own->variance;
        const double missed = square > 0 ? made->missed_surprises * own->fourth / square : 0;
        const double dropped = (1 - LEAST_KEPT) * (1 - kept_correction(correction, own->variance));
        const double inflation =
            made->inflation * (made->relevance ? pow(made->relevance[i], RELEVANCE_POWER) : 1);

        own->value -= dropped * correction;
        retracted += dropped * correction;
        sw_statistic_scale_variance(own, (1 + missed) * pow(inflation, made->fitted_share));
        own->variance += BIAS_SHARE * made->fitted_share * correction * correction;
    }
    for (size_t i = 0; i < n; i++)
        values[i].value += retracted / (double)n;
}
