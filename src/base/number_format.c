/* A number as its shortest text. Results are mostly numbers, and snprintf with a check by strtod
 * takes twenty times the instructions, so it serves only the very large and the very small. */
#include "base/number.h"
#include "base/system/process.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

/* Up to 5^27, the largest in 63 bits. */
static uint64_t power_of_five(int exponent)
{
    static const uint64_t single[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
    static const uint64_t eighth[] = {1, 390625, 152587890625, 59604644775390625};

    return single[exponent & 7] * eighth[exponent >> 3];
}

typedef struct {
    uint64_t digits;
    int decimals; /* the number is digits / 10^decimals */
} decimal;

/* The shortest decimal that rounds to `magnitude`, and the nearest among those. It scales the
 * rounding interval to integers, and drops digits while one is left inside (Adams, "Ryu: Fast
 * Float-to-String Conversion", 2018). From 1e-10 to 1e15 the scaling is exact in 128 bits, which
 * spares the paper's tables. */
static decimal shortest_decimal(double magnitude)
{
    const uint64_t hidden_bit = UINT64_C(1) << 52;
    uint64_t bits;

    memcpy(&bits, &magnitude, sizeof bits);

    const uint64_t quarters = 4 * ((bits & (hidden_bit - 1)) | hidden_bit);
    const int exponent = (int)(bits >> 52) - 1023;
    int decimals = 27 - (exponent * 1233 + 11 * 4096) / 4096; /* 16 - floor(exponent log10 2) */
    const int shift = 54 - exponent - decimals;
    const uint128 scale = power_of_five(decimals), middle = quarters * scale;
    const uint64_t gap_below = quarters == 4 * hidden_bit ? 1 : 2;

    /* Neither end is a whole number, so the candidates are low + 1 to high. */
    uint64_t low = (uint64_t)((middle - gap_below * scale) >> shift);
    uint64_t high = (uint64_t)((middle + 2 * scale) >> shift);
    uint64_t digits = (uint64_t)(middle >> shift);
    bool round_up = (middle >> (shift - 1)) & 1;

    for (; low / 10000 < high / 10000; decimals -= 4, low /= 10000, high /= 10000) {
        round_up = digits % 10000 >= 5000;
        digits /= 10000;
    }
    for (; low / 10 < high / 10; decimals--, low /= 10, high /= 10) {
        round_up = digits % 10 >= 5;
        digits /= 10;
    }
    return (decimal){digits + (digits == low || (round_up && digits < high)), decimals};
}

static char *write_pair(uint32_t pair, char *end)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";

    return memcpy(end - 2, pairs + 2 * (size_t)pair, 2);
}

/* Writes the digits so that they stop at `end`, and returns where they start. Eight at a time need
 * not wait for one another. */
static char *write_digits(uint64_t number, char *end)
{
    for (; number >= 100000000; number /= 100000000) {
        const uint32_t eight = (uint32_t)(number % 100000000);
        const uint32_t high = eight / 10000, low = eight % 10000;

        end = write_pair(low / 100, write_pair(low % 100, end));
        end = write_pair(high / 100, write_pair(high % 100, end));
    }
    for (; number >= 100; number /= 100)
        end = write_pair((uint32_t)number % 100, end);
    if (number >= 10)
        return write_pair((uint32_t)number, end);
    *--end = (char)('0' + number);
    return end;
}

static char *append(char *to, const char *bytes, int size)
{
    memcpy(to, bytes, (size_t)size);
    return to + size;
}

/* Lays the digits out as %g does. Requires a number that is not whole, or has no decimals. */
static char *write_decimal(decimal number, char *at)
{
    char room[SW_NUMBER_SIZE];
    const char *digits = write_digits(number.digits, room + sizeof room);
    const int length = (int)(room + sizeof room - digits), whole = length - number.decimals;
    const int before_point = whole > 0 ? whole : 1;

    if (whole <= 0 && whole > -4)
        return append(append(at, "0.000", 2 - whole), digits, length);
    at = append(at, digits, before_point);
    if (length > before_point)
        at = append(append(at, ".", 1), digits + before_point, length - before_point);
    if (whole <= 0) {
        at = append(at, "e-00", 4);
        write_digits((uint64_t)(1 - whole), at);
    }
    return at;
}

static size_t format_slowly(double number, char text[SW_NUMBER_SIZE])
{
    const sw_locale previous = sw_locale_enter();
    int length = snprintf(text, SW_NUMBER_SIZE, "%.15g", number);

    if (strtod(text, NULL) != number)
        length = snprintf(text, SW_NUMBER_SIZE, "%.17g", number);
    sw_locale_leave(previous);
    return (size_t)length;
}

size_t sw_number_format(double number, char text[SW_NUMBER_SIZE])
{
    const double magnitude = fabs(number);

    if (!(magnitude < 1e15) || (magnitude < 1e-10 && magnitude != 0))
        return format_slowly(number, text);

    const int64_t whole = (int64_t)magnitude;
    char *end = append(text, "-", signbit(number) ? 1 : 0);

    end = write_decimal((double)whole == magnitude ? (decimal){(uint64_t)whole, 0}
                                                   : shortest_decimal(magnitude),
                        end);
    *end = '\0';
    return (size_t)(end - text);
}
