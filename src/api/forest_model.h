/* Tree ensembles as models. */
#ifndef SW_API_FOREST_MODEL_H
#define SW_API_FOREST_MODEL_H

#include "api/model.h"
#include "trees/forest.h"

/* NULL for another kind of model. */
const sw_forest *sw_forest_of(const shapwise_model *model);

#endif
