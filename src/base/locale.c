#include "base/locale.h"

#include <pthread.h>

static locale_t plain;

static void create_plain(void)
{
    plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t sw_locale_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, create_plain);
    return uselocale(plain);
}

void sw_locale_leave(locale_t previous)
{
    uselocale(previous);
}
