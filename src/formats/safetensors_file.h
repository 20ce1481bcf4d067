/* An open safetensors file, as its header's parser and its reader share it. */
#ifndef SW_FORMATS_SAFETENSORS_FILE_H
#define SW_FORMATS_SAFETENSORS_FILE_H

#include <time.h>

#include "base/json_read.h"
#include "formats/safetensors.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "safetensors items are copied as they are, which needs a little-endian processor"
#endif

#define SW_METADATA_KEY "__metadata__"

struct sw_safetensors {
    sw_arena arena;
    const char *name;
    const uint8_t *bytes; /* NULL if the data comes from `descriptor` */
    int descriptor;
    uint64_t size;
    struct timespec modified;

    json_object *header; /* owns the tensors' names, and the metadata */
    size_t n_tensors;
    sw_tensor *tensors; /* sorted by name */
};

/* Fills in `header` and the tensors from the header's JSON, which the data follows. */
shapwise_status sw_safetensors_parse_header(sw_safetensors *file, const char *json, size_t size,
                                            shapwise_error *error);

#endif
