/* An ensemble's prediction as an interval (Napolitano, Vaiani and Cagliero, "Learning Confidence
 * Intervals for Feature Importance: A Fast Shapley-based Approach"). */
#ifndef SW_AMORTIZED_BOUNDS_H
#define SW_AMORTIZED_BOUNDS_H

#include "core/signature.h"

/* An interval's scores are [SW_PARTS][n_outputs]. A plain prediction has the first part only. */
typedef enum { SW_MIDDLE, SW_LOWER, SW_UPPER, SW_PARTS } sw_interval_part;

typedef struct {
    const sw_predictor *ensemble;
    bool range;      /* the members' least and greatest, in place of a t-interval */
    double critical; /* Student's t */
    sw_signature signature;
} sw_bounds;

/* Requires at least two members. */
sw_bounds sw_bounds_of(const sw_predictor *ensemble, bool range, double level);

/* A predictor of all parts, with the identity link. It borrows `bounds`. */
sw_predictor sw_bounds_predictor(const sw_bounds *bounds);

static inline bool sw_raw_is_response(sw_link link)
{
    return link == SW_LINK_IDENTITY || link == SW_LINK_PROBABILITY;
}

/* Fills responses[n_rows][n_outputs]: the predictor's scores, through its link. */
shapwise_status sw_predict_responses(const sw_predictor *predictor, const double *cells,
                                     size_t n_rows, const sw_work *work, double *responses,
                                     shapwise_error *error);

#endif
