#include "base/system/threads.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system/files.h"

/* The first or second number in a one-line file; 0 if there is none. */
static double read_number(const char *path, int position)
{
    FILE *file = sw_open_stream(path, SW_OPEN_READ);
    char line[64];
    char *at = line;
    long long number = 0;

    if (!file)
        return 0;
    if (fgets(line, sizeof line, file))
        for (int i = 0; i <= position; i++)
            number = strtoll(at, &at, 10);
    (void)fclose(file);
    return (double)number;
}

static size_t cores_in_quota(void)
{
    double quota = read_number("/sys/fs/cgroup/cpu.max", 0);
    double period = read_number("/sys/fs/cgroup/cpu.max", 1);

    if (quota <= 0) {
        quota = read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
        period = read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
    }
    return quota > 0 && period > 0 ? (size_t)ceil(quota / period) : SIZE_MAX;
}

size_t sw_usable_cores(void)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    return sw_min_size(cores > 0 ? (size_t)cores : 1, cores_in_quota());
}

static void *enter_thread(void *address)
{
    void (*run)(void);

    memcpy(&run, &address, sizeof run);
    run();
    return NULL;
}

bool sw_thread_start(void (*run)(void), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all, previous;
    void *address;

    if (pthread_attr_init(&attributes) != 0)
        return false;
    memcpy(&address, &run, sizeof address);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);

    const bool started = pthread_create(&thread, &attributes, enter_thread, address) == 0;

    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void sw_after_fork(void (*forget)(void))
{
    pthread_atfork(NULL, NULL, forget);
}

void sw_run_once(sw_once *once, void (*run)(void))
{
    pthread_once(once, run);
}

void sw_mutex_lock(sw_mutex *mutex)
{
    pthread_mutex_lock(mutex);
}

void sw_mutex_unlock(sw_mutex *mutex)
{
    pthread_mutex_unlock(mutex);
}

void sw_condition_wait(sw_condition *condition, sw_mutex *mutex)
{
    pthread_cond_wait(condition, mutex);
}

void sw_condition_wait_at_most(sw_condition *condition, sw_mutex *mutex, int milliseconds)
{
    struct timespec until;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += milliseconds * 1000000L;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(condition, mutex, &until);
}

void sw_condition_wake_all(sw_condition *condition)
{
    pthread_cond_broadcast(condition);
}

void sw_condition_free(sw_condition *condition)
{
    pthread_cond_destroy(condition);
}
