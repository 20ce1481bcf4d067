/* Saving and restoring fits. A checkpoint serves only the run and the release that wrote it. */
#ifndef SW_AMORTIZED_CHECKPOINT_H
#define SW_AMORTIZED_CHECKPOINT_H

#include "amortized/fit.h"

enum { SW_SURROGATE_FIT, SW_EXPLAINER_FIT, SW_FITS };

/* `key` is a text that identifies the run. */
shapwise_status sw_checkpoint_save(const sw_fit fits[SW_FITS], const char *key, const char *path,
                                   shapwise_error *error);

/* Overwrites newly created fits. Refuses a checkpoint with another key. */
shapwise_status sw_checkpoint_load(const char *path, const char *key, sw_fit fits[SW_FITS],
                                   shapwise_error *error);

#endif
