/* The methods that explain any tree ensemble, and any other table model. */
#ifndef SW_TABULAR_METHODS_H
#define SW_TABULAR_METHODS_H

#include "core/method.h"

/* Exact values of a tree ensemble's sum of leaves: path-dependent, or against a background. */
extern const sw_method sw_exact_tree_method;

/* Sampled values of any model with a predictor, against a background. It takes what no other
 * method does, so it has no `applies`. */
extern const sw_method sw_sampled_table_method;

#endif
