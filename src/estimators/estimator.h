/* What an estimator works with: one game being estimated, the calls spent on it, and the statistics
 * wanted of it. A new estimator is a file that defines an sw_estimator, and an entry in plan.c. */
#ifndef SW_ESTIMATORS_ESTIMATOR_H
#define SW_ESTIMATORS_ESTIMATOR_H

#include "estimators/estimate.h"
#include "estimators/rounding.h"

/* One estimated number. Its variance is a sum of squared terms, and `fourth` is the sum of their
 * fourth powers. It tells how few terms the variance rests on, and so sets the interval's
 * degrees of freedom. */
typedef struct {
    double value, variance, fourth;
} sw_statistic;

enum { SW_MAX_PARTS = 5 };

/* An output on a scale. A coalition has one worth for each channel. */
typedef struct {
    size_t output;
    sw_scale scale;
    sw_moments shifts;                 /* of its worths, by the game's rounding */
    double mean_squares[SW_MAX_PARTS]; /* of each part's statistics */
    sw_correlations products; /* of its strongest players' errors, summed; the diagonal too */
} sw_channel;

/* One index, wanted for the n_targets channels from `channel` on. */
typedef struct {
    const sw_index *index;
    size_t channel, offset;
    double rounding_factor;
} sw_part;

typedef struct sw_estimator sw_estimator;

typedef struct {
    const sw_estimator *estimator;
    const sw_game *game;
    const sw_request *request;
    size_t n_players, n_channels;
    sw_channel *channels;
    double *predictions; /* [n_channels] */

    /* The first part is the Shapley value, and any second one is of pairs. The statistics are each
     * channel's base, then the parts'. */
    size_t n_parts, n_statistics;
    sw_part parts[SW_MAX_PARTS];

    uint64_t group;                /* the draws whose mean is one worth */
    bool noisy;                    /* a worth depends on which draws it got */
    uint64_t budget, calls, draws; /* without the game's checks of its rounding */

    /* The estimator's to fill. */
    sw_statistic *statistics;
    double degrees; /* the most degrees of freedom that any variance has */
    bool exact, unfinished;

    /* The first failure stays. Functions that return a bool then do nothing, and return false. */
    shapwise_status status;
    shapwise_error *error;
} sw_job;

struct sw_estimator {
    const char *name;
    bool enumerates;                      /* it ends in enumeration when the budget allows */
    bool shapley_pairs, asymmetric_pairs; /* the interaction indices that it gives */

    /* The fewest calls that it works with, the full coalition's included. */
    uint64_t (*least_calls)(const sw_job *job);

    /* Fills the job's statistics, which are zero. It has its predictions. `arena` is scratch. */
    void (*run)(sw_job *job, sw_arena *arena);
    const struct sw_sampler *sampler; /* for sw_sample_run */
};

extern const sw_estimator sw_exact_estimator;

/* Sets the job's budget, group and noise, and its estimator; or refuses the request. One that ends
 * in enumeration keeps its `name`, if it was asked for by it. */
shapwise_status sw_plan_job(sw_job *job, const char **name, shapwise_error *error);

/* ---- Scoring coalitions: job.c ---- */

/* Whether the job goes on. A failure of `scratch` becomes the job's. */
bool sw_job_check(sw_job *job, const sw_arena *scratch);

/* The job's index of pairs, or NULL. */
static inline const sw_index *sw_job_pairs(const sw_job *job)
{
    return job->n_parts > 1 ? job->parts[1].index : NULL;
}

/* Where a part's statistics for a channel start, or SIZE_MAX if it does not cover the channel. */
size_t sw_job_offset(const sw_job *job, size_t part, size_t channel);

/* Scores the full coalition, in one call, and settles which output SW_TOP_OUTPUT means. */
bool sw_job_predict(sw_job *job);

/* Writes coalition `number` into `mask`, and returns its slot. Coalitions of one slot get the same
 * draws; successive slots go through all draws before any comes again. */
typedef uint64_t (*sw_coalition_fn)(const sw_job *job, const void *context, size_t number,
                                    uint8_t *mask);

/* Fills worths[count][n_channels], in count * group calls and in batches of bounded size. */
bool sw_job_score(sw_job *job, size_t count, sw_coalition_fn coalition, const void *context,
                  double *worths);

/* By the game's `walk`, for groups of one: fills worths[count][n_players + 1][n_channels] for the
 * orders in ranks[count][n_players], each in its slot. It counts as so many `calls`. */
bool sw_job_walk(sw_job *job, size_t count, const size_t *ranks, const uint64_t *slots,
                 uint64_t calls, double *worths);

/* Successive slots hold a mask each, or if `paired`, a mask and then its complement. */
typedef struct {
    const uint8_t *masks; /* NULL for empty coalitions */
    bool paired;
    uint64_t first_slot;
} sw_mask_list;

/* The same for a list's first `count` coalitions. */
bool sw_job_score_list(sw_job *job, sw_mask_list list, size_t count, double *worths);

/* Runs tasks that make no calls, on the request's threads. */
bool sw_job_share(sw_job *job, size_t n_tasks, sw_task_fn task, void *context);

/* Lets the user cancel a long stretch without calls. Give it each `step` of a loop, from 0. */
bool sw_job_poll(sw_job *job, size_t step);

/* The seed of one of the job's independent streams. */
uint64_t sw_job_seed(const sw_job *job, const char *purpose, uint64_t number);

/* ---- From variances to intervals: intervals.c ---- */

static inline void sw_statistic_add_error(sw_statistic *statistic, double term)
{
    statistic->variance += term * term;
    statistic->fourth += term * term * term * term;
}

static inline void sw_statistic_scale_variance(sw_statistic *statistic, double factor)
{
    statistic->variance *= factor;
    statistic->fourth *= factor * factor;
}

/* Adds `weight` times an independent estimate. */
void sw_statistic_add(sw_statistic *sum, double weight, const sw_statistic *statistic);

/* Replaces each estimated base by the request's exact one, if it has them. */
void sw_job_use_bases(const sw_job *job);

/* Above this, t quantiles differ by under 1%, and degrees of freedom are rounded down to it. */
enum { SW_MANY_DEGREES = 255 };

typedef struct {
    double level, most_degrees;
    double critical[SW_MANY_DEGREES + 1]; /* by degrees of freedom; 0 until first needed */
} sw_quantiles;

double sw_half_width(sw_quantiles *known, sw_statistic statistic);

/* Sets the channels' `mean_squares` from the statistics as they stand. */
void sw_job_size_up(const sw_job *job);

/* One of the job's statistics, once sized up, with the error that the game's rounding adds. */
sw_statistic sw_job_statistic(const sw_job *job, size_t number);

/* How many times too wide the intervals are for the request's goals: sampling may stop once it is
 * below 1. Infinite if there are none. */
double sw_job_excess(const sw_job *job);

/* Whether the game's rounding adds more to the variances than its sampling does. */
bool sw_job_mostly_rounding(const sw_job *job);

/* How many observations to have at the next look, given the excess that `count` of them leave. */
uint64_t sw_next_look(uint64_t count, double excess);

/* A part's first `count` statistics for a target, or those at `places`, if not NULL. It is empty if
 * the job has no such part. */
sw_series sw_job_series(const sw_job *job, size_t part, size_t target, size_t count,
                        const size_t *places, sw_arena *arena);

/* ---- The order of the strongest Shapley values: ranks.c ---- */

/* Starts a channel's products anew, for the strongest of values[n_players]. Rough ones will do. */
void sw_job_watch(const sw_job *job, size_t channel, const sw_statistic *values);

/* Adds what one observation moves each value by: `factor` times errors[n_players]. Only the watched
 * players' are read, and the unit is free. */
void sw_job_add_errors(const sw_job *job, size_t channel, const double *errors, double factor);

/* Knows none if the estimator watched none. */
sw_correlations sw_job_correlations(const sw_job *job, size_t target);

/* The part of sw_job_excess that `settle` causes, or 0. */
double sw_job_rank_doubt(const sw_job *job);

/* ---- Weighted worths, summed into every index that a job wants of one channel: sums.c ---- */

typedef struct {
    const sw_index *index;
    sw_weights *weights; /* by size */
    sw_statistic *statistics;

    /* Pairs: sums over all coalitions, and over those that hold `from` or `to`. Until they are
     * closed, the statistics hold the sums over those that hold both. */
    sw_statistic all, *from, *to;
} sw_part_sums;

typedef struct {
    size_t n_players, n_parts;
    sw_part_sums parts[SW_MAX_PARTS];
    size_t *members;
} sw_sums;

/* Covers the job's parts from `first_part` on, whose statistics must be zero. Check the arena. */
sw_sums sw_sums_open(const sw_job *job, size_t channel, size_t first_part, sw_statistic *statistics,
                     sw_arena *arena);

/* Adds a coalition and its complement. `share` is one over the number of coalitions of their size
 * that make up the mean, and `unseen` the part of that size which they stand for: in that measure
 * their `errors` go into the variances. */
void sw_sums_add(sw_sums *sums, const uint8_t *mask, double share, const double worths[2],
                 double unseen, const double errors[2]);

/* Completes the statistics, and adds those of an additive game with these `terms`, if not NULL. */
void sw_sums_close(sw_sums *sums, const double *terms);

#endif
