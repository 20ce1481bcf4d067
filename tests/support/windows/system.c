#include "support/system.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

#include "base/system/process.h"
#include "base/system/windows/win32.h"
#include "support/check.h"

typedef struct {
    wchar_t units[SW_PATH_SIZE];
} wide_text;

static wide_text widen(const char *text)
{
    wide_text wide;

    assert_true(MultiByteToWideChar(CP_UTF8, 0, text, -1, wide.units, SW_PATH_SIZE));
    return wide;
}

static wide_text wide_path(const char *path)
{
    wide_text wide;

    assert_true(sw_win32_path(path, wide.units));
    return wide;
}

const char *make_temporary_folder(const char *start, sw_arena *arena)
{
    const char *folder = sw_arena_printf(arena, "%s\\%s%lu-%llu", sw_variable("TEMP", arena), start,
                                         GetCurrentProcessId(), GetTickCount64());

    assert_true(sw_make_folder(folder));
    return folder;
}

void remove_empty_folder(const char *path)
{
    RemoveDirectoryW(wide_path(path).units);
}

void make_hard_link(const char *target, const char *path)
{
    assert_true(CreateHardLinkW(wide_path(path).units, wide_path(target).units, NULL));
}

void make_old(const char *path)
{
    const int file = sw_open(path, SW_OPEN_WRITE);

    assert_true(SetFileTime(sw_win32_handle(file), NULL, NULL, &(FILETIME){0, 30000000}));
    assert_true(sw_close_descriptor(file));
}

void set_variable(const char *name, const char *value)
{
    assert_int_equal(_wputenv_s(widen(name).units, widen(value).units), 0);
}

/* In text mode, as a program's standard input starts. */
void feed_standard_input(const char *bytes, size_t size)
{
    int ends[2];

    assert_int_equal(_pipe(ends, 1 << 16, _O_TEXT), 0);
    assert_true(sw_write(ends[1], bytes, size));
    _close(ends[1]);
    _dup2(ends[0], SW_STDIN);
    _close(ends[0]);
    clearerr(stdin);
}

void encode_text(const char *text, const char *encoding, sw_buffer *bytes)
{
    const wide_text wide = widen(text);
    const bool whole = strcmp(encoding, "UTF-32LE") == 0;

    if (strcmp(encoding, "UTF-8") == 0) {
        sw_buffer_add_text(bytes, text);
        return;
    }
    for (const wchar_t *at = wide.units; *at; at++) {
        uint32_t code = strcmp(encoding, "UTF-16BE") == 0 ? __builtin_bswap16(*at) : *at;

        if (whole && IS_HIGH_SURROGATE(code))
            code = 0x10000 + (code - 0xD800) * 0x400 + (*++at - 0xDC00U);
        sw_buffer_add(bytes, &code, whole ? 4 : 2);
    }
}

typedef struct {
    void (*run)(void *item);
    void *item;
    HANDLE thread;
} runner;

static DWORD WINAPI enter_thread(void *context)
{
    const runner *own = context;

    own->run(own->item);
    return 0;
}

void run_on_threads(void (*run)(void *item), void *items, size_t count, size_t size)
{
    runner runners[16];

    assert_true(count <= SW_LENGTH(runners));
    for (size_t i = 0; i < count; i++) {
        runners[i] = (runner){.run = run, .item = (char *)items + i * size};
        runners[i].thread = CreateThread(NULL, 0, enter_thread, &runners[i], 0, NULL);
    }
    for (size_t i = 0; i < count; i++)
        assert_true(WaitForSingleObject(runners[i].thread, INFINITE) == WAIT_OBJECT_0 &&
                    CloseHandle(runners[i].thread));
}

void assert_holds_after_fork(bool (*holds)(void *context), void *context)
{
    (void)holds, (void)context;
}

bool limit_file_size(uint64_t size)
{
    (void)size;
    return false;
}
