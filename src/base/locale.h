/* The "C" locale for this thread alone, around calls that read or write fractions. */
#ifndef SW_BASE_LOCALE_H
#define SW_BASE_LOCALE_H

#include <locale.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

locale_t sw_locale_enter(void);
void sw_locale_leave(locale_t previous);

#endif
