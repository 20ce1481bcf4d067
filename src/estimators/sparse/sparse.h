/* The sparse estimator, our own method for games whose calls are very dear and in which few players
 * matter. The game, less its prediction, is taken to be a Gaussian process:
 *
 *     v(S) = spread(S) h(S),    spread(S) = exp(the sum of +-tilt / 2, as each player is in or out)
 *
 * The correlation of h falls with the distance between two coalitions, which is the sum of the
 * reaches of the players in which they differ. Most tilts and reaches are small. A large tilt tells
 * of a player, such as the source of an answer, beside which the others hardly count.
 *
 * The covariance is a sum of products over the players, so a Shapley value is a short integral
 * (Owen, "Multilinear Extensions of Games", 1972), and its posterior is known in closed form. */
#ifndef SW_ESTIMATORS_SPARSE_SPARSE_H
#define SW_ESTIMATORS_SPARSE_SPARSE_H

#include "base/random.h"
#include "estimators/regression/regression.h"

/* A fit takes the cube of its calls. */
enum { SW_MOST_SPARSE_CALLS = 1024 };

/* The first two are none and all. The last few may be chosen, and not yet scored. */
typedef struct {
    sw_job *job;
    size_t count;
    uint8_t *masks; /* [budget][n_players] */
    double *worths; /* [budget][n_channels] */
} sw_design;

static inline const uint8_t *sw_design_mask(const sw_design *design, size_t number)
{
    return design->masks + number * design->job->n_players;
}

/* ---- One channel's process, and a Markov chain over its parameters: process.c ---- */

/* h is the sum of a coarse layer, in which only the strongest players count, a fine one, and one in
 * which all coalitions are unrelated. A layer's covariance is variance * exp(-rate * distance). */
enum { SW_COARSE, SW_FINE, SW_WHITE, SW_LAYERS };

typedef struct {
    double variance, rate;
} sw_layer;

typedef struct {
    const sw_design *design;
    size_t channel;
    sw_random random;
    double *reaches, *tilts; /* [n_players] */
    sw_layer layers[SW_LAYERS];
    double lone_variance; /* of none, further: a model that is given nothing behaves apart */
} sw_process;

/* Room for the design's coalitions, which channels use in turn. */
typedef struct {
    double *factor;   /* their covariance, as sw_cholesky_invert leaves it */
    double *inverse;  /* whole */
    double *slopes;   /* of the covariance, by the distance; below the diagonal */
    double *h;        /* at each */
    double *weights;  /* the inverse times h */
    double *scratch;  /* by coalition */
    double *gradient; /* by player */
    double dither;    /* the mean variance of the noise that tied worths get */
} sw_process_fit;

/* Check the arena. */
sw_process sw_process_open(const sw_design *design, size_t channel, sw_arena *arena);
sw_process_fit sw_process_fit_open(const sw_job *job, sw_arena *arena);

/* Of h, at two coalitions; without the `lone_variance`. */
double sw_process_covariance(const sw_process *process, const uint8_t *a, const uint8_t *b);

/* Sets the fit's factor, which needs no worths. */
bool sw_process_factor(const sw_process *process, sw_process_fit *fit);

/* Takes steps of the chain. Afterwards the whole fit is that of the new parameters; `is_fitted`
 * says that it is that of the old ones. */
bool sw_process_walk(sw_process *process, sw_process_fit *fit, size_t n_steps, bool is_fitted);

/* ---- A process's Shapley values and interactions: integrals.c ---- */

/* One player, or a pair. */
typedef struct {
    size_t count, players[2];
} sw_subject;

/* The integrands at Gauss and Legendre's nodes, for each layer: `width` numbers. */
typedef struct {
    const sw_process *process;
    size_t n_nodes, width;
    double *nodes, *weights;

    /* By player, and by whether a coalition has it: its factor, and the slope of that over it. */
    double *factors, *slopes; /* [n_players][2][width] */
    double *squares;          /* [width][n_nodes]: the product over all players, at two nodes */
} sw_integrals;

/* Check the arena. */
sw_integrals sw_integrals_make(const sw_process *process, sw_arena *arena);

/* Fills product[width], which serves all subjects at this coalition. */
void sw_integrals_multiply(const sw_integrals *integrals, const uint8_t *mask, double *product);

/* The prior covariance of a subject's index with h at a coalition. */
double sw_integrals_covariance(const sw_integrals *integrals, sw_subject subject,
                               const uint8_t *mask, const double *product);

/* Fills whitened[count]: the same at each of the design's coalitions, given their
 * products[count][width], in the basis in which those are independent. */
void sw_integrals_whiten(const sw_integrals *integrals, const sw_process_fit *fit,
                         sw_subject subject, const double *products, double *whitened);

/* The prior variance of a subject's index. */
double sw_integrals_variance(const sw_integrals *integrals, sw_subject subject);

/* Turns covariances[count] with the design's coalitions into that basis, in place. */
void sw_process_fit_whiten(const sw_process_fit *fit, size_t count, double *covariances);

#endif
