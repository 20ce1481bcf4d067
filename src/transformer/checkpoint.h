/* A checkpoint's tensors, in one safetensors file or in shards. */
#ifndef SW_TRANSFORMER_CHECKPOINT_H
#define SW_TRANSFORMER_CHECKPOINT_H

#include "formats/safetensors.h"

enum { SW_MAX_SHARDS = 512 };

/* Start from `{0}`. */
typedef struct {
    size_t n_files;
    const char *paths[SW_MAX_SHARDS + 1]; /* sorted */
    sw_safetensors *files[SW_MAX_SHARDS + 1];
} sw_checkpoint;

typedef struct {
    const sw_safetensors *file;
    const sw_tensor *tensor; /* NULL if there is none */
} sw_stored_tensor;

/* The paths go in `arena`. Close the checkpoint even after a failure. */
shapwise_status sw_checkpoint_open(const char *folder, sw_arena *arena, sw_checkpoint *checkpoint,
                                   shapwise_error *error);
void sw_checkpoint_close(sw_checkpoint *checkpoint);

/* Fails if a file has been written to since it was opened. */
shapwise_status sw_checkpoint_check_unchanged(const sw_checkpoint *checkpoint,
                                              shapwise_error *error);

/* Finds a module's "weight" or "bias", with or without `prefix`, or as "gamma" or "beta". */
sw_stored_tensor sw_checkpoint_find(const sw_checkpoint *checkpoint, const char *prefix,
                                    const char *module, const char *parameter);

#endif
