/* The adapter for oneDNN 2 and 3: a dense layer's product as a 1x1 convolution, which is its
 * fastest f32 form. All but sw_onednn_free must run in a task of sw_pool_run, and use that thread
 * alone. */
#ifndef SW_KERNELS_ONEDNN_H
#define SW_KERNELS_ONEDNN_H

#include "kernels/dense.h"

/* The largest and the smallest of the few row counts that products are cut into. */
enum { SW_ONEDNN_MOST_ROWS = 240, SW_ONEDNN_ROW_STEP = 24 };

/* y = activation(x * weights' + bias), or with `accumulate`, y = activation(y + ...). */
typedef struct {
    size_t n_out, n_in;
    bool accumulate;
    sw_activation activation;
} sw_product_form;

/* The code for one form. It never changes, so layers and threads may share it. */
typedef struct sw_onednn sw_onednn;

/* Gives NULL where oneDNN cannot serve: it has no tuned code for these sizes, a row's result
 * would depend on the rows around it, or `isa` is not the processor's best. (oneDNN's only cap on
 * its instruction set is one for the whole process.) */
shapwise_status sw_onednn_create(sw_isa isa, sw_product_form form, sw_onednn **product,
                                 shapwise_error *error);
void sw_onednn_free(sw_onednn *product);

/* Rearranges weights[n_out][n_in] into as many floats of `packed`. */
shapwise_status sw_onednn_pack(const sw_onednn *product, const float *weights, float *packed,
                               shapwise_error *error);

/* x[][n_in] and y[][n_out] need room for sw_onednn_room(n_rows) rows. The spare rows of both are
 * overwritten. */
shapwise_status sw_onednn_run(const sw_onednn *product, const float *packed, const float *bias,
                              float *x, size_t n_rows, float *y, shapwise_error *error);

static inline size_t sw_onednn_room(size_t n_rows)
{
    return (n_rows + SW_ONEDNN_ROW_STEP - 1) / SW_ONEDNN_ROW_STEP * SW_ONEDNN_ROW_STEP;
}

#endif
