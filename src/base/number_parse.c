#include "base/number.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/process.h"

enum {
    LONGEST_NUMBER = 1100, /* the smallest double, written out in full */
    EXACT_DIGITS = 15      /* any integer of so many digits is a double */
};

static const double powers_of_ten[EXACT_DIGITS + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* A short plain decimal is the quotient of two exact doubles, so one division rounds it correctly
 * (Clinger, "How to Read Floating Point Numbers Accurately", 1990). With strtod alone,
 * reading a CSV file of short numbers takes 1.5 to 1.8 times the instructions (callgrind). */
static bool parse_short(const char *at, const char *end, double *number)
{
    const bool negative = *at == '-';
    int n_digits = 0, decimals = -1;
    uint64_t digits = 0;

    for (at += negative; at < end; at++) {
        if (*at == '.' && decimals < 0) {
            decimals = 0;
        } else if (*at >= '0' && *at <= '9' && ++n_digits <= EXACT_DIGITS) {
            digits = digits * 10 + (uint64_t)(*at - '0');
            decimals += decimals >= 0;
        } else {
            return false;
        }
    }
    if (n_digits == 0)
        return false;
    *number = negative ? -(double)digits : (double)digits;
    if (decimals > 0)
        *number /= powers_of_ten[decimals];
    return true;
}

bool sw_number_parse(const char *bytes, size_t size, double *number)
{
    char text[LONGEST_NUMBER + 1];
    char *end;

    if (size == 0 || size > LONGEST_NUMBER)
        return false;
    if (parse_short(bytes, bytes + size, number))
        return true;
    memcpy(text, bytes, size);
    text[size] = '\0';
    if (strpbrk(text, "xX( \t\r\n\f\v")) /* strtod would take hexadecimal and leading space */
        return false;

    const sw_locale previous = sw_locale_enter();
    const double parsed = strtod(text, &end);

    sw_locale_leave(previous);
    if (end != text + size)
        return false;
    *number = parsed;
    return true;
}
