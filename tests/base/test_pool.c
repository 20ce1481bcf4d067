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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(several_callers_share_the_pool),
        cmocka_unit_test(the_pool_restarts_after_fork),
        cmocka_unit_test(the_lowest_failure_is_returned),
        cmocka_unit_test(cancelling_reaches_running_tasks),
    };

    on_callers_thread = true;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
