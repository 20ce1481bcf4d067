#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/system/process.h"

enum { MOST_MARKS = 1 << 12 };

/* Marks of the latest files that were read. Files of rows have a ring of their own, so that a
 * service's many do not push out its model's. */
static struct ring {
    _Atomic uint64_t marks[MOST_MARKS];
    atomic_size_t count;
} row_files, model_files;

/* The size and time tell a file from a later one with the same inode. */
static uint64_t mark_of(sw_file_facts file)
{
    const uint64_t facts[] = {file.volume, file.number, file.size, file.modified};

    return sw_hash(0, facts, sizeof facts);
}

bool sw_file_was_read(sw_file_facts file)
{
    const uint64_t mark = mark_of(file);

    for (size_t i = 0; i < MOST_MARKS; i++)
        if (row_files.marks[i] == mark || model_files.marks[i] == mark)
            return true;
    return false;
}

static void remember(struct ring *ring, sw_file_facts file)
{
    if (file.kind == SW_REGULAR_FILE && file.size > 0 && !sw_file_was_read(file))
        ring->marks[ring->count++ % MOST_MARKS] = mark_of(file);
}

void sw_file_remember_rows(int descriptor)
{
    remember(&row_files, sw_facts_of_descriptor(descriptor));
}

void sw_file_remember_path(const char *path)
{
    remember(&model_files, sw_facts_of_path(path));
}

void shapwise_file_remember(const char *path)
{
    if (path)
        remember(&row_files, sw_facts_of_path(path));
}

bool sw_file_has_format(const char *path, const char *format)
{
    enum { BINARY_START = 128 };
    char start[1 << 16], tag[128];
    const int descriptor = *format && sw_is_file(path) ? sw_open(path, SW_OPEN_READ) : -1;

    if (descriptor < 0)
        return false;

    const int64_t got = sw_read_at(descriptor, start, sizeof start, 0);
    size_t size = 0;

    /* Another program may have respaced JSON Lines, or sorted their keys. */
    for (int64_t at = 0; at < got && (start[0] == '{' || at < BINARY_START); at++)
        if (start[at] != ' ')
            start[size++] = start[at];
    (void)sw_close_descriptor(descriptor);
    (void)snprintf(tag, sizeof tag, "\"format\":\"%s\"", format);
    return sw_find_bytes(start, size, tag, strlen(tag));
}

bool sw_is_file(const char *path)
{
    return sw_facts_of_path(path).kind == SW_REGULAR_FILE;
}

bool sw_is_folder(const char *path)
{
    return sw_facts_of_path(path).kind == SW_FOLDER;
}

/* From the end, since the start of a path may be a drive or a server. */
shapwise_status sw_make_parents(const char *path, shapwise_error *error)
{
    sw_arena arena = {0};
    const size_t size = (size_t)(sw_path_leaf(path) - path);
    char *parent = sw_arena_strndup(&arena, path, size);
    shapwise_status status = parent ? SHAPWISE_OK : sw_no_memory(error);

    if (parent && size > 1 && !sw_is_folder(parent)) {
        parent[size - 1] = '\0';
        status = sw_make_parents(parent, error);
        if (status == SHAPWISE_OK && !sw_make_folder(parent) && errno != EEXIST)
            status = sw_fail_io(error, "create", parent);
    }
    sw_arena_free(&arena);
    return status;
}

shapwise_status sw_fail_io(shapwise_error *error, const char *verb, const char *path)
{
    const int code = errno;

    return sw_fail(error, SHAPWISE_IO, "cannot %s %s: %s; %s", verb, path, strerror(code),
                   sw_means_full(code) ? "free some space" : "check the path and its permissions");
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
    const sw_file_facts facts = sw_facts_of_descriptor(fileno(file));

    if (!facts.kind)
        return sw_fail_io(error, "read", path);
    remember(&model_files, facts);

    /* A pipe ends when its writer does, but a device may never. */
    if (file != stdin && facts.kind == SW_DEVICE)
        return sw_fail(error, SHAPWISE_INVALID, "%s is a device, not a file; check the path", path);
    if (facts.kind == SW_REGULAR_FILE && facts.size > most)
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
    FILE *file = strcmp(path, "-") == 0 ? sw_standard_input() : sw_open_stream(path, SW_OPEN_READ);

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
