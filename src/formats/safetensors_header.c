/* Checks a safetensors header, and lists its tensors. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/safetensors_file.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [SW_DTYPE_F64] = {"F64", 8},   [SW_DTYPE_F32] = {"F32", 4},
    [SW_DTYPE_F16] = {"F16", 2},   [SW_DTYPE_BF16] = {"BF16", 2},
    [SW_DTYPE_I64] = {"I64", 8},   [SW_DTYPE_I32] = {"I32", 4},
    [SW_DTYPE_I16] = {"I16", 2},   [SW_DTYPE_I8] = {"I8", 1},
    [SW_DTYPE_U64] = {"U64", 8},   [SW_DTYPE_U32] = {"U32", 4},
    [SW_DTYPE_U16] = {"U16", 2},   [SW_DTYPE_U8] = {"U8", 1},
    [SW_DTYPE_BOOL] = {"BOOL", 1}, [SW_DTYPE_OTHER] = {"an unsupported type", 0},
};

/* A tensor's bytes, counted from the end of the header. */
typedef struct {
    uint64_t begin, end;
} extent;

const char *sw_dtype_name(sw_dtype dtype)
{
    return dtypes[dtype].name;
}

size_t sw_dtype_size(sw_dtype dtype)
{
    return dtypes[dtype].size;
}

static sw_dtype dtype_named(const char *name)
{
    sw_dtype dtype = SW_DTYPE_F64;

    while (dtype != SW_DTYPE_OTHER && strcmp(dtypes[dtype].name, name) != 0)
        dtype++;
    return dtype;
}

static shapwise_status damaged(const sw_safetensors *file, const char *fault, const char *tensor,
                               shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is damaged: %s%.200s; download or save it again",
                   file->name, fault, tensor);
}

static bool read_size(const json_object *array, size_t index, uint64_t *size)
{
    const json_object *item = json_object_array_get_idx(array, index);

    *size = (uint64_t)json_object_get_int64(item);
    return json_object_is_type(item, json_type_int) && *size < PTRDIFF_MAX;
}

static bool read_shape(const json_object *shape, sw_tensor *tensor)
{
    tensor->n_dims = sw_json_length(shape);
    tensor->count = 1;
    if (!json_object_is_type(shape, json_type_array) || tensor->n_dims > SW_TENSOR_MAX_DIMS)
        return false;
    for (size_t i = 0; i < tensor->n_dims; i++) {
        uint64_t length;

        if (!read_size(shape, i, &length) ||
            __builtin_mul_overflow(tensor->count, length, &tensor->count))
            return false;
        tensor->shape[i] = (size_t)length;
    }
    return true;
}

static bool read_tensor(const json_object *entry, sw_tensor *tensor, extent *place)
{
    const char *dtype = sw_json_get_string(entry, "dtype", NULL);
    const json_object *offsets = sw_json_get(entry, "data_offsets");
    uint64_t size;

    if (!dtype || !read_shape(sw_json_get(entry, "shape"), tensor) ||
        sw_json_length(offsets) != 2 || !read_size(offsets, 0, &place->begin) ||
        !read_size(offsets, 1, &place->end) || place->end < place->begin)
        return false;
    tensor->dtype = dtype_named(dtype);
    if (tensor->dtype == SW_DTYPE_OTHER)
        return true;
    return !__builtin_mul_overflow(tensor->count, sw_dtype_size(tensor->dtype), &size) &&
           size == place->end - place->begin;
}

static int compare_extents(const void *left, const void *right)
{
    const extent *a = left, *b = right;

    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const sw_tensor *)left)->name, ((const sw_tensor *)right)->name);
}

static shapwise_status check_extents(const sw_safetensors *file, extent *places,
                                     uint64_t data_start, shapwise_error *error)
{
    uint64_t end = 0;

    qsort(places, file->n_tensors, sizeof *places, compare_extents);
    for (size_t i = 0; i < file->n_tensors; i++) {
        if (places[i].begin != end)
            return damaged(file, "its tensors overlap or leave a gap", "", error);
        end = places[i].end;
    }
    if (data_start + end > file->size)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is cut off, at %" PRIu64 " of %" PRIu64
                       " bytes; download or save it again",
                       file->name, file->size, data_start + end);
    if (data_start + end < file->size)
        return damaged(file, "bytes follow its last tensor", "", error);
    return SHAPWISE_OK;
}

static shapwise_status list_tensors(sw_safetensors *file, size_t n_keys, uint64_t data_start,
                                    shapwise_error *error)
{
    extent *places = sw_arena_alloc(&file->arena, n_keys, sizeof *places);

    file->tensors = sw_arena_alloc(&file->arena, n_keys, sizeof *file->tensors);
    if (file->arena.failed)
        return sw_no_memory(error);
    for (sw_json_member at = {0}; sw_json_each(file->header, &at);) {
        const char *name = at.key;
        sw_tensor *tensor = &file->tensors[file->n_tensors];
        extent *place = &places[file->n_tensors];

        if (strcmp(name, SW_METADATA_KEY) == 0)
            continue;
        if (!read_tensor(at.value, tensor, place))
            return damaged(file, "type, shape and offsets do not agree for ", name, error);
        tensor->name = name;
        tensor->offset = data_start + place->begin;
        file->n_tensors++;
    }
    qsort(file->tensors, file->n_tensors, sizeof *file->tensors, compare_names);
    return check_extents(file, places, data_start, error);
}

shapwise_status sw_safetensors_parse_header(sw_safetensors *file, const char *json, size_t size,
                                            shapwise_error *error)
{
    const shapwise_status status = sw_json_parse(json, size, &file->header, NULL);

    if (status == SHAPWISE_NO_MEMORY)
        return sw_no_memory(error);
    if (status != SHAPWISE_OK || !json_object_is_type(file->header, json_type_object))
        return damaged(file, "its header is not a JSON object", "", error);

    const size_t n_keys = (size_t)json_object_object_length(file->header);

    if (sw_json_repeats_key(json, size, file->header))
        return damaged(file, "its header repeats a name", "", error);
    return list_tensors(file, n_keys, sizeof(uint64_t) + size, error);
}

const char *sw_safetensors_metadata(const sw_safetensors *file, const char *key)
{
    return sw_json_get_string(sw_json_get(file->header, SW_METADATA_KEY), key, NULL);
}

const sw_tensor *sw_safetensors_find(const sw_safetensors *file, const char *name)
{
    const sw_tensor wanted = {.name = name};

    return bsearch(&wanted, file->tensors, file->n_tensors, sizeof wanted, compare_names);
}

const sw_tensor *sw_safetensors_at(const sw_safetensors *file, size_t number)
{
    return number < file->n_tensors ? &file->tensors[number] : NULL;
}
