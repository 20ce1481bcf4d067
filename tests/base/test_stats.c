#include <math.h>

#include "base/stats.h"
#include "support/check.h"

static void critical_values_match_the_closed_forms(void **state)
{
    (void)state;
    const double levels[] = {0.01, 0.5, 0.8, 0.95, 0.999, 0.999999};

    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
        const double level = levels[i];

        assert_near(sw_t_critical(level, 1) / tan(M_PI * level / 2), 1, 1e-8);
        assert_near(sw_t_critical(level, 2) / (level * sqrt(2 / (1 - level * level))), 1, 1e-8);
        assert_near(erf(sw_t_critical(level, INFINITY) / M_SQRT2), level, 1e-12);
    }
}

static void critical_values_match_published_tables(void **state)
{
    (void)state;
    assert_near(sw_t_critical(0.95, 10), 2.228138852, 1e-8);
    assert_near(sw_t_critical(0.95, 99), 1.984216952, 1e-8);
    assert_near(sw_t_critical(0.99, 30), 2.749995654, 1e-8);
    assert_near(sw_t_critical(0.95, 1e6), 1.959966357, 1e-7);
}

static void moments_survive_a_large_offset(void **state)
{
    (void)state;
    sw_moments moments = {0};

    sw_moments_add(&moments, 1e9 + 1);
    assert_true(isnan(sw_moments_se(&moments)));
    sw_moments_add(&moments, 1e9 + 2);
    sw_moments_add(&moments, 1e9 + 3);
    assert_near(moments.mean, 1e9 + 2, 0);
    assert_near(sw_moments_se(&moments), sqrt(1.0 / 3), 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(critical_values_match_the_closed_forms),
        cmocka_unit_test(critical_values_match_published_tables),
        cmocka_unit_test(moments_survive_a_large_offset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
