/* Cuts a quantized matmul into tiles and panels, and chooses its kernels. */
#include "kernels/dense/quantized.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

/* The quantized rows that stay in the second cache while the panels pass by. */
enum { GROUP_WORDS = 64 * 1024 };

static size_t count_blocks(const sw_quantized_linear *linear)
{
    return sw_pieces(linear->n_in, linear->kernels->block_inputs);
}

static size_t panel_words(const sw_quantized_linear *linear)
{
    return (1 + count_blocks(linear) * SW_PANEL_BLOCK_LINES) * linear->kernels->panel_width;
}

static size_t tile_words(const sw_quantized_linear *linear)
{
    return count_blocks(linear) * SW_TILE_BLOCK_WORDS;
}

size_t sw_quantized_size(const sw_quantized_linear *linear)
{
    return sw_pieces(linear->n_out, linear->kernels->panel_width) * panel_words(linear);
}

void sw_quantized_pack(const sw_quantized_linear *linear, size_t first, size_t count,
                       const float *weights, const float *inverses)
{
    const size_t width = linear->kernels->panel_width;

    for (size_t done = 0; done < count; done += width)
        linear->kernels->pack_panel(weights + done * linear->n_in, sw_min_size(count - done, width),
                                    inverses, linear->n_in,
                                    linear->panels + (first + done) / width * panel_words(linear));
}

/* Groups are of equal size, since each reads all the weights however few rows it has. */
static size_t tiles_in_group(const sw_quantized_linear *linear, size_t n_rows)
{
    const size_t n_tiles = sw_max_size(sw_pieces(n_rows, SW_QUANTIZED_ROWS), 1);

    return sw_pieces(n_tiles, sw_pieces(n_tiles, sw_pieces(GROUP_WORDS, tile_words(linear))));
}

size_t sw_quantized_scratch(const sw_quantized_linear *linear, size_t n_rows)
{
    return tiles_in_group(linear, n_rows) * tile_words(linear);
}

/* At the matrix's edges, results go through a whole tile. */
static void multiply_edge(const sw_quantized_kernels *kernels, const sw_quantized_tile *tile,
                          size_t height, size_t width, sw_strided y)
{
    float whole[SW_QUANTIZED_ROWS * SW_MOST_PANEL_WIDTH] = {0};

    for (size_t r = 0; r < height && tile->accumulate; r++)
        memcpy(whole + r * SW_MOST_PANEL_WIDTH, y.data + r * y.stride, width * sizeof *whole);
    kernels->multiply(tile, whole, SW_MOST_PANEL_WIDTH);
    for (size_t r = 0; r < height; r++)
        memcpy(y.data + r * y.stride, whole + r * SW_MOST_PANEL_WIDTH, width * sizeof *whole);
}

static void multiply_panel(const sw_quantized_linear *linear, const sw_linear_pass *group,
                           const uint32_t *tiles, size_t output)
{
    const sw_quantized_kernels *kernels = linear->kernels;
    const size_t width = sw_min_size(linear->n_out - output, kernels->panel_width);
    const size_t size = panel_words(linear), tile_size = tile_words(linear);
    const uint32_t *panel = linear->panels + output / kernels->panel_width * size;
    const uint32_t *next = output + width < linear->n_out ? panel + size : linear->panels;
    float bias[SW_MOST_PANEL_WIDTH] = {0};
    sw_quantized_tile tile = {
        tiles, panel, next, count_blocks(linear), bias, group->accumulate, group->activation};
    const size_t fetched = tile.n_blocks * 2 * kernels->panel_width;

    memcpy(bias, linear->bias + output, width * sizeof *bias);
    for (size_t row = 0; row < group->n_rows; row += SW_QUANTIZED_ROWS) {
        const size_t height = sw_min_size(group->n_rows - row, SW_QUANTIZED_ROWS);
        const sw_strided y = {group->y.data + row * group->y.stride + output, group->y.stride};

        if (height == SW_QUANTIZED_ROWS && width == kernels->panel_width)
            kernels->multiply(&tile, y.data, y.stride);
        else
            multiply_edge(kernels, &tile, height, width, y);
        tile.rows += tile_size;
        tile.upcoming =
            next + sw_min_size((size_t)(tile.upcoming - next) + fetched, size - fetched);
    }
}

static void multiply_group(const sw_quantized_linear *linear, const sw_linear_pass *group,
                           uint32_t *tiles)
{
    const size_t size = tile_words(linear);

    if (group->n_rows % SW_QUANTIZED_ROWS)
        memset(tiles + group->n_rows / SW_QUANTIZED_ROWS * size, 0, size * sizeof *tiles);
    for (size_t row = 0; row < group->n_rows; row++)
        linear->kernels->pack_row(group->x + row * group->x_stride, linear->factors, linear->n_in,
                                  row % SW_QUANTIZED_ROWS, tiles + row / SW_QUANTIZED_ROWS * size);
    for (size_t output = 0; output < linear->n_out; output += linear->kernels->panel_width)
        multiply_panel(linear, group, tiles, output);
}

void sw_quantized_run(const sw_quantized_linear *linear, sw_linear_pass pass, uint32_t *scratch)
{
    const size_t step = tiles_in_group(linear, pass.n_rows) * SW_QUANTIZED_ROWS;

    for (size_t row = 0; row < pass.n_rows; row += step) {
        sw_linear_pass group = pass;

        group.n_rows = sw_min_size(pass.n_rows - row, step);
        group.x += row * pass.x_stride;
        group.y.data += row * pass.y.stride;
        multiply_group(linear, &group, scratch);
    }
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

enum { TRIAL_SIZE = SW_MOST_PANEL_WIDTH, TRIAL_RESULTS = SW_QUANTIZED_ROWS * TRIAL_SIZE };

/* 32 inputs make one block at either precision. */
static void run_trial(const sw_quantized_kernels *kernels, float y[TRIAL_RESULTS])
{
    float numbers[TRIAL_SIZE * TRIAL_SIZE];
    uint32_t panels[(1 + SW_PANEL_BLOCK_LINES) * TRIAL_SIZE], scratch[SW_TILE_BLOCK_WORDS];
    const sw_quantized_linear linear = {kernels, TRIAL_SIZE, TRIAL_SIZE, panels, numbers, numbers};
    sw_random random = {0};

    for (size_t i = 0; i < SW_LENGTH(numbers); i++)
        numbers[i] = (float)sw_random_below(&random, 255) / 128 - 1; /* squares add exactly */
    sw_quantized_pack(&linear, 0, TRIAL_SIZE, numbers, numbers);
    sw_quantized_run(&linear,
                     (sw_linear_pass){.n_rows = SW_QUANTIZED_ROWS,
                                      .x = numbers,
                                      .x_stride = TRIAL_SIZE,
                                      .y = {y, TRIAL_SIZE}},
                     scratch);
}

bool sw_quantized_kernels_agree(const sw_quantized_kernels *one, const sw_quantized_kernels *other)
{
    float first[TRIAL_RESULTS], second[TRIAL_RESULTS];

    run_trial(one, first);
    run_trial(other, second);
    for (size_t i = 0; i < TRIAL_RESULTS; i++)
        if (!(fabsf(first[i] - second[i]) < 1e-4F))
            return false;
    return true;
}

const sw_quantized_kernels *sw_quantized_kernels_for(sw_isa isa, sw_precision precision)
{
    if (precision == SW_PRECISION_F32)
        return NULL;

    const bool int8 = precision == SW_PRECISION_INT8;
    const sw_quantized_kernels *portable = int8 ? &sw_int8_scalar : &sw_bf16_scalar;
    const sw_quantized_kernels *best = SW_FOR_ISA(
        isa, portable, int8 ? &sw_int8_avx2 : &sw_bf16_avx2,
        int8 ? (__builtin_cpu_supports("avx512vnni") ? &sw_int8_vnni : &sw_int8_avx512)
             : (__builtin_cpu_supports("avx512bf16") ? &sw_bf16_native : &sw_bf16_avx512));

    return isa == SW_ISA_AVX512 && !sw_quantized_kernels_agree(best, portable)
               ? sw_quantized_kernels_for(SW_ISA_AVX2, precision)
               : best;
}
