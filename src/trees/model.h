/* Tree ensembles as models, and their method. */
#ifndef SW_TREES_MODEL_H
#define SW_TREES_MODEL_H

#include "core/method.h"
#include "trees/forest/forest.h"

/* Makes a model of `forest`, and takes that over, also on failure. */
shapwise_status sw_forest_model_create(const char *name, sw_forest *forest, shapwise_model **model,
                                       shapwise_error *error);

/* NULL for another kind of model. */
const sw_forest *sw_forest_of(const shapwise_model *model);

/* Exact values of a forest's sum of leaves: path-dependent, or against a background. */
extern const sw_method sw_exact_tree_method;

#endif
