/* Chooses the kernels, and packs weights for them. */
#include "kernels/dense.h"

#include <string.h>

#include "base/memory.h"

const sw_dense_kernels *sw_dense_kernels_for(sw_isa isa)
{
    static const sw_dense_kernels *const tables[SW_ISA_COUNT] = {
        [SW_ISA_SCALAR] = &sw_dense_scalar,
#if SW_BUILD_X86
        [SW_ISA_AVX2] = &sw_dense_avx2,
        [SW_ISA_AVX512] = &sw_dense_avx512,
#endif
    };

    return tables[isa];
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
        for (size_t i = 0; i < linear->n_in; i++) {
            const float *from = weights + done * out_stride + i * in_stride;

            for (size_t o = 0; o < filled; o++)
                panel[i * width + o] = from[o * out_stride];
        }
    }
}
