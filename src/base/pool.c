#include "base/pool.h"

#include <stdatomic.h>

#include "base/memory.h"
#include "base/system/threads.h"

enum { STACK_SIZE = 8 << 20, REPORT_EVERY_MS = 50 };

typedef struct job {
    struct job *next;
    sw_task_fn task;
    void *context;
    size_t n_tasks, n_lanes;
    atomic_size_t started, finished;
    atomic_bool stopped;

    /* Guarded by the pool's lock. */
    size_t lanes_taken, lanes_running;
    size_t failed_task;
    shapwise_status status;
    shapwise_error error;
    sw_condition idle;
} job;

static struct pool {
    sw_mutex lock;
    sw_condition wanted;
    job *jobs;
    size_t n_threads;
} pool = {SW_MUTEX_INIT, SW_CONDITION_INIT, NULL, 0};

static _Thread_local job *served;

bool sw_pool_job_stopped(void)
{
    return served && atomic_load(&served->stopped);
}

size_t sw_pool_lanes(const sw_work *work, size_t n_tasks)
{
    return served ? 1 : sw_max_size(sw_min_size(work->threads, n_tasks), 1);
}

static void record_failure(job *failed, size_t task, shapwise_status status,
                           const shapwise_error *error)
{
    sw_mutex_lock(&pool.lock);
    /* A task that gave up because the job had stopped is not the cause. */
    if (failed->status == SHAPWISE_OK ||
        (status != SHAPWISE_CANCELLED && task < failed->failed_task)) {
        failed->failed_task = task;
        failed->status = status;
        failed->error = *error;
    }
    atomic_store(&failed->stopped, true);
    sw_mutex_unlock(&pool.lock);
}

static void run_lane(job *current, size_t lane)
{
    shapwise_error error = {{0}};

    served = current;
    while (!atomic_load(&current->stopped)) {
        const size_t task = atomic_fetch_add(&current->started, 1);

        if (task >= current->n_tasks)
            break;

        const shapwise_status status = current->task(current->context, task, lane, &error);

        if (status != SHAPWISE_OK)
            record_failure(current, task, status, &error);
        atomic_fetch_add(&current->finished, 1);
    }
    served = NULL;
}

static bool has_tasks_left(job *candidate)
{
    return !atomic_load(&candidate->stopped) &&
           atomic_load(&candidate->started) < candidate->n_tasks;
}

static void serve(void)
{
    sw_mutex_lock(&pool.lock);
    for (;;) {
        job *found = pool.jobs;

        while (found && !(found->lanes_taken < found->n_lanes && has_tasks_left(found)))
            found = found->next;
        if (!found) {
            sw_condition_wait(&pool.wanted, &pool.lock);
            continue;
        }

        const size_t lane = found->lanes_taken++;

        found->lanes_running++;
        sw_mutex_unlock(&pool.lock);
        run_lane(found, lane);
        sw_mutex_lock(&pool.lock);
        if (--found->lanes_running == 0)
            sw_condition_wake_all(&found->idle);
    }
}

static void forget_threads_after_fork(void)
{
    pool = (struct pool){SW_MUTEX_INIT, SW_CONDITION_INIT, NULL, 0};
}

static void watch_for_fork(void)
{
    sw_after_fork(forget_threads_after_fork);
}

/* Each caller gets threads of its own, so that a long job cannot starve a short one. Fewer than
 * wanted will do. */
static void start_threads(void)
{
    size_t wanted = 0;

    for (const job *queued = pool.jobs; queued; queued = queued->next)
        wanted += queued->n_lanes;
    while (pool.n_threads < wanted && sw_thread_start(serve, STACK_SIZE))
        pool.n_threads++;
}

/* Called and returns with the pool's lock held. */
static void wait_and_report(job *mine, const sw_work *work)
{
    while (mine->lanes_running || has_tasks_left(mine)) {
        shapwise_error error;

        sw_condition_wait_at_most(&mine->idle, &pool.lock, REPORT_EVERY_MS);
        if (atomic_load(&mine->stopped))
            continue;
        sw_mutex_unlock(&pool.lock);
        if (sw_work_report(work, (double)atomic_load(&mine->finished) / (double)mine->n_tasks,
                           &error) != SHAPWISE_OK)
            record_failure(mine, 0, SHAPWISE_CANCELLED, &error);
        sw_mutex_lock(&pool.lock);
    }
}

static shapwise_status run_in_place(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                    void *context, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; i < n_tasks && status == SHAPWISE_OK; i++) {
        if (i > 0)
            status = sw_work_report(work, (double)i / (double)n_tasks, error);
        if (status == SHAPWISE_OK)
            status = task(context, i, 0, error);
    }
    return status;
}

shapwise_status sw_pool_run(const sw_work *work, size_t n_tasks, sw_task_fn task, void *context,
                            shapwise_error *error)
{
    static sw_once once = SW_ONCE_INIT;

    if (served || n_tasks == 0)
        return run_in_place(work, n_tasks, task, context, error);

    job mine = {.task = task,
                .context = context,
                .n_tasks = n_tasks,
                .n_lanes = sw_pool_lanes(work, n_tasks),
                .idle = SW_CONDITION_INIT};
    job **link = &pool.jobs;

    sw_run_once(&once, watch_for_fork);
    sw_mutex_lock(&pool.lock);
    mine.next = pool.jobs;
    pool.jobs = &mine;
    start_threads();
    if (pool.n_threads == 0) {
        mine.status = sw_fail(&mine.error, SHAPWISE_NO_MEMORY,
                              "cannot start a thread; raise the limit on processes or memory");
    } else {
        sw_condition_wake_all(&pool.wanted);
        wait_and_report(&mine, work);
    }
    while (*link != &mine)
        link = &(*link)->next;
    *link = mine.next;
    sw_mutex_unlock(&pool.lock);
    sw_condition_free(&mine.idle);

    if (mine.status != SHAPWISE_OK && error)
        *error = mine.error;
    return mine.status;
}

shapwise_status sw_pool_run_light(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                  void *context, shapwise_error *error)
{
    return sw_pool_lanes(work, n_tasks) == 1 ? run_in_place(work, n_tasks, task, context, error)
                                             : sw_pool_run(work, n_tasks, task, context, error);
}

/* ---- Progress ---- */

sw_work sw_work_slice(const sw_work *work, double from, double to)
{
    sw_work slice = *work;

    slice.start = work->start + from * work->span;
    slice.span = (to - from) * work->span;
    return slice;
}

sw_work sw_work_part(const sw_work *work, size_t number, size_t count)
{
    return sw_work_slice(work, (double)number / (double)count,
                         (double)(number + 1) / (double)count);
}

sw_work sw_work_stage(const sw_work *work, const char *stage)
{
    sw_work fresh = *work;

    fresh.stage = stage;
    fresh.start = 0;
    fresh.span = 1;
    return fresh;
}

shapwise_status sw_work_report(const sw_work *work, double fraction, shapwise_error *error)
{
    const bool stop = served
                          ? atomic_load(&served->stopped)
                          : work->progress && work->progress(work->context, work->stage,
                                                             work->start + fraction * work->span);

    return stop ? sw_fail(error, SHAPWISE_CANCELLED, "cancelled") : SHAPWISE_OK;
}
