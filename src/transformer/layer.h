/* The steps of the network, on rows of `width` floats: one row for each token.
 * Arrays that go through a layer's products need room for sw_onednn_room(n_rows) rows. */
#ifndef SW_TRANSFORMER_LAYER_H
#define SW_TRANSFORMER_LAYER_H

#include "transformer/network.h"

/* A token as the embedding tables see it: `position` is a row of theirs. `n_pads` is 0 at a
 * sequence's start, and carries on from token to token. */
sw_encoder_token sw_resolve_token(const sw_encoder *encoder, sw_encoder_token token,
                                  size_t *n_pads);

/* The first layer's input, for a resolved token. */
shapwise_status sw_embed(const sw_encoder *encoder, sw_encoder_token token, float *state,
                         shapwise_error *error);

void sw_normalize(const sw_encoder *encoder, const sw_norm *norm, float *states, size_t n_rows);

/* Queries, keys and values: three matrices that start `gap` floats apart. */
typedef struct {
    float *queries;
    size_t gap;
} sw_projections;

shapwise_status sw_layer_project(const sw_layer *layer, float *states, size_t n_rows,
                                 sw_projections projections, shapwise_error *error);

/* Replaces one sequence's queries by what they attend to. */
void sw_layer_attend(const sw_encoder *encoder, sw_projections projections, size_t n_tokens,
                     float *scratch);

/* All that follows attention, which updates `states`. `wide` starts with the attention's results,
 * and is then overwritten by rows of `inner_width` floats. */
shapwise_status sw_layer_finish(const sw_encoder *encoder, const sw_layer *layer, float *wide,
                                size_t n_rows, float *states, shapwise_error *error);

#endif
