#include "base/system/replace.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>
#include <wchar.h>

#include "base/hash.h"
#include "base/system/windows/win32.h"

enum { ROOM_FOR_A_DRAFT = 64 };

bool sw_find_place(const char *path, char folder[SW_PATH_SIZE], char place[SW_PATH_SIZE])
{
    char real[SW_PATH_SIZE], parent[SW_PATH_SIZE + 1];
    const char *whole = sw_path_resolve(path, real) ? real : path, *leaf = sw_path_leaf(whole);

    (void)snprintf(parent, sizeof parent, "%.*s.", (int)(leaf - whole), whole);
    errno = ENOENT;
    if (!*leaf || !sw_path_resolve(parent, folder))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(place, SW_PATH_SIZE, "%s%s%s", folder, *sw_path_leaf(folder) ? "\\" : "",
                    leaf) < SW_PATH_SIZE - ROOM_FOR_A_DRAFT;
}

/* Only trying heeds the access lists. */
bool sw_may_create_in(const char *folder)
{
    sw_draft trial = {.descriptor = -1};
    const bool created = sw_draft_open(&trial, folder, false);

    sw_draft_close(&trial);
    return created;
}

/* ---- Locks ---- */

/* Nobody else can read a byte that is locked, so this one lies beyond the end of any file. */
static const OVERLAPPED far_byte = {.OffsetHigh = 1U << 30};

static bool lock_byte(int descriptor, OVERLAPPED byte)
{
    return LockFileEx(sw_win32_handle(descriptor),
                      LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &byte) ||
           GetLastError() != ERROR_LOCK_VIOLATION;
}

bool sw_lock(int descriptor)
{
    return lock_byte(descriptor, far_byte);
}

void sw_unlock(int descriptor)
{
    OVERLAPPED byte = far_byte;

    UnlockFileEx(sw_win32_handle(descriptor), 0, 1, 0, &byte);
}

bool sw_lock_as_filelock(int descriptor)
{
    return lock_byte(descriptor, (OVERLAPPED){0});
}

/* An event stands for the name: it exists for as long as a process holds it. */
bool sw_lock_name(sw_name_lock *lock, const char *folder, const char *place)
{
    wchar_t wide[SW_PATH_SIZE], upper[SW_PATH_SIZE];
    char name[64];
    const int size = sw_win32_path(place, wide) ? LCMapStringW(LOCALE_INVARIANT, LCMAP_UPPERCASE,
                                                               wide, -1, upper, SW_PATH_SIZE)
                                                : 0;

    (void)folder;
    if (size == 0)
        return true;
    (void)snprintf(name, sizeof name, "Global\\shapwise-%016" PRIx64,
                   sw_hash(0, upper, (size_t)size * sizeof *upper));
    SetLastError(ERROR_SUCCESS);

    HANDLE event = CreateEventA(NULL, FALSE, FALSE, name);
    const DWORD code = GetLastError();

    *lock = (sw_name_lock){event != NULL, (intptr_t)event};
    return code != ERROR_ALREADY_EXISTS;
}

void sw_unlock_name(sw_name_lock *lock)
{
    if (lock->open)
        CloseHandle((HANDLE)lock->holder);
    lock->open = false;
}

/* ---- Drafts ---- */

/* A doomed file goes with its last handle, so also after a kill, and nobody else can open it. On a
 * server it could not be written either. */
static bool doom(const sw_draft *draft, bool doomed)
{
    HANDLE file = sw_win32_handle(draft->descriptor);
    FILE_REMOTE_PROTOCOL_INFO remote;

    return GetFileInformationByHandleEx(file, FileRemoteProtocolInfo, &remote, sizeof remote) ||
           SetFileInformationByHandle(file, FileDispositionInfo, &(FILE_DISPOSITION_INFO){doomed},
                                      sizeof(FILE_DISPOSITION_INFO)) ||
           sw_win32_fail();
}

bool sw_draft_open(sw_draft *draft, const char *folder, bool secret)
{
    static atomic_uint serial;

    (void)secret;
    for (errno = EEXIST; draft->descriptor < 0 && errno == EEXIST;) {
        (void)snprintf(draft->name, SW_PATH_SIZE, "%s\\.shapwise-%lu-%u.tmp", folder,
                       GetCurrentProcessId(), atomic_fetch_add(&serial, 1));
        draft->descriptor =
            sw_win32_open(draft->name, GENERIC_READ | GENERIC_WRITE | DELETE, CREATE_NEW);
    }
    if (draft->descriptor < 0)
        draft->name[0] = '\0';
    else
        (void)doom(draft, true);
    return draft->descriptor >= 0;
}

/* Unlike a rename, ReplaceFile keeps the access list, and takes the place of an open file. */
static bool replace(const char *name, const char *place)
{
    wchar_t from[SW_PATH_SIZE], to[SW_PATH_SIZE];

    if (!sw_win32_path(name, from) || !sw_win32_path(place, to))
        return false;
    if (ReplaceFileW(to, from, NULL, 0, NULL, NULL))
        return true;
    if (!sw_facts_of_path(place).kind) /* it was removed, perhaps by that very call */
        return sw_rename(name, place);
    errno = EBUSY;
    return false;
}

bool sw_draft_commit(sw_draft *draft, const char *place, int old)
{
    if (!doom(draft, false))
        return false;

    const bool closed = sw_close_descriptor(draft->descriptor);

    draft->descriptor = -1;
    if (closed && (old < 0 ? sw_rename(draft->name, place) : replace(draft->name, place))) {
        draft->name[0] = '\0';
        return true;
    }
    if (errno == EBUSY)
        draft->descriptor = sw_open(draft->name, SW_OPEN_READ);
    return false;
}

void sw_draft_close(sw_draft *draft)
{
    (void)sw_close_descriptor(draft->descriptor);
    if (draft->name[0])
        (void)sw_remove(draft->name);
}
