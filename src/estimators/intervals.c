/* From statistics to intervals: each is the value, plus or minus a Student quantile times its
 * standard error. An error that rests on a few surprising coalitions gets a wider one. */
#include <math.h>

#include "estimators/estimator.h"

void sw_statistic_add(sw_statistic *sum, double weight, const sw_statistic *statistic)
{
    const double square = weight * weight;

    sum->value += weight * statistic->value;
    sum->variance += square * statistic->variance;
    sum->fourth += square * square * statistic->fourth;
}

/* The values' errors add up to minus the base's, so each takes a share of it by its variance. The
 * shares ignore how the errors correlate, so each shift counts as a further error. */
void sw_job_use_bases(const sw_job *job)
{
    const size_t n = job->n_players;

    for (size_t t = 0; job->request->bases && t < job->request->n_targets; t++) {
        const double base = job->request->bases[job->channels[t].output];
        const double gap = job->statistics[t].value - base;
        const bool is_rounding = fabs(gap) <= 1e-12 * (fabs(base) + fabs(job->predictions[t]));
        sw_statistic *values = job->statistics + sw_job_offset(job, 0, t);
        double total = 0;

        job->statistics[t] = (sw_statistic){.value = base};
        for (size_t i = 0; i < n; i++)
            total += fmax(values[i].variance, 0);
        for (size_t i = 0; !is_rounding && i < n; i++) {
            const double share = total > 0 ? fmax(values[i].variance, 0) / total : 1 / (double)n;

            values[i].value += share * gap;
            values[i].variance += share * gap * share * gap;
        }
    }
}

/* Satterthwaite's degrees of freedom: m for m normal terms, and 3 if one term outweighs all. */
double sw_half_width(sw_quantiles *known, sw_statistic statistic)
{
    if (statistic.variance <= 0)
        return 0;

    const double effective = statistic.fourth > 0
                                 ? 3 * statistic.variance * statistic.variance / statistic.fourth
                                 : INFINITY;
    const size_t degrees =
        (size_t)fmax(1, fmin(fmin(effective, known->most_degrees), SW_MANY_DEGREES));

    if (known->critical[degrees] == 0)
        known->critical[degrees] = sw_t_critical(known->level, (double)degrees);
    return known->critical[degrees] * sqrt(statistic.variance);
}

sw_statistic sw_job_statistic(const sw_job *job, size_t number)
{
    const sw_part *part = &job->parts[job->n_parts - 1];
    sw_statistic statistic = job->statistics[number];

    if (job->game->rounding.n_checks == 0)
        return statistic;
    while (part->offset > number)
        part--;

    const size_t target = (number - part->offset) / sw_index_length(part->index, job->n_players);
    const sw_channel *channel = &job->channels[part->channel + target];
    const double typical = channel->mean_squares[part - job->parts];
    const double variance =
        part->rounding_factor *
        sw_rounding_square(&channel->shifts, channel->scale == SW_SCALE_PROBABILITY,
                           typical > 0 ? statistic.value * statistic.value / typical : 1);

    sw_statistic_add(&statistic, 1,
                     &(sw_statistic){0, variance, 3 * variance * variance / SW_ROUNDING_DEGREES});
    return statistic;
}

void sw_job_size_up(const sw_job *job)
{
    for (size_t p = 0; job->game->rounding.n_checks && p < job->n_parts; p++) {
        const sw_part *part = &job->parts[p];
        const size_t length = sw_index_length(part->index, job->n_players);

        for (size_t t = 0; t < job->request->n_targets; t++) {
            const sw_statistic *own = job->statistics + part->offset + t * length;
            double squares = 0;

            for (size_t i = 0; i < length; i++)
                squares += own[i].value * own[i].value;
            job->channels[part->channel + t].mean_squares[p] = squares / (double)length;
        }
    }
}

double sw_job_excess(const sw_job *job)
{
    sw_quantiles known = {.level = job->request->level, .most_degrees = job->degrees};
    const double tolerance = job->request->tolerance;

    if (!sw_may_stop(job->request))
        return INFINITY;
    sw_job_size_up(job);

    double excess = sw_job_rank_doubt(job);

    for (size_t i = job->n_channels; tolerance > 0 && i < job->n_statistics; i++)
        excess = fmax(excess, sw_half_width(&known, sw_job_statistic(job, i)) / tolerance);
    return excess;
}

bool sw_job_mostly_rounding(const sw_job *job)
{
    double surplus = 0;

    for (size_t i = job->n_channels; job->game->rounding.n_checks && i < job->n_statistics; i++)
        surplus += sw_job_statistic(job, i).variance - 2 * job->statistics[i].variance;
    return surplus > 0;
}

/* Each look is a chance to stop on a variance that is low by luck, so looks are kept apart. */
uint64_t sw_next_look(uint64_t count, double excess)
{
    return (uint64_t)ceil((double)count * fmin(fmax(excess * excess, 1.25), 2));
}

sw_series sw_job_series(const sw_job *job, size_t part, size_t target, size_t count,
                        const size_t *places, sw_arena *arena)
{
    if (part >= job->n_parts)
        return (sw_series){0};

    const size_t first = sw_job_offset(job, part, job->parts[part].channel + target);
    const bool intervals = job->request->intervals;
    sw_quantiles known = {.level = job->request->level, .most_degrees = job->degrees};
    double *values = sw_arena_alloc(arena, count, (intervals ? 4 : 1) * sizeof *values);

    if (!values)
        return (sw_series){0};
    for (size_t i = 0; i < count; i++) {
        const sw_statistic statistic = sw_job_statistic(job, first + (places ? places[i] : i));

        values[i] = statistic.value;
        if (intervals) {
            const double reach = sw_half_width(&known, statistic);

            values[count + i] = sqrt(fmax(statistic.variance, 0));
            values[2 * count + i] = statistic.value - reach;
            values[3 * count + i] = statistic.value + reach;
        }
    }
    return intervals ? (sw_series){values, values + count, values + 2 * count, values + 3 * count}
                     : (sw_series){.values = values};
}
