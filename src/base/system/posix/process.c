#include "base/system/process.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include "base/system/threads.h"

double sw_seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sw_sleep(int milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

/* ---- Variables ---- */

const char *sw_variable(const char *name, sw_arena *arena)
{
    (void)arena;
    return getenv(name);
}

const char *sw_home_folder(sw_arena *arena)
{
    const char *home = sw_variable("HOME", arena);

    return home && *home ? home : NULL;
}

/* ---- Memory ---- */

void *sw_system_allocate_zeroed(size_t size)
{
    return calloc(1, size);
}

void *sw_system_allocate_aligned(size_t size)
{
    void *memory;

    return posix_memalign(&memory, SW_ALIGNMENT, size) == 0 ? memory : NULL;
}

void *sw_system_resize(void *memory, size_t size)
{
    return realloc(memory, size);
}

void sw_system_free(void *memory)
{
    free(memory);
}

void sw_advise_huge_pages(void *memory, size_t size)
{
#ifdef MADV_HUGEPAGE
    enum { HUGE_PAGE = 2 << 20 };
    const size_t lead = -(uintptr_t)memory % HUGE_PAGE;

    if (memory && size >= lead + HUGE_PAGE)
        (void)madvise((char *)memory + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
#else
    (void)memory, (void)size;
#endif
}

void *sw_find_bytes(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    return memmem(bytes, size, wanted, wanted_size);
}

/* ---- The locale ---- */

static locale_t plain;

static void create_plain(void)
{
    plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

sw_locale sw_locale_enter(void)
{
    static sw_once once = SW_ONCE_INIT;

    sw_run_once(&once, create_plain);
    return (sw_locale){.locale = uselocale(plain)};
}

void sw_locale_leave(sw_locale previous)
{
    uselocale(previous.locale);
}
