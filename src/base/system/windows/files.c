/* Descriptors are the C library's, so that streams can be laid over them. All else goes to the
 * handle beneath, since the C library would translate line ends and keep others out of a file. */
#include "base/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <string.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/system/windows/win32.h"

enum {
    SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
    MOST_AT_ONCE = 1 << 24 /* a network drive refuses much more */
};

static int errno_of(DWORD code)
{
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EBUSY;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case 1295: /* ERROR_DISK_QUOTA_EXCEEDED, which older headers lack */
        return ENOSPC;
    case ERROR_FILE_TOO_LARGE:
        return EFBIG;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return EPIPE;
    case ERROR_INSUFFICIENT_BUFFER:
    case ERROR_FILENAME_EXCED_RANGE:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_INVALID_NAME:
        return EINVAL;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_NOT_ENOUGH_MEMORY:
        return ENOMEM;
    default:
        return EIO;
    }
}

bool sw_win32_fail(void)
{
    errno = errno_of(GetLastError());
    return false;
}

bool sw_means_full(int code)
{
    return code == ENOSPC || code == EFBIG;
}

/* ---- Paths ---- */

#define LONG_PATH L"\\\\?\\"
#define LONG_SERVER_PATH L"\\\\?\\UNC\\"
#define DEVICE_PATH L"\\\\.\\"

static bool opens_with(const wchar_t *text, const wchar_t *start)
{
    return _wcsnicmp(text, start, wcslen(start)) == 0;
}

bool sw_win32_path(const char *path, wchar_t wide[SW_PATH_SIZE])
{
    enum { ROOM = SW_PATH_SIZE - 8, LONGEST_PLAIN = MAX_PATH - 13 }; /* that of a folder */
    wchar_t given[SW_PATH_SIZE];

    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given, SW_PATH_SIZE))
        return sw_win32_fail();

    const DWORD size = *path ? GetFullPathNameW(given, ROOM, wide, NULL) : 0;

    if (size == 0 || size >= ROOM) {
        errno = size ? ENAMETOOLONG : ENOENT;
        return false;
    }
    if (size > LONGEST_PLAIN && !opens_with(wide, LONG_PATH) && !opens_with(wide, DEVICE_PATH)) {
        const size_t dropped = opens_with(wide, L"\\\\") ? 2 : 0;
        const wchar_t *start = dropped ? LONG_SERVER_PATH : LONG_PATH;

        wmemmove(wide + wcslen(start), wide + dropped, size + 1 - dropped);
        wmemcpy(wide, start, wcslen(start));
    }
    return true;
}

static bool narrow_path(wchar_t *wide, char path[SW_PATH_SIZE])
{
    if (opens_with(wide, LONG_SERVER_PATH)) {
        wide += wcslen(LONG_SERVER_PATH) - 2;
        wide[0] = L'\\';
    } else if (opens_with(wide, LONG_PATH) && wide[wcslen(LONG_PATH) + 1] == L':') {
        wide += wcslen(LONG_PATH);
    }
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, SW_PATH_SIZE, NULL, NULL) ||
           sw_win32_fail();
}

/* Opens a file or a folder, only to ask about it. */
static HANDLE look_at(const wchar_t *wide, DWORD flags)
{
    return CreateFileW(wide, FILE_READ_ATTRIBUTES, SHARE_ALL, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS | flags, NULL);
}

const char *sw_path_leaf(const char *path)
{
    const char *leaf = path[0] && path[1] == ':' ? path + 2 : path;

    for (const char *separator; (separator = strpbrk(leaf, "/\\"));)
        leaf = separator + 1;
    return leaf;
}

bool sw_path_resolve(const char *path, char resolved[SW_PATH_SIZE])
{
    wchar_t wide[SW_PATH_SIZE], final[SW_PATH_SIZE];

    if (!sw_win32_path(path, wide))
        return false;

    HANDLE file = look_at(wide, 0);

    if (file == INVALID_HANDLE_VALUE)
        return sw_win32_fail();

    const DWORD size = GetFinalPathNameByHandleW(file, final, SW_PATH_SIZE, 0);

    CloseHandle(file);
    return narrow_path(size && size < SW_PATH_SIZE ? final : wide, /* some drives cannot say */
                       resolved);
}

bool sw_remove(const char *path)
{
    wchar_t wide[SW_PATH_SIZE];

    return sw_win32_path(path, wide) && (DeleteFileW(wide) || sw_win32_fail());
}

bool sw_rename(const char *from, const char *to)
{
    wchar_t wide_from[SW_PATH_SIZE], wide_to[SW_PATH_SIZE];

    return sw_win32_path(from, wide_from) && sw_win32_path(to, wide_to) &&
           (MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING) || sw_win32_fail());
}

bool sw_make_folder(const char *path)
{
    wchar_t wide[SW_PATH_SIZE];

    return sw_win32_path(path, wide) && (CreateDirectoryW(wide, NULL) || sw_win32_fail());
}

bool sw_make_link(const char *target, const char *path)
{
    (void)target, (void)path;
    errno = ENOSYS;
    return false;
}

bool sw_list_folder(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    char name[SW_PATH_SIZE + 2];
    wchar_t pattern[SW_PATH_SIZE];
    WIN32_FIND_DATAW entry;

    (void)snprintf(name, sizeof name, "%s/*", path);
    if (!sw_win32_path(name, pattern))
        return false;

    HANDLE search = FindFirstFileW(pattern, &entry);

    if (search == INVALID_HANDLE_VALUE)
        return sw_win32_fail();
    do {
        if (narrow_path(entry.cFileName, name) && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            visit(context, name);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    return true;
}

/* ---- What is there ---- */

static uint64_t joined(DWORD high, DWORD low)
{
    return (uint64_t)high << 32 | low;
}

static bool is_link(HANDLE file)
{
    FILE_ATTRIBUTE_TAG_INFO about;

    return GetFileInformationByHandleEx(file, FileAttributeTagInfo, &about, sizeof about) &&
           about.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT &&
           IsReparseTagNameSurrogate(about.ReparseTag); /* not a file that OneDrive keeps */
}

/* Pipes and devices have no number, so none is the same as another. */
static sw_file_facts facts_of(HANDLE file)
{
    const DWORD type = file == INVALID_HANDLE_VALUE ? FILE_TYPE_UNKNOWN : GetFileType(file);
    BY_HANDLE_FILE_INFORMATION found;

    if (type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR)
        return (sw_file_facts){.kind = type == FILE_TYPE_PIPE ? SW_PIPE : SW_DEVICE};
    if (type != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &found)) {
        sw_win32_fail();
        return (sw_file_facts){0};
    }
    return (sw_file_facts){
        .kind = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? SW_FOLDER : SW_REGULAR_FILE,
        .read_only = found.dwFileAttributes & FILE_ATTRIBUTE_READONLY,
        .volume = found.dwVolumeSerialNumber,
        .number = joined(found.nFileIndexHigh, found.nFileIndexLow),
        .n_names = found.nNumberOfLinks,
        .size = joined(found.nFileSizeHigh, found.nFileSizeLow),
        .modified =
            joined(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime)};
}

static sw_file_facts facts_at(const char *path, bool of_link)
{
    wchar_t wide[SW_PATH_SIZE];

    if (!sw_win32_path(path, wide))
        return (sw_file_facts){0};

    /* As NUL has become. To look at a pipe would be to connect to it. */
    if (opens_with(wide, DEVICE_PATH) && !wcschr(wide, L':'))
        return (sw_file_facts){.kind =
                                   opens_with(wide, DEVICE_PATH "pipe\\") ? SW_PIPE : SW_DEVICE};

    HANDLE file = look_at(wide, of_link ? FILE_FLAG_OPEN_REPARSE_POINT : 0);
    sw_file_facts facts = facts_of(file);

    if (of_link && facts.kind && is_link(file))
        facts.kind = SW_LINK;
    if (file != INVALID_HANDLE_VALUE)
        CloseHandle(file);
    return facts;
}

sw_file_facts sw_facts_of_path(const char *path)
{
    return facts_at(path, false);
}

sw_file_facts sw_facts_of_name(const char *path)
{
    return facts_at(path, true);
}

sw_file_facts sw_facts_of_descriptor(int descriptor)
{
    return facts_of(sw_win32_handle(descriptor));
}

/* ---- Open files ---- */

HANDLE sw_win32_handle(int descriptor)
{
    /* Less than -1 for a standard stream that the process was not given. */
    const intptr_t handle = descriptor < 0 ? -1 : _get_osfhandle(descriptor);

    SetLastError(ERROR_INVALID_HANDLE);
    return handle < 0 ? INVALID_HANDLE_VALUE : (HANDLE)handle;
}

/* Takes over the handle. The C library keeps the first three descriptors taken. */
static int descriptor_for(HANDLE file, int flags)
{
    if (file == INVALID_HANDLE_VALUE) {
        sw_win32_fail();
        return -1;
    }

    const int descriptor = _open_osfhandle((intptr_t)file, flags | _O_BINARY | _O_NOINHERIT);

    if (descriptor < 0)
        CloseHandle(file);
    return descriptor;
}

static int open_with(const char *path, DWORD access, DWORD creation, int flags)
{
    wchar_t wide[SW_PATH_SIZE];

    if (!sw_win32_path(path, wide))
        return -1;

    const int descriptor =
        descriptor_for(CreateFileW(wide, access, SHARE_ALL, NULL, creation, 0, NULL), flags);

    if (descriptor < 0 && errno == EACCES)
        errno = sw_facts_of_path(path).kind == SW_FOLDER ? EISDIR : EACCES;
    return descriptor;
}

int sw_win32_open(const char *path, DWORD access, DWORD creation)
{
    return open_with(path, access, creation, 0);
}

int sw_open(const char *path, unsigned how)
{
    const DWORD access = (how & SW_OPEN_READ ? GENERIC_READ : 0) |
                         (how & SW_OPEN_WRITE ? GENERIC_WRITE | FILE_READ_ATTRIBUTES : 0);
    const int descriptor =
        open_with(path, access, how & SW_OPEN_CREATE ? OPEN_ALWAYS : OPEN_EXISTING,
                  how & SW_OPEN_APPEND ? _O_APPEND : 0);

    if (descriptor >= 0 && how & SW_OPEN_EMPTY &&
        sw_facts_of_descriptor(descriptor).kind == SW_REGULAR_FILE && !sw_resize(descriptor, 0)) {
        (void)_close(descriptor);
        return -1;
    }
    return descriptor;
}

int sw_duplicate(int descriptor)
{
    HANDLE self = GetCurrentProcess(), file = sw_win32_handle(descriptor), copy;
    const bool copied = file != INVALID_HANDLE_VALUE &&
                        DuplicateHandle(self, file, self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);

    return descriptor_for(copied ? copy : INVALID_HANDLE_VALUE, 0);
}

bool sw_close_descriptor(int descriptor)
{
    return descriptor >= 0 && _close(descriptor) == 0;
}

FILE *sw_standard_input(void)
{
    if (_fileno(stdin) >= 0)
        (void)_setmode(_fileno(stdin), _O_BINARY);
    return stdin;
}

/* ReadFile moves the position even when it is given an offset. */
int64_t sw_read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    const int64_t position = sw_seek(descriptor, 0, SEEK_CUR);
    size_t done = 0;

    for (DWORD got = 1; position >= 0 && got && done < size; done += got) {
        OVERLAPPED place = {.Offset = (DWORD)(offset + done),
                            .OffsetHigh = (DWORD)((offset + done) >> 32)};

        if (!ReadFile(sw_win32_handle(descriptor), (char *)bytes + done,
                      (DWORD)sw_min_size(size - done, MOST_AT_ONCE), &got, &place) &&
            GetLastError() != ERROR_HANDLE_EOF) {
            sw_win32_fail();
            return -1;
        }
    }
    return position < 0 || sw_seek(descriptor, position, SEEK_SET) < 0 ? -1 : (int64_t)done;
}

void (*sw_win32_on_closed_pipe)(void);

bool sw_write(int descriptor, const void *bytes, size_t size)
{
    DWORD written;

    for (size_t done = 0; done < size; done += written) {
        if (!WriteFile(sw_win32_handle(descriptor), (const char *)bytes + done,
                       (DWORD)sw_min_size(size - done, MOST_AT_ONCE), &written, NULL)) {
            sw_win32_fail();
            if (errno == EPIPE && sw_win32_on_closed_pipe)
                sw_win32_on_closed_pipe();
            return false;
        }
    }
    return true;
}

int64_t sw_seek(int descriptor, int64_t offset, int whence)
{
    _Static_assert(SEEK_SET == FILE_BEGIN && SEEK_CUR == FILE_CURRENT && SEEK_END == FILE_END, "");
    LARGE_INTEGER position = {.QuadPart = offset};

    if (SetFilePointerEx(sw_win32_handle(descriptor), position, &position, (DWORD)whence))
        return position.QuadPart;
    sw_win32_fail();
    return -1;
}

bool sw_resize(int descriptor, uint64_t size)
{
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};

    return SetFileInformationByHandle(sw_win32_handle(descriptor), FileEndOfFileInfo, &end,
                                      sizeof end) ||
           sw_win32_fail();
}

bool sw_flush(int descriptor)
{
    return FlushFileBuffers(sw_win32_handle(descriptor)) || sw_win32_fail();
}
