/* Paired regression, and the pieces of it that KernelSHAP and the proxy build on. */
#ifndef SW_ESTIMATORS_REGRESSION_REGRESSION_H
#define SW_ESTIMATORS_REGRESSION_REGRESSION_H

#include "estimators/coalitions.h"
#include "estimators/estimator.h"

/* ---- A sample of coalitions, each with its complement: sample.c ---- */

typedef struct {
    sw_job *job;
    sw_strata strata;

    size_t count;
    uint8_t *masks;    /* [count][n_players]: each pair's smaller coalition */
    size_t *sizes;     /* [count] */
    double *worths;    /* [count][2][n_channels]: that coalition's, then its complement's */
    sw_moments *bases; /* [n_channels]: the empty coalition's worth */
} sw_sample;

static inline const uint8_t *sw_sample_mask(const sw_sample *sample, size_t pair)
{
    return sample->masks + pair * sample->job->n_players;
}

/* `side` is 0 for the smaller coalition, and 1 for its complement. */
static inline double sw_sample_worth(const sw_sample *sample, size_t pair, size_t side,
                                     size_t channel)
{
    return sample->worths[(2 * pair + side) * sample->job->n_channels + channel];
}

/* ---- Small positive definite systems, as matrices [n][n] by rows: cholesky.c ---- */

double sw_dot(const double *a, const double *b, size_t count);

/* Reads the lower triangle of A = L L', and leaves the transpose of L's inverse in the upper
 * triangle, diagonal included. Takes n^3 / 3 multiplications. */
bool sw_cholesky_invert(sw_job *job, double *matrix, size_t n);

/* These take a matrix that was so inverted. */
double sw_cholesky_inverse_at(const double *matrix, size_t n, size_t row, size_t column);

/* Writes the x for which A x = b. */
void sw_cholesky_solve(const double *matrix, size_t n, const double *b, double *x);

/* ---- The additive game nearest to a sample: least_squares.c ---- */

/* What all fits to one sample share. */
typedef struct {
    const sw_sample *sample;
    double *weights; /* by pair */
    double *inverse; /* [n_players][n_players]: that of the centred normal matrix */
    double ridge;
    double *odd;             /* by pair: the caller's to fill before a fit */
    double *terms, *scratch; /* [n_players] */
} sw_least_squares;

/* Completes a fit that has its sample. Takes pairs * n^2 + n^3 steps. */
void sw_least_squares_open(sw_least_squares *fit, sw_arena *arena);

/* Sets `terms` from a channel's worths. */
void sw_least_squares_fit(const sw_least_squares *fit, size_t channel);

/* Writes each player's term; they add up to `total`. Leaves the residuals in `odd`. */
void sw_least_squares_solve(const sw_least_squares *fit, double total, double *terms);

/* Writes the `terms` that were just fitted, with their heteroscedasticity-robust variances. */
void sw_least_squares_report(const sw_least_squares *fit, size_t channel, sw_statistic *statistics);

/* ---- An estimator on such a sample: sample.c runs it ---- */

typedef struct sw_sampler {
    bool stratified; /* otherwise the pairs are independent, with sizes as the Shapley kernel's */
    bool unfitted;   /* `analyse` needs nothing of a fit but its sample */

    /* Fills a channel's statistics of the job's parts, which are zero, as if its base were exact.
     */
    void (*analyse)(const sw_least_squares *fit, size_t channel, sw_statistic *statistics,
                    sw_arena *arena);

    /* NULL, or what takes the place of sw_job_excess when no goal is given. */
    double (*stopping_rule)(const sw_job *job);
} sw_sampler;

uint64_t sw_sample_least_calls(const sw_job *job);

/* Requires at least three players, or two in a game with draws. */
void sw_sample_run(sw_job *job, sw_arena *arena);

/* ---- regression.c ---- */

/* A sampler's `analyse`. Indices besides the Shapley value need a stratified sample. */
void sw_regression_analyse(const sw_least_squares *fit, size_t channel, sw_statistic *statistics,
                           sw_arena *arena);

/* Adds to `sums` what the additive game of `terms` leaves of the worths of one of the strata's
 * pairs. */
void sw_sum_remainder(sw_sums *sums, const sw_strata *strata, const double *terms, double base,
                      const uint8_t *mask, const double worths[2]);

#endif
