#include "transformer/layer.h"

#include <math.h>

#include "base/memory.h"

/* RoBERTa gives its pad token a position of its own, and does not count it, even where a text
 * spells it out. */
sw_encoder_token sw_resolve_token(const sw_encoder *encoder, sw_encoder_token token, size_t *n_pads)
{
    const size_t first = encoder->first_position;

    if (!encoder->types)
        token.type = 0;
    if (encoder->family->positions_follow_pad && token.id == first - 1) {
        token.position = (uint16_t)token.id;
        ++*n_pads;
    } else {
        token.position = (uint16_t)(first + token.position - sw_min_size(*n_pads, token.position));
    }
    return token;
}

static void add_row(const float *table, size_t row, size_t width, float *state)
{
    for (size_t i = 0; i < width; i++)
        state[i] += table[row * width + i];
}

shapwise_status sw_embed(const sw_encoder *encoder, sw_encoder_token token, float *state,
                         shapwise_error *error)
{
    const size_t width = encoder->facts.width;
    const shapwise_status status = sw_safetensors_read_floats(
        encoder->words.file, encoder->words.tensor, token.id * width, width, state, error);

    if (status != SHAPWISE_OK)
        return status;
    if (encoder->types)
        add_row(encoder->types, token.type, width, state);
    add_row(encoder->positions, token.position, width, state);
    sw_normalize(encoder, &encoder->embedding_norm, state, 1);
    return SHAPWISE_OK;
}

void sw_normalize(const sw_encoder *encoder, const sw_norm *norm, float *states, size_t n_rows)
{
    const size_t width = encoder->facts.width;

    for (size_t row = 0; row < n_rows; row++)
        encoder->kernels->layer_norm(states + row * width, width, norm->gain, norm->bias,
                                     encoder->epsilon);
}

shapwise_status sw_layer_project(const sw_layer *layer, float *states, size_t n_rows,
                                 sw_projections projections, shapwise_error *error)
{
    const sw_product *const parts[] = {&layer->query, &layer->key, &layer->value};
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; i < SW_LENGTH(parts) && status == SHAPWISE_OK; i++)
        status = sw_product_run(parts[i], states, n_rows, projections.queries + i * projections.gap,
                                error);
    return status;
}

void sw_layer_attend(const sw_encoder *encoder, sw_projections projections, size_t n_tokens,
                     float *scratch)
{
    const size_t width = encoder->facts.width, head_width = sw_head_width(encoder);

    for (float *head = projections.queries; head < projections.queries + width;
         head += head_width) {
        const sw_attention attention = {.n_queries = n_tokens,
                                        .n_keys = n_tokens,
                                        .width = head_width,
                                        .queries = {head, width},
                                        .keys = {head + projections.gap, width},
                                        .values = {head + 2 * projections.gap, width},
                                        .scale = 1 / sqrtf((float)head_width)};

        encoder->kernels->attend(&attention, scratch);
    }
}

shapwise_status sw_layer_finish(const sw_encoder *encoder, const sw_layer *layer, float *wide,
                                size_t n_rows, float *states, shapwise_error *error)
{
    shapwise_status status = sw_product_run(&layer->output, wide, n_rows, states, error);

    if (status == SHAPWISE_OK) {
        sw_normalize(encoder, &layer->attention_norm, states, n_rows);
        status = sw_product_run(&layer->expand, states, n_rows, wide, error);
    }
    if (status == SHAPWISE_OK)
        status = sw_product_run(&layer->contract, wide, n_rows, states, error);
    if (status == SHAPWISE_OK)
        sw_normalize(encoder, &layer->final_norm, states, n_rows);
    return status;
}
