/* A trained explainer: all that its file holds. docs/trained-explainers.md describes both. */
#ifndef SW_AMORTIZED_TRAINED_H
#define SW_AMORTIZED_TRAINED_H

#include "amortized/encoding.h"
#include "amortized/heads.h"
#include "amortized/network.h"

enum { SW_MAX_EXPLAINERS = 2 };

/* Start from `{0}`. */
typedef struct {
    sw_arena arena;
    const char *id; /* the file's checksum, once loaded */

    /* The model that was imitated. Its link here leads from the surrogate's scores. */
    const char *model_name, *model_id;
    sw_signature signature;
    bool raw_is_response; /* the model's own link changes nothing */
    size_t n_probes;
    const double *probe_cells;     /* [n_probes][n_columns] */
    const double *probe_responses; /* [n_probes][n_outputs] */

    /* The prediction interval, if the heads have two vectors. */
    bool range;
    double level;

    sw_row_encoding encoding;
    sw_heads heads;
    sw_network surrogate;

    /* Their outputs, joined, are [vector][output][column]. */
    size_t n_explainers;
    sw_network explainers[SW_MAX_EXPLAINERS];
    const double *base; /* [sw_score_count]: the surrogate's scores when all columns are absent */

    size_t n_calibration;
    const float *errors; /* [n_outputs][n_columns][n_calibration], ascending */

    const shapwise_value *report; /* how the training went */
    const char *warning;          /* NULL, or why it is too poor to use */
} sw_trained;

void sw_trained_free(sw_trained *trained);

/* Sets `base`, once the surrogate is final. */
shapwise_status sw_trained_set_base(sw_trained *trained, shapwise_error *error);

/* Fills scores[n_rows][sw_score_count] and, unless it is NULL,
 * values[n_rows][sw_score_count][n_columns], which add up to each score less its base. */
shapwise_status sw_trained_explain(const sw_trained *trained, const double *cells, size_t n_rows,
                                   const sw_work *work, double *scores, double *values,
                                   shapwise_error *error);

/* Which of the sorted errors bounds a new row's with probability `level` (split conformal
 * prediction), from 0. It is `n_calibration` or more if the rows are too few. */
size_t sw_conformal_rank(size_t n_calibration, double level);

static inline double sw_trained_error(const sw_trained *trained, size_t output, size_t column,
                                      size_t rank)
{
    const size_t list = output * trained->signature.n_columns + column;

    return trained->errors[list * trained->n_calibration + rank];
}

#endif
