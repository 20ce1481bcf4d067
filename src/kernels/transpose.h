/* Copies a matrix into its transpose, four by four. */
#ifndef SW_KERNELS_TRANSPOSE_H
#define SW_KERNELS_TRANSPOSE_H

#include <stddef.h>

#include "kernels/vector.h"

SW_INLINE void transpose_square(const float *from, size_t from_stride, float *to, size_t to_stride)
{
    quad rows[4], pairs[4];

    for (size_t i = 0; i < 4; i++)
        memcpy(&rows[i], from + i * from_stride, sizeof *rows);
    for (size_t i = 0; i < 4; i += 2) {
        pairs[i] = (quad){rows[i][0], rows[i + 1][0], rows[i][1], rows[i + 1][1]};
        pairs[i + 1] = (quad){rows[i][2], rows[i + 1][2], rows[i][3], rows[i + 1][3]};
    }
    for (size_t i = 0; i < 2; i++) {
        const quad even = {pairs[i][0], pairs[i][1], pairs[i + 2][0], pairs[i + 2][1]};
        const quad odd = {pairs[i][2], pairs[i][3], pairs[i + 2][2], pairs[i + 2][3]};

        memcpy(to + 2 * i * to_stride, &even, sizeof even);
        memcpy(to + (2 * i + 1) * to_stride, &odd, sizeof odd);
    }
}

/* to[column * to_stride + row] = from[row * from_stride + column] */
static inline void transpose(const float *from, size_t from_stride, size_t n_rows, size_t n_columns,
                             float *to, size_t to_stride)
{
    const size_t whole_rows = n_rows / 4 * 4, whole_columns = n_columns / 4 * 4;

    /* A cache line of each row at a time, since rows far apart may evict each other. */
    for (size_t first = 0; first < whole_columns; first += 16)
        for (size_t row = 0; row < whole_rows; row += 4)
            for (size_t column = first; column < first + 16 && column < whole_columns; column += 4)
                transpose_square(from + row * from_stride + column, from_stride,
                                 to + column * to_stride + row, to_stride);
    for (size_t row = whole_rows; row < n_rows; row++)
        for (size_t column = 0; column < whole_columns; column++)
            to[column * to_stride + row] = from[row * from_stride + column];
    for (size_t column = whole_columns; column < n_columns; column++)
        for (size_t row = 0; row < n_rows; row++)
            to[column * to_stride + row] = from[row * from_stride + column];
}

#endif
