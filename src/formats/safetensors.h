/* Reading and writing safetensors files: named little-endian arrays, and text metadata. */
#ifndef SW_FORMATS_SAFETENSORS_H
#define SW_FORMATS_SAFETENSORS_H

#include "base/memory.h"

typedef enum {
    SW_DTYPE_F64,
    SW_DTYPE_F32,
    SW_DTYPE_F16,
    SW_DTYPE_BF16,
    SW_DTYPE_I64,
    SW_DTYPE_I32,
    SW_DTYPE_I16,
    SW_DTYPE_I8,
    SW_DTYPE_U64,
    SW_DTYPE_U32,
    SW_DTYPE_U16,
    SW_DTYPE_U8,
    SW_DTYPE_BOOL,
    SW_DTYPE_OTHER /* listed, but not readable: 8-bit floats, for example */
} sw_dtype;

enum { SW_TENSOR_MAX_DIMS = 8 };

typedef struct {
    const char *name;
    sw_dtype dtype;
    size_t n_dims; /* 0 for a scalar */
    size_t shape[SW_TENSOR_MAX_DIMS];
    size_t count;         /* the product of `shape`; the file holds this many items */
    uint64_t offset, end; /* of its bytes, in the file */
} sw_tensor;

/* The format's name for it, such as "F32". */
const char *sw_dtype_name(sw_dtype dtype);

/* Bytes an item; 0 for SW_DTYPE_OTHER. */
size_t sw_dtype_size(sw_dtype dtype);

/* ---- Reading. Threads may share an open file. Messages name it. ---- */

typedef struct sw_safetensors sw_safetensors;

/* Whether a file's first bytes (9 are enough) look like this format's. */
bool sw_safetensors_sniff(const void *bytes, size_t size);

/* Reads and checks the header: the tensors fill the file exactly. Their data is read on demand. */
shapwise_status sw_safetensors_open(const char *path, sw_safetensors **file, shapwise_error *error);

/* The same for `bytes`, which need no alignment and must outlive `file`. */
shapwise_status sw_safetensors_parse(const char *name, const void *bytes, size_t size,
                                     sw_safetensors **file, shapwise_error *error);
void sw_safetensors_free(sw_safetensors *file);

/* Fails if the open file has been written to since. Deleting or replacing it does no harm. */
shapwise_status sw_safetensors_check_unchanged(const sw_safetensors *file, shapwise_error *error);

/* These give NULL for what is absent. Their results live as long as `file`. */
const char *sw_safetensors_metadata(const sw_safetensors *file, const char *key);
const sw_tensor *sw_safetensors_find(const sw_safetensors *file, const char *name);
const sw_tensor *sw_safetensors_at(const sw_safetensors *file, size_t number); /* by name */

/* Converts `count` items of an F32, F16 or BF16 tensor, starting at item `first`. */
shapwise_status sw_safetensors_read_floats(const sw_safetensors *file, const sw_tensor *tensor,
                                           size_t first, size_t count, float *floats,
                                           shapwise_error *error);

/* Copies a tensor's items unconverted. Fails unless it exists, with this type and `count` items. */
shapwise_status sw_safetensors_read(const sw_safetensors *file, const char *name, sw_dtype dtype,
                                    size_t count, void *items, shapwise_error *error);

/* ---- Writing ---- */

typedef struct {
    const char *name;
    sw_dtype dtype;
    size_t n_dims;
    size_t shape[SW_TENSOR_MAX_DIMS];
    const void *items;
} sw_tensor_source;

typedef struct {
    const char *key, *value;
} sw_metadata_entry;

/* Appends a whole file to `bytes`; the same arguments give the same bytes. Names and keys must be
 * distinct. Every tensor is aligned to its item size. */
shapwise_status sw_safetensors_write(const sw_tensor_source *tensors, size_t n_tensors,
                                     const sw_metadata_entry *metadata, size_t n_metadata,
                                     sw_buffer *bytes, shapwise_error *error);

#endif
