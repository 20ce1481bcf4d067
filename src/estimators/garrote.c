#include "estimators/garrote.h"

/* A correction starts to count once its square is so many times its variance. */
static const double NOISE_FLOOR = 2;

void sw_garrote(sw_figure *values, const double *corrections, size_t count, double fitted_share)
{
    double retracted = 0;

    for (size_t i = 0; i < count; i++) {
        const double correction = corrections[i], noise = NOISE_FLOOR * values[i].variance;
        const double kept =
            correction * correction > noise ? 1 - noise / (correction * correction) : 0;

        values[i].value -= (1 - kept) * correction;
        retracted += (1 - kept) * correction;
        sw_figure_scale_variance(&values[i], 1 + SW_SHARED_FIT_VARIANCE * fitted_share * kept);
    }
    for (size_t i = 0; i < count; i++)
        values[i].value += retracted / (double)count;
}
