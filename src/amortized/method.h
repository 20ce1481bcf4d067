/* Interval Shapley values of table rows. A trained explainer gives them by its networks, or by an
 * estimator on its surrogate. Any other ensemble, under "--interval bounds", gives them by an
 * estimator on its own bounds, with absent cells from a background. */
#ifndef SW_AMORTIZED_METHOD_H
#define SW_AMORTIZED_METHOD_H

#include "amortized/trained.h"
#include "estimators/estimate.h"
#include "tabular/game.h"
#include "tabular/used_players.h"

/* It claims its cases whole, so list it before the other table methods. */
extern const sw_method sw_amortized_method;

/* A trained explainer as a model, whose predictor is the surrogate. */
typedef struct {
    sw_trained trained;
    shapwise_model *original; /* NULL unless the caller gave it */
} sw_trained_model;

/* NULL for any other kind of model. */
const sw_trained_model *sw_trained_model_of(const shapwise_model *model);

/* Adds what the explainer imitates, to a description or a "method". */
void sw_trained_put_origin(const sw_trained *trained, sw_builder *object);

/* What the options ask for. */
typedef struct {
    sw_arena arena;
    const sw_trained *trained;    /* NULL for an ensemble's own bounds */
    const sw_predictor *original; /* the model itself; NULL if an explainer came without it */
    sw_table_players players;
    sw_used_players used; /* who play the games */
    const char *scale;
    const shapwise_value *method; /* an estimator adds to it */

    bool by_networks;
    sw_request request; /* otherwise; with the user's seed */

    bool bounds;       /* whether to explain all parts of a prediction, or only the first */
    bool learned;      /* whether the networks' values get bars */
    double level;      /* of either; NaN for a range */
    size_t error_rank; /* which of the calibration errors is a bar */

    /* Without a trained explainer. */
    sw_bounds ensemble;
    sw_predictor predictor;
    sw_table_game game; /* without its row */
} sw_amortized_plan;

/* The method's `prepare` and `free`. */
shapwise_status sw_amortized_plan_make(const sw_setup *setup, void **state, shapwise_error *error);
void sw_amortized_plan_free(void *state);

#endif
