#include "transformer/twin.h"

#include <stdatomic.h>

#include "base/memory.h"

struct sw_twin {
    sw_encoder reading, keeping;
    size_t n_rounded;
    sw_product **rounded; /* those of `keeping` whose weights are in `weights` */
    float *weights;
    atomic_size_t lead;         /* of its calls over the rounded ones, never below 0 */
    atomic_bool claimed, ready; /* one caller fills `weights`, while the others go on reading */
};

static void leave_in_file(sw_product *product, sw_twin *list)
{
    if (!product->rounding)
        return;
    product->packed = NULL;
    product->rounding = NULL;
    if (list)
        list->rounded[list->n_rounded++] = product;
}

enum { PRODUCTS_A_LAYER = 6 };

static void copy_in_f32(sw_encoder *encoder, sw_encoder *copy, sw_twin *list)
{
    const size_t n_layers = encoder->facts.n_layers;
    sw_layer *layers = sw_arena_copy(&encoder->arena, encoder->layers, n_layers, sizeof *layers);

    *copy = *encoder;
    for (size_t l = 0; layers && l < n_layers; l++) {
        sw_layer *layer = &layers[l];
        sw_product *const products[PRODUCTS_A_LAYER] = {&layer->query,  &layer->key,
                                                        &layer->value,  &layer->output,
                                                        &layer->expand, &layer->contract};

        for (size_t i = 0; i < PRODUCTS_A_LAYER; i++)
            leave_in_file(products[i], list);
    }
    leave_in_file(&copy->decoder, list);
    copy->layers = layers;
    copy->rounding = NULL;
    copy->facts.precision = SW_PRECISION_F32;
    copy->facts.kernels = sw_isa_name(copy->facts.isa);
}

shapwise_status sw_twin_create(sw_encoder *encoder, shapwise_error *error)
{
    const size_t n_products = PRODUCTS_A_LAYER * encoder->facts.n_layers + 1;
    sw_twin *twin = sw_arena_alloc(&encoder->arena, 1, sizeof *twin);
    sw_product **rounded = sw_arena_alloc(&encoder->arena, n_products, sizeof *rounded);

    if (!twin || !rounded)
        return sw_no_memory(error);
    twin->rounded = rounded;
    encoder->twin = twin;
    copy_in_f32(encoder, &twin->reading, NULL);
    copy_in_f32(encoder, &twin->keeping, twin);
    return encoder->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

void sw_twin_free(sw_twin *twin)
{
    if (twin)
        sw_free(twin->weights);
}

static shapwise_status keep_weights(sw_twin *twin, shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;
    size_t size = 0;

    for (size_t i = 0; i < twin->n_rounded; i++)
        size += sw_whole_lines(sw_product_size(twin->rounded[i]));
    if (!twin->weights && !(twin->weights = sw_aligned_alloc(size, sizeof(float))))
        return sw_no_memory(error);
    for (size_t i = 0, at = 0; i < twin->n_rounded && status == SHAPWISE_OK; i++) {
        twin->rounded[i]->packed = twin->weights + at;
        at += sw_whole_lines(sw_product_size(twin->rounded[i]));
        status = sw_product_pack(twin->rounded[i], error);
    }
    return status;
}

shapwise_status sw_twin_begin_call(const sw_encoder **encoder, shapwise_error *error)
{
    sw_twin *twin = (*encoder)->twin;

    if (!twin)
        return SHAPWISE_OK;
    if ((*encoder)->rounding) {
        size_t lead = twin->lead;

        /* A call that loses this race goes uncounted, which changes no score. */
        if (lead)
            (void)atomic_compare_exchange_strong(&twin->lead, &lead, lead - 1);
        return SHAPWISE_OK;
    }
    if (twin->lead++ >= SW_TWIN_LEAD_BEFORE_KEEPING && !atomic_exchange(&twin->claimed, true)) {
        const shapwise_status status = keep_weights(twin, error);

        if (status != SHAPWISE_OK) {
            twin->claimed = false;
            return status;
        }
        twin->ready = true;
    }
    if (twin->ready)
        *encoder = &twin->keeping;
    return SHAPWISE_OK;
}

const sw_encoder *sw_encoder_in_f32(const sw_encoder *encoder)
{
    return encoder->rounding ? &encoder->twin->reading : encoder;
}
