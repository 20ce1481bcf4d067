/* Threads and progress. The one pool starts lazily, serves several callers at once, and restarts
 * after fork. */
#ifndef SW_BASE_POOL_H
#define SW_BASE_POOL_H

#include <stdbool.h>

#include "base/error.h"

/* A stretch of work: how many threads it may use, and where it reports its progress.
 * `{.threads = 1}` reports nowhere. */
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

/* `lane` is below sw_pool_lanes, and no two running tasks of a call share one: index scratch
 * memory by it. Results must not depend on it. */
typedef shapwise_status (*sw_task_fn)(void *context, size_t task, size_t lane,
                                      shapwise_error *error);

size_t sw_pool_lanes(const sw_work *work, size_t n_tasks);

/* Runs the tasks on pool threads, never on the caller's, which reports progress while it waits.
 * Tasks start in order. The first failure stops the rest, and the lowest failed task's is
 * returned. Called from a task, it runs the tasks in place. */
shapwise_status sw_pool_run(const sw_work *work, size_t n_tasks, sw_task_fn task, void *context,
                            shapwise_error *error);

/* The same, but one lane stays on the caller's thread, which then reports only between tasks. */
shapwise_status sw_pool_run_light(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                  void *context, shapwise_error *error);

/* For tasks of milliseconds. The caller's thread is one of the lanes, which spares it a sleep and a
 * waking, and reports between its tasks. */
shapwise_status sw_pool_run_short(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                  void *context, shapwise_error *error);

enum { SW_MOST_ORDERED_TASKS = 64 };

/* The same for a few tasks, whose results are used in order: between its own, the caller's thread
 * calls `take` for each in turn, up to the first failure of either. */
shapwise_status sw_pool_run_ordered(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                    sw_task_fn take, void *context, shapwise_error *error);

typedef struct sw_errand sw_errand;

/* Starts one task beside the caller, or gives NULL if it cannot. Until the task ends, it counts as
 * one of the threads of the caller's other jobs. Finish it before any fork. */
sw_errand *sw_errand_start(sw_task_fn task, void *context);

/* Waits for the task, and frees the errand. The task keeps its outcome in its context. */
void sw_errand_finish(sw_errand *errand);

/* Whether the job that this pool thread serves has failed or been cancelled. */
bool sw_pool_job_stopped(void);

#endif
