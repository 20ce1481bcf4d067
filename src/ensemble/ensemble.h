/* Several models as one: their mean, with their spread as its interval. */
#ifndef SW_ENSEMBLE_ENSEMBLE_H
#define SW_ENSEMBLE_ENSEMBLE_H

#include "core/method.h"

typedef struct {
    size_t count;
    shapwise_model *models[];
} sw_ensemble;

/* NULL for a model of another kind. */
const sw_ensemble *sw_ensemble_of(const shapwise_model *model);

extern const sw_method sw_ensemble_method;

#endif
