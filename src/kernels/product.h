/* A dense layer's product, on oneDNN or on our own kernels. Each layer keeps to one of the two, so
 * a row's result never depends on how many rows there are. */
#ifndef SW_KERNELS_PRODUCT_H
#define SW_KERNELS_PRODUCT_H

#include "kernels/onednn.h"

typedef struct {
    sw_product_form form;
    const sw_onednn *onednn; /* NULL for our kernels; otherwise it lays out the weights */
    sw_linear linear;
} sw_product;

/* With oneDNN, the conditions of sw_onednn_run apply. */
static inline shapwise_status sw_product_run(const sw_product *product, float *x, size_t n_rows,
                                             float *y, shapwise_error *error)
{
    const sw_product_form form = product->form;
    const sw_linear *linear = &product->linear;

    if (product->onednn)
        return sw_onednn_run(product->onednn, linear->panels, linear->bias, x, n_rows, y, error);
    sw_linear_run(
        linear,
        (sw_linear_pass){n_rows, x, form.n_in, {y, form.n_out}, form.accumulate, form.activation});
    return SHAPWISE_OK;
}

#endif
