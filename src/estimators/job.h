/* One game being estimated: what is wanted of it, and the calls spent so far. */
#ifndef SW_ESTIMATORS_JOB_H
#define SW_ESTIMATORS_JOB_H

#include "estimators/estimate.h"
#include "estimators/rounding.h"

enum { SW_MAX_PARTS = 5 };

/* An output on a scale. A coalition has one worth for each channel. */
typedef struct {
    size_t output;
    sw_scale scale;
    sw_moments shifts; /* of its worths, by the game's rounding */
} sw_channel;

/* One index, wanted for the n_targets channels from `channel` on. */
typedef struct {
    const sw_index *index;
    size_t channel, offset;
    double rounding_factor;
} sw_part;

typedef struct {
    const sw_game *game;
    const sw_request *request;
    size_t n_players, n_channels;
    sw_channel *channels;
    double *predictions; /* [n_channels] */

    /* The first part is the Shapley value, and any second one is of pairs. The figures are each
     * channel's base, then the parts'. */
    size_t n_parts, n_figures;
    sw_part parts[SW_MAX_PARTS];

    uint64_t group;                /* the draws whose mean is one worth */
    bool noisy;                    /* a worth depends on which draws it got */
    uint64_t budget, calls, draws; /* without the game's checks of its rounding */
} sw_job;

/* The job's index of pairs, or NULL. */
static inline const sw_index *sw_job_pairs(const sw_job *job)
{
    return job->n_parts > 1 ? job->parts[1].index : NULL;
}

/* Where a part's figures for a channel start, or SIZE_MAX if it does not cover the channel. */
size_t sw_job_offset(const sw_job *job, size_t part, size_t channel);

/* Scores the full coalition, in one call, and settles which output SW_TOP_OUTPUT means. */
shapwise_status sw_job_predict(sw_job *job, shapwise_error *error);

/* Writes coalition `number` into `mask`, and returns its slot. Coalitions of one slot get the same
 * draws; successive slots go through all draws before any comes again. */
typedef uint64_t (*sw_coalition_fn)(const void *context, size_t number, uint8_t *mask);

/* Fills worths[count][n_channels], in count * group calls and in batches of bounded size. */
shapwise_status sw_job_score(sw_job *job, size_t count, sw_coalition_fn coalition,
                             const void *context, double *worths, shapwise_error *error);

/* The same for the empty coalition, in `count` successive slots. */
shapwise_status sw_job_score_nobody(sw_job *job, uint64_t first_slot, size_t count, double *worths,
                                    shapwise_error *error);

/* The request's work, at the point that the calls so far have reached. */
sw_work sw_job_work(const sw_job *job, uint64_t next_calls);

/* Lets the user cancel a long stretch without calls. Give it each `step` of a loop, from 0. */
shapwise_status sw_job_heed(const sw_job *job, size_t step, shapwise_error *error);

/* The seed of one of the job's independent streams. */
uint64_t sw_job_seed(const sw_job *job, const char *purpose, uint64_t number);

#endif
