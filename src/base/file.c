#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"

/* Marks of the latest files that were read. */
static _Atomic uint64_t inputs[1 << 12];
static atomic_size_t n_inputs;

/* The size and time tell a file from a later one with the same inode. */
static uint64_t mark_of(const struct stat *file)
{
    const uint64_t facts[] = {file->st_dev, file->st_ino, (uint64_t)file->st_size,
                              (uint64_t)file->st_mtim.tv_sec, (uint64_t)file->st_mtim.tv_nsec};

    return sw_hash(0, facts, sizeof facts);
}

bool sw_file_was_read(const struct stat *file)
{
    const uint64_t mark = mark_of(file);

    for (size_t i = 0; i < SW_LENGTH(inputs) && i < n_inputs; i++)
        if (inputs[i] == mark)
            return true;
    return false;
}

static void remember(const struct stat *file)
{
    if (S_ISREG(file->st_mode) && !sw_file_was_read(file))
        inputs[n_inputs++ % SW_LENGTH(inputs)] = mark_of(file);
}

void sw_file_remember(int descriptor)
{
    struct stat facts;

    if (fstat(descriptor, &facts) == 0)
        remember(&facts);
}

void sw_file_remember_path(const char *path)
{
    struct stat facts;

    if (stat(path, &facts) == 0)
        remember(&facts);
}

int sw_open(const char *path, int flags, mode_t permissions)
{
    const int first = open(path, flags | O_CLOEXEC, permissions);

    if (first < 0 || first > STDERR_FILENO)
        return first;

    const int moved = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    (void)close(first);
    return moved;
}

bool sw_file_has_format(const char *path, const char *format)
{
    char start[128], tag[sizeof start];
    const int descriptor = *format && sw_is_file(path) ? sw_open(path, O_RDONLY, 0) : -1;

    if (descriptor < 0)
        return false;

    const ssize_t size = read(descriptor, start, sizeof start);

    (void)close(descriptor);
    (void)snprintf(tag, sizeof tag, "{\"format\": \"%s\"", format);
    return size > 0 && memmem(start, (size_t)size, tag, strlen(tag));
}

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
    const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;

    return sw_fail(error, SHAPWISE_IO, "cannot %s %s: %s; %s", verb, path, strerror(code),
                   full ? "free some space" : "check the path and its permissions");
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
    remember(&facts);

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
