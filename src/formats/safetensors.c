/* Safetensors files are read, not mapped: mapped pages would
 * count as memory beside the converted weights, and a file that shrinks would kill the process. */
#include "formats/safetensors.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "core/value.h"

enum {
    LENGTH_SIZE = sizeof(uint64_t),
    MAX_HEADER_SIZE = 100 * 1000 * 1000,
    HALVES_AT_ONCE = 16384
};

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "safetensors items are copied as they are, which needs a little-endian processor"
#endif

#define METADATA_KEY "__metadata__"

struct sw_safetensors {
    sw_arena arena;
    const char *name;
    const uint8_t *bytes; /* NULL if the data comes from `descriptor` */
    int descriptor;
    uint64_t size, modified;

    json_object *header; /* owns the tensors' names, and the metadata */
    size_t n_tensors;
    sw_tensor *tensors; /* sorted by name */
};

/* ---- The header ---- */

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

const char *sw_dtype_name(sw_dtype dtype)
{
    return dtypes[dtype].name;
}

size_t sw_dtype_size(sw_dtype dtype)
{
    return dtypes[dtype].size;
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

static bool read_tensor(const json_object *entry, sw_tensor *tensor)
{
    const char *dtype = sw_json_get_string(entry, "dtype", NULL);
    const json_object *offsets = sw_json_get(entry, "data_offsets");
    uint64_t size;

    if (!dtype || !read_shape(sw_json_get(entry, "shape"), tensor) ||
        sw_json_length(offsets) != 2 || !read_size(offsets, 0, &tensor->offset) ||
        !read_size(offsets, 1, &tensor->end) || tensor->end < tensor->offset)
        return false;
    while (tensor->dtype != SW_DTYPE_OTHER && strcmp(dtypes[tensor->dtype].name, dtype) != 0)
        tensor->dtype++;
    if (tensor->dtype == SW_DTYPE_OTHER)
        return true;
    return !__builtin_mul_overflow(tensor->count, sw_dtype_size(tensor->dtype), &size) &&
           size == tensor->end - tensor->offset;
}

static int compare_places(const void *left, const void *right)
{
    const sw_tensor *a = left, *b = right;

    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const sw_tensor *)left)->name, ((const sw_tensor *)right)->name);
}

/* The tensors must fill the file from `end`, that of the header, on. */
static shapwise_status list_tensors(sw_safetensors *file, uint64_t end, shapwise_error *error)
{
    file->tensors = sw_arena_alloc(&file->arena, (size_t)json_object_object_length(file->header),
                                   sizeof *file->tensors);
    if (!file->tensors)
        return sw_no_memory(error);
    for (sw_json_member at = {0}; sw_json_each(file->header, &at);) {
        if (strcmp(at.key, METADATA_KEY) == 0)
            continue;

        sw_tensor *tensor = &file->tensors[file->n_tensors++];

        if (!read_tensor(at.value, tensor))
            return damaged(file, "type, shape and offsets do not agree for ", at.key, error);
        tensor->name = at.key;
        tensor->offset += end;
        tensor->end += end;
    }
    qsort(file->tensors, file->n_tensors, sizeof *file->tensors, compare_places);
    for (size_t i = 0; i < file->n_tensors; end = file->tensors[i++].end)
        if (file->tensors[i].offset != end)
            return damaged(file, "its tensors overlap or leave a gap", "", error);
    qsort(file->tensors, file->n_tensors, sizeof *file->tensors, compare_names);
    if (end > file->size)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is cut off, at %" PRIu64 " of %" PRIu64
                       " bytes; download or save it again",
                       file->name, file->size, end);
    return end < file->size ? damaged(file, "bytes follow its last tensor", "", error)
                            : SHAPWISE_OK;
}

static shapwise_status parse_header(sw_safetensors *file, const char *json, size_t size,
                                    shapwise_error *error)
{
    const shapwise_status status = sw_json_parse(json, size, &file->header, NULL);

    if (status == SHAPWISE_NO_MEMORY)
        return sw_no_memory(error);
    if (status != SHAPWISE_OK || !json_object_is_type(file->header, json_type_object))
        return damaged(file, "its header is not a JSON object", "", error);
    if (sw_json_repeats_key(json, size, file->header))
        return damaged(file, "its header repeats a name", "", error);
    return list_tensors(file, sizeof(uint64_t) + size, error);
}

const char *sw_safetensors_metadata(const sw_safetensors *file, const char *key)
{
    return sw_json_get_string(sw_json_get(file->header, METADATA_KEY), key, NULL);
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

/* ---- Reading ---- */

static shapwise_status cut_off(const sw_safetensors *file, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is cut off; download or save it again", file->name);
}

static shapwise_status read_bytes(const sw_safetensors *file, uint64_t offset, size_t size,
                                  void *bytes, shapwise_error *error)
{
    if (file->bytes) {
        if (size)
            memcpy(bytes, file->bytes + offset, size);
        return SHAPWISE_OK;
    }

    const int64_t got = sw_read_at(file->descriptor, bytes, size, offset);

    if (got < 0)
        return sw_fail_io(error, "read", file->name);
    return (size_t)got < size ? cut_off(file, error) : SHAPWISE_OK;
}

static uint64_t header_size_of(const void *bytes)
{
    uint64_t size;

    memcpy(&size, bytes, sizeof size);
    return size;
}

bool sw_safetensors_sniff(const void *bytes, size_t size)
{
    return size > LENGTH_SIZE && header_size_of(bytes) <= MAX_HEADER_SIZE &&
           ((const char *)bytes)[LENGTH_SIZE] == '{';
}

static shapwise_status read_header(sw_safetensors *file, shapwise_error *error)
{
    static const char pointer_start[] = "version https://git-lfs";
    char start[sizeof pointer_start] = {0};
    const size_t n_start = file->size < sizeof start ? (size_t)file->size : sizeof start - 1;
    shapwise_status status = read_bytes(file, 0, n_start, start, error);

    if (status != SHAPWISE_OK)
        return status;
    if (strcmp(start, pointer_start) == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is a Git LFS pointer, not the file itself; run `git lfs pull` there",
                       file->name);
    if (n_start <= LENGTH_SIZE)
        return cut_off(file, error);
    if (!sw_safetensors_sniff(start, n_start))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is not a safetensors file; check the path, or download it again",
                       file->name);

    const size_t size = (size_t)header_size_of(start);

    if (size > file->size - LENGTH_SIZE)
        return cut_off(file, error);

    char *json = sw_calloc(size + 1, 1);

    status = json ? read_bytes(file, LENGTH_SIZE, size, json, error) : sw_no_memory(error);
    if (status == SHAPWISE_OK)
        status = parse_header(file, json, size, error);
    sw_free(json);
    return status;
}

static shapwise_status open_descriptor(sw_safetensors *file, shapwise_error *error)
{
    sw_file_facts facts = sw_facts_of_path(file->name);

    if (facts.kind && facts.kind != SW_REGULAR_FILE) /* a pipe might never open */
        return sw_fail(error, SHAPWISE_INVALID, "%s is not a regular file; name a safetensors file",
                       file->name);
    file->descriptor = sw_open(file->name, SW_OPEN_READ);
    if (file->descriptor >= 0)
        facts = sw_facts_of_descriptor(file->descriptor);
    if (file->descriptor < 0 || !facts.kind)
        return sw_fail_io(error, "read", file->name);
    file->size = facts.size;
    file->modified = facts.modified;
    return SHAPWISE_OK;
}

/* Without `bytes`, the name is a path. */
static shapwise_status create(const char *name, const void *bytes, size_t size,
                              sw_safetensors **file, shapwise_error *error)
{
    sw_safetensors *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    *made = (sw_safetensors){.bytes = bytes, .descriptor = -1, .size = size};
    made->name = sw_arena_strdup(&made->arena, name);

    shapwise_status status = !made->name ? sw_no_memory(error)
                             : bytes     ? SHAPWISE_OK
                                         : open_descriptor(made, error);

    if (status == SHAPWISE_OK)
        status = read_header(made, error);
    if (status == SHAPWISE_OK)
        *file = made;
    else
        sw_safetensors_free(made);
    return status;
}

shapwise_status sw_safetensors_open(const char *path, sw_safetensors **file, shapwise_error *error)
{
    return create(path, NULL, 0, file, error);
}

shapwise_status sw_safetensors_parse(const char *name, const void *bytes, size_t size,
                                     sw_safetensors **file, shapwise_error *error)
{
    return create(name, bytes ? bytes : "", size, file, error);
}

void sw_safetensors_free(sw_safetensors *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        (void)sw_close_descriptor(file->descriptor);
    json_object_put(file->header);
    sw_arena_free(&file->arena);
    sw_free(file);
}

shapwise_status sw_safetensors_check_unchanged(const sw_safetensors *file, shapwise_error *error)
{
    if (file->bytes)
        return SHAPWISE_OK;

    const sw_file_facts facts = sw_facts_of_descriptor(file->descriptor);

    if (!facts.kind)
        return sw_fail_io(error, "read", file->name);
    if (facts.size != file->size || facts.modified != file->modified)
        return sw_fail(error, SHAPWISE_IO, "%s was overwritten while in use; load the model again",
                       file->name);
    return SHAPWISE_OK;
}

static float float_from_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

static float float_from_f16(uint16_t half)
{
    const uint32_t magnitude = half & 0x7FFFU;
    float value;

    if (magnitude < 0x400) /* subnormal */
        value = (float)magnitude * 0x1p-24F;
    else if (magnitude < 0x7C00) /* the exponent's bias goes from 15 to 127 */
        value = float_from_bits((magnitude << 13) + ((127U - 15U) << 23));
    else /* infinity or NaN */
        value = float_from_bits((magnitude << 13) | 0x7F800000U);
    return half & 0x8000U ? -value : value;
}

static shapwise_status read_halves(const sw_safetensors *file, const sw_tensor *tensor,
                                   size_t first, size_t count, float *floats, shapwise_error *error)
{
    uint16_t halves[HALVES_AT_ONCE];

    for (size_t done = 0; done < count; done += HALVES_AT_ONCE) {
        const size_t n = sw_min_size(count - done, HALVES_AT_ONCE);
        const shapwise_status status =
            read_bytes(file, tensor->offset + (first + done) * sizeof *halves, n * sizeof *halves,
                       halves, error);

        if (status != SHAPWISE_OK)
            return status;
        for (size_t i = 0; i < n; i++)
            floats[done + i] = tensor->dtype == SW_DTYPE_F16
                                   ? float_from_f16(halves[i])
                                   : float_from_bits((uint32_t)halves[i] << 16);
    }
    return SHAPWISE_OK;
}

shapwise_status sw_safetensors_read_floats(const sw_safetensors *file, const sw_tensor *tensor,
                                           size_t first, size_t count, float *floats,
                                           shapwise_error *error)
{
    if (first > tensor->count || count > tensor->count - first)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s: %.200s has only %zu items; download or save the file again", file->name,
                       tensor->name, tensor->count);
    if (tensor->dtype == SW_DTYPE_F32)
        return read_bytes(file, tensor->offset + first * sizeof *floats, count * sizeof *floats,
                          floats, error);
    if (tensor->dtype == SW_DTYPE_F16 || tensor->dtype == SW_DTYPE_BF16)
        return read_halves(file, tensor, first, count, floats, error);
    return sw_fail(error, SHAPWISE_INVALID, "%s: %.200s holds %s; save it as F32, F16 or BF16",
                   file->name, tensor->name, sw_dtype_name(tensor->dtype));
}

shapwise_status sw_safetensors_read(const sw_safetensors *file, const char *name, sw_dtype dtype,
                                    size_t count, void *items, shapwise_error *error)
{
    const sw_tensor *tensor = sw_safetensors_find(file, name);

    if (!tensor || tensor->dtype != dtype || tensor->count != count)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has no tensor %s of %zu %s items; download or save it again", file->name,
                       name, count, sw_dtype_name(dtype));
    return read_bytes(file, tensor->offset, count * sw_dtype_size(dtype), items, error);
}

/* ---- Writing ---- */

static size_t size_of(const sw_tensor_source *tensor)
{
    size_t size = sw_dtype_size(tensor->dtype);

    for (size_t i = 0; i < tensor->n_dims; i++)
        size *= tensor->shape[i];
    return size;
}

static void describe_tensor(const sw_tensor_source *tensor, size_t offset, sw_builder *json)
{
    sw_open_object(json, tensor->name);
    sw_put_string(json, "dtype", sw_dtype_name(tensor->dtype));
    sw_open_list(json, "shape");
    for (size_t i = 0; i < tensor->n_dims; i++)
        sw_put_count(json, NULL, tensor->shape[i]);
    sw_close(json);
    sw_open_list(json, "data_offsets");
    sw_put_count(json, NULL, offset);
    sw_put_count(json, NULL, offset + size_of(tensor));
    sw_close(json);
    sw_close(json);
}

shapwise_status sw_safetensors_write(const sw_tensor_source *tensors, size_t n_tensors,
                                     const sw_metadata_entry *metadata, size_t n_metadata,
                                     sw_buffer *bytes, shapwise_error *error)
{
    enum { WIDEST_ITEM = 8 };
    const sw_tensor_source **order = sw_calloc(n_tensors, sizeof *order);
    sw_builder json = {.json = true};
    sw_buffer *text = &json.bytes;
    size_t count = 0;

    if (!order)
        return sw_no_memory(error);

    /* Wider types come first, which aligns every tensor without gaps. */
    for (size_t item_size = WIDEST_ITEM; item_size > 0; item_size /= 2)
        for (size_t i = 0; i < n_tensors; i++)
            if (sw_dtype_size(tensors[i].dtype) == item_size)
                order[count++] = &tensors[i];
    sw_open_object(&json, NULL);
    if (n_metadata) {
        sw_open_object(&json, METADATA_KEY);
        for (size_t i = 0; i < n_metadata; i++)
            sw_put_string(&json, metadata[i].key, metadata[i].value);
        sw_close(&json);
    }
    for (size_t i = 0, offset = 0; i < count; offset += size_of(order[i++]))
        describe_tensor(order[i], offset, &json);
    sw_close(&json);
    while (text->size % WIDEST_ITEM && !text->failed)
        sw_buffer_add_char(text, ' ');
    bytes->failed |= text->failed;
    sw_buffer_add(bytes, &(uint64_t){text->size}, LENGTH_SIZE);
    sw_buffer_add(bytes, sw_buffer_text(text), text->size);
    for (size_t i = 0; i < count; i++)
        sw_buffer_add(bytes, order[i]->items, size_of(order[i]));
    sw_buffer_free(text);
    sw_free((void *)order);
    return bytes->failed ? sw_no_memory(error) : SHAPWISE_OK;
}
