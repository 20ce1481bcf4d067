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
    _Atomic uint64_t succeeded; /* a bit for each of the first tasks */
    const void *caller;         /* NULL if the job leaves one of its caller's threads free */
    bool is_errand, caller_works;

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

static _Thread_local job *served; /* its address also identifies a caller */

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

/* False if there was none. */
static bool run_next_task(job *current, size_t lane)
{
    const size_t task =
        atomic_load(&current->stopped) ? SIZE_MAX : atomic_fetch_add(&current->started, 1);
    shapwise_error error;

    if (task >= current->n_tasks)
        return false;
    error.message[0] = '\0';
    served = current;

    const shapwise_status status = current->task(current->context, task, lane, &error);

    served = NULL;
    if (status != SHAPWISE_OK)
        record_failure(current, task, status, &error);
    else if (task < SW_MOST_ORDERED_TASKS)
        atomic_fetch_or(&current->succeeded, (uint64_t)1 << task);
    atomic_fetch_add(&current->finished, 1);
    return true;
}

static bool has_tasks_left(job *candidate)
{
    return !atomic_load(&candidate->stopped) &&
           atomic_load(&candidate->started) < candidate->n_tasks;
}

static bool wants_thread(job *candidate)
{
    size_t taken = candidate->lanes_taken;

    for (job *other = pool.jobs; other && !candidate->is_errand; other = other->next)
        taken += other->is_errand && other->caller == candidate->caller &&
                 (other->lanes_running || has_tasks_left(other));
    return taken < candidate->n_lanes && has_tasks_left(candidate);
}

static void serve(void)
{
    sw_mutex_lock(&pool.lock);
    for (;;) {
        job *found = pool.jobs;

        while (found && !wants_thread(found))
            found = found->next;
        if (!found) {
            sw_condition_wait(&pool.wanted, &pool.lock);
            continue;
        }

        const size_t lane = found->lanes_taken++;

        found->lanes_running++;
        sw_mutex_unlock(&pool.lock);
        while (run_next_task(found, lane))
            continue;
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

/* An errand uses a thread of its caller's other job, if that counts it as one. */
static size_t threads_wanted_by(const job *queued)
{
    for (const job *other = pool.jobs; other && queued->is_errand; other = other->next)
        if (!other->is_errand && other->caller == queued->caller)
            return 0;
    return queued->n_lanes - queued->caller_works;
}

/* Each caller gets threads of its own, so that a long job cannot starve a short one. Fewer than
 * wanted will do. */
static void start_threads(void)
{
    size_t wanted = 0;

    for (const job *queued = pool.jobs; queued; queued = queued->next)
        wanted += threads_wanted_by(queued);
    while (pool.n_threads < wanted && sw_thread_start(serve, STACK_SIZE))
        pool.n_threads++;
}

static void report(job *mine, const sw_work *work)
{
    const double done = (double)atomic_load(&mine->finished) / (double)mine->n_tasks;
    shapwise_error error;

    if (!atomic_load(&mine->stopped) && sw_work_report(work, done, &error) != SHAPWISE_OK)
        record_failure(mine, 0, SHAPWISE_CANCELLED, &error);
}

static bool is_unfinished(job *mine)
{
    return mine->lanes_running || has_tasks_left(mine);
}

/* Called and returns with the pool's lock held. It reports even a job that is over already, or a
 * run of quick ones might never notice a cancellation. */
static void wait_and_report(job *mine, const sw_work *work)
{
    do {
        if (is_unfinished(mine))
            sw_condition_wait_at_most(&mine->idle, &pool.lock, REPORT_EVERY_MS);
        sw_mutex_unlock(&pool.lock);
        report(mine, work);
        sw_mutex_lock(&pool.lock);
    } while (is_unfinished(mine));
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

static job job_of(const sw_work *work, size_t n_tasks, sw_task_fn task, void *context)
{
    return (job){.task = task,
                 .context = context,
                 .n_tasks = n_tasks,
                 .n_lanes = sw_pool_lanes(work, n_tasks),
                 .caller = n_tasks >= work->threads ? (const void *)&served : NULL,
                 .idle = SW_CONDITION_INIT};
}

/* False if the pool has no thread. In any case, `leave` must follow. */
static bool enter(job *mine)
{
    static sw_once once = SW_ONCE_INIT;

    sw_run_once(&once, watch_for_fork);
    sw_mutex_lock(&pool.lock);
    mine->next = pool.jobs;
    pool.jobs = mine;
    start_threads();

    const bool staffed = pool.n_threads > 0;

    if (!staffed && !mine->caller_works)
        atomic_store(&mine->stopped, true);
    sw_mutex_unlock(&pool.lock);
    sw_condition_wake_all(&pool.wanted);
    return staffed;
}

/* Waits for the job's end. */
static void leave(job *mine, const sw_work *work)
{
    job **link = &pool.jobs;

    sw_mutex_lock(&pool.lock);
    wait_and_report(mine, work);
    while (*link != mine)
        link = &(*link)->next;
    *link = mine->next;
    sw_mutex_unlock(&pool.lock);
    sw_condition_free(&mine->idle);
}

static shapwise_status outcome(const job *mine, shapwise_error *error)
{
    if (mine->status != SHAPWISE_OK && error)
        *error = mine->error;
    return mine->status;
}

shapwise_status sw_pool_run(const sw_work *work, size_t n_tasks, sw_task_fn task, void *context,
                            shapwise_error *error)
{
    if (served || n_tasks == 0)
        return run_in_place(work, n_tasks, task, context, error);

    job mine = job_of(work, n_tasks, task, context);
    const bool staffed = enter(&mine);

    leave(&mine, work);
    return staffed ? outcome(&mine, error)
                   : sw_fail(error, SHAPWISE_NO_MEMORY,
                             "cannot start a thread; raise the limit on processes or memory");
}

shapwise_status sw_pool_run_light(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                  void *context, shapwise_error *error)
{
    return sw_pool_lanes(work, n_tasks) == 1 ? run_in_place(work, n_tasks, task, context, error)
                                             : sw_pool_run(work, n_tasks, task, context, error);
}

/* Takes the tasks from `next` on that have succeeded. Returns the next, or all after a failure. */
static size_t take_ready(job *mine, sw_task_fn take, size_t next)
{
    for (; take && next < mine->n_tasks && atomic_load(&mine->succeeded) >> next & 1; next++) {
        shapwise_error error = {{0}};
        const shapwise_status status = take(mine->context, next, 0, &error);

        if (status != SHAPWISE_OK) {
            record_failure(mine, next, status, &error);
            return mine->n_tasks;
        }
    }
    return next;
}

static shapwise_status run_with_caller(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                       sw_task_fn take, void *context, shapwise_error *error)
{
    job mine = job_of(work, n_tasks, task, context);
    size_t next = 0;

    mine.caller_works = true;
    mine.lanes_taken = 1;
    enter(&mine);
    while (run_next_task(&mine, 0)) {
        next = take_ready(&mine, take, next);
        report(&mine, work);
    }
    leave(&mine, work);
    take_ready(&mine, take, next);
    return outcome(&mine, error);
}

shapwise_status sw_pool_run_short(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                  void *context, shapwise_error *error)
{
    return sw_pool_lanes(work, n_tasks) == 1
               ? run_in_place(work, n_tasks, task, context, error)
               : run_with_caller(work, n_tasks, task, NULL, context, error);
}

shapwise_status sw_pool_run_ordered(const sw_work *work, size_t n_tasks, sw_task_fn task,
                                    sw_task_fn take, void *context, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    if (sw_pool_lanes(work, n_tasks) > 1)
        return run_with_caller(work, n_tasks, task, take, context, error);
    for (size_t i = 0; i < n_tasks && status == SHAPWISE_OK; i++)
        if ((status = task(context, i, 0, error)) == SHAPWISE_OK)
            status = take(context, i, 0, error);
    return status;
}

/* ---- Errands ---- */

struct sw_errand {
    job job;
};

sw_errand *sw_errand_start(sw_task_fn task, void *context)
{
    sw_errand *errand = served ? NULL : sw_calloc(1, sizeof *errand);

    if (!errand)
        return NULL;
    errand->job = job_of(&(sw_work){.threads = 1}, 1, task, context);
    errand->job.is_errand = true;
    if (enter(&errand->job))
        return errand;
    sw_errand_finish(errand);
    return NULL;
}

void sw_errand_finish(sw_errand *errand)
{
    if (errand)
        leave(&errand->job, &(sw_work){.threads = 1});
    sw_free(errand);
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
