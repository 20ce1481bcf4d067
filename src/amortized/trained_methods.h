/* The methods of Interval FastSHAP. Each claims its cases whole, so list them before the other
 * table methods, in this order. */
#ifndef SW_AMORTIZED_TRAINED_METHODS_H
#define SW_AMORTIZED_TRAINED_METHODS_H

#include "core/method.h"

/* Any model from shapwise_model_load_trained. */
extern const sw_method sw_trained_method;

/* "--interval bounds" on any other table model. */
extern const sw_method sw_bounds_method;

#endif
