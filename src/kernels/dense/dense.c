/* Chooses the kernels, and cuts a matmul into their tiles, after Goto and van de Geijn, "Anatomy of
 * High-Performance Matrix Multiplication". A tile of results stays in registers, a slice of one
 * panel in the first cache, and a group of the rows in the second. */
#include "kernels/dense/dense.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/system/processor.h"

const sw_dense_kernels *sw_dense_kernels_for(sw_isa isa)
{
    return SW_FOR_ISA(isa, &sw_dense_scalar, &sw_dense_avx2, &sw_dense_avx512);
}

size_t sw_attention_scratch(size_t n_keys, size_t width)
{
    return (width + n_keys + SW_ATTENTION_STRIP) * SW_MOST_QUERY_TILE;
}

const char *sw_precision_name(sw_precision precision)
{
    static const char *const names[SW_PRECISION_COUNT] = {"f32", "bf16", "int8"};

    return precision < SW_PRECISION_COUNT ? names[precision] : NULL;
}

sw_precision sw_precision_named(const char *name)
{
    for (sw_precision precision = 0; name && precision < SW_PRECISION_COUNT; precision++)
        if (strcmp(name, sw_precision_name(precision)) == 0)
            return precision;
    return SW_PRECISION_F32;
}

static size_t panel_words(const sw_linear *linear)
{
    const sw_matmul_kernels *kernels = linear->kernels;

    return (1 + sw_pieces(linear->n_in, kernels->block_inputs) * kernels->block_lines) *
           kernels->panel_width;
}

static uint32_t *panel_of(const sw_linear *linear, size_t output)
{
    return (uint32_t *)linear->panels + output / linear->kernels->panel_width * panel_words(linear);
}

size_t sw_linear_size(const sw_linear *linear)
{
    return sw_pieces(linear->n_out, linear->kernels->panel_width) * panel_words(linear);
}

void sw_linear_pack(const sw_linear *linear, size_t first, size_t count, const float *weights,
                    const float *inverses)
{
    const size_t width = linear->kernels->panel_width;

    /* A whole panel in f32 has no padding, and its line of scales is never read. */
    const bool is_dense = !linear->factors && linear->n_in % linear->kernels->block_inputs == 0;

    for (size_t done = 0; done < count; done += width) {
        uint32_t *panel = panel_of(linear, first + done);

        if (!is_dense || count - done < width)
            memset(panel, 0, panel_words(linear) * sizeof *panel);
        linear->kernels->pack_panel(weights + done * linear->n_in, sw_min_size(count - done, width),
                                    inverses, linear->n_in, panel);
    }
}

/* At the matrix's edges, results go through a whole tile. */
static void multiply_edge(const sw_matmul_kernels *kernels, const sw_matmul_tile *tile,
                          size_t width, sw_strided y)
{
    float whole[SW_MOST_TILE_ROWS * SW_MOST_PANEL_WIDTH];

    memset(whole, 0, kernels->tile_rows * SW_MOST_PANEL_WIDTH * sizeof *whole);
    for (size_t r = 0; r < tile->n_rows && tile->accumulate; r++)
        memcpy(whole + r * SW_MOST_PANEL_WIDTH, y.data + r * y.stride, width * sizeof *whole);
    kernels->multiply(tile, whole, SW_MOST_PANEL_WIDTH);
    for (size_t r = 0; r < tile->n_rows; r++)
        memcpy(y.data + r * y.stride, whole + r * SW_MOST_PANEL_WIDTH, width * sizeof *whole);
}

/* Adds the terms of some blocks, for one panel and a packed group of rows. */
static void multiply_panel(const sw_linear *linear, const sw_linear_pass *group,
                           const uint32_t *tiles, size_t first_block, size_t n_blocks,
                           size_t output)
{
    const sw_matmul_kernels *kernels = linear->kernels;
    const size_t width = sw_min_size(linear->n_out - output, kernels->panel_width);
    const size_t start = (1 + first_block * kernels->block_lines) * kernels->panel_width;
    const size_t size = n_blocks * kernels->block_lines * kernels->panel_width;
    const size_t fetched = n_blocks * kernels->fetched_words;
    const uint32_t *panel = panel_of(linear, output);
    const uint32_t *next =
        (output + width < linear->n_out ? panel_of(linear, output + width) : linear->panels);
    float bias[SW_MOST_PANEL_WIDTH] = {0};
    sw_matmul_tile tile = {.n_blocks = n_blocks,
                           .lines = panel + start,
                           .scales = panel,
                           .bias = bias,
                           .accumulate = group->accumulate || first_block > 0};

    if ((first_block + n_blocks) * kernels->block_inputs >= linear->n_in)
        tile.activation = group->activation;
    if (linear->bias && first_block == 0)
        memcpy(bias, linear->bias + output, width * sizeof *bias);
    for (size_t row = 0, i = 0; row < group->n_rows; row += kernels->tile_rows, i++) {
        const sw_strided y = {group->y.data + row * group->y.stride + output, group->y.stride};

        tile.n_rows = sw_min_size(group->n_rows - row, kernels->tile_rows);
        tile.rows = tiles + i * n_blocks * kernels->block_words;
        tile.upcoming = next + start + sw_min_size(i * fetched, size - fetched);
        if (tile.n_rows == kernels->tile_rows && width == kernels->panel_width)
            kernels->multiply(&tile, y.data, y.stride);
        else
            multiply_edge(kernels, &tile, width, y);
    }
}

static void multiply_group(const sw_linear *linear, const sw_linear_pass *group)
{
    const sw_matmul_kernels *kernels = linear->kernels;
    const size_t height = kernels->tile_rows, depth = kernels->slice_blocks * kernels->block_inputs;
    _Alignas(SW_ALIGNMENT) uint32_t tiles[SW_GROUP_WORDS];

    for (size_t input = 0; input < linear->n_in; input += depth) {
        const size_t count = sw_min_size(linear->n_in - input, depth);
        const size_t n_blocks = sw_pieces(count, kernels->block_inputs);
        const size_t size = n_blocks * kernels->block_words;
        const float *factors = linear->factors ? linear->factors + input : NULL;

        if (group->n_rows % height)
            memset(tiles + group->n_rows / height * size, 0, size * sizeof *tiles);
        for (size_t row = 0; row < group->n_rows; row++)
            kernels->pack_row(group->x + row * group->x_stride + input, factors, count,
                              row % height, tiles + row / height * size);
        for (size_t output = 0; output < linear->n_out; output += kernels->panel_width)
            multiply_panel(linear, group, tiles, input / kernels->block_inputs, n_blocks, output);
    }
}

/* Groups are of equal size, since each reads all the weights however few rows it has. */
void sw_linear_run(const sw_linear *linear, sw_linear_pass pass)
{
    const sw_matmul_kernels *kernels = linear->kernels;
    const size_t n_blocks =
        sw_min_size(sw_pieces(linear->n_in, kernels->block_inputs), kernels->slice_blocks);
    const size_t n_tiles = sw_max_size(sw_pieces(pass.n_rows, kernels->tile_rows), 1);
    const size_t n_groups = sw_pieces(n_tiles, SW_GROUP_WORDS / (n_blocks * kernels->block_words));
    const size_t step = sw_pieces(n_tiles, n_groups) * kernels->tile_rows;

    for (size_t row = 0; row < pass.n_rows; row += step) {
        sw_linear_pass group = pass;

        group.n_rows = sw_min_size(pass.n_rows - row, step);
        group.x += row * pass.x_stride;
        group.y.data += row * pass.y.stride;
        multiply_group(linear, &group);
    }
}

enum { TRIAL_SIZE = SW_MOST_PANEL_WIDTH, TRIAL_RESULTS = SW_MOST_TILE_ROWS * TRIAL_SIZE };

static void run_trial(const sw_matmul_kernels *kernels, float y[TRIAL_RESULTS])
{
    float numbers[TRIAL_SIZE * TRIAL_SIZE];
    uint32_t panels[2 * TRIAL_SIZE * TRIAL_SIZE];
    const sw_linear linear = {kernels, TRIAL_SIZE, TRIAL_SIZE, panels, numbers, numbers};
    sw_random random = {0};

    for (size_t i = 0; i < SW_LENGTH(numbers); i++)
        numbers[i] = (float)sw_random_below(&random, 255) / 128 - 1; /* squares add exactly */
    sw_linear_pack(&linear, 0, TRIAL_SIZE, numbers, numbers);
    sw_linear_run(&linear,
                  (sw_linear_pass){SW_MOST_TILE_ROWS, numbers, TRIAL_SIZE, .y = {y, TRIAL_SIZE}});
}

bool sw_matmul_kernels_agree(const sw_matmul_kernels *one, const sw_matmul_kernels *other)
{
    float first[TRIAL_RESULTS], second[TRIAL_RESULTS];

    run_trial(one, first);
    run_trial(other, second);
    for (size_t i = 0; i < TRIAL_RESULTS; i++)
        if (!(fabsf(first[i] - second[i]) < 1e-4F))
            return false;
    return true;
}

const sw_matmul_kernels *sw_matmul_kernels_for(sw_isa isa, sw_precision precision)
{
    if (precision == SW_PRECISION_F32)
        return SW_FOR_ISA(isa, &sw_f32_scalar, &sw_f32_avx2, &sw_f32_avx512);

    const bool int8 = precision == SW_PRECISION_INT8;
    const sw_matmul_kernels *portable = int8 ? &sw_int8_scalar : &sw_bf16_scalar;
    const sw_matmul_kernels *best = SW_FOR_ISA(
        isa, portable, int8 ? &sw_int8_avx2 : &sw_bf16_avx2,
        int8 ? (sw_processor_has(SW_FEATURE_AVX512_VNNI) ? &sw_int8_vnni : &sw_int8_avx512)
             : (sw_processor_has(SW_FEATURE_AVX512_BF16) ? &sw_bf16_native : &sw_bf16_avx512));

#if SW_BUILD_ARM
    if (isa == SW_ISA_DOTPROD && int8)
        return &sw_int8_dotprod;
#endif
    return isa == SW_ISA_AVX512 && !sw_matmul_kernels_agree(best, portable)
               ? sw_matmul_kernels_for(SW_ISA_AVX2, precision)
               : best;
}
