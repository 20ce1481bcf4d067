#include "base/system/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system/posix/posix.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

_Static_assert(SW_PATH_SIZE >= PATH_MAX, "realpath needs the room");

enum { MOST_AT_ONCE = 1 << 30 }; /* macOS refuses 2 GiB */

bool sw_means_full(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EFBIG;
}

/* ---- What is there ---- */

static sw_file_kind kind_of(mode_t mode)
{
    return S_ISREG(mode)                    ? SW_REGULAR_FILE
           : S_ISDIR(mode)                  ? SW_FOLDER
           : S_ISLNK(mode)                  ? SW_LINK
           : S_ISCHR(mode) || S_ISBLK(mode) ? SW_DEVICE
                                            : SW_PIPE;
}

static sw_file_facts facts_of(const struct stat *found)
{
    return (sw_file_facts){.kind = kind_of(found->st_mode),
                           .read_only = !(found->st_mode & 0222),
                           .volume = (uint64_t)found->st_dev,
                           .number = found->st_ino,
                           .n_names = found->st_nlink,
                           .size = (uint64_t)found->st_size,
                           .modified = (uint64_t)found->st_mtim.tv_sec * 1000000000 +
                                       (uint64_t)found->st_mtim.tv_nsec};
}

sw_file_facts sw_facts_of_path(const char *path)
{
    struct stat found;

    return stat(path, &found) == 0 ? facts_of(&found) : (sw_file_facts){0};
}

sw_file_facts sw_facts_of_descriptor(int descriptor)
{
    struct stat found;

    return fstat(descriptor, &found) == 0 ? facts_of(&found) : (sw_file_facts){0};
}

sw_file_facts sw_facts_of_name(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0 ? facts_of(&found) : (sw_file_facts){0};
}

/* ---- Paths ---- */

const char *sw_path_leaf(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool sw_path_resolve(const char *path, char resolved[SW_PATH_SIZE])
{
    return realpath(path, resolved);
}

bool sw_remove(const char *path)
{
    return unlink(path) == 0;
}

bool sw_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool sw_make_folder(const char *path)
{
    return mkdir(path, 0777) == 0;
}

bool sw_make_link(const char *target, const char *path)
{
    return symlink(target, path) == 0;
}

bool sw_list_folder(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    DIR *folder = opendir(path);

    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    (void)closedir(folder);
    return true;
}

/* ---- Open files ---- */

int sw_posix_open(const char *path, int flags, mode_t permissions)
{
    const int first = open(path, flags | O_CLOEXEC | O_NOCTTY, permissions);

    if (first < 0 || first > SW_STDERR)
        return first;

    const int moved = sw_duplicate(first);

    (void)close(first);
    return moved;
}

int sw_open(const char *path, unsigned how)
{
    const int direction = !(how & SW_OPEN_WRITE) ? O_RDONLY
                          : how & SW_OPEN_READ   ? O_RDWR
                                                 : O_WRONLY;

    return sw_posix_open(path,
                         direction | (how & SW_OPEN_CREATE ? O_CREAT : 0) |
                             (how & SW_OPEN_EMPTY ? O_TRUNC : 0) |
                             (how & SW_OPEN_APPEND ? O_APPEND : 0),
                         0666);
}

int sw_duplicate(int descriptor)
{
    return fcntl(descriptor, F_DUPFD_CLOEXEC, SW_STDERR + 1);
}

bool sw_close_descriptor(int descriptor)
{
    return close(descriptor) == 0;
}

FILE *sw_standard_input(void)
{
    return stdin;
}

int64_t sw_read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    size_t done = 0;

    for (ssize_t got = 1; got && done < size; done += got < 0 ? 0 : (size_t)got) {
        got = pread(descriptor, (char *)bytes + done, sw_min_size(size - done, MOST_AT_ONCE),
                    (off_t)(offset + done));
        if (got < 0 && errno != EINTR)
            return -1;
    }
    return (int64_t)done;
}

bool sw_write(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written =
            write(descriptor, (const char *)bytes + done, sw_min_size(size - done, MOST_AT_ONCE));

        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

int64_t sw_seek(int descriptor, int64_t offset, int whence)
{
    return lseek(descriptor, offset, whence);
}

bool sw_resize(int descriptor, uint64_t size)
{
    return ftruncate(descriptor, (off_t)size) == 0;
}

bool sw_flush(int descriptor)
{
    return fsync(descriptor) == 0;
}
