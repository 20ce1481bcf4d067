/* From the option "target" to a model's outputs. */
#ifndef SW_CORE_TARGETS_H
#define SW_CORE_TARGETS_H

#include "core/method.h"

/* The list lives in `arena`. */
shapwise_status sw_choose_targets(const sw_signature *signature, const shapwise_options *options,
                                  sw_arena *arena, sw_targets *targets, shapwise_error *error);

#endif
