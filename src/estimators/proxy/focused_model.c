/* Kernel ridge regression on coalitions of words, shaped after a model that pools them.
 *
 * A coalition is a vector with an entry for each word, weighted by its relevance, one for each two
 * neighbours, and a constant. The kernel is a power series in the cosine of two such vectors, so as
 * under attention, a word moves a small coalition further than a large one. The weights start from
 * a regression, and each fit improves them for the next. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "estimators/proxy/proxy.h"

enum { LANES = SW_PROXY_LANES, KNOTS = SW_FOCUSED_KNOTS, MOST_FITTED = 3072, MOST_LEARNT = 1024 };

/* At first, relevance goes by this power of a player's term, from a regression with this ridge. */
static const double RELEVANCE_POWER = 1.5, TERM_RIDGE = 0.1;

/* A link's square, beside its two players': for a probability, and for any other score. */
static const double LINK = 0.2, PLAIN_LINK = 0.5;

/* Beside a kernel whose diagonal is about 4.4, and which is computed in floats. */
static const double FIRST_RIDGE = 0.02, LEAST_RIDGE = 1e-3;

/* So many degrees of freedom speak for leaving a square as it is, and a step keeps this part. */
static const double PRIOR_DEGREES = 1, LEAST_KEPT = 0.2;

/* The first five terms of exp(1.5 u). */
static inline float kernel(float u)
{
    return 1 + u * (1.5F + u * (1.125F + u * (0.5625F + u * 0.21F)));
}

static double kernel_slope(double u)
{
    return 1.5 + u * (2.25 + u * (1.6875 + u * 0.84));
}

static bool is_link(size_t entry)
{
    return entry > 0 && entry % 2 == 0;
}

static bool holds_entry(const uint8_t *mask, size_t entry)
{
    return entry == 0 || (mask[entry / 2] && mask[(entry - 1) / 2]);
}

static void add_entry(const sw_focused_model *model, sw_focused_point *point, size_t entry,
                      float sign)
{
    const float *restrict step = model->steps + entry * model->stride;
    float *restrict products = point->products;

    for (size_t p = 0, count = model->stride; p < count; p++)
        products[p] += sign * step[p];
    point->square += sign * model->squares[entry];
}

sw_focused_point sw_focused_point_open(const sw_focused_model *model, sw_arena *arena)
{
    return (sw_focused_point){.mask = sw_arena_alloc(arena, model->n_players, 1),
                              .products = sw_arena_alloc(arena, model->stride, sizeof(float))};
}

void sw_focused_point_clear(const sw_focused_model *model, sw_focused_point *point)
{
    memset(point->mask, 0, model->n_players);
    memcpy(point->products, model->steps, model->stride * sizeof *point->products);
    point->square = model->squares[0];
}

void sw_focused_point_flip(const sw_focused_model *model, sw_focused_point *point, size_t player)
{
    const float sign = point->mask[player] ? -1 : 1;

    point->mask[player] ^= 1;
    add_entry(model, point, 2 * player + 1, sign);
    if (player > 0 && point->mask[player - 1])
        add_entry(model, point, 2 * player, sign);
    if (player + 1 < model->n_players && point->mask[player + 1])
        add_entry(model, point, 2 * player + 2, sign);
}

static void set_point(const sw_focused_model *model, sw_focused_point *point, const uint8_t *mask)
{
    sw_focused_point_clear(model, point);
    for (size_t i = 0; i < model->n_players; i++)
        if (mask[i])
            sw_focused_point_flip(model, point, i);
}

double sw_focused_model_at(const sw_focused_model *model, const sw_focused_point *point)
{
    const float *restrict products = point->products, *restrict coefficients = model->coefficients;
    const float shrink = (float)(1 / sqrt(point->square));
    float sums[LANES] = {0};
    double sum = model->mean;

    for (size_t p = 0; p < model->stride; p += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += coefficients[p + lane] * kernel(shrink * products[p + lane]);
    }
    for (size_t lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

static void fill_steps(const sw_focused_model *model, const uint8_t *masks)
{
    const size_t n = model->n_players;

    for (size_t p = 0; p < model->count; p++) {
        double square = 0;

        for (size_t entry = 0; entry < 2 * n; entry++)
            square += holds_entry(masks + p * n, entry) * model->squares[entry];
        for (size_t entry = 0; entry < 2 * n; entry++)
            if (holds_entry(masks + p * n, entry))
                model->steps[entry * model->stride + p] =
                    (float)(model->squares[entry] / sqrt(square));
    }
}

static void fill_system(const sw_focused_sample *sample, sw_focused_model *model, double ridge,
                        double *matrix)
{
    const size_t count = model->count;

    for (size_t p = 0; p < count && sw_job_poll(sample->job, p); p++) {
        set_point(model, &model->point, sample->masks + p * model->n_players);

        const float shrink = (float)(1 / sqrt(model->point.square));

        for (size_t q = 0; q <= p; q++)
            matrix[p * count + q] = kernel(shrink * model->point.products[q]);
        matrix[p * count + p] += ridge;
    }
}

/* Regression in which a term fades with the root of the coalition's size. The last is a constant.
 */
static bool find_terms(const sw_focused_sample *sample, const double *targets, double *terms,
                       sw_arena *arena)
{
    const size_t n = sample->job->n_players, width = n + 1;
    double *matrix = sw_arena_alloc(arena, width, width * sizeof *matrix);
    double *moments = sw_arena_alloc(arena, width, sizeof *moments);
    double *row = sw_arena_alloc(arena, width, sizeof *row);

    if (!sw_job_check(sample->job, arena))
        return false;
    for (size_t i = 0; i < width; i++)
        matrix[i * width + i] = TERM_RIDGE;
    row[n] = 1;
    for (size_t k = 0; k < sample->count && sw_job_poll(sample->job, k); k++) {
        const double faded = 1 / sqrt((double)sample->sizes[k] + 1);

        for (size_t i = 0; i < n; i++)
            row[i] = sample->masks[k * n + i] * faded;
        for (size_t i = 0; i < width; i++) {
            moments[i] += row[i] * targets[k];
            for (size_t j = 0; row[i] != 0 && j <= i; j++)
                matrix[i * width + j] += row[i] * row[j];
        }
    }
    if (!sw_cholesky_invert(sample->job, matrix, width))
        return false;
    sw_cholesky_solve(matrix, width, moments, terms);
    return true;
}

static bool guess_shape(const sw_focused_sample *sample, const double *targets, double link,
                        sw_arena *arena, sw_focused_shape *shape)
{
    const size_t n = sample->job->n_players;
    double *relevance = sw_arena_alloc(arena, n + 1, sizeof *relevance);

    if (!find_terms(sample, targets, relevance, arena))
        return false;
    sw_terms_to_relevance(relevance, n, RELEVANCE_POWER);
    for (size_t i = 0; i < n; i++) {
        shape->squares[2 * i] = i ? link * sqrt(relevance[i - 1] * relevance[i]) : 1;
        shape->squares[2 * i + 1] = relevance[i];
    }
    shape->ridge = FIRST_RIDGE;
    return true;
}

/* For each entry's square, in logarithms: twice the marginal likelihood's slope, and the degrees of
 * freedom that the fit spends on it. */
typedef struct {
    double *slopes, *degrees; /* [2 * n_players] */
    double *weights[2];       /* [count]: scratch */
} evidence;

static double dot_with_steps(const sw_focused_model *model, size_t entry, const double *weights,
                             size_t count)
{
    const float *step = model->steps + entry * model->stride;
    double sums[2] = {0};

    for (size_t q = 0; q < count; q++)
        sums[q % 2] += weights[q] * step[q];
    return sums[0] + sums[1];
}

/* Adds the lower triangle's row p, and leaves in pulls[count] what it adds through the lengths. */
static void add_evidence(const sw_focused_model *model, const double *system, double signal,
                         size_t p, double *pulls, const evidence *sums)
{
    const double shrink = 1 / sqrt(model->point.square);

    for (size_t q = 0; q <= p; q++) {
        const double u = shrink * model->point.products[q];
        const double inverse = sw_cholesky_inverse_at(system, model->count, p, q);
        const double steepness = (q < p ? 2 : 1) * kernel_slope(u);
        const double surprise =
            (double)model->coefficients[p] * model->coefficients[q] / signal - inverse;

        sums->weights[0][q] = shrink * steepness * surprise;
        sums->weights[1][q] = shrink * steepness * inverse;
        pulls[p] += steepness * surprise * u / 2;
        pulls[q] += steepness * surprise * u / 2;
    }
    for (size_t entry = 0; entry < 2 * model->n_players; entry++) {
        if (!holds_entry(model->point.mask, entry))
            continue;
        sums->slopes[entry] += dot_with_steps(model, entry, sums->weights[0], p + 1);
        sums->degrees[entry] += dot_with_steps(model, entry, sums->weights[1], p + 1);
    }
}

/* Links have little evidence each, so they also move as a whole. */
static void move_squares(const evidence *sums, size_t n_entries, double *squares)
{
    double *earned = sums->slopes, of_links = PRIOR_DEGREES, links_degrees = PRIOR_DEGREES;

    for (size_t entry = 0; entry < n_entries; entry++) {
        earned[entry] =
            fmax(earned[entry] + sums->degrees[entry], LEAST_KEPT * sums->degrees[entry]);
        of_links += is_link(entry) * earned[entry];
        links_degrees += is_link(entry) * sums->degrees[entry];
    }
    for (size_t entry = 0; entry < n_entries; entry++)
        squares[entry] *=
            (earned[entry] + PRIOR_DEGREES * (is_link(entry) ? of_links / links_degrees : 1)) /
            (sums->degrees[entry] + PRIOR_DEGREES);
}

/* One fixed-point step up the marginal likelihood (MacKay, "Bayesian Interpolation", 1992): each
 * part of the kernel is scaled by the degrees of freedom that it earns over those that it spends.
 * `signal` is the variance that the kernel is in units of. Takes count^3 / 6 steps. */
static void learn(const sw_focused_sample *sample, sw_focused_model *model, const double *system,
                  double signal, sw_arena *arena, sw_focused_shape *shape)
{
    const size_t count = model->count, n_entries = 2 * model->n_players;
    const evidence sums = {sw_arena_alloc(arena, n_entries, sizeof(double)),
                           sw_arena_alloc(arena, n_entries, sizeof(double)),
                           {sw_arena_alloc(arena, count, sizeof(double)),
                            sw_arena_alloc(arena, count, sizeof(double))}};
    double *pulls = sw_arena_alloc(arena, count, sizeof *pulls);
    double earned = PRIOR_DEGREES, spent = PRIOR_DEGREES;

    if (!sw_job_check(sample->job, arena))
        return;
    for (size_t p = 0; p < count && sw_job_poll(sample->job, p); p++) {
        set_point(model, &model->point, sample->masks + p * model->n_players);
        add_evidence(model, system, signal, p, pulls, &sums);
        earned += shape->ridge * pow(model->coefficients[p], 2) / signal;
        spent += shape->ridge * sw_cholesky_inverse_at(system, count, p, p);
    }
    for (size_t entry = 0; entry < n_entries; entry++)
        for (size_t p = 0; p < count; p++)
            sums.slopes[entry] -=
                pulls[p] * pow(model->steps[entry * model->stride + p], 2) / model->squares[entry];
    move_squares(&sums, n_entries, shape->squares);
    shape->ridge = fmax(shape->ridge * earned / spent, LEAST_RIDGE);
}

/* The log-odds of the mean probability, if their own error is normal: Gauss-Hermite quadrature. */
static double blurred(double log_odds, double spread)
{
    static const double nodes[] = {0, 1.1544054, 2.3667594, 3.7504397},
                        weights[] = {0.2285714, 0.2401232, 0.0307571, 0.0005483};
    double yes = 0, no = 0;

    for (size_t k = 0; k < 2 * SW_LENGTH(nodes); k++) {
        const double at = log_odds + (k % 2 ? -spread : spread) * nodes[k / 2];

        yes += weights[k / 2] * sw_sigmoid(at);
        no += weights[k / 2] * sw_sigmoid(-at);
    }
    return log(yes / no);
}

/* A classifier's log-odds level off where it is sure, and there a fit errs little. So each knot is
 * tempered by the errors near it: one factor for all would bias a game that is sure throughout. */
static void temper(sw_focused_model *model, const double *targets)
{
    sw_moments predicted = {0};
    double low = INFINITY, high = -INFINITY;

    for (size_t k = 0; k < model->count; k++) {
        sw_moments_add(&predicted, model->left_out[k]);
        low = fmin(low, model->left_out[k]);
        high = fmax(high, model->left_out[k]);
    }

    const double variance = predicted.squares / predicted.count + DBL_MIN;

    model->first_knot = low;
    model->knot_step = (high - low) / (KNOTS - 1) + DBL_MIN;
    for (size_t knot = 0; knot < KNOTS; knot++) {
        const double at = low + (double)knot * model->knot_step;
        double weight = 0, squares = 0;

        for (size_t k = 0; k < model->count; k++) {
            const double near = exp(-2 * pow(model->left_out[k] - at, 2) / variance) + 1e-9;

            weight += near;
            squares += near * pow(targets[k] - model->left_out[k], 2);
        }
        model->shifts[knot] = blurred(at, sqrt(squares / weight)) - at;
    }
}

/* Takes count^3 / 3 steps. */
static void fit(const sw_focused_sample *sample, size_t channel, sw_focused_shape *shape,
                bool learns, sw_arena *scratch, sw_focused_model *model)
{
    sw_job *job = sample->job;
    const size_t count = model->count;
    double *targets = sw_arena_alloc(scratch, sample->count, sizeof *targets), signal = 0;
    double *system = sw_arena_alloc(scratch, count + 1, count * sizeof *system);

    if (!sw_job_check(job, scratch))
        return;
    for (size_t k = 0; k < sample->count; k++)
        targets[k] =
            sw_transform_apply(&model->transform, sample->worths[k * job->n_channels + channel]);
    if (shape->ridge == 0 &&
        !guess_shape(sample, targets, model->transform.log_odds ? LINK : PLAIN_LINK, scratch,
                     shape))
        return;
    memcpy(model->squares, shape->squares, 2 * job->n_players * sizeof *model->squares);
    fill_steps(model, sample->masks);
    fill_system(sample, model, shape->ridge, system);
    if (!sw_cholesky_invert(job, system, count))
        return;
    for (size_t k = 0; k < count; k++)
        model->mean += targets[k] / (double)count;
    for (size_t k = 0; k < count; k++)
        model->left_out[k] = targets[k] - model->mean;
    sw_ridge_solve(system, count, model->left_out, system + count * count, model->coefficients);
    for (size_t k = 0; k < count; k++) {
        signal += model->coefficients[k] * (targets[k] - model->mean) / (double)count;
        model->spread = hypot(model->spread, model->left_out[k] / sqrt((double)count));
        model->left_out[k] = targets[k] - model->left_out[k];
    }
    if (model->transform.log_odds)
        temper(model, targets);
    if (learns && count <= MOST_LEARNT && signal > 0)
        learn(sample, model, system, signal, scratch, shape);
}

size_t sw_focused_model_size(const sw_focused_sample *sample)
{
    return sw_min_size(sample->count,
                       sw_min_size(sw_most_fitted(sample->job->n_players), MOST_FITTED));
}

bool sw_focused_model_fit(const sw_focused_sample *sample, size_t channel, sw_focused_shape *shape,
                          bool learns, sw_arena *arena, sw_focused_model *model)
{
    const size_t n = sample->job->n_players, count = sw_focused_model_size(sample);
    const size_t stride = sw_pieces(count, LANES) * LANES;
    sw_arena scratch = {0};

    *model = (sw_focused_model){.n_players = n, .count = count, .stride = stride};
    model->transform =
        (sw_transform){.log_odds = sw_is_probability(sample->job, channel), .trust = 1};
    model->squares = sw_arena_alloc(arena, 2 * n, sizeof(double));
    model->steps = sw_arena_alloc(arena, 2 * n, stride * sizeof(float));
    model->coefficients = sw_arena_alloc(arena, stride, sizeof(float));
    model->left_out = sw_arena_alloc(arena, count, sizeof(double));
    model->point = sw_focused_point_open(model, arena);
    if (sw_job_check(sample->job, arena))
        fit(sample, channel, shape, learns, &scratch, model);
    sw_arena_free(&scratch);
    return sample->job->status == SHAPWISE_OK;
}

double sw_focused_model_predict(sw_focused_model *model, const uint8_t *mask)
{
    set_point(model, &model->point, mask);
    return sw_focused_model_at(model, &model->point);
}

double sw_focused_model_worth(const sw_focused_model *model, double modelled)
{
    if (!model->transform.log_odds)
        return modelled;

    const double place =
        fmin(fmax((modelled - model->first_knot) / model->knot_step, 0), KNOTS - 1);
    const size_t knot = sw_min_size((size_t)place, KNOTS - 2);
    const double *shifts = model->shifts + knot;

    return sw_transform_undo(
        &model->transform, modelled + shifts[0] + (place - (double)knot) * (shifts[1] - shifts[0]));
}
