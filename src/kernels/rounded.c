/* Cuts a rounded product into tiles and panels. */
#include "kernels/dense/quantized.h"

#include <string.h>

#include "base/memory.h"

/* The rounded rows that stay in the second cache while the panels pass by. */
enum { GROUP_WORDS = 64 * 1024 };

static size_t count_blocks(const sw_rounded_linear *linear)
{
    return sw_pieces(linear->n_in, linear->kernels->block_inputs);
}

static size_t panel_words(const sw_rounded_linear *linear)
{
    return (1 + count_blocks(linear) * SW_PANEL_BLOCK_LINES) * linear->kernels->panel_width;
}

static size_t tile_words(const sw_rounded_linear *linear)
{
    return count_blocks(linear) * SW_TILE_BLOCK_WORDS;
}

size_t sw_rounded_size(const sw_rounded_linear *linear)
{
    return sw_pieces(linear->n_out, linear->kernels->panel_width) * panel_words(linear);
}

void sw_rounded_pack(const sw_rounded_linear *linear, size_t first, size_t count,
                     const float *weights, const float *inverses)
{
    const size_t width = linear->kernels->panel_width;

    for (size_t done = 0; done < count; done += width)
        linear->kernels->pack_panel(weights + done * linear->n_in, sw_min_size(count - done, width),
                                    inverses, linear->n_in,
                                    linear->panels + (first + done) / width * panel_words(linear));
}

/* Groups are of equal size, since each reads all the weights however few rows it has. */
static size_t tiles_in_group(const sw_rounded_linear *linear, size_t n_rows)
{
    const size_t n_tiles = sw_max_size(sw_pieces(n_rows, SW_ROUNDED_ROWS), 1);

    return sw_pieces(n_tiles, sw_pieces(n_tiles, sw_pieces(GROUP_WORDS, tile_words(linear))));
}

size_t sw_rounded_scratch(const sw_rounded_linear *linear, size_t n_rows)
{
    return tiles_in_group(linear, n_rows) * tile_words(linear);
}

/* At the matrix's edges, results go through a whole tile. */
static void multiply_edge(const sw_quantized_kernels *kernels, const sw_rounded_tile *tile,
                          size_t height, size_t width, sw_strided y)
{
    float whole[SW_ROUNDED_ROWS * SW_MOST_PANEL_WIDTH] = {0};

    for (size_t r = 0; r < height && tile->accumulate; r++)
        memcpy(whole + r * SW_MOST_PANEL_WIDTH, y.data + r * y.stride, width * sizeof *whole);
    kernels->multiply(tile, whole, SW_MOST_PANEL_WIDTH);
    for (size_t r = 0; r < height; r++)
        memcpy(y.data + r * y.stride, whole + r * SW_MOST_PANEL_WIDTH, width * sizeof *whole);
}

static void multiply_panel(const sw_rounded_linear *linear, const sw_linear_pass *group,
                           const uint32_t *tiles, size_t output)
{
    const sw_quantized_kernels *kernels = linear->kernels;
    const size_t width = sw_min_size(linear->n_out - output, kernels->panel_width);
    const size_t size = panel_words(linear), tile_size = tile_words(linear);
    const uint32_t *panel = linear->panels + output / kernels->panel_width * size;
    const uint32_t *next = output + width < linear->n_out ? panel + size : linear->panels;
    float bias[SW_MOST_PANEL_WIDTH] = {0};
    sw_rounded_tile tile = {
        tiles, panel, next, count_blocks(linear), bias, group->accumulate, group->activation};
    const size_t fetched = tile.n_blocks * 2 * kernels->panel_width;

    memcpy(bias, linear->bias + output, width * sizeof *bias);
    for (size_t row = 0; row < group->n_rows; row += SW_ROUNDED_ROWS) {
        const size_t height = sw_min_size(group->n_rows - row, SW_ROUNDED_ROWS);
        const sw_strided y = {group->y.data + row * group->y.stride + output, group->y.stride};

        if (height == SW_ROUNDED_ROWS && width == kernels->panel_width)
            kernels->multiply(&tile, y.data, y.stride);
        else
            multiply_edge(kernels, &tile, height, width, y);
        tile.rows += tile_size;
        tile.upcoming =
            next + sw_min_size((size_t)(tile.upcoming - next) + fetched, size - fetched);
    }
}

static void multiply_group(const sw_rounded_linear *linear, const sw_linear_pass *group,
                           uint32_t *tiles)
{
    const size_t size = tile_words(linear);

    if (group->n_rows % SW_ROUNDED_ROWS)
        memset(tiles + group->n_rows / SW_ROUNDED_ROWS * size, 0, size * sizeof *tiles);
    for (size_t row = 0; row < group->n_rows; row++)
        linear->kernels->pack_row(group->x + row * group->x_stride, linear->factors, linear->n_in,
                                  row % SW_ROUNDED_ROWS, tiles + row / SW_ROUNDED_ROWS * size);
    for (size_t output = 0; output < linear->n_out; output += linear->kernels->panel_width)
        multiply_panel(linear, group, tiles, output);
}

void sw_rounded_run(const sw_rounded_linear *linear, sw_linear_pass pass, uint32_t *scratch)
{
    const size_t step = tiles_in_group(linear, pass.n_rows) * SW_ROUNDED_ROWS;

    for (size_t row = 0; row < pass.n_rows; row += step) {
        sw_linear_pass group = pass;

        group.n_rows = sw_min_size(pass.n_rows - row, step);
        group.x += row * pass.x_stride;
        group.y.data += row * pass.y.stride;
        multiply_group(linear, &group, scratch);
    }
}
