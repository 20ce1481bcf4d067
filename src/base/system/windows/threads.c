#include "base/system/threads.h"

#include <process.h>
#include <string.h>

#include "base/memory.h"
#include "base/system/windows/win32.h"

_Static_assert(sizeof(sw_mutex) == sizeof(SRWLOCK) && sizeof(sw_once) == sizeof(INIT_ONCE) &&
                   sizeof(sw_condition) == sizeof(CONDITION_VARIABLE),
               "threads.h must match windows.h");

/* A job object is Windows's container. Its cap is in ten-thousandths of the whole machine. */
static size_t cores_in_quota(size_t all)
{
    enum { CAPPED = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP };
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION cap = {0};

    return QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &cap, sizeof cap,
                                     NULL) &&
                   (cap.ControlFlags & CAPPED) == CAPPED
               ? sw_pieces(all * cap.CpuRate, 10000)
               : all;
}

/* A process that spans several groups of 64 processors has no mask. */
size_t sw_usable_cores(void)
{
    const size_t all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    DWORD_PTR allowed = 0, present;

    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);

    const size_t cores = allowed ? (size_t)__builtin_popcountll(allowed) : all;

    return sw_max_size(sw_min_size(cores, cores_in_quota(all)), 1);
}

static void *address_of(void (*run)(void))
{
    void *address;

    memcpy(&address, &run, sizeof address);
    return address;
}

static unsigned WINAPI run_address(void *address)
{
    void (*run)(void);

    memcpy(&run, &address, sizeof run);
    run();
    return 0;
}

bool sw_thread_start(void (*run)(void), size_t stack_size)
{
    HMODULE library;

    /* The thread runs the library's code even after FreeLibrary. */
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       address_of(run), &library);

    const uintptr_t thread =
        _beginthreadex(NULL, (unsigned)stack_size, run_address, address_of(run),
                       STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);

    if (thread)
        CloseHandle((HANDLE)thread);
    return thread;
}

void sw_after_fork(void (*forget)(void))
{
    (void)forget;
}

static BOOL WINAPI enter_once(INIT_ONCE *once, void *address, void **unused)
{
    (void)once, (void)unused;
    run_address(address);
    return TRUE;
}

void sw_run_once(sw_once *once, void (*run)(void))
{
    InitOnceExecuteOnce((INIT_ONCE *)once, enter_once, address_of(run), NULL);
}

void sw_mutex_lock(sw_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void sw_mutex_unlock(sw_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void sw_condition_wait(sw_condition *condition, sw_mutex *mutex)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void sw_condition_wait_at_most(sw_condition *condition, sw_mutex *mutex, int milliseconds)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              (DWORD)milliseconds, 0);
}

void sw_condition_wake_all(sw_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void sw_condition_free(sw_condition *condition)
{
    (void)condition;
}
