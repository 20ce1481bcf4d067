/* Saving and restoring fits. A checkpoint serves only the run and the release that wrote it. */
#ifndef SW_AMORTIZED_CHECKPOINT_H
#define SW_AMORTIZED_CHECKPOINT_H

#include "amortized/fit.h"

enum { SW_SURROGATE_FIT, SW_EXPLAINER_FIT, SW_FITS };

/* Sets `path` to the checkpoint of `output`, or to NULL where that is a pipe or a device. Refuses
 * a file in its place that is no checkpoint. */
shapwise_status sw_checkpoint_name(const char *output, sw_arena *arena, const char **path,
                                   shapwise_error *error);

/* These two do nothing for a NULL `path`. */
void sw_checkpoint_remove(const char *path);

/* `key` is a text that identifies the run. */
shapwise_status sw_checkpoint_save(const sw_fit fits[SW_FITS], const char *key, const char *path,
                                   shapwise_error *error);

/* Overwrites newly created fits. Refuses a checkpoint with another key. */
shapwise_status sw_checkpoint_load(const char *path, const char *key, sw_fit fits[SW_FITS],
                                   shapwise_error *error);

#endif
