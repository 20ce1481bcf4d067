#include "trees/exact/quadrature.h"

#include <math.h>

#include "base/memory.h"

enum { NEWTON_STEPS = 6 };

size_t sw_quadrature_size(size_t n_players)
{
    return sw_min_size(sw_pieces(n_players, 2), (size_t)ceil(2 * sqrt((double)n_players)));
}

/* The Legendre polynomial of a degree at x, and its derivative. */
static double legendre(size_t degree, double x, double *derivative)
{
    double value = 1, lower = 0;

    for (size_t n = 0; n < degree; n++) {
        const double higher =
            ((double)(2 * n + 1) * x * value - (double)n * lower) / (double)(n + 1);

        lower = value;
        value = higher;
    }
    *derivative = (double)degree * (x * value - lower) / (x * x - 1);
    return value;
}

void sw_quadrature_rule(size_t count, double *points, double *weights)
{
    for (size_t i = 0; i < count; i++) {
        double x = cos(M_PI * ((double)i + 0.75) / ((double)count + 0.5)), derivative = 1;

        for (int step = 0; step < NEWTON_STEPS; step++) {
            const double value = legendre(count, x, &derivative);

            x -= value / derivative;
        }
        points[i] = (1 - x) / 2;
        weights[i] = 1 / ((1 - x * x) * derivative * derivative);
    }
}
