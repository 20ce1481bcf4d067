/* Means, their errors, and the quantiles that turn errors into intervals. */
#ifndef SW_BASE_STATS_H
#define SW_BASE_STATS_H

/* A running mean and spread (Welford, 1962). Start from `{0}`. */
typedef struct {
    double count, mean, squares;
} sw_moments;

static inline void sw_moments_add(sw_moments *moments, double value)
{
    const double step = value - moments->mean;

    moments->count += 1;
    moments->mean += step / moments->count;
    moments->squares += step * (value - moments->mean);
}

/* The same, but NaN is passed over. */
void sw_moments_add_known(sw_moments *moments, double value);

/* The standard error of the mean; NaN for fewer than two values. */
double sw_moments_se(const sw_moments *moments);

/* The t for which a Student variable lies within +-t with probability `level`.
 * Requires 0 < level < 1 and degrees >= 1; INFINITY gives the normal's. Takes microseconds. */
double sw_t_critical(double level, double degrees);

/* The chance that it lies outside +-t, for a finite t >= 0. */
double sw_t_outside(double t, double degrees);

#endif
