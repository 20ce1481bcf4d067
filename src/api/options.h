/* Copying options, and checking them against a model. */
#ifndef SW_API_OPTIONS_H
#define SW_API_OPTIONS_H

#include "core/options.h"
#include "core/signature.h"

/* `options` may be NULL. Free the copy with shapwise_options_free. */
shapwise_status sw_options_copy(const shapwise_options *options, shapwise_options **copy,
                                shapwise_error *error);

/* Refuses a table's option for a text model, and the reverse. */
shapwise_status sw_options_check_kind(const shapwise_options *options,
                                      const sw_signature *signature, shapwise_error *error);

#endif
