/* Safetensors files with a format, a version and a checksum: explainers, and their checkpoints. */
#ifndef SW_AMORTIZED_SEALED_H
#define SW_AMORTIZED_SEALED_H

#include "formats/safetensors.h"

typedef struct {
    const char *name, *version; /* the metadata "format" and "format_version" */
    const char *noun, *remedy;  /* for messages: what it is, and what to do if it is damaged */
} sw_sealed_format;

/* Replaces the file in one step. `note` is the metadata "description". */
shapwise_status sw_sealed_save(const sw_sealed_format *format, const char *note,
                               const sw_tensor_source *tensors, size_t n_tensors, const char *path,
                               shapwise_error *error);

typedef struct {
    sw_buffer bytes;
    sw_safetensors *tensors;
    const char *note, *checksum;
} sw_sealed;

/* Refuses another format or version, and a wrong checksum. Close it even after a failure. */
shapwise_status sw_sealed_open(const sw_sealed_format *format, const char *path, sw_sealed *file,
                               shapwise_error *error);
void sw_sealed_close(sw_sealed *file);

/* Fails with "PATH is damaged (`fault`); REMEDY". */
shapwise_status sw_sealed_damaged(const sw_sealed_format *format, const char *path,
                                  const char *fault, shapwise_error *error);

#endif
