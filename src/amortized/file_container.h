/* Safetensors files with a format, a version and a checksum: explainers, and their checkpoints. */
#ifndef SW_AMORTIZED_FILE_CONTAINER_H
#define SW_AMORTIZED_FILE_CONTAINER_H

#include "formats/safetensors.h"

typedef struct {
    const char *name;          /* the metadata "format" */
    char version;              /* a digit: it is written, and those from '1' up to it are read */
    const char *noun, *remedy; /* for messages: what it is, and what to do if it is damaged */
} sw_container_format;

/* Replaces the file in one step. */
shapwise_status sw_container_save(const sw_container_format *format, const char *description,
                                  const sw_tensor_source *tensors, size_t n_tensors,
                                  const char *path, shapwise_error *error);

typedef struct {
    sw_buffer bytes;
    sw_safetensors *tensors;
    const char *description, *checksum;
} sw_container;

/* Refuses another format, a later version, and a wrong checksum. Close it even after a failure. */
shapwise_status sw_container_open(const sw_container_format *format, const char *path,
                                  sw_container *file, shapwise_error *error);
void sw_container_close(sw_container *file);

/* Fails with "PATH is damaged (`fault`); REMEDY". */
shapwise_status sw_container_damaged(const sw_container_format *format, const char *path,
                                     const char *fault, shapwise_error *error);

#endif
