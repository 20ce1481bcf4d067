/* Chooses the kernels, and packs weights for them. */
#include "kernels/dense/dense.h"

#include <string.h>

#include "base/memory.h"
#include "kernels/vector.h"

const sw_dense_kernels *sw_dense_kernels_for(sw_isa isa)
{
    return SW_FOR_ISA(isa, &sw_dense_scalar, &sw_dense_avx2, &sw_dense_avx512);
}

size_t sw_attention_scratch(size_t n_keys, size_t width)
{
    const size_t keys = n_keys + SW_ATTENTION_STRIP, channels = width + SW_ATTENTION_STRIP;

    return (keys + channels) * SW_MOST_QUERY_TILE + keys * width + channels * n_keys;
}

static size_t padded_depth(const sw_linear *linear)
{
    return sw_pieces(linear->n_in, SW_DEPTH_STEP) * SW_DEPTH_STEP;
}

size_t sw_linear_size(const sw_linear *linear)
{
    const size_t width = linear->kernels->panel_width;

    return sw_pieces(linear->n_out, width) * width * padded_depth(linear);
}

void sw_linear_pack(const sw_linear *linear, size_t first, size_t count, const float *weights,
                    size_t out_stride, size_t in_stride)
{
    const size_t width = linear->kernels->panel_width, depth = padded_depth(linear);

    for (size_t done = 0; done < count; done += width) {
        const size_t filled = sw_min_size(count - done, width);
        float *panel = linear->panels + (first + done) * depth;

        if (filled < width || linear->n_in < depth)
            memset(panel, 0, width * depth * sizeof *panel);
        if (in_stride == 1) {
            transpose(weights + done * out_stride, out_stride, filled, linear->n_in, panel, width);
            continue;
        }
        for (size_t i = 0; i < linear->n_in; i++) {
            const float *from = weights + done * out_stride + i * in_stride;

            for (size_t o = 0; o < filled; o++)
                panel[i * width + o] = from[o * out_stride];
        }
    }
}
