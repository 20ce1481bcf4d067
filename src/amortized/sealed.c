#include "amortized/sealed.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"

/* The checksum is the SHA-256 of the file with this in the checksum's place. */
static const char blank[SW_DIGEST_SIZE] =
    "sha256:0000000000000000000000000000000000000000000000000000000000000000";

enum { DIGEST_LENGTH = SW_DIGEST_SIZE - 1 };

shapwise_status sw_sealed_save(const sw_sealed_format *format, const char *note,
                               const sw_tensor_source *tensors, size_t n_tensors, const char *path,
                               shapwise_error *error)
{
    const sw_metadata_entry metadata[] = {{"format", format->name},
                                          {"format_version", format->version},
                                          {"checksum", blank},
                                          {"description", note}};
    char digest[SW_DIGEST_SIZE];
    sw_buffer bytes = {0};
    shapwise_status status =
        sw_safetensors_write(tensors, n_tensors, metadata, SW_LENGTH(metadata), &bytes, error);

    if (status == SHAPWISE_OK)
        status = sw_digest(bytes.bytes, bytes.size, digest, error);
    if (status == SHAPWISE_OK) {
        memcpy(memmem(bytes.bytes, bytes.size, blank, DIGEST_LENGTH), digest, DIGEST_LENGTH);
        status = sw_file_replace(path, bytes.bytes, bytes.size, error);
    }
    sw_buffer_free(&bytes);
    return status;
}

shapwise_status sw_sealed_damaged(const sw_sealed_format *format, const char *path,
                                  const char *fault, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is damaged (%s); %s", path, fault, format->remedy);
}

static shapwise_status refuse_other(const sw_sealed_format *format, const char *path,
                                    shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID, "%s is not %s, which `shapwise train` writes", path,
                   format->noun);
}

static shapwise_status check_seal(const sw_sealed_format *format, const char *path, sw_sealed *file,
                                  shapwise_error *error)
{
    char digest[SW_DIGEST_SIZE];
    char *place = file->note && file->checksum && strlen(file->checksum) == DIGEST_LENGTH
                      ? memmem(file->bytes.bytes, file->bytes.size, file->checksum, DIGEST_LENGTH)
                      : NULL;

    if (!place)
        return sw_sealed_damaged(format, path, "its metadata is incomplete", error);
    memcpy(place, blank, DIGEST_LENGTH);

    const shapwise_status status = sw_digest(file->bytes.bytes, file->bytes.size, digest, error);

    if (status == SHAPWISE_OK && strcmp(digest, file->checksum) != 0)
        return sw_sealed_damaged(format, path, "its checksum is wrong", error);
    return status;
}

shapwise_status sw_sealed_open(const sw_sealed_format *format, const char *path, sw_sealed *file,
                               shapwise_error *error)
{
    *file = (sw_sealed){0};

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
    if (strcmp(version, format->version) != 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has format version %s, and this shapwise reads version %s; upgrade "
                       "shapwise",
                       path, version, format->version);
    file->note = sw_safetensors_metadata(file->tensors, "description");
    file->checksum = sw_safetensors_metadata(file->tensors, "checksum");
    return check_seal(format, path, file, error);
}

void sw_sealed_close(sw_sealed *file)
{
    sw_safetensors_free(file->tensors);
    sw_buffer_free(&file->bytes);
}
