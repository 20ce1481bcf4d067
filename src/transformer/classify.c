/* A classifier's last layer and head, which need only each sequence's first token.
 *
 * That layer never forms keys or values. With q the first token's query in one head, and x a
 * token's state, the score q . (K x + b) is (K' q) . x plus a constant, which softmax ignores.
 * And since the attention weights w sum to 1, sum w (V x + c) is V (sum w x) + c. So K and V are
 * applied once for each sequence, not once for each token. */
#include <math.h>
#include <string.h>

#include "transformer/forward.h"
#include "transformer/layer.h"

/* [n_sequences][width] for the queries, then [n_sequences][n_heads][width] for K' q. */
static size_t wide_size(const sw_encoder *encoder, size_t n_rows, size_t n_sequences)
{
    (void)n_rows;
    return n_sequences * (1 + encoder->n_heads) * encoder->facts.width;
}

/* Replaces each K' q of folded[count][n_heads][width] by its weighted sum of the states. */
static void attend_to_states(const sw_batch *batch, float *folded)
{
    const sw_encoder *encoder = batch->encoder;
    const size_t width = encoder->facts.width;

    for (size_t s = 0; s < batch->count; s++) {
        const sw_strided states = {batch->states + (batch->starts[s] - batch->starts[0]) * width,
                                   width};
        const sw_attention attention = {.n_queries = encoder->n_heads,
                                        .n_keys = batch->starts[s + 1] - batch->starts[s],
                                        .width = width,
                                        .queries = {folded + s * encoder->n_heads * width, width},
                                        .keys = states,
                                        .values = states,
                                        .scale = 1 / sqrtf((float)sw_head_width(encoder))};

        encoder->kernels->attend(&attention, batch->attention);
    }
}

/* Leaves the first tokens' final states in `narrow`. */
static shapwise_status run_last_layer(const sw_batch *batch, shapwise_error *error)
{
    const sw_encoder *encoder = batch->encoder;
    const sw_layer *layer = &encoder->layers[encoder->facts.n_layers - 1];
    const size_t width = encoder->facts.width, head_width = sw_head_width(encoder);
    const size_t count = batch->count, stride = encoder->n_heads * width;
    float *queries = batch->wide, *folded = queries + count * width;

    for (size_t s = 0; s < count; s++)
        memcpy(batch->narrow + s * width,
               batch->states + (batch->starts[s] - batch->starts[0]) * width,
               width * sizeof(float));

    const shapwise_status status =
        sw_product_run(&layer->query, batch->narrow, count, queries, error);

    if (status != SHAPWISE_OK)
        return status;
    for (size_t head = 0; head < encoder->n_heads; head++)
        sw_linear_map(&encoder->head_keys[head], count,
                      (sw_strided){queries + head * head_width, width},
                      (sw_strided){folded + head * width, stride});
    attend_to_states(batch, folded);
    for (size_t head = 0; head < encoder->n_heads; head++)
        sw_linear_map(&encoder->head_values[head], count,
                      (sw_strided){folded + head * width, stride},
                      (sw_strided){queries + head * head_width, width});
    return sw_layer_finish(encoder, layer, batch->wide, count, batch->narrow, error);
}

static shapwise_status finish(const sw_batch *batch, void *all_logits, shapwise_error *error)
{
    const sw_encoder *encoder = batch->encoder;
    const size_t width = encoder->facts.width, n_labels = encoder->facts.n_labels;
    float *pooled = batch->wide, *logits = (float *)all_logits + batch->first * n_labels;
    shapwise_status status = run_last_layer(batch, error);

    if (status != SHAPWISE_OK)
        return status;
    sw_linear_map(&encoder->head_dense, batch->count, (sw_strided){batch->narrow, width},
                  (sw_strided){pooled, width});
    for (size_t i = 0; i < batch->count * width; i++) {
        if (!encoder->family->pooler_uses_relu)
            pooled[i] = tanhf(pooled[i]);
        else if (pooled[i] < 0)
            pooled[i] = 0;
    }
    status = sw_product_run(&encoder->decoder, pooled, batch->count, logits, error);
    return status == SHAPWISE_OK ? sw_check_scores(logits, batch->count * n_labels, error) : status;
}

shapwise_status sw_encoder_classify(const sw_encoder *encoder, const sw_sequences *sequences,
                                    const sw_work *work, float *logits, shapwise_error *error)
{
    const sw_head_pass head = {wide_size, finish, logits};

    if (encoder->head != SW_HEAD_CLASSIFIER)
        return sw_fail(error, SHAPWISE_USAGE, "this model was not loaded as a classifier");
    return sw_forward(encoder, sequences, &head, work, error);
}
