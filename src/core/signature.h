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
    bool unused;               /* no prediction depends on it, so its value is exactly 0 */

    bool derived; /* computed from the earlier column `source`, and part of that one's player */
    size_t source;
} sw_column;

/* Whether each row belongs to just one of a model's outputs. */
typedef enum {
    SW_OUTPUTS_BY_LINK,   /* it does under a softmax, or if the raw scores are probabilities */
    SW_OUTPUTS_EXCLUSIVE, /* it does: they are classes, though one against all, or margins */
    SW_OUTPUTS_SEPARATE   /* it does not: they are labels or targets, though probabilities */
} sw_output_relation;

typedef struct {
    size_t n_columns; /* 0 for a text model */
    const sw_column *columns;
    bool unnamed; /* the model has no column names: ours are made up, and position decides */

    size_t n_outputs;
    const char *const *outputs;
    sw_link link;
    sw_output_relation relation;
    bool two_classes; /* the two outputs are one yes-or-no question, "yes" second */
} sw_signature;

static inline bool sw_outputs_are_exclusive(const sw_signature *signature)
{
    if (signature->relation != SW_OUTPUTS_BY_LINK)
        return signature->relation == SW_OUTPUTS_EXCLUSIVE;
    return signature->two_classes || signature->link == SW_LINK_SOFTMAX ||
           signature->link == SW_LINK_PROBABILITY;
}

#endif
