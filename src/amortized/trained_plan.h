/* What the options ask of a trained explainer. */
#ifndef SW_AMORTIZED_TRAINED_PLAN_H
#define SW_AMORTIZED_TRAINED_PLAN_H

#include "amortized/bounds_records.h"
#include "amortized/trained_model.h"

typedef struct {
    sw_arena arena;
    const sw_trained_model *model;
    sw_table_players players;

    /* Its request names no estimator if the networks give the values. Its `method` is then whole.
     */
    sw_part_estimation estimation;

    const double *bars; /* for "learned" intervals, [n_outputs][n_columns]; otherwise NULL */
    double level;       /* of the bars */
} sw_trained_plan;

/* Fills an empty plan, or refuses the options. Free its arena even after a failure. */
shapwise_status sw_trained_plan_make(const sw_setup *setup, sw_trained_plan *plan,
                                     shapwise_error *error);

#endif
