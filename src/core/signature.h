/* What a model takes and gives. */
#ifndef SW_CORE_SIGNATURE_H
#define SW_CORE_SIGNATURE_H

#include "core/scale.h"

typedef struct {
    const char *name;
    size_t n_labels;           /* 0 unless the model knows what its codes stand for */
    const char *const *labels; /* by code */
    double unseen;             /* the cell for any other label: NaN, or a code */
    bool categorical;          /* its cells are codes */

    bool derived; /* computed from the earlier column `source`, and part of that one's player */
    size_t source;
} sw_column;

typedef struct {
    size_t n_columns; /* 0 for a text model */
    const sw_column *columns;
    bool unnamed; /* the model has no column names: ours are made up, and position decides */

    size_t n_outputs;
    const char *const *outputs;
    sw_link link;
    bool two_classes; /* the two outputs are one yes-or-no question, "yes" second */
} sw_signature;

#endif
