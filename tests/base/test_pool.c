#include <stdatomic.h>

#include "base/pool.h"
#include "base/system/process.h"
#include "support/check.h"
#include "support/system.h"

enum { TASKS = 500, THREADS = 3 };

static _Thread_local bool on_callers_thread;

typedef struct {
    atomic_int runs[TASKS], in_lane[THREADS], clashes;
} tally;

static shapwise_status count_run(void *context, size_t task, size_t lane, shapwise_error *error)
{
    tally *seen = context;

    (void)error;
    seen->clashes += seen->in_lane[lane]++ != 0 || on_callers_thread;
    seen->runs[task]++;
    seen->in_lane[lane]--;
    return SHAPWISE_OK;
}

static bool each_task_runs_once(void *unused)
{
    tally seen = {0};
    bool right = sw_pool_run(&(sw_work){.threads = THREADS}, TASKS, count_run, &seen, NULL) == 0;

    (void)unused;
    for (size_t i = 0; i < TASKS; i++)
        right = right && seen.runs[i] == 1;
    return right && seen.clashes == 0;
}

static void run_often(void *right)
{
    for (int round = 0; round < 50; round++)
        *(bool *)right &= each_task_runs_once(NULL);
}

static void several_callers_share_the_pool(void **state)
{
    (void)state;
    bool right[3] = {true, true, true};

    run_on_threads(run_often, right, SW_LENGTH(right), sizeof *right);
    assert_true(right[0] && right[1] && right[2]);
}

static void the_pool_restarts_after_fork(void **state)
{
    (void)state;
    assert_true(each_task_runs_once(NULL));
    assert_holds_after_fork(each_task_runs_once, NULL);
}

static shapwise_status fail_from_seven(void *unused, size_t task, size_t lane,
                                       shapwise_error *error)
{
    (void)unused, (void)lane;
    return task < 7 ? SHAPWISE_OK : sw_fail(error, SHAPWISE_INVALID, "task %zu.", task);
}

static void the_lowest_failure_is_returned(void **state)
{
    (void)state;
    for (int round = 0; round < 100; round++)
        assert_fails(
            sw_pool_run(&(sw_work){.threads = THREADS}, TASKS, fail_from_seven, NULL, &test_error),
            SHAPWISE_INVALID, "task 7.");
}

static shapwise_status wait_until_stopped(void *work, size_t task, size_t lane,
                                          shapwise_error *error)
{
    shapwise_status status;

    (void)task, (void)lane;
    while ((status = sw_work_report(work, 0, error)) == SHAPWISE_OK)
        sw_sleep(1);
    return status;
}

static int cancel(void *unused, const char *stage, double fraction)
{
    (void)unused;
    assert_true(on_callers_thread);
    assert_string_equal(stage, "waiting");
    assert_near(fraction, 0.5, 0);
    return 1;
}

static void cancelling_reaches_running_tasks(void **state)
{
    (void)state;
    const sw_work whole = {THREADS, cancel, NULL, "waiting", 0, 1};
    sw_work half = sw_work_part(&whole, 1, 2);

    assert_fails(sw_pool_run(&half, TASKS, wait_until_stopped, &half, &test_error),
                 SHAPWISE_CANCELLED, "cancelled");
}

typedef struct {
    atomic_int runs[TASKS];
    size_t n_taken, failing_task, failing_take;
} queue;

static shapwise_status run_queued(void *context, size_t task, size_t lane, shapwise_error *error)
{
    queue *own = context;

    (void)lane;
    own->runs[task]++;
    return task < own->failing_task ? SHAPWISE_OK
                                    : sw_fail(error, SHAPWISE_INVALID, "ran %zu.", task);
}

static shapwise_status take_queued(void *context, size_t task, size_t lane, shapwise_error *error)
{
    queue *own = context;

    (void)lane;
    assert_true(on_callers_thread);
    assert_int_equal(own->runs[task], 1);
    assert_int_equal(own->n_taken++, task);
    return task < own->failing_take ? SHAPWISE_OK : sw_fail(error, SHAPWISE_IO, "took %zu.", task);
}

static void ordered_tasks_are_taken_up_to_the_first_failure(void **state)
{
    enum { COUNT = SW_MOST_ORDERED_TASKS };

    (void)state;
    for (size_t round = 0; round < 90; round++) {
        const sw_work work = {.threads = 1 + round % THREADS};
        queue good = {.failing_task = COUNT, .failing_take = COUNT};
        queue runs = {.failing_task = 9, .failing_take = 11},
              takes = {.failing_task = 9, .failing_take = 7};

        assert_ok(sw_pool_run_ordered(&work, COUNT, run_queued, take_queued, &good, &test_error));
        assert_fails(sw_pool_run_ordered(&work, COUNT, run_queued, take_queued, &runs, &test_error),
                     SHAPWISE_INVALID, "ran 9.");
        assert_fails(
            sw_pool_run_ordered(&work, COUNT, run_queued, take_queued, &takes, &test_error),
            SHAPWISE_IO, "took 7.");
        assert_int_equal(good.n_taken, COUNT);
        assert_int_equal(runs.n_taken, 9);
        assert_int_equal(takes.n_taken, 8);
    }
}

static int cancel_at_once(void *unused, const char *stage, double fraction)
{
    (void)unused, (void)stage, (void)fraction;
    return 1;
}

static shapwise_status doze(void *count, size_t task, size_t lane, shapwise_error *error)
{
    (void)task, (void)lane, (void)error;
    ++*(atomic_int *)count;
    sw_sleep(1);
    return SHAPWISE_OK;
}

static void short_tasks_each_run_once_unless_cancelled(void **state)
{
    queue all = {.failing_task = TASKS};
    atomic_int count = 0;

    (void)state;
    assert_ok(sw_pool_run_short(&(sw_work){.threads = THREADS}, TASKS, run_queued, &all, NULL));
    for (size_t i = 0; i < TASKS; i++)
        assert_int_equal(all.runs[i], 1);
    assert_fails(sw_pool_run_short(&(sw_work){THREADS, .progress = cancel_at_once}, 100000, doze,
                                   &count, &test_error),
                 SHAPWISE_CANCELLED, "cancelled");
    assert_true(count < 100000);
}

static shapwise_status wait_for_release(void *released, size_t task, size_t lane,
                                        shapwise_error *error)
{
    (void)task, (void)lane, (void)error;
    while (!*(atomic_bool *)released)
        sw_sleep(1);
    return SHAPWISE_OK;
}

static shapwise_status stay_with_caller(void *unused, size_t task, size_t lane,
                                        shapwise_error *error)
{
    (void)unused, (void)task, (void)lane;
    sw_sleep(1);
    return on_callers_thread ? SHAPWISE_OK : sw_fail(error, SHAPWISE_INVALID, "a third thread");
}

static void an_errand_counts_as_one_of_its_callers_threads(void **state)
{
    atomic_bool released = false;

    (void)state;
    assert_true(each_task_runs_once(NULL)); /* so there are threads to spare */

    sw_errand *errand = sw_errand_start(wait_for_release, &released);
    const shapwise_status status =
        sw_pool_run_short(&(sw_work){.threads = 2}, 20, stay_with_caller, NULL, &test_error);

    released = true;
    assert_non_null(errand);
    sw_errand_finish(errand);
    assert_ok(status);
}

enum { CROWD = 16, MOST_NAPS = 10000 }; /* more threads than any other test starts */

static atomic_int n_crowding;
static atomic_bool errand_ran;

static shapwise_status wait_for_errand(void *unused, size_t task, size_t lane,
                                       shapwise_error *error)
{
    (void)unused, (void)task, (void)lane;
    n_crowding++;
    for (int naps = 0; !errand_ran && naps < MOST_NAPS; naps++)
        sw_sleep(1);
    return errand_ran ? SHAPWISE_OK : sw_fail(error, SHAPWISE_INVALID, "the errand starved");
}

static shapwise_status note_errand(void *unused, size_t task, size_t lane, shapwise_error *error)
{
    (void)unused, (void)task, (void)lane, (void)error;
    errand_ran = true;
    return SHAPWISE_OK;
}

static void crowd_or_send_errand(void *crowds)
{
    if (*(bool *)crowds) {
        *(bool *)crowds = sw_pool_run(&(sw_work){.threads = CROWD}, CROWD, wait_for_errand, NULL,
                                      NULL) == SHAPWISE_OK;
        return;
    }
    for (int naps = 0; n_crowding < CROWD && naps < MOST_NAPS; naps++)
        sw_sleep(1);
    sw_errand_finish(sw_errand_start(note_errand, NULL));
}

static void an_errand_does_not_wait_for_another_callers_job(void **state)
{
    bool crowds[] = {true, false};

    (void)state;
    run_on_threads(crowd_or_send_errand, crowds, SW_LENGTH(crowds), sizeof *crowds);
    assert_true(crowds[0]);
}

static shapwise_status do_nothing(void *context, size_t task, size_t lane, shapwise_error *error)
{
    (void)context, (void)task, (void)lane, (void)error;
    return SHAPWISE_OK;
}

static int always_cancel(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage, (void)fraction;
    return 1;
}

static void the_quickest_job_notices_a_cancellation(void **state)
{
    const sw_work work = {.threads = 1, .progress = always_cancel, .span = 1};

    (void)state;
    for (int i = 0; i < 5000; i++)
        assert_int_equal(sw_pool_run(&work, 1, do_nothing, NULL, NULL), SHAPWISE_CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(several_callers_share_the_pool),
        cmocka_unit_test(the_pool_restarts_after_fork),
        cmocka_unit_test(the_quickest_job_notices_a_cancellation),
        cmocka_unit_test(the_lowest_failure_is_returned),
        cmocka_unit_test(cancelling_reaches_running_tasks),
        cmocka_unit_test(ordered_tasks_are_taken_up_to_the_first_failure),
        cmocka_unit_test(short_tasks_each_run_once_unless_cancelled),
        cmocka_unit_test(an_errand_counts_as_one_of_its_callers_threads),
        cmocka_unit_test(an_errand_does_not_wait_for_another_callers_job),
    };

    on_callers_thread = true;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
