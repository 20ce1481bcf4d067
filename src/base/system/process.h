/* What a process has around it: the clock, variables, memory and the locale. */
#ifndef SW_BASE_SYSTEM_PROCESS_H
#define SW_BASE_SYSTEM_PROCESS_H

#include "base/memory.h"

/* Since some moment in the past. It never goes back. */
double sw_seconds_now(void);
void sw_sleep(int milliseconds);

/* In UTF-8. They are NULL if there is none, and live as long as `arena`. */
const char *sw_variable(const char *name, sw_arena *arena);
const char *sw_home_folder(sw_arena *arena);

/* For base/memory.c alone: one function frees all three. What was aligned is never resized. */
void *sw_system_allocate_zeroed(size_t size);
void *sw_system_allocate_aligned(size_t size);
void *sw_system_resize(void *memory, size_t size);
void sw_system_free(void *memory);

/* Huge pages spare a large block most of its page faults. The system may ignore the advice. */
void sw_advise_huge_pages(void *memory, size_t size);

/* As memmem. */
void *sw_find_bytes(const void *bytes, size_t size, const void *wanted, size_t wanted_size);

typedef struct {
    void *locale;
    int scope;
} sw_locale;

/* A decimal point for this thread alone, around calls that read or write fractions. */
sw_locale sw_locale_enter(void);
void sw_locale_leave(sw_locale previous);

#endif
