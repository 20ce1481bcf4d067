#include "base/cores.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

/* The first or second number in a one-line file; 0 if there is none. */
static double read_number(const char *path, int position)
{
    FILE *file = fopen(path, "re");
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
