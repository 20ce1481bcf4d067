#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"

enum { MOST_MARKS = 1 << 12 };

/* Marks of the latest files that were read. Files of rows have a ring of their own, so that a
 * service's many do not push out its model's. */
static struct ring {
    _Atomic uint64_t marks[MOST_MARKS];
    atomic_size_t count;
} row_files, model_files;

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

    for (size_t i = 0; i < MOST_MARKS; i++)
        if (row_files.marks[i] == mark || model_files.marks[i] == mark)
            return true;
    return false;
}

static void remember(struct ring *ring, const struct stat *file)
{
    if (S_ISREG(file->st_mode) && file->st_size > 0 && !sw_file_was_read(file))
        ring->marks[ring->count++ % MOST_MARKS] = mark_of(file);
}

void sw_file_remember_rows(int descriptor)
{
    struct stat facts;

    if (fstat(descriptor, &facts) == 0)
        remember(&row_files, &facts);
}

void sw_file_remember_path(const char *path)
{
    struct stat facts;

    if (stat(path, &facts) == 0)
        remember(&model_files, &facts);
}

void shapwise_file_remember(const char *path)
{
    struct stat facts;

    if (path && stat(path, &facts) == 0)
        remember(&row_files, &facts);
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
    enum { BINARY_START = 128 };
    char start[1 << 16], tag[128];
    const int descriptor = *format && sw_is_file(path) ? sw_open(path, O_RDONLY, 0) : -1;

    if (descriptor < 0)
        return false;

    const ssize_t got = read(descriptor, start, sizeof start);
    size_t size = 0;

    /* Another program may have respaced JSON Lines, or sorted their keys. */
    for (ssize_t at = 0; at < got && (start[0] == '{' || at < BINARY_START); at++)
        if (start[at] != ' ')
            start[size++] = start[at];
    (void)close(descriptor);
    (void)snprintf(tag, sizeof tag, "\"format\":\"%s\"", format);
    return memmem(start, size, tag, strlen(tag));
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
    remember(&model_files, &facts);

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
