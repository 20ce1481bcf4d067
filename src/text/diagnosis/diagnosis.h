/* Which stand-ins distort an explanation: each player's commonest ones, with their entropy and
 * their directional bias (Eq. 12 of "Suboptimal Shapley Value Explanations"). A bias is measured in
 * the text where the stand-in has the player's place, and absent players are simply left out, so
 * that the measurement brings no stand-ins of its own. */
#ifndef SW_TEXT_DIAGNOSIS_DIAGNOSIS_H
#define SW_TEXT_DIAGNOSIS_DIAGNOSIS_H

#include "estimators/estimate.h"
#include "text/game.h"

enum { SW_MOST_REPLACEMENTS = 3, SW_BIAS_FEWEST = 16 };

typedef struct {
    double bias, se, half_width; /* the last two are 0 if nothing was sampled */
} sw_bias;

typedef struct {
    size_t player;
    size_t rank; /* 0 for the player's commonest; among equals, the first seen goes first */
    sw_stand_in stand_in;
    uint64_t count;
    double entropy;      /* NaN without a softmax */
    double *importances; /* [n_targets]: g(the stand-in alone) - g(none) */
    sw_bias *biases;     /* [n_targets]; NULL if the budget did not reach it */
} sw_finding;

typedef struct {
    const char *absent; /* the baseline that the biases are measured with */
    uint64_t n_walks;   /* each player's counts are out of this many */
    uint64_t calls, budget, n_scored;
    sw_interactions own; /* of the text as it stands: the biases of its own words */

    size_t n_findings;
    sw_finding *findings; /* by player, then by rank */
    size_t n_ranks;       /* the findings below this rank have biases */
    bool exact;
} sw_diagnosis;

/* Requires a baseline with stand-ins, a link that gives a probability, and a `default_cap`. The
 * request's `samples` is the number of walks, and its budget bounds the calls for the biases. All
 * lives in `arena`. */
shapwise_status sw_diagnose(sw_text_game *game, const sw_request *request, sw_arena *arena,
                            sw_diagnosis *diagnosis, shapwise_error *error);

/* bias.c. Fills the finding's importances and, unless they are NULL, its biases, as changes from
 * the player's own. The game's baseline leaves absent players out. Of the request it takes the
 * outputs, which must be known, the level, the seed, the work, and as its budget the coalitions to
 * score in each text: SW_BIAS_FEWEST or more. */
shapwise_status sw_bias_measure(sw_text_game *game, const sw_finding *finding,
                                const sw_request *request, shapwise_error *error);

#endif
