#include "core/scale.h"

#include <math.h>
#include <string.h>

static const char *const names[] = {"probability", "log-odds", "raw", "response",
                                    "log-probability"};

const char *sw_scale_choice(size_t number)
{
    return number <= SW_SCALE_RESPONSE ? names[number] : NULL;
}

const char *sw_scale_name(sw_scale scale)
{
    return names[scale];
}

sw_scale sw_scale_named(const char *name, sw_scale fallback)
{
    for (size_t i = 0; name && sw_scale_choice(i); i++)
        if (strcmp(name, sw_scale_choice(i)) == 0)
            return (sw_scale)i;
    return fallback;
}

const char *sw_activation_name(sw_link link)
{
    return link == SW_LINK_SOFTMAX ? "softmax" : link == SW_LINK_SIGMOID ? "sigmoid" : "none";
}

sw_link sw_activation_link(const char *name, sw_link fallback)
{
    static const sw_link links[] = {SW_LINK_SOFTMAX, SW_LINK_SIGMOID, SW_LINK_IDENTITY};

    for (size_t i = 0; name && i < sizeof links / sizeof *links; i++)
        if (strcmp(name, sw_activation_name(links[i])) == 0)
            return links[i];
    return fallback;
}

bool sw_link_gives_probability(sw_link link)
{
    return link == SW_LINK_PROBABILITY || link == SW_LINK_SIGMOID || link == SW_LINK_SOFTMAX;
}

sw_scale sw_scale_for_link(sw_scale scale, sw_link link)
{
    if (scale != SW_SCALE_PROBABILITY && scale != SW_SCALE_RESPONSE)
        return scale;
    return sw_link_gives_probability(link) ? SW_SCALE_PROBABILITY : SW_SCALE_RESPONSE;
}

double sw_sigmoid(double log_odds)
{
    return 1 / (1 + exp(-log_odds));
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static double log_odds(sw_link link, const double *raw, size_t n_outputs, size_t output)
{
    if (link == SW_LINK_PROBABILITY) {
        /* A certain answer has infinite log-odds, which no mean survives. */
        const double nearest_certain = 1e-7, given = raw[output];
        const double p = given < nearest_certain       ? nearest_certain
                         : given > 1 - nearest_certain ? 1 - nearest_certain
                                                       : given;

        return log(p) - log1p(-p);
    }
    if (link != SW_LINK_SOFTMAX)
        return raw[output];

    double top = -INFINITY, others = 0;

    for (size_t k = 0; k < n_outputs; k++)
        if (k != output)
            top = fmax(top, raw[k]);
    for (size_t k = 0; k < n_outputs; k++)
        if (k != output)
            others += exp(raw[k] - top);
    return raw[output] - top - log(others);
}

static double response(sw_link link, const double *raw, size_t n_outputs, size_t output)
{
    switch (link) {
    case SW_LINK_SIGMOID:
    case SW_LINK_SOFTMAX:
        return sw_sigmoid(log_odds(link, raw, n_outputs, output));
    case SW_LINK_EXP:
        return exp(raw[output]);
    case SW_LINK_SOFTPLUS:
        return softplus(raw[output]);
    case SW_LINK_SIGNED_SQUARE:
        return raw[output] * fabs(raw[output]);
    default:
        return raw[output];
    }
}

double sw_scale_score(sw_link link, sw_scale scale, const double *raw, size_t n_outputs,
                      size_t output)
{
    switch (scale) {
    case SW_SCALE_PROBABILITY:
    case SW_SCALE_RESPONSE:
        return response(link, raw, n_outputs, output);
    case SW_SCALE_LOG_ODDS:
        return log_odds(link, raw, n_outputs, output);
    case SW_SCALE_LOG_PROBABILITY:
        return -softplus(-log_odds(link, raw, n_outputs, output));
    default:
        return raw[output];
    }
}

size_t sw_top_output(const double *raw, size_t n_outputs)
{
    size_t top = 0;

    for (size_t k = 1; k < n_outputs; k++)
        if (raw[k] > raw[top])
            top = k;
    return top;
}
