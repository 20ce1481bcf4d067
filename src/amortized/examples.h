/* The rows that training uses, with the model's scores for them. */
#ifndef SW_AMORTIZED_EXAMPLES_H
#define SW_AMORTIZED_EXAMPLES_H

#include "amortized/fit.h"
#include "amortized/trained.h"

enum { SW_MIN_TRAINING_ROWS = 60, SW_NOVEL_ROWS = 256 };

/* The user's rows are shuffled and cut into these spans, in this order. Mixed rows come last, and
 * belong to `training`. */
typedef struct {
    sw_row_span calibration, validation, training;
    size_t n_given, n_rows, n_columns, n_scores;
    double *cells;     /* [n_rows][n_columns] */
    double *responses; /* [n_given][n_outputs] */
    double *scores;    /* [n_rows][n_scores]: the responses, or an ensemble's bounds */

    /* SW_NOVEL_ROWS mixtures of the held-out rows. A forest often knows the given rows by heart,
     * and so treats them unlike the new rows that it will be asked about. */
    double *novel_cells, *novel_responses;
} sw_examples;

/* Refuses too few rows, and a model whose scores are constant or not finite. */
shapwise_status sw_examples_gather(const sw_predictor *model, const double *cells, size_t n_rows,
                                   const sw_recipe *recipe, const sw_work *work, sw_arena *arena,
                                   sw_examples *examples, shapwise_error *error);

/* Sets the probes by which a model is recognised. Each of their cells comes from a row drawn
 * afresh, so that the file holds nobody's record. */
shapwise_status sw_examples_probe(const sw_examples *examples, const sw_predictor *model,
                                  const sw_work *work, sw_trained *trained, shapwise_error *error);

#endif
