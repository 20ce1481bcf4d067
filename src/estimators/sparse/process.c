/* The process's covariance, and a chain that draws its parameters from their posterior. A few dozen
 * calls leave those uncertain, and the best fit alone would give intervals that are too narrow. The
 * process's overall scale is integrated out, under Jeffreys's prior. */
#include <math.h>
#include <string.h>

#include "estimators/sparse/sparse.h"

/* The priors, chosen on questions that bench/prompts.py does not report. A reach's logarithm is
 * Student's, a tilt is Cauchy's, and the white variance is log-normal. */
static const double TOTAL_REACH = 0.5, REACH_SCALE = 1.5, REACH_DEGREES = 4;
static const double TOTAL_TILT = 0.8, MOST_TILT = 8;
static const double USUAL_WHITE = 0.05, WHITE_SCALE = 1.5;
static const double COARSE_VARIANCE = 30, LONE_VARIANCE = 2;

/* These keep the covariance far from singular, and a Langevin step from overshooting. */
static const double LEAST_WHITE = 1e-6, MOST_REACH = 1e4, STEP = 0.6, MOST_DRIFT = 0.7;

static const double DITHER = 1e-3; /* of the worths' range */

enum { TILT_TRIALS = 12 };

sw_process sw_process_open(const sw_design *design, size_t channel, sw_arena *arena)
{
    const size_t n = design->job->n_players;
    const sw_process process = {
        .design = design,
        .channel = channel,
        .random = {sw_job_seed(design->job, "chain", 0)},
        .reaches = sw_arena_alloc(arena, n, sizeof(double)),
        .tilts = sw_arena_alloc(arena, n, sizeof(double)),
        .layers = {{COARSE_VARIANCE, 1 / COARSE_VARIANCE}, {1, 1}, {USUAL_WHITE, INFINITY}},
        .lone_variance = LONE_VARIANCE};

    for (size_t i = 0; process.reaches && i < n; i++)
        process.reaches[i] = TOTAL_REACH / (double)n;
    return process;
}

sw_process_fit sw_process_fit_open(const sw_job *job, sw_arena *arena)
{
    const size_t m = job->budget;

    return (sw_process_fit){.factor = sw_arena_alloc(arena, m * m, sizeof(double)),
                            .inverse = sw_arena_alloc(arena, m * m, sizeof(double)),
                            .slopes = sw_arena_alloc(arena, m * m, sizeof(double)),
                            .h = sw_arena_alloc(arena, m, sizeof(double)),
                            .weights = sw_arena_alloc(arena, m, sizeof(double)),
                            .scratch = sw_arena_alloc(arena, m, sizeof(double)),
                            .gradient = sw_arena_alloc(arena, job->n_players, sizeof(double))};
}

static double covariance(const sw_process *process, const uint8_t *a, const uint8_t *b,
                         double *slope)
{
    const size_t n = process->design->job->n_players;
    double distance = 0, sum = 0;

    for (size_t i = 0; i < n; i++)
        distance += process->reaches[i] * (a[i] ^ b[i]);
    *slope = 0;
    for (const sw_layer *layer = process->layers; layer < process->layers + SW_WHITE; layer++) {
        const double part = layer->variance * exp(-fmin(layer->rate * distance, 50));

        sum += part;
        *slope -= layer->rate * part;
    }
    return sum + (distance == 0 ? process->layers[SW_WHITE].variance : 0);
}

double sw_process_covariance(const sw_process *process, const uint8_t *a, const uint8_t *b)
{
    return covariance(process, a, b, &(double){0});
}

bool sw_process_factor(const sw_process *process, sw_process_fit *fit)
{
    const sw_design *design = process->design;
    const size_t m = design->count;

    for (size_t s = 0; s < m; s++)
        for (size_t t = 0; t <= s; t++)
            fit->factor[s * m + t] = covariance(process, sw_design_mask(design, s),
                                                sw_design_mask(design, t), &fit->slopes[s * m + t]);
    fit->factor[0] += process->lone_variance;
    return sw_cholesky_invert(design->job, fit->factor, m);
}

/* Sets h to each worth less the prediction. Those that tie with it, as under redundant sources,
 * would let the tilts shrink their spread without end, and so blow it up elsewhere. A little noise
 * sets a floor. None and all stay exact. */
static void take_gaps(const sw_process *process, sw_process_fit *fit)
{
    const sw_design *design = process->design;
    const sw_job *job = design->job;
    const size_t m = design->count, c = process->channel;
    sw_random random = {sw_job_seed(job, "dither", 0)};
    double least = 0;

    for (size_t s = 0; s < m; s++) {
        fit->h[s] = design->worths[s * job->n_channels + c] - job->predictions[c];
        least = fmax(least, DITHER * fabs(fit->h[s]));
    }
    fit->dither = 0;
    for (size_t s = 2; s < m; s++) {
        const double noise = least * (2 * sw_random_uniform(&random) - 1);

        if (fabs(fit->h[s]) < least) {
            fit->h[s] += noise;
            fit->dither += least * least / (3 * (double)m);
        }
    }
}

static bool refit(const sw_process *process, sw_process_fit *fit)
{
    const sw_design *design = process->design;
    const sw_job *job = design->job;
    const size_t m = design->count;

    if (!sw_process_factor(process, fit))
        return false;
    take_gaps(process, fit);
    for (size_t s = 0; s < m; s++) {
        double log_spread = 0;

        for (size_t i = 0; i < job->n_players; i++)
            log_spread += process->tilts[i] * (sw_design_mask(design, s)[i] - 0.5);
        fit->h[s] *= exp(-log_spread);
        for (size_t t = 0; t <= s; t++)
            fit->inverse[s * m + t] = fit->inverse[t * m + s] =
                sw_cholesky_inverse_at(fit->factor, m, s, t);
    }
    for (size_t s = 0; s < m; s++)
        fit->weights[s] = sw_dot(fit->inverse + s * m, fit->h, m);
    return true;
}

/* Box and Muller's. */
static double draw_normal(sw_random *random)
{
    const double radius = sqrt(-2 * log1p(-sw_random_uniform(random)));

    return radius * cos(2 * acos(-1) * sw_random_uniform(random));
}

/* The log-likelihood of a change in one tilt, which scales h where the player is in against h where
 * it is out. */
typedef struct {
    double inside, across, outside; /* the parts of h' inverse h */
    double count, surplus;          /* of coalitions, and of those with it over those without */
    double tilt, scale;             /* the prior's */
} tilting;

static double log_density(const tilting *own, double change)
{
    const double square = own->inside * exp(-change) + own->across + own->outside * exp(change);
    const double tilt = own->tilt + change;

    if (fabs(tilt) > MOST_TILT || !(square > 0))
        return -INFINITY;
    return -(own->count * log(square) + own->surplus * change) / 2 -
           log1p(tilt * tilt / (own->scale * own->scale));
}

/* Metropolis's steps, of sizes from 4 down to 0.01. */
static void draw_tilt(sw_process *process, sw_process_fit *fit, size_t player)
{
    const sw_design *design = process->design;
    const size_t m = design->count, n = design->job->n_players;
    const uint8_t *present = design->masks + player;
    tilting own = {
        .count = (double)m, .tilt = process->tilts[player], .scale = TOTAL_TILT / sqrt((double)n)};
    double *inner = fit->scratch, change = 0;

    memset(inner, 0, m * sizeof *inner);
    for (size_t s = 0; s < m; s++)
        for (size_t t = 0; present[s * n] && t < m; t++)
            inner[t] += fit->inverse[s * m + t] * fit->h[s];
    for (size_t s = 0; s < m; s++) {
        own.surplus += present[s * n] ? 1 : -1;
        *(present[s * n] ? &own.inside : &own.across) +=
            fit->h[s] * inner[s] * (present[s * n] ? 1 : 2);
        own.outside += present[s * n] ? 0 : fit->h[s] * (fit->weights[s] - inner[s]);
    }

    double density = log_density(&own, 0), size = 4 / 0.6;

    for (int trial = 0; trial < TILT_TRIALS; trial++) {
        size *= 0.6;

        const double tried = change + size * (2 * sw_random_uniform(&process->random) - 1);
        const double other = log_density(&own, tried);

        if (other - density > log(sw_random_uniform(&process->random))) {
            change = tried;
            density = other;
        }
    }

    const double in = exp(-change / 2), out = 1 / in;

    process->tilts[player] += change;
    for (size_t s = 0; s < m; s++) {
        fit->h[s] *= present[s * n] ? in : out;
        fit->weights[s] = in * inner[s] + out * (fit->weights[s] - inner[s]);
    }
}

/* One unadjusted Langevin step in a parameter's logarithm. */
static double moved(sw_random *random, double value, double gradient, double step)
{
    return value * exp(fmin(fmax(step * gradient, -MOST_DRIFT), MOST_DRIFT) +
                       sqrt(2 * step) * draw_normal(random));
}

/* Each change of these needs a new factor, so all move at once, by their gradient. */
static void draw_reaches(sw_process *process, sw_process_fit *fit, double square)
{
    const sw_design *design = process->design;
    const size_t m = design->count, n = design->job->n_players;
    const double precision = (double)m / square, step = STEP / (1 + (double)m / (double)(4 * n));
    double *white = &process->layers[SW_WHITE].variance, by_white = 0;

    memset(fit->gradient, 0, n * sizeof *fit->gradient);
    for (size_t s = 0; s < m; s++) {
        for (size_t t = 0; t <= s; t++) {
            const uint8_t *a = sw_design_mask(design, s), *b = sw_design_mask(design, t);
            const double pull =
                precision * fit->weights[s] * fit->weights[t] - fit->inverse[s * m + t];
            const double by_distance = pull * fit->slopes[s * m + t];

            by_white += s == t ? pull / 2 : 0;
            for (size_t i = 0; i < n; i++)
                fit->gradient[i] += by_distance * (a[i] ^ b[i]);
        }
    }
    for (size_t i = 0; i < n; i++) {
        const double reach = process->reaches[i], off = log(reach * (double)n / TOTAL_REACH);
        const double prior =
            -(REACH_DEGREES + 1) * off / (REACH_DEGREES * REACH_SCALE * REACH_SCALE + off * off);

        process->reaches[i] = fmin(
            moved(&process->random, reach, reach * fit->gradient[i] + prior, step), MOST_REACH);
    }

    const double prior = -log(*white / USUAL_WHITE) / (WHITE_SCALE * WHITE_SCALE);

    *white =
        fmax(moved(&process->random, *white, *white * by_white + prior, fmin(step, 4 / (double)m)),
             LEAST_WHITE);
}

static bool draw_tilts(sw_process *process, sw_process_fit *fit)
{
    if (!refit(process, fit))
        return false;
    for (size_t i = 0; i < process->design->job->n_players; i++)
        draw_tilt(process, fit, i);
    return true;
}

bool sw_process_walk(sw_process *process, sw_process_fit *fit, size_t n_steps, bool is_fitted)
{
    for (size_t step = 0; step < n_steps; step++) {
        const size_t m = process->design->count;
        const double square = step || is_fitted ? sw_dot(fit->h, fit->weights, m) : 0;

        if (square > 0)
            draw_reaches(process, fit, square);
        if (!draw_tilts(process, fit))
            return false;
    }
    return true;
}
