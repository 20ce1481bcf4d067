#include "base/stats.h"

#include <math.h>

void sw_moments_add_known(sw_moments *moments, double value)
{
    if (!isnan(value))
        sw_moments_add(moments, value);
}

double sw_moments_se(const sw_moments *moments)
{
    return moments->count < 2 ? NAN
                              : sqrt(moments->squares / (moments->count - 1) / moments->count);
}

/* log(Gamma(a + 1/2) / Gamma(a)), by recurrence and Stirling's series: lgamma is not thread-safe.
 */
static double log_half_gamma_ratio(double a)
{
    double factor = 1;

    while (a < 30) {
        factor *= a / (a + 0.5);
        a += 1;
    }
    return log(factor) + log(a) / 2 - 1 / (8 * a) + 1 / (192 * pow(a, 3)) - 1 / (640 * pow(a, 5));
}

/* The incomplete beta function's continued fraction (DLMF 8.17.22), by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    double value = 1, upper = 1, lower = 0;

    for (int step = 1; step < 10000; step++) {
        const double m = floor(step / 2.0);
        const double term = step % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                     : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));

        lower = 1 / (1 + term * lower);
        upper = 1 + term / upper;
        value *= upper * lower;
        if (fabs(upper * lower - 1) < 1e-15)
            break;
    }
    return 1 / value;
}

/* The chance that a Student variable lies outside +-t, and its density at t. */
static double t_tails(double t, double degrees, double *density)
{
    if (degrees > 1e7) {
        *density = exp(-t * t / 2) / sqrt(2 * M_PI);
        return erfc(t / M_SQRT2);
    }

    const double a = degrees / 2, x = degrees / (degrees + t * t);

    *density =
        exp(log_half_gamma_ratio(a) - (a + 0.5) * log1p(t * t / degrees)) / sqrt(M_PI * degrees);
    if (x < (a + 1) / (a + 2.5))
        return *density * t / a * beta_fraction(a, 0.5, x);
    return 1 - *density * t * 2 * beta_fraction(0.5, a, t * t / (degrees + t * t));
}

double sw_t_critical(double level, double degrees)
{
    double t = 0;

    /* The tails' mass is convex in t, so Newton's method climbs to the root from zero. */
    for (int round = 0; round < 200; round++) {
        double density;
        const double excess = t_tails(t, degrees, &density) - (1 - level);
        const double step = excess / (2 * density);

        t += step;
        if (step <= 1e-12 * t)
            break;
    }
    return t;
}

double sw_t_outside(double t, double degrees)
{
    double density;

    return t_tails(t, degrees, &density);
}
