/* Interactions between all pairs of players. docs/interactions.md has the definitions. */
#ifndef SW_ESTIMATORS_INTERACTIONS_H
#define SW_ESTIMATORS_INTERACTIONS_H

#include "estimators/estimate.h"

typedef enum {
    SW_INTERACTION_SHAPLEY,   /* on the request's scale */
    SW_INTERACTION_ASYMMETRIC /* always on log p(y | S), so the link must give a probability */
} sw_interaction_index;

typedef struct {
    sw_series pairs; /* [n_pairs] */

    /* The asymmetric index only; [n_players]. `bias` is importance plus influence: the directional
     * bias of a player who stands in for a word. */
    sw_series importance, influence, bias;
} sw_target_interactions;

typedef struct {
    sw_estimate estimate; /* the Shapley values, from the same calls */
    sw_interaction_index index;

    /* The Shapley index lists each pair once, whole, with from < to; the asymmetric, both ways. */
    size_t n_pairs;
    const uint32_t *from, *to;
    const sw_target_interactions *targets; /* [estimate.n_targets] */
} sw_interactions;

/* The index that the option "index" chooses. */
sw_interaction_index sw_interaction_index_from_options(const shapwise_options *options);

/* Exact if that fits the budget, otherwise sampled. Otherwise as sw_estimate_shapley, but the
 * default budget grows with the number of pairs, so leave `default_budget` 0.
 * In a game with draws, the asymmetric index scores each coalition on `samples` draws. */
shapwise_status sw_estimate_interactions(const sw_game *game, const sw_request *request,
                                         sw_interaction_index index, sw_arena *arena,
                                         sw_interactions *interactions, shapwise_error *error);

/* As sw_estimate_to_record, with the pairs too. Importance and influence go in feature_details,
 * after any members that the record has there already. */
void sw_interactions_to_record(const sw_interactions *interactions, size_t target,
                               shapwise_results *results, shapwise_record *record);

/* As sw_estimate_put_method, with "index" too. */
void sw_interactions_put_method(const sw_interactions *interactions, sw_builder *object);

#endif
