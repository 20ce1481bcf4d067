/* A table model seen from outside: rows in, raw scores out. */
#ifndef SW_CORE_PREDICTOR_H
#define SW_CORE_PREDICTOR_H

#include "base/pool.h"
#include "core/signature.h"

/* Scores cells[n_rows][n_columns]. Call it from the caller's own thread; it spreads the work. */
typedef shapwise_status (*sw_score_rows_fn)(const void *context, const double *cells, size_t n_rows,
                                            const sw_work *work, double *scores,
                                            shapwise_error *error);

typedef struct {
    const sw_signature *signature;
    sw_score_rows_fn score; /* raw[n_rows][n_outputs] */

    /* Bagged trees or retrained models, whose responses average to the model's. 0 otherwise. */
    size_t n_members;
    sw_score_rows_fn score_members; /* responses[n_rows][n_members][n_outputs] */
    const void *context;
    bool native;   /* it is our own code, so pool threads may call it, several at once */
    bool additive; /* its raw scores are a sum of parts, such as leaves, with exact values */
} sw_predictor;

#endif
