/* From the option "target" to a model's outputs. */
#ifndef SW_API_TARGETS_H
#define SW_API_TARGETS_H

#include "api/method.h"

/* The list lives in `arena`. */
shapwise_status sw_choose_targets(const sw_signature *signature, const shapwise_options *options,
                                  sw_arena *arena, sw_targets *targets, shapwise_error *error);

#endif
