/* Threads, for base/pool.c and for what they share. */
#ifndef SW_BASE_SYSTEM_THREADS_H
#define SW_BASE_SYSTEM_THREADS_H

#include <stdbool.h>
#include <stddef.h>

/* clang-format off */
#ifdef _WIN32
/* Each is one pointer in windows.h, whose macros are kept from the rest of the code. */
typedef struct { void *state; } sw_mutex, sw_condition, sw_once;
#define SW_MUTEX_INIT {0}
#define SW_CONDITION_INIT {0}
#define SW_ONCE_INIT {0}
#else
#include <pthread.h>
typedef pthread_mutex_t sw_mutex;
typedef pthread_cond_t sw_condition;
typedef pthread_once_t sw_once;
#define SW_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define SW_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define SW_ONCE_INIT PTHREAD_ONCE_INIT
#endif
/* clang-format on */

/* Those that the process may run on, or its container's quota if that is less. At least 1. */
size_t sw_usable_cores(void);

/* Starts a thread that lives as long as the process, and takes no signals. */
bool sw_thread_start(void (*run)(void), size_t stack_size);

/* Has `forget` called in each forked child, where no other thread is left. */
void sw_after_fork(void (*forget)(void));

void sw_run_once(sw_once *once, void (*run)(void));

void sw_mutex_lock(sw_mutex *mutex);
void sw_mutex_unlock(sw_mutex *mutex);

/* Either may return early. */
void sw_condition_wait(sw_condition *condition, sw_mutex *mutex);
void sw_condition_wait_at_most(sw_condition *condition, sw_mutex *mutex, int milliseconds);

void sw_condition_wake_all(sw_condition *condition);
void sw_condition_free(sw_condition *condition);

#endif
