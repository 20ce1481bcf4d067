/* Let each player be present with chance t. A player's Shapley value is the integral over t of the
 * mean worth's slope in its own chance, and a pair's interaction that of the mixed slope. In a
 * product over the players, the mean is the product of theirs: a polynomial in t. */
#include <math.h>

#include "estimators/sparse/sparse.h"

/* Gauss and Legendre's rule on 0 .. 1, by Newton's method. */
static void find_nodes(size_t count, double *nodes, double *weights)
{
    for (size_t k = 0; k < count; k++) {
        const double order = (double)count;
        double x = cos(acos(-1) * ((double)k + 0.75) / (order + 0.5)), slope = 1;

        for (int round = 0; round < 6; round++) {
            double before = 1, value = x;

            for (size_t d = 2; d <= count; d++) {
                const double next = x * value + (x * value - before) * (double)(d - 1) / (double)d;

                before = value;
                value = next;
            }
            slope = order * (x * value - before) / (x * x - 1);
            x -= value / slope;
        }
        nodes[k] = (1 + x) / 2;
        weights[k] = 1 / ((1 - x * x) * slope * slope);
    }
}

/* A player's share of the spread, if out and if in, and the correlation between the two. */
typedef struct {
    double out, in, correlation;
} player_terms;

static player_terms terms_of(const sw_process *process, size_t player, size_t layer)
{
    const double in = exp(process->tilts[player] / 2);

    return (player_terms){1 / in, in, exp(-process->layers[layer].rate * process->reaches[player])};
}

/* Its factor in the covariance of the mean worths at two chances. */
static double joint_factor(player_terms own, double t, double u)
{
    return (1 - t) * (1 - u) * own.out * own.out + t * u * own.in * own.in +
           (t + u - 2 * t * u) * own.correlation;
}

static void add_player(const sw_integrals *integrals, size_t player, size_t layer)
{
    const size_t q = integrals->n_nodes, width = integrals->width;
    const player_terms own = terms_of(integrals->process, player, layer);

    for (size_t k = 0; k < q; k++) {
        const double t = integrals->nodes[k];

        for (size_t present = 0; present < 2; present++) {
            const size_t at = (2 * player + present) * width + layer * q + k;
            const double out = own.out * (present ? own.correlation : 1);
            const double in = own.in * (present ? 1 : own.correlation);

            integrals->factors[at] = (1 - t) * out + t * in;
            integrals->slopes[at] = (in - out) / integrals->factors[at];
        }
        for (size_t l = 0; l < q; l++)
            integrals->squares[(layer * q + k) * q + l] *=
                joint_factor(own, t, integrals->nodes[l]);
    }
}

sw_integrals sw_integrals_make(const sw_process *process, sw_arena *arena)
{
    const size_t n = process->design->job->n_players, q = n / 2 + 1, width = SW_LAYERS * q;
    const sw_integrals made = {.process = process,
                               .n_nodes = q,
                               .width = width,
                               .nodes = sw_arena_alloc(arena, q, sizeof(double)),
                               .weights = sw_arena_alloc(arena, q, sizeof(double)),
                               .factors = sw_arena_alloc(arena, 2 * n * width, sizeof(double)),
                               .slopes = sw_arena_alloc(arena, 2 * n * width, sizeof(double)),
                               .squares = sw_arena_alloc(arena, width * q, sizeof(double))};

    if (arena->failed)
        return made;
    find_nodes(q, made.nodes, made.weights);
    for (size_t at = 0; at < width * q; at++)
        made.squares[at] =
            process->layers[at / q / q].variance * made.weights[at / q % q] * made.weights[at % q];
    for (size_t layer = 0; layer < SW_LAYERS; layer++)
        for (size_t i = 0; i < n; i++)
            add_player(&made, i, layer);
    return made;
}

void sw_integrals_multiply(const sw_integrals *integrals, const uint8_t *mask, double *product)
{
    const size_t q = integrals->n_nodes, width = integrals->width;

    for (size_t k = 0; k < width; k++)
        product[k] = integrals->process->layers[k / q].variance * integrals->weights[k % q];
    for (size_t i = 0; i < integrals->process->design->job->n_players; i++)
        for (size_t k = 0; k < width; k++)
            product[k] *= integrals->factors[(2 * i + mask[i]) * width + k];
}

double sw_integrals_covariance(const sw_integrals *integrals, sw_subject subject,
                               const uint8_t *mask, const double *product)
{
    const size_t i = subject.players[0], j = subject.players[1], width = integrals->width;
    const double *first = integrals->slopes + (2 * i + mask[i]) * width;
    const double *second = integrals->slopes + (2 * j + mask[j]) * width;
    double sum = 0;

    if (subject.count == 1)
        return sw_dot(product, first, width);
    for (size_t k = 0; k < width; k++)
        sum += product[k] * first[k] * second[k];
    return sum;
}

/* What h at the empty coalition adds to the subject's index. */
static double weight_of_none(const sw_process *process, sw_subject subject)
{
    const size_t n = process->design->job->n_players;
    const sw_index *index = subject.count == 1 ? &sw_shapley_value : &sw_shapley_interaction;
    double log_spread = 0;

    for (size_t i = 0; i < n; i++)
        log_spread -= process->tilts[i] / 2;
    return index->weights(n, 0).at[0][0] * exp(log_spread);
}

void sw_process_fit_whiten(const sw_process_fit *fit, size_t count, double *covariances)
{
    for (size_t s = count; s-- > 0;) {
        const double own = covariances[s], *row = fit->factor + s * count;

        covariances[s] = 0;
        for (size_t t = s; t < count; t++)
            covariances[t] += row[t] * own;
    }
}

void sw_integrals_whiten(const sw_integrals *integrals, const sw_process_fit *fit,
                         sw_subject subject, const double *products, double *whitened)
{
    const sw_process *process = integrals->process;
    const sw_design *design = process->design;

    for (size_t s = 0; s < design->count; s++)
        whitened[s] = sw_integrals_covariance(integrals, subject, sw_design_mask(design, s),
                                              products + s * integrals->width);
    whitened[0] += process->lone_variance * weight_of_none(process, subject);
    sw_process_fit_whiten(fit, design->count, whitened);
}

double sw_integrals_variance(const sw_integrals *integrals, sw_subject subject)
{
    const sw_process *process = integrals->process;
    const size_t q = integrals->n_nodes;
    double sum = process->lone_variance * pow(weight_of_none(process, subject), 2);

    for (size_t layer = 0; layer < SW_LAYERS; layer++) {
        const player_terms terms[2] = {terms_of(process, subject.players[0], layer),
                                       terms_of(process, subject.players[1], layer)};

        for (size_t at = 0; at < q * q; at++) {
            double term = integrals->squares[layer * q * q + at];

            for (const player_terms *own = terms; own < terms + subject.count; own++)
                term *= (own->out * own->out + own->in * own->in - 2 * own->correlation) /
                        joint_factor(*own, integrals->nodes[at / q], integrals->nodes[at % q]);
            sum += term;
        }
    }
    return sum;
}
