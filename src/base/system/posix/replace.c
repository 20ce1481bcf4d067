#include "base/system/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#elif defined(__APPLE__)
#include <copyfile.h>
#endif

#include "base/hash.h"
#include "base/system/posix/posix.h"

enum { ROOM_FOR_A_DRAFT = 64, MOST_LINKS = 40 };

/* The end of a chain of links may be absent too. */
static bool follow(const char *path, char folder[SW_PATH_SIZE], char place[SW_PATH_SIZE], int hops)
{
    const char *leaf = sw_path_leaf(path);
    char link[SW_PATH_SIZE], next[2 * SW_PATH_SIZE];

    (void)snprintf(next, sizeof next, "%.*s.", (int)(leaf - path), path);
    errno = ENOENT;
    if (!*leaf || !realpath(next, folder))
        return false;
    errno = ENAMETOOLONG;
    if (snprintf(place, SW_PATH_SIZE, "%s/%s", folder, leaf) >= SW_PATH_SIZE - ROOM_FOR_A_DRAFT ||
        hops == 0)
        return false;

    const ssize_t size = readlink(place, link, sizeof link - 1);

    if (size < 0)
        return true;
    link[size] = '\0';
    (void)snprintf(next, sizeof next, "%s/%s", link[0] == '/' ? "" : folder, link);
    return follow(next, folder, place, hops - 1);
}

bool sw_find_place(const char *path, char folder[SW_PATH_SIZE], char place[SW_PATH_SIZE])
{
    return follow(path, folder, place, MOST_LINKS);
}

bool sw_may_create_in(const char *folder)
{
    return access(folder, W_OK) == 0;
}

/* ---- Locks ---- */

bool sw_lock(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Closing would not release a lock that a forked child shares. */
void sw_unlock(int descriptor)
{
    (void)flock(descriptor, LOCK_UN);
}

bool sw_lock_as_filelock(int descriptor)
{
    return sw_lock(descriptor);
}

/* A lock file would outlast a kill, so a byte of the folder stands for the name. A folder takes
 * only shared locks: we take one, and look for another. */
bool sw_lock_name(sw_name_lock *lock, const char *folder, const char *place)
{
#ifdef F_OFD_SETLK
    const char *leaf = strrchr(place, '/');
    const int holder = sw_open(folder, SW_OPEN_READ);
    struct flock byte = {
        .l_type = F_RDLCK, .l_start = (off_t)(sw_hash(0, leaf, strlen(leaf)) >> 2), .l_len = 1};

    *lock = (sw_name_lock){holder >= 0, holder};
    if (holder < 0 || fcntl(holder, F_OFD_SETLK, &byte) != 0)
        return true;
    byte.l_type = F_WRLCK;
    return fcntl(holder, F_OFD_GETLK, &byte) != 0 || byte.l_type == F_UNLCK;
#else
    (void)lock, (void)folder, (void)place;
    return true;
#endif
}

void sw_unlock_name(sw_name_lock *lock)
{
#ifdef F_OFD_SETLK
    if (lock->open) {
        (void)fcntl((int)lock->holder, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        (void)close((int)lock->holder);
    }
#endif
    lock->open = false;
}

/* ---- Drafts ---- */

static void name_draft(sw_draft *draft, const char *folder, size_t folder_size)
{
    static atomic_uint serial;

    (void)snprintf(draft->name, SW_PATH_SIZE, "%.*s/.shapwise-%ld-%u.tmp", (int)folder_size, folder,
                   (long)getpid(), atomic_fetch_add(&serial, 1));
}

bool sw_draft_open(sw_draft *draft, const char *folder, bool secret)
{
    const mode_t permissions = secret ? 0600 : 0666;

#ifdef O_TMPFILE
    if (sw_facts_of_path("/proc/self/fd").kind == SW_FOLDER)
        draft->descriptor = sw_posix_open(folder, O_TMPFILE | O_RDWR, permissions);
#endif
    for (errno = EEXIST; draft->descriptor < 0 && errno == EEXIST;) {
        name_draft(draft, folder, strlen(folder));
        draft->descriptor = sw_posix_open(draft->name, O_RDWR | O_CREAT | O_EXCL, permissions);
    }
    if (draft->descriptor < 0)
        draft->name[0] = '\0';
    return draft->descriptor >= 0;
}

static bool copy_access_list(int from, int to)
{
#ifdef __linux__
    static const char key[] = "system.posix_acl_access";
    char list[1 << 16];
    const ssize_t size = fgetxattr(from, key, list, sizeof list);

    if (size <= 0)
        (void)fremovexattr(to, key); /* the folder's default */
    return size <= 0 || fsetxattr(to, key, list, (size_t)size, 0) == 0;
#elif defined(__APPLE__)
    return fcopyfile(from, to, NULL, COPYFILE_ACL) == 0;
#else
    (void)from, (void)to;
    return true;
#endif
}

/* A file that has been removed since has nothing to lose. */
static bool inherit(int draft, int old)
{
    struct stat facts;

    return fstat(old, &facts) == 0 &&
           ((fchown(draft, facts.st_uid, facts.st_gid) == 0 && copy_access_list(old, draft) &&
             fchmod(draft, facts.st_mode & 07777) == 0) ||
            facts.st_nlink == 0);
}

static bool give_name(sw_draft *draft, const char *place)
{
    char nameless[32];

    (void)snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", draft->descriptor);
    do {
        name_draft(draft, place, (size_t)(sw_path_leaf(place) - place) - 1);
        if (linkat(AT_FDCWD, nameless, AT_FDCWD, draft->name, AT_SYMLINK_FOLLOW) == 0)
            return true;
    } while (errno == EEXIST);
    draft->name[0] = '\0';
    return false;
}

/* rename itself gives EBUSY for a mount, as in a container. */
bool sw_draft_commit(sw_draft *draft, const char *place, int old)
{
    if (old >= 0 && !inherit(draft->descriptor, old)) {
        errno = EBUSY;
        return false;
    }
    if ((!draft->name[0] && !give_name(draft, place)) || rename(draft->name, place) != 0)
        return false;
    draft->name[0] = '\0';
    return true;
}

void sw_draft_close(sw_draft *draft)
{
    if (draft->name[0])
        (void)unlink(draft->name);
    if (draft->descriptor >= 0)
        (void)close(draft->descriptor);
}
