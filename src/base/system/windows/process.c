#include "base/system/process.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/windows/win32.h"

double sw_seconds_now(void)
{
    LARGE_INTEGER ticks, rate;

    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

void sw_sleep(int milliseconds)
{
    Sleep((DWORD)milliseconds);
}

/* ---- Variables ---- */

const char *sw_variable(const char *name, sw_arena *arena)
{
    wchar_t wide[MAX_PATH];
    const wchar_t *value =
        MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, MAX_PATH) ? _wgetenv(wide) : NULL;

    if (!value)
        return NULL;

    const int size = WideCharToMultiByte(CP_UTF8, 0, value, -1, NULL, 0, NULL, NULL);
    char *text = sw_arena_alloc(arena, (size_t)size, 1);

    if (text)
        WideCharToMultiByte(CP_UTF8, 0, value, -1, text, size, NULL, NULL);
    return text;
}

/* Python's "~" is this too, whatever HOME says. */
const char *sw_home_folder(sw_arena *arena)
{
    return sw_variable("USERPROFILE", arena);
}

/* ---- Memory ---- */

/* Here free cannot take an aligned block. So every block starts a little after what malloc gave,
 * and the byte before it says how far. */
enum { PLAIN_LEAD = _Alignof(max_align_t) };

static void *after_lead(uint8_t *given, size_t lead)
{
    if (!given)
        return NULL;
    given[lead - 1] = (uint8_t)lead;
    return given + lead;
}

static void *before_lead(uint8_t *memory)
{
    return memory ? memory - memory[-1] : NULL;
}

void *sw_system_allocate_zeroed(size_t size)
{
    return after_lead(calloc(1, size + PLAIN_LEAD), PLAIN_LEAD);
}

void *sw_system_allocate_aligned(size_t size)
{
    uint8_t *given = malloc(size + SW_ALIGNMENT);

    return after_lead(given, SW_ALIGNMENT - (uintptr_t)given % SW_ALIGNMENT);
}

void *sw_system_resize(void *memory, size_t size)
{
    return after_lead(realloc(before_lead(memory), size + PLAIN_LEAD), PLAIN_LEAD);
}

void sw_system_free(void *memory)
{
    free(before_lead(memory));
}

/* They would take a privilege. */
void sw_advise_huge_pages(void *memory, size_t size)
{
    (void)memory, (void)size;
}

void *sw_find_bytes(const void *bytes, size_t size, const void *wanted, size_t wanted_size)
{
    for (const char *at = bytes; size >= wanted_size; at++, size--)
        if (wanted_size == 0 || (*at == *(const char *)wanted && !memcmp(at, wanted, wanted_size)))
            return (void *)at;
    return NULL;
}

/* ---- The locale ---- */

sw_locale sw_locale_enter(void)
{
    sw_locale previous = {.scope = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE)};

    if (strcmp(localeconv()->decimal_point, ".") != 0) {
        previous.locale = _wcsdup(_wsetlocale(LC_NUMERIC, NULL));
        _wsetlocale(LC_NUMERIC, L"C");
    }
    return previous;
}

void sw_locale_leave(sw_locale previous)
{
    if (previous.locale)
        _wsetlocale(LC_NUMERIC, previous.locale);
    free(previous.locale);
    _configthreadlocale(previous.scope);
}
