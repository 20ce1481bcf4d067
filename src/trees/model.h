/* Tree ensembles and linear models as models, and their method. */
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

/* ---- pipeline.c ---- */

/* Puts a model of the source columns around one whose forest has a recipe, and takes that over,
 * also on failure. */
shapwise_status sw_pipeline_create(shapwise_model *inner, shapwise_model **model,
                                   shapwise_error *error);

/* That inner model, or else `model` itself. */
const shapwise_model *sw_behind_pipeline(const shapwise_model *model);

extern const sw_method sw_pipeline_method;

#endif
