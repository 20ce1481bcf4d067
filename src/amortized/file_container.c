/* Writing and verifying a file's format, version and checksum. */
#include "amortized/file_container.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/system/process.h"

/* The checksum is the SHA-256 of the file with this in the checksum's place. */
static const char blank[SW_DIGEST_SIZE] =
    "sha256:0000000000000000000000000000000000000000000000000000000000000000";

enum { DIGEST_LENGTH = SW_DIGEST_SIZE - 1 };

shapwise_status sw_container_save(const sw_container_format *format, const char *description,
                                  const sw_tensor_source *tensors, size_t n_tensors,
                                  const char *path, shapwise_error *error)
{
    const sw_metadata_entry metadata[] = {{"format", format->name},
                                          {"format_version", (char[]){format->version, 0}},
                                          {"checksum", blank},
                                          {"description", description}};
    char digest[SW_DIGEST_SIZE];
    sw_buffer bytes = {0};
    shapwise_status status =
        sw_safetensors_write(tensors, n_tensors, metadata, SW_LENGTH(metadata), &bytes, error);

    if (status == SHAPWISE_OK)
        status = sw_digest(bytes.bytes, bytes.size, digest, error);
    if (status == SHAPWISE_OK) {
        memcpy(sw_find_bytes(bytes.bytes, bytes.size, blank, DIGEST_LENGTH), digest, DIGEST_LENGTH);
        status = sw_file_replace(path, bytes.bytes, bytes.size, error);
    }
    sw_buffer_free(&bytes);
    return status;
}

shapwise_status sw_container_damaged(const sw_container_format *format, const char *path,
                                     const char *fault, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is damaged (%s); %s", path, fault, format->remedy);
}

static shapwise_status refuse_other(const sw_container_format *format, const char *path,
                                    shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is not %s, which training writes", path,
                   format->noun);
}

static shapwise_status verify_checksum(const sw_container_format *format, const char *path,
                                       sw_container *file, shapwise_error *error)
{
    char digest[SW_DIGEST_SIZE];
    char *place =
        file->description && file->checksum && strlen(file->checksum) == DIGEST_LENGTH
            ? sw_find_bytes(file->bytes.bytes, file->bytes.size, file->checksum, DIGEST_LENGTH)
            : NULL;

    if (!place)
        return sw_container_damaged(format, path, "its metadata is incomplete", error);
    memcpy(place, blank, DIGEST_LENGTH);

    const shapwise_status status = sw_digest(file->bytes.bytes, file->bytes.size, digest, error);

    if (status == SHAPWISE_OK && strcmp(digest, file->checksum) != 0)
        return sw_container_damaged(format, path, "its checksum is wrong", error);
    return status;
}

shapwise_status sw_container_open(const sw_container_format *format, const char *path,
                                  sw_container *file, shapwise_error *error)
{
    *file = (sw_container){0};

    shapwise_status status = sw_file_read(path, &file->bytes, error);

    if (status != SHAPWISE_OK)
        return status;
    if (!sw_safetensors_sniff(sw_buffer_text(&file->bytes), file->bytes.size))
        return refuse_other(format, path, error);
    status = sw_safetensors_parse(path, file->bytes.bytes, file->bytes.size, &file->tensors, error);
    if (status != SHAPWISE_OK)
        return status;

    const char *name = sw_safetensors_metadata(file->tensors, "format");
    const char *version = sw_safetensors_metadata(file->tensors, "format_version");

    if (!name || !version || strcmp(name, format->name) != 0)
        return refuse_other(format, path, error);
    if (strlen(version) != 1 || *version < '1' || *version > format->version)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has format version %s, and this shapwise reads up to version %c; "
                       "upgrade shapwise",
                       path, version, format->version);
    file->description = sw_safetensors_metadata(file->tensors, "description");
    file->checksum = sw_safetensors_metadata(file->tensors, "checksum");
    return verify_checksum(format, path, file, error);
}

void sw_container_close(sw_container *file)
{
    sw_safetensors_free(file->tensors);
    sw_buffer_free(&file->bytes);
}
