/* From a row's cells to a network's inputs. */
#ifndef SW_AMORTIZED_ENCODING_H
#define SW_AMORTIZED_ENCODING_H

#include <stdint.h>

#include "base/memory.h"
#include "core/signature.h"

/* Files store these numbers. */
typedef enum {
    SW_INPUT_CLAMP = 0,   /* the cell, kept within `low` and `high`; `centre` if it is missing */
    SW_INPUT_EQUALS = 1,  /* 1 if the cell is `low`, else 0 */
    SW_INPUT_MISSING = 2, /* 1 if the cell is missing, else 0 */
    SW_INPUT_KINDS
} sw_input_kind;

/* An input is (what its kind makes of the cell - centre) * gain. */
typedef struct {
    uint32_t column, kind;
    double low, high, centre, gain;
} sw_input;

/* What training saw of a column. `least` exceeds `most` if it saw no number. */
typedef struct {
    double least, most;
    bool missing;
} sw_seen;

typedef struct {
    size_t n_columns, n_inputs;
    const sw_input *inputs; /* in the order of their columns */
    const sw_seen *seen;    /* [n_columns] */

    /* From sw_encoding_index. A constant or unused column has no input, and never any value. */
    const size_t *first_input; /* [n_columns + 1] */
    size_t n_varying;
} sw_row_encoding;

/* Learns from cells[n_rows][n_columns]. With `ramps` 0, each column is only standardised.
 * Otherwise a category gets a flag, and a number a ramp between each two of its knots (Gorishniy et
 * al., "On Embeddings for Numerical Features in Tabular Deep Learning"). */
shapwise_status sw_encoding_fit(const sw_signature *signature, const double *cells, size_t n_rows,
                                size_t ramps, sw_arena *arena, sw_row_encoding *encoding,
                                shapwise_error *error);

/* Completes an encoding whose inputs are set. */
shapwise_status sw_encoding_index(sw_row_encoding *encoding, sw_arena *arena,
                                  shapwise_error *error);

static inline bool sw_column_varies(const sw_row_encoding *encoding, size_t column)
{
    return encoding->first_input[column + 1] > encoding->first_input[column];
}

/* The surrogate reads the inputs and then the mask. The explainers read the inputs alone. */
static inline size_t sw_encoded_size(const sw_row_encoding *encoding)
{
    return encoding->n_inputs + encoding->n_columns;
}

/* Fills encoded[sw_encoded_size], with zeros for absent columns. A NULL `mask` keeps them all. */
void sw_encode(const sw_row_encoding *encoding, const double *cells, const uint8_t *mask,
               float *encoded);

/* Whether a cell is unlike any that training saw, so that the networks can only guess. */
bool sw_is_unfamiliar(const sw_row_encoding *encoding, size_t column, double cell);

#endif
