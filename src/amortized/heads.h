/* What the networks' outputs stand for. They come in vectors of one number for each of the model's
 * outputs: one vector for a single model, and two for an ensemble's bounds. */
#ifndef SW_AMORTIZED_HEADS_H
#define SW_AMORTIZED_HEADS_H

#include "amortized/bounds.h"
#include "base/memory.h"

typedef enum {
    SW_HEAD_LINEAR,  /* standardised responses, under squared error */
    SW_HEAD_SIGMOID, /* separate probabilities, under KL divergence */

    /* Probabilities that add up to 1, under KL divergence. Bounds do so only for two classes, and
     * only crossed: (lower 0, upper 1), then (upper 0, lower 1). */
    SW_HEAD_SOFTMAX
} sw_head_kind;

/* A response is offset + spread * the head's number. */
typedef struct {
    double offset, spread;
} sw_scaling;

typedef struct {
    sw_head_kind kind;
    size_t n_vectors, n_outputs;
    const sw_scaling *scaling; /* [n_outputs] */
} sw_heads;

static inline size_t sw_head_count(const sw_heads *heads)
{
    return heads->n_vectors * heads->n_outputs;
}

/* The number of scores in [parts][n_outputs]. */
static inline size_t sw_score_count(const sw_heads *heads)
{
    return (heads->n_vectors == 1 ? 1 : SW_PARTS) * heads->n_outputs;
}

/* Where a head's number belongs among those scores. */
static inline size_t sw_head_score(const sw_heads *heads, size_t vector, size_t output)
{
    const bool crossed = heads->kind == SW_HEAD_SOFTMAX && output == 1;
    const sw_part part = heads->n_vectors == 1      ? SW_MIDDLE
                         : (vector == 1) != crossed ? SW_UPPER
                                                    : SW_LOWER;

    return part * heads->n_outputs + output;
}

/* Chooses heads for a teacher's scores[n_rows][parts][n_outputs]. */
shapwise_status sw_heads_fit(const sw_signature *signature, bool bounds, const double *scores,
                             size_t n_rows, sw_arena *arena, sw_heads *heads,
                             shapwise_error *error);

/* Turns one row's scores into targets[sw_head_count]. */
void sw_heads_targets(const sw_heads *heads, const double *scores, float *targets);

/* Turns the surrogate's outputs into scores[sw_score_count]. */
void sw_heads_scores(const sw_heads *heads, const float *outputs, double *scores);

/* The surrogate's loss, summed over the vectors, and its gradient by `outputs`. */
double sw_heads_loss(const sw_heads *heads, const float *outputs, const float *targets,
                     float *gradient);

#endif
