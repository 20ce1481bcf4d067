/* Brings a checkpoint's tensors into memory, in two steps. First each is asked for, and its shape
 * checked; only then is one block allocated for all, and filled by several threads, piece by piece.
 */
#ifndef SW_TRANSFORMER_WEIGHTS_H
#define SW_TRANSFORMER_WEIGHTS_H

#include "transformer/checkpoint.h"
#include "transformer/network.h"

typedef struct sw_transfer sw_transfer;

/* Set the first group of fields. The first failure stays in `status`, and later requests do
 * nothing, so many need one check. */
typedef struct {
    const char *folder;
    sw_encoder *encoder;
    shapwise_error *error;

    shapwise_status status;
    sw_transfer *transfers;
    size_t n_transfers, capacity;
    size_t n_floats;
} sw_weight_plan;

/* NULL if the checkpoint lacks it. */
const sw_tensor *sw_weights_find(const sw_weight_plan *plan, const char *module,
                                 const char *parameter);

/* Requests. What their last argument points to is complete after sw_weights_read. */
void sw_weights_table(sw_weight_plan *plan, const char *module, size_t n_rows, const float **table);
void sw_weights_norm(sw_weight_plan *plan, const char *module, sw_norm *norm);
void sw_weights_linear(sw_weight_plan *plan, const char *module, size_t n_out, size_t n_in,
                       sw_linear *linear);

/* A table that stays in its file. */
void sw_weights_stored(sw_weight_plan *plan, const char *module, size_t n_rows,
                       sw_stored_tensor *table);

/* First set the product's fields that come before `stored`. */
void sw_weights_product(sw_weight_plan *plan, const char *module, const char *bias_module,
                        sw_product *product);

/* A square layer cut by its outputs into heads[n_heads]; transposed ones have no bias. */
void sw_weights_heads(sw_weight_plan *plan, const char *module, bool transposed, sw_linear *heads);

/* Fills the encoder's `weights` unless a request has failed, and frees the plan. */
shapwise_status sw_weights_read(sw_weight_plan *plan, const sw_work *work);

#endif
