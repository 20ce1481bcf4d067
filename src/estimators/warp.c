#include "estimators/warp.h"

#include <math.h>

/* Small probabilities matter in full once their logarithm is taken. */
static const double MARGIN = 1e-5, LOGARITHM_MARGIN = 1e-12;

sw_warp sw_warp_open(sw_scale scale)
{
    const bool logarithms = scale == SW_SCALE_LOG_PROBABILITY;

    return (sw_warp){.log_odds = true,
                     .logarithms = logarithms,
                     .margin = logarithms ? LOGARITHM_MARGIN : MARGIN};
}

void sw_warp_admit(sw_warp *how, double worth)
{
    how->log_odds &= how->logarithms ? worth <= 0 : worth >= 0 && worth <= 1;
}

double sw_warp_apply(const sw_warp *how, double worth)
{
    if (!how->log_odds)
        return worth;

    const double p = how->margin + (1 - 2 * how->margin) * (how->logarithms ? exp(worth) : worth);

    return log(p / (1 - p));
}

/* For normal errors (MacKay, "The Evidence Framework Applied to Classification Networks", 1992). */
void sw_warp_temper(sw_warp *how, double variance)
{
    how->trust = 1 / sqrt(1 + M_PI / 8 * variance);
}

/* For the logarithm, the integral of the rule for probabilities. */
double sw_warp_undo(const sw_warp *how, double modelled)
{
    const double tempered = how->trust * modelled;

    if (!how->log_odds)
        return modelled;
    if (how->logarithms)
        return sw_scale_score(SW_LINK_SIGMOID, SW_SCALE_LOG_PROBABILITY, &tempered, 1, 0) /
               how->trust;
    return (sw_sigmoid(tempered) - how->margin) / (1 - 2 * how->margin);
}
