#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "support/check.h"
#include "support/normal.h"

/* The C library must read the text back exactly, and must not manage with a digit less. */
static void check_shortest(double number)
{
    char text[SW_NUMBER_SIZE], shorter[64];
    const size_t size = sw_number_format(number, text);
    int digits = 0;

    assert_int_equal(size, strlen(text));
    assert_true(strtod(text, NULL) == number);
    for (const char *at = text + strspn(text, "-0."); *at && *at != 'e'; at++)
        digits += *at != '.';
    if (digits > 1 && fabs(number) >= 1e-10 && number != floor(number)) {
        (void)snprintf(shorter, sizeof shorter, "%.*e", digits - 2, number);
        assert_true(strtod(shorter, NULL) != number);
    }
}

static void writes_the_shortest_text_that_reads_back(void **state)
{
    sw_random random = {1};

    (void)state;
    for (int exponent = -45; exponent < 60; exponent++) {
        const double edges[] = {ldexp(1, exponent), pow(10, exponent / 3.0)};

        for (size_t i = 0; i < SW_LENGTH(edges); i++) {
            check_shortest(edges[i]);
            check_shortest(nextafter(edges[i], 0));
            check_shortest(nextafter(edges[i], INFINITY));
        }
        for (int i = 0; i < 500; i++) {
            const double number = ldexp(random_normal(&random), exponent);

            check_shortest(number);
            check_shortest((float)number);
        }
    }
}

static void lays_numbers_out_as_printf_does(void **state)
{
    static const char *const texts[] = {"0",        "-0",
                                        "7",        "100",
                                        "0.1",      "-12.5",
                                        "0.0001",   "1e-05",
                                        "1.25e-10", "999999999999999",
                                        "1e+15",    "0.30000000000000004",
                                        "1e-300",   "inf"};
    char text[SW_NUMBER_SIZE];

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(texts); i++) {
        sw_number_format(strtod(texts[i], NULL), text);
        assert_string_equal(text, texts[i]);
    }
}

static void reads_as_the_c_library_does(void **state)
{
    static const char *const refused[] = {"", "-", ".", "1.2.3", "0x10", " 1", "1 ", "1,5", "1e"};
    sw_random random = {2};
    char text[64];
    double number;

    (void)state;
    for (int i = 0; i < 50000; i++) {
        const int size =
            snprintf(text, sizeof text, "%.*f", i % 18, random_normal(&random) * pow(10, i % 7));

        assert_true(sw_number_parse(text, (size_t)size, &number));
        assert_true(number == strtod(text, NULL));
    }
    for (size_t i = 0; i < SW_LENGTH(refused); i++)
        assert_false(sw_number_parse(refused[i], strlen(refused[i]), &number));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(writes_the_shortest_text_that_reads_back),
                                       cmocka_unit_test(lays_numbers_out_as_printf_does),
                                       cmocka_unit_test(reads_as_the_c_library_does)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
