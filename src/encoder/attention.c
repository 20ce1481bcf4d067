#include "encoder/attention.h"

#include "base/memory.h"

/* The queries whose scores are held at once, so that memory grows only linearly with length. */
enum { QUERY_BLOCK = 96 };

size_t sw_attention_scratch(const sw_dense_kernels *kernels, size_t n_keys, size_t width)
{
    const sw_linear score = {.kernels = kernels, .n_out = n_keys, .n_in = width};
    const sw_linear mix = {.kernels = kernels, .n_out = width, .n_in = n_keys};

    return sw_linear_size(&score) + sw_linear_size(&mix) + QUERY_BLOCK * n_keys;
}

void sw_attend(const sw_dense_kernels *kernels, const sw_attention *attention, float *scratch)
{
    const size_t n_keys = attention->n_keys, width = attention->width;
    const size_t stride = attention->queries.stride;
    const sw_linear score = {kernels, n_keys, width, scratch, NULL};
    const sw_linear mix = {kernels, width, n_keys, score.panels + sw_linear_size(&score), NULL};
    float *scores = mix.panels + sw_linear_size(&mix); /* [QUERY_BLOCK][n_keys] */

    sw_linear_pack(&score, 0, n_keys, attention->keys.data, attention->keys.stride, 1);
    sw_linear_pack(&mix, 0, width, attention->values.data, 1, attention->values.stride);
    for (size_t first = 0; first < attention->n_queries; first += QUERY_BLOCK) {
        const size_t count = sw_min_size(attention->n_queries - first, QUERY_BLOCK);
        const sw_strided block = {attention->queries.data + first * stride, stride};

        sw_linear_map(&score, count, block, (sw_strided){scores, n_keys});
        for (size_t i = 0; i < count; i++)
            kernels->softmax(scores + i * n_keys, n_keys, attention->scale);
        sw_linear_map(&mix, count, (sw_strided){scores, n_keys}, block);
    }
}
