/* The one thread pool. It starts lazily, serves several callers at once, and restarts after fork.
 */
#ifndef SW_BASE_POOL_H
#define SW_BASE_POOL_H

#include <stdbool.h>

#include "base/work.h"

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

/* The same, but with one lane it stays on the caller's thread. Not for oneDNN. */
shapwise_status sw_pool_run_light(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                  void *context, shapwise_error *error);

bool sw_on_pool_thread(void);

/* Whether the job that this pool thread serves has failed or been cancelled. */
bool sw_pool_job_stopped(void);

#endif
