/* Which coalitions to score for one player's directional bias, and with what weights.
 *
 * The bias (Eq. 12 of "Suboptimal Shapley Value Explanations") is the player's importance plus the
 * asymmetric interactions of all others on it. That is a weighted sum of g(S) over all coalitions,
 * and a weight depends only on whether S holds the player, and on how many others it holds. */
#ifndef SW_TEXT_DIAGNOSIS_BIAS_DESIGN_H
#define SW_TEXT_DIAGNOSIS_BIAS_DESIGN_H

#include "base/memory.h"
#include "base/random.h"

enum {
    /* Coalitions are drawn in four strata: with and without the player, by the weights' sign. */
    SW_BIAS_STRATA = 4,
    SW_BIAS_CERTAIN = SW_BIAS_STRATA, /* the stratum of a coalition that was not drawn by chance */
    SW_BIAS_FEWEST = 4 + 3 * SW_BIAS_STRATA
};

typedef struct {
    size_t n_players, player;
    bool only_with; /* g is known to be 0 without the player */
    uint64_t most;  /* coalitions; at least SW_BIAS_FEWEST */
} sw_bias_question;

/* The bias is the sum of weight * g over the certain coalitions, plus its mean in each stratum. */
typedef struct {
    size_t count;
    uint8_t *masks; /* [count][n_players] */
    double *weights;
    uint8_t *strata;
} sw_bias_design;

/* Takes every coalition if they fit. The design lives in `arena`; check its `failed`. */
void sw_bias_design_make(const sw_bias_question *question, sw_random *random, sw_arena *arena,
                         sw_bias_design *design);

#endif
