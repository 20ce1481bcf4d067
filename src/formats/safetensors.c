/* Opens safetensors files and reads their data. Files are read, not mapped: mapped pages would
 * count as memory beside the converted weights, and a file that shrinks would kill the process. */
#include "formats/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "formats/safetensors_file.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum {
    LENGTH_SIZE = sizeof(uint64_t),
    MAX_HEADER_SIZE = 100 * 1000 * 1000,
    HALVES_AT_ONCE = 16384
};

static shapwise_status cut_off(const sw_safetensors *file, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is cut off; download or save it again", file->name);
}

static shapwise_status read_bytes(const sw_safetensors *file, uint64_t offset, size_t size,
                                  void *bytes, shapwise_error *error)
{
    enum { MOST_AT_ONCE = 1 << 30 };

    if (file->bytes && size) {
        memcpy(bytes, file->bytes + offset, size);
        return SHAPWISE_OK;
    }
    for (size_t done = 0; done < size;) {
        const ssize_t got = pread(file->descriptor, (char *)bytes + done,
                                  sw_min_size(size - done, MOST_AT_ONCE), (off_t)(offset + done));

        if (got == 0)
            return cut_off(file, error);
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return sw_fail_io(error, "read", file->name);
    }
    return SHAPWISE_OK;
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

static shapwise_status read_header_size(const sw_safetensors *file, size_t *size,
                                        shapwise_error *error)
{
    static const char pointer_start[] = "version https://git-lfs";
    char start[sizeof pointer_start] = {0};
    const size_t n_start = file->size < sizeof start ? (size_t)file->size : sizeof start - 1;
    const shapwise_status status = read_bytes(file, 0, n_start, start, error);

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
    *size = (size_t)header_size_of(start);
    return *size > file->size - LENGTH_SIZE ? cut_off(file, error) : SHAPWISE_OK;
}

static shapwise_status read_header(sw_safetensors *file, shapwise_error *error)
{
    size_t size = 0;
    shapwise_status status = read_header_size(file, &size, error);

    if (status != SHAPWISE_OK)
        return status;

    char *json = sw_calloc(size + 1, 1);

    status = json ? read_bytes(file, LENGTH_SIZE, size, json, error) : sw_no_memory(error);
    if (status == SHAPWISE_OK)
        status = sw_safetensors_parse_header(file, json, size, error);
    sw_free(json);
    return status;
}

/* Takes over the descriptor of `source`. */
static shapwise_status create(sw_safetensors source, sw_safetensors **file, shapwise_error *error)
{
    sw_safetensors *made = sw_calloc(1, sizeof *made);

    if (!made) {
        if (source.descriptor >= 0)
            (void)close(source.descriptor);
        return sw_no_memory(error);
    }
    *made = source;
    made->name = sw_arena_strdup(&made->arena, source.name);

    const shapwise_status status = made->name ? read_header(made, error) : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        *file = made;
    else
        sw_safetensors_free(made);
    return status;
}

shapwise_status sw_safetensors_open(const char *path, sw_safetensors **file, shapwise_error *error)
{
    struct stat facts;

    if (stat(path, &facts) != 0)
        return sw_fail_io(error, "read", path);
    if (!S_ISREG(facts.st_mode))
        return sw_fail(error, SHAPWISE_INVALID, "%s is not a regular file; name a safetensors file",
                       path);

    const sw_safetensors source = {.name = path,
                                   .descriptor = open(path, O_RDONLY | O_CLOEXEC),
                                   .size = (uint64_t)facts.st_size,
                                   .modified = facts.st_mtim};

    return source.descriptor < 0 ? sw_fail_io(error, "read", path) : create(source, file, error);
}

shapwise_status sw_safetensors_parse(const char *name, const void *bytes, size_t size,
                                     sw_safetensors **file, shapwise_error *error)
{
    return create((sw_safetensors){.name = name, .bytes = bytes, .descriptor = -1, .size = size},
                  file, error);
}

void sw_safetensors_free(sw_safetensors *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        (void)close(file->descriptor);
    json_object_put(file->header);
    sw_arena_free(&file->arena);
    sw_free(file);
}

shapwise_status sw_safetensors_check_unchanged(const sw_safetensors *file, shapwise_error *error)
{
    struct stat facts;

    if (file->bytes)
        return SHAPWISE_OK;
    if (fstat(file->descriptor, &facts) != 0)
        return sw_fail_io(error, "read", file->name);
    if ((uint64_t)facts.st_size != file->size || facts.st_mtim.tv_sec != file->modified.tv_sec ||
        facts.st_mtim.tv_nsec != file->modified.tv_nsec)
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
