#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sw_is_file(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

bool sw_is_folder(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

shapwise_status sw_fail_io(shapwise_error *error, const char *verb, const char *path)
{
    const int code = errno;

    return sw_fail(error, SHAPWISE_IO, "cannot %s %s: %s; %s", verb, path, strerror(code),
                   code == ENOSPC ? "free some space" : "check the path and its permissions");
}

static shapwise_status too_large(const char *path, uint64_t mebibytes, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "%s is over %" PRIu64 " MiB, the limit for such a file; check the path", path,
                   mebibytes);
}

static shapwise_status read_stream(FILE *file, const char *path, uint64_t mebibytes,
                                   sw_buffer *content, shapwise_error *error)
{
    const uint64_t most = mebibytes << 20, before = content->size;
    char piece[1 << 14];
    struct stat facts;

    if (fstat(fileno(file), &facts) != 0)
        return sw_fail_io(error, "read", path);

    /* A pipe ends when its writer does, but a device may never. */
    if (file != stdin && (S_ISCHR(facts.st_mode) || S_ISBLK(facts.st_mode)))
        return sw_fail(error, SHAPWISE_INVALID, "%s is a device, not a file; check the path", path);
    if (S_ISREG(facts.st_mode) && (uint64_t)facts.st_size > most)
        return too_large(path, mebibytes, error);
    while (!feof(file) && !ferror(file) && !content->failed) {
        sw_buffer_add(content, piece, fread(piece, 1, sizeof piece, file));
        if (content->size - before > most)
            return too_large(path, mebibytes, error);
    }
    if (ferror(file))
        return sw_fail_io(error, "read", path);
    return content->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_file_read_at_most(const char *path, uint64_t mebibytes, sw_buffer *content,
                                     shapwise_error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");

    if (!file)
        return sw_fail_io(error, "read", path);

    const shapwise_status status = read_stream(file, path, mebibytes, content, error);

    if (file != stdin)
        (void)fclose(file);
    return status;
}

shapwise_status sw_file_read(const char *path, sw_buffer *content, shapwise_error *error)
{
    return sw_file_read_at_most(path, SW_LARGEST_FILE, content, error);
}

shapwise_status sw_file_replace(const char *path, const void *bytes, size_t size,
                                shapwise_error *error)
{
    static atomic_uint serial;
    sw_buffer draft = {0};
    shapwise_status status = SHAPWISE_OK;

    sw_buffer_printf(&draft, "%s.%ld-%u.tmp", path, (long)getpid(), atomic_fetch_add(&serial, 1));
    if (draft.failed)
        return sw_no_memory(error);

    FILE *file = fopen(draft.bytes, "wbe");

    if (!file || fwrite(bytes, 1, size, file) != size || fflush(file) != 0 ||
        fsync(fileno(file)) != 0 || rename(draft.bytes, path) != 0) {
        status = sw_fail_io(error, "write", path);
        (void)unlink(draft.bytes);
    }
    if (file)
        (void)fclose(file);
    sw_buffer_free(&draft);
    return status;
}
