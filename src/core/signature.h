/* What a model takes and gives. */
#ifndef SW_CORE_SIGNATURE_H
#define SW_CORE_SIGNATURE_H

#include "base/memory.h"
#include "base/pool.h"
#include "core/scale.h"

typedef struct {
    const char *name;
    size_t n_labels;           /* 0 unless the model knows what its codes stand for */
    const char *const *labels; /* by code */
    double unseen;             /* the cell for any other label: NaN, or a code */
    bool categorical;          /* its cells are codes */
    bool unused;               /* no prediction depends on it, so its value is exactly 0 */
    bool offset;               /* added to a raw score; found by name, even among unnamed ones */
    bool derived;              /* computed from the earlier column `source`, and of its player */

    /* A cell is sw_label_hash of its label, and never missing. The model keeps no labels, but the
     * hashes of some, or of all that it has seen. */
    bool hashed, knows_all;
    size_t n_hashes;
    const double *hashes; /* sorted */

    size_t source;
} sw_column;

typedef struct {
    size_t n_columns; /* 0 for a text model */
    const sw_column *columns;
    bool unnamed; /* the model has no column names: ours are made up, and position decides */

    size_t n_outputs;
    const char *const *outputs;
    sw_link link;
    shapwise_relation relation;
    bool two_classes; /* the two outputs are one yes-or-no question, "yes" second */

    /* A tuned threshold: the second class is predicted when its raw score reaches `cut`. */
    bool has_cut;
    double cut;
} sw_signature;

static inline bool sw_outputs_are_exclusive(const sw_signature *signature)
{
    if (signature->relation != SHAPWISE_OUTPUTS_BY_LINK)
        return signature->relation == SHAPWISE_OUTPUTS_EXCLUSIVE;
    return signature->two_classes || signature->link == SW_LINK_SOFTMAX ||
           signature->link == SW_LINK_PROBABILITY;
}

/* Scores cells[n_rows][n_columns]. Call it from the caller's own thread; it spreads the work. */
typedef shapwise_status (*sw_score_rows_fn)(const void *context, const double *cells, size_t n_rows,
                                            const sw_work *work, double *scores,
                                            shapwise_error *error);

struct sw_groups;
struct sw_walker;

/* A table model seen from outside: rows in, raw scores out. */
typedef struct {
    const sw_signature *signature;
    sw_score_rows_fn score; /* raw[n_rows][n_outputs] */

    /* Bagged trees or retrained models, whose responses average to the model's. 0 otherwise. */
    size_t n_members;
    sw_score_rows_fn score_members; /* responses[n_rows][n_members][n_outputs] */
    const void *context;
    bool native;   /* it is our own code, so pool threads may call it, several at once */
    bool additive; /* its raw scores are a sum of parts, such as leaves, with exact values */

    /* NULL, or makes a walker (tabular/game.h) in `arena`; that is NULL if it would be no faster.
     */
    const struct sw_walker *(*walker)(const void *context, const struct sw_groups *groups,
                                      sw_arena *arena);
} sw_predictor;

#endif
