/* A stretch of work: how many threads it may use, and where it reports its progress. */
#ifndef SW_BASE_WORK_H
#define SW_BASE_WORK_H

#include "base/error.h"

/* `{.threads = 1}` reports nowhere. */
typedef struct {
    size_t threads;
    shapwise_progress_fn progress;
    void *context;
    const char *stage;
    double start, span; /* this stretch's place in its stage, which runs from 0 to 1 */
} sw_work;

/* The part of `work` between two fractions of it. */
sw_work sw_work_slice(const sw_work *work, double from, double to);

/* Part `number` of `count` equal parts. */
sw_work sw_work_part(const sw_work *work, size_t number, size_t count);

/* A new stage, from 0 to 1. `stage` must outlive it. */
sw_work sw_work_stage(const sw_work *work, const char *stage);

/* Says that `fraction` of this stretch is done. Fails if the user cancels. On a pool thread it
 * calls nothing, and fails if the job has been stopped. */
shapwise_status sw_work_report(const sw_work *work, double fraction, shapwise_error *error);

#endif
