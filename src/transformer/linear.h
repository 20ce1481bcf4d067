/* Linear layers: their weights in the checkpoint, and packed in memory, quantized or in f32.
 *
 * A quantized layer also runs in f32, as a fallback. While that only checks the quantization, it
 * reads the weights from the checkpoint as it goes, and takes no memory. Once it gets most of the
 * calls, it keeps them. The results are the same bits either way. */
#ifndef SW_TRANSFORMER_LINEAR_H
#define SW_TRANSFORMER_LINEAR_H

#include <stdatomic.h>

#include "base/pool.h"
#include "formats/safetensors.h"
#include "kernels/dense/dense.h"

typedef struct {
    const sw_safetensors *file;
    const sw_tensor *tensor; /* NULL if there is none */
} sw_stored_tensor;

typedef struct {
    size_t width;
    const float *gain, *bias;
} sw_norm;

typedef struct {
    size_t n_out, n_in;
    sw_stored_tensor stored; /* from item `first` on, as [n_out][n_in] or transposed */
    size_t first;
    bool transposed, unbiased;
    const float *bias;         /* NULL if it is unbiased */
    const sw_norm *input_norm; /* what makes its inputs, if a LayerNorm does */
    const sw_matmul_kernels *f32_kernels,
        *quantizer; /* the second is NULL if it is always in f32 */
    float *factors; /* [n_in], if it has a quantizer */

    float *place; /* of the weights that are being packed */
    float *quantized;
    _Atomic(float *) panels; /* in f32; NULL while those weights stay in the checkpoint */
} sw_linear_layer;

/* With `in_f32`, a quantized layer falls back. Weights that stay in the checkpoint are shared out
 * among the threads of `work`. */
shapwise_status sw_linear_layer_run(const sw_linear_layer *layer, bool in_f32, sw_linear_pass pass,
                                    const sw_work *work, shapwise_error *error);

/* All those of a network. Start from `{0}`. */
typedef struct {
    sw_buffer list; /* of pointers to them */
    float *block, *fallback_block;
    atomic_size_t lead;  /* of the fallback's calls over the quantized ones, never below 0 */
    atomic_bool claimed; /* one caller packs for the fallback, while the others go on reading */
} sw_linear_layers;

shapwise_status sw_linear_layers_pack(sw_linear_layers *layers, const sw_work *work,
                                      shapwise_error *error);
void sw_linear_layers_free(sw_linear_layers *layers);

enum { SW_FALLBACK_LEAD_BEFORE_KEEPING = 6 }; /* calls, in any stretch */

/* Counts a call to the network, and packs the fallback's weights when their time has come. */
shapwise_status sw_linear_layers_begin_call(sw_linear_layers *layers, bool falls_back,
                                            const sw_work *work, shapwise_error *error);

/* So many floats, padded so that the next array of a block is aligned too. */
static inline size_t sw_whole_lines(size_t n_floats)
{
    const size_t line = SW_ALIGNMENT / sizeof(float);

    return sw_pieces(n_floats, line) * line;
}

#endif
