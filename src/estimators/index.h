/* Everything that is estimated here is linear in the game: the sum, over sizes, of the mean over
 * the coalitions of that size of weight * worth. The weight depends only on the size, and on
 * whether the player, or each player of the pair, is present. */
#ifndef SW_ESTIMATORS_INDEX_H
#define SW_ESTIMATORS_INDEX_H

#include <stdbool.h>
#include <stddef.h>

/* [from is present][to is present]. An index of single players uses the diagonal. */
typedef struct {
    double at[2][2];
} sw_weights;

typedef struct {
    bool of_pairs;
    bool attributes; /* in an additive game it gives each player's term; otherwise zero */
    sw_weights (*weights)(size_t n_players, size_t size);
} sw_index;

extern const sw_index sw_shapley_value, sw_shapley_interaction, sw_asymmetric_interaction,
    sw_importance, sw_influence, sw_directional_bias;

/* An index of players has [n_players] statistics; one of pairs, [from][to]. */
static inline size_t sw_index_length(const sw_index *index, size_t n_players)
{
    return index->of_pairs ? n_players * n_players : n_players;
}

/* Exact up to 2^53 / n, and infinite where it overflows. */
double sw_binomial(size_t n, size_t k);

#endif
