/* A sample of single coalitions that leans toward those which are cheap, and in doubt.
 *
 * Each size has its coalitions in a random order. Number j of them gets the key (j + 1/2) over its
 * size's rate and its own doubt, and the lowest keys are taken. So the last key taken tells what
 * chance any coalition had. A pilot comes first, in which all are in full doubt. */
#ifndef SW_ESTIMATORS_FOCUS_H
#define SW_ESTIMATORS_FOCUS_H

#include "estimators/job.h"

typedef struct {
    sw_job *job;
    double *population, *rates, *in_pilot; /* by size */
    double last_key;

    /* The first two are none and all. */
    size_t count;
    uint8_t *masks; /* [count][n_players] */
    size_t *sizes;  /* [count] */
    double *worths; /* [count][n_channels] */
    double *doubts; /* [count]: the pilot's are the caller's to fill, before it extends */
} sw_focus;

enum { SW_FOCUS_ENDS = 2 };

/* No doubt is smaller: the proxy may be sure and wrong. */
#define SW_LEAST_DOUBT 0.2

/* From SW_LEAST_DOUBT to 1: how far the proxy may be off at a coalition. */
typedef double (*sw_doubt_fn)(void *context, const uint8_t *mask);

/* Scores a pilot of `count` coalitions, in a sample with room for `capacity`. Requires the game's
 * costs, and no draws. */
shapwise_status sw_focus_start(sw_job *job, size_t count, size_t capacity, sw_arena *arena,
                               sw_focus *sample, shapwise_error *error);

/* Chooses and scores further coalitions, once, until there are `count`. Requires that many exist.
 */
shapwise_status sw_focus_extend(sw_focus *sample, size_t count, sw_doubt_fn doubt, void *context,
                                shapwise_error *error);

/* How many of its size would have been taken, had all been in as much doubt as this member. Its
 * weight in the mean over its size is the reciprocal. */
double sw_focus_density(const sw_focus *sample, size_t member);

#endif
