#include "encoder/twin.h"

static void leave_in_file(sw_product *product)
{
    if (product->rounding)
        product->packed = NULL;
    product->rounding = NULL;
}

shapwise_status sw_twin_create(sw_encoder *encoder, shapwise_error *error)
{
    const size_t n_layers = encoder->facts.n_layers;
    sw_layer *layers = sw_arena_copy(&encoder->arena, encoder->layers, n_layers, sizeof *layers);
    sw_encoder *twin = sw_arena_copy(&encoder->arena, encoder, 1, sizeof *twin);

    if (!layers || !twin)
        return sw_no_memory(error);
    for (sw_layer *layer = layers; layer < layers + n_layers; layer++) {
        sw_product *const products[] = {&layer->query,  &layer->key,    &layer->value,
                                        &layer->output, &layer->expand, &layer->contract};

        for (size_t i = 0; i < SW_LENGTH(products); i++)
            leave_in_file(products[i]);
    }
    leave_in_file(&twin->decoder);
    twin->layers = layers;
    twin->rounding = NULL;
    twin->facts.precision = SW_PRECISION_F32;
    twin->facts.kernels = sw_isa_name(twin->facts.isa);
    encoder->twin = twin;
    return SHAPWISE_OK;
}

const sw_encoder *sw_encoder_in_f32(const sw_encoder *encoder)
{
    return encoder->twin ? encoder->twin : encoder;
}
