#include "base/file.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sw_is_file(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && !S_ISDIR(facts.st_mode);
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

shapwise_status sw_file_read(const char *path, sw_buffer *content, shapwise_error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    shapwise_status status = SHAPWISE_OK;
    char piece[1 << 14];

    if (!file)
        return sw_fail_io(error, "read", path);
    while (!feof(file) && !ferror(file) && !content->failed)
        sw_buffer_add(content, piece, fread(piece, 1, sizeof piece, file));
    if (ferror(file))
        status = sw_fail_io(error, "read", path);
    else if (content->failed)
        status = sw_no_memory(error);
    if (file != stdin)
        (void)fclose(file);
    return status;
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
