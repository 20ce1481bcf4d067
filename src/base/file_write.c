/* The one way to write a file. A whole file is written as a draft, which takes its place at the
 * end; a stream is written where it lies. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"

struct shapwise_file {
    shapwise_file_mode mode;
    char name[PATH_MAX];       /* as the caller spelt it */
    char place[PATH_MAX];      /* with its links followed; empty for a pipe, a device or stdout */
    char draft_name[PATH_MAX]; /* empty while the draft has none */
    char format[64];
    int target, draft, folder; /* descriptors, or -1 */
    bool guarded, begun;
    shapwise_status status; /* of the first failure */
    shapwise_error failure;
};

/* These helpers return false after a failure, which the file remembers. */
static bool fail(shapwise_file *file, const char *verb)
{
    if (file->status == SHAPWISE_OK)
        file->status = sw_fail_io(&file->failure, verb, file->name);
    return false;
}

static bool refuse_second_run(shapwise_file *file)
{
    file->status = sw_fail(&file->failure, SHAPWISE_IO,
                           "another run is writing %s; wait for it, or choose another", file->name);
    return false;
}

static bool is_no_input(shapwise_file *file)
{
    struct stat facts;

    if (!file->guarded || file->target < 0 || fstat(file->target, &facts) != 0 ||
        !sw_file_was_read(&facts) || sw_file_has_format(file->place, file->format))
        return true;
    file->status = sw_fail(&file->failure, SHAPWISE_USAGE,
                           "writing %s would overwrite a file that this run reads; choose another "
                           "output, or remove the file first",
                           file->name);
    return false;
}

/* A file system without locks fails in another way, and goes unguarded. */
static bool lock_target(shapwise_file *file)
{
    return !file->guarded || flock(file->target, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           refuse_second_run(file);
}

/* A file that is not there yet cannot be locked, and a lock file would outlast a kill. So a byte of
 * the folder stands for the name. A folder takes only shared locks: we take one, and look for
 * another. */
static bool lock_name(shapwise_file *file, const char *folder)
{
#ifdef F_OFD_SETLK
    const char *leaf = strrchr(file->place, '/');
    struct flock byte = {
        .l_type = F_RDLCK, .l_start = (off_t)(sw_hash(0, leaf, strlen(leaf)) >> 2), .l_len = 1};

    file->folder = file->guarded ? sw_open(folder, O_RDONLY, 0) : -1;
    if (file->folder < 0 || fcntl(file->folder, F_OFD_SETLK, &byte) != 0)
        return true;
    byte.l_type = F_WRLCK;
    if (fcntl(file->folder, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK)
        return refuse_second_run(file);
#endif
    return true;
}

/* As realpath, but the file itself, or the end of a chain of links, may be absent. */
static bool find_place(const char *path, char folder[PATH_MAX], char place[PATH_MAX], int hops)
{
    const char *slash = strrchr(path, '/'), *leaf = slash ? slash + 1 : path;
    char link[PATH_MAX], next[2 * PATH_MAX];

    (void)snprintf(next, sizeof next, "%.*s.", (int)(leaf - path), path);
    errno = ENOENT;
    if (!*leaf || !realpath(next, folder))
        return false;
    errno = ENAMETOOLONG;
    if (snprintf(place, PATH_MAX, "%s/%s", folder, leaf) >= PATH_MAX - 64 || hops == 0)
        return false;

    const ssize_t size = readlink(place, link, sizeof link - 1);

    if (size < 0)
        return true;
    link[size] = '\0';
    (void)snprintf(next, sizeof next, "%s/%s", link[0] == '/' ? "" : folder, link);
    return find_place(next, folder, place, hops - 1);
}

static void name_draft(shapwise_file *file)
{
    static atomic_uint serial;

    (void)snprintf(file->draft_name, PATH_MAX, "%.*s/.shapwise-%ld-%u.tmp",
                   (int)(strrchr(file->place, '/') - file->place), file->place, (long)getpid(),
                   atomic_fetch_add(&serial, 1));
}

/* Where it can, the draft has no name, so that a kill leaves nothing behind. */
static bool open_draft(shapwise_file *file, const char *folder)
{
    const mode_t permissions = file->target < 0 ? 0666 : 0600;

#ifdef O_TMPFILE
    if (sw_is_folder("/proc/self/fd"))
        file->draft = sw_open(folder, O_TMPFILE | O_RDWR, permissions);
#endif
    for (errno = EEXIST; file->draft < 0 && errno == EEXIST;) {
        name_draft(file);
        file->draft = sw_open(file->draft_name, O_RDWR | O_CREAT | O_EXCL, permissions);
    }
    if (file->draft < 0)
        file->draft_name[0] = '\0';
    return file->draft >= 0 || fail(file, "create a file in the folder of");
}

static bool claim(shapwise_file *file, const char *path)
{
    char folder[PATH_MAX];
    struct stat old, standard;
    const bool exists = path && stat(path, &old) == 0;

    if (path && !exists && errno != ENOENT)
        return fail(file, "write");
    if (!path || (exists && fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == old.st_dev &&
                  standard.st_ino == old.st_ino)) {
        file->target = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return file->target >= 0 ? is_no_input(file) : fail(file, "write");
    }
    if (exists && !S_ISDIR(old.st_mode) && (!S_ISREG(old.st_mode) || old.st_nlink == 0))
        return true; /* opened at the first write, since a pipe waits for its reader */
    if (!find_place(path, folder, file->place, 40))
        return fail(file, "write");
    if (exists) {
        errno = EACCES; /* for root too */
        file->target = old.st_mode & 0222 ? sw_open(file->place, O_WRONLY, 0) : -1;
        if (file->target < 0)
            return fail(file, "write");
    }
    if (!is_no_input(file) || !lock_name(file, folder) || (exists && !lock_target(file)))
        return false;
    if (file->mode == SHAPWISE_FILE_WHOLE)
        return open_draft(file, folder);
    return exists || access(folder, W_OK) == 0 || fail(file, "create a file in the folder of");
}

static shapwise_status status_of(const shapwise_file *file, shapwise_error *error)
{
    if (error && file->status != SHAPWISE_OK)
        *error = file->failure;
    return file->status;
}

static shapwise_status create(const char *path, shapwise_file_mode mode, const char *format,
                              bool guarded, shapwise_file **file, shapwise_error *error)
{
    shapwise_file *made = sw_calloc(1, sizeof *made);

    if (!made)
        return sw_no_memory(error);
    made->mode = mode;
    made->guarded = guarded;
    made->target = made->draft = made->folder = -1;
    (void)snprintf(made->name, sizeof made->name, "%s", path ? path : "the standard output");
    (void)snprintf(made->format, sizeof made->format, "%s", format ? format : "");
    claim(made, path);

    const shapwise_status status = status_of(made, error);

    if (status == SHAPWISE_OK)
        *file = made;
    else
        shapwise_file_free(made);
    return status;
}

shapwise_status shapwise_file_open(const char *path, shapwise_file_mode mode, const char *format,
                                   shapwise_file **file, shapwise_error *error)
{
    if (!file || (unsigned)mode > SHAPWISE_FILE_APPEND)
        return sw_fail(error, SHAPWISE_USAGE, "file must not be NULL, and mode must be known");
    return create(path, mode, format, true, file, error);
}

/* Until now, a failed run has left the old file alone. */
static bool begin(shapwise_file *file)
{
    if (file->begun || file->draft >= 0)
        return true;
    if (!is_no_input(file))
        return false;
    file->begun = true;
    if (file->target < 0) {
        file->target = file->place[0] ? sw_open(file->place, O_WRONLY | O_CREAT, 0666)
                                      : sw_open(file->name, O_WRONLY | O_TRUNC | O_NOCTTY, 0);
        if (file->target < 0)
            return fail(file, "write");
    }
    if (!file->place[0])
        return true;
    return lock_target(file) &&
           (((file->mode == SHAPWISE_FILE_APPEND || ftruncate(file->target, 0) == 0) &&
             lseek(file->target, 0, SEEK_END) >= 0) ||
            fail(file, "write"));
}

static bool write_all(int descriptor, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, bytes + done, size - done);

        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

int shapwise_file_write(void *context, const char *bytes, size_t size)
{
    shapwise_file *file = context;

    if (!file || file->status != SHAPWISE_OK)
        return 1;
    if (size == 0)
        return !file->begun && !is_no_input(file);
    if (!begin(file))
        return 1;

    const int descriptor = file->draft >= 0 ? file->draft : file->target;
    const off_t before = file->place[0] ? lseek(descriptor, 0, SEEK_CUR) : -1;

    if (write_all(descriptor, bytes, size))
        return 0;
    fail(file, "write");
    if (before >= 0) /* no torn line stays */
        (void)!ftruncate(descriptor, before);
    return 1;
}

static bool copy_range(const shapwise_file *file, off_t from, off_t to)
{
    char piece[1 << 15];

    if (lseek(file->target, from, SEEK_SET) < 0)
        return false;
    for (ssize_t got; from < to; from += got) {
        got = pread(file->draft, piece, sw_min_size(sizeof piece, (size_t)(to - from)), from);
        if (got <= 0 || !write_all(file->target, piece, (size_t)got))
            return false;
    }
    return true;
}

/* For a file that a new one cannot stand in for, such as one with hard links. The draft is whole by
 * now, and the part that needs more space goes first, so a full disk still leaves it as it was. */
static bool copy_draft(shapwise_file *file, off_t old_size)
{
    const off_t size = lseek(file->draft, 0, SEEK_END);

    if (!copy_range(file, old_size, size)) {
        fail(file, "write");
        (void)!ftruncate(file->target, old_size);
        return false;
    }
    return (copy_range(file, 0, size < old_size ? size : old_size) &&
            ftruncate(file->target, size) == 0 && fsync(file->target) == 0) ||
           fail(file, "write");
}

/* Gives the draft the old file's owner, permissions and access list, if it can. */
static bool inherit(const shapwise_file *file, const struct stat *old)
{
    if (fchown(file->draft, old->st_uid, old->st_gid) != 0)
        return false;
#ifdef __linux__
    static const char key[] = "system.posix_acl_access";
    char list[1 << 16];
    const ssize_t size = fgetxattr(file->target, key, list, sizeof list);

    if (size <= 0)
        (void)fremovexattr(file->draft, key); /* the folder's default */
    else if (fsetxattr(file->draft, key, list, (size_t)size, 0) != 0)
        return false;
#endif
    return fchmod(file->draft, old->st_mode & 07777) == 0;
}

static bool rename_draft(shapwise_file *file)
{
    char nameless[32];

    (void)snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", file->draft);
    while (!file->draft_name[0]) {
        name_draft(file);
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, file->draft_name, AT_SYMLINK_FOLLOW) == 0)
            break;
        file->draft_name[0] = '\0';
        if (errno != EEXIST)
            return false;
    }
    if (rename(file->draft_name, file->place) != 0)
        return false;
    file->draft_name[0] = '\0';
    return true;
}

static bool put_draft_in_place(shapwise_file *file)
{
    struct stat old;

    if (!is_no_input(file) || fsync(file->draft) != 0)
        return fail(file, "write");
    if (file->target < 0)
        return rename_draft(file) || fail(file, "write");
    if (fstat(file->target, &old) != 0)
        return fail(file, "write");
    if (old.st_nlink > 1 || (!inherit(file, &old) && old.st_nlink == 1))
        return copy_draft(file, old.st_size);
    if (rename_draft(file))
        return true;
    return errno == EBUSY ? copy_draft(file, old.st_size) /* a mount, as in a container */
                          : fail(file, "write");
}

shapwise_status shapwise_file_finish(shapwise_file *file, shapwise_error *error)
{
    if (!file)
        return sw_fail(error, SHAPWISE_USAGE, "file must not be NULL");
    if (file->status == SHAPWISE_OK && begin(file)) {
        if (file->draft >= 0)
            put_draft_in_place(file);
        else if (file->place[0] && close(dup(file->target)) != 0) /* a network tells only now */
            fail(file, "write");
    }

    const shapwise_status status = status_of(file, error);

    if (status == SHAPWISE_OK)
        file->status = sw_fail(&file->failure, SHAPWISE_USAGE, "%s is finished", file->name);
    return status;
}

void shapwise_file_free(shapwise_file *file)
{
    if (!file)
        return;
    if (file->draft_name[0])
        (void)unlink(file->draft_name);

    /* Closing would not release a lock that a forked child shares. */
    if (file->place[0] && file->target >= 0)
        (void)flock(file->target, LOCK_UN);
#ifdef F_OFD_SETLK
    if (file->folder >= 0)
        (void)fcntl(file->folder, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
#endif
    const int descriptors[] = {file->draft, file->target, file->folder};

    for (size_t i = 0; i < SW_LENGTH(descriptors); i++)
        if (descriptors[i] >= 0)
            (void)close(descriptors[i]);
    sw_free(file);
}

static shapwise_status write_whole(const char *path, const char *format, bool guarded,
                                   const void *bytes, size_t size, shapwise_error *error)
{
    shapwise_file *file = NULL;
    shapwise_status status = create(path, SHAPWISE_FILE_WHOLE, format, guarded, &file, error);

    if (status == SHAPWISE_OK) {
        shapwise_file_write(file, bytes, size);
        status = shapwise_file_finish(file, error);
    }
    shapwise_file_free(file);
    return status;
}

shapwise_status sw_file_save(const char *path, const char *format, const void *bytes, size_t size,
                             shapwise_error *error)
{
    return write_whole(path, format, true, bytes, size, error);
}

shapwise_status sw_file_replace(const char *path, const void *bytes, size_t size,
                                shapwise_error *error)
{
    return write_whole(path, NULL, false, bytes, size, error);
}
