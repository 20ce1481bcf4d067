/* A trained explainer as a model, whose predictor is the surrogate. */
#ifndef SW_AMORTIZED_TRAINED_MODEL_H
#define SW_AMORTIZED_TRAINED_MODEL_H

#include "amortized/trained.h"
#include "core/model.h"

typedef struct {
    sw_trained trained;
    shapwise_model *original; /* NULL unless the caller gave it */
} sw_trained_model;

/* NULL for any other kind of model. */
const sw_trained_model *sw_trained_model_of(const shapwise_model *model);

#endif
