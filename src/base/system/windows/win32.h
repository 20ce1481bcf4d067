/* What the parts of the Windows layer share. It needs Windows 10, and its C library, the UCRT. */
#ifndef SW_BASE_SYSTEM_WINDOWS_WIN32_H
#define SW_BASE_SYSTEM_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "base/system/files.h"

/* Sets errno from GetLastError, and returns false. */
bool sw_win32_fail(void);

/* A path for the W functions, which may be longer than MAX_PATH. */
bool sw_win32_path(const char *path, wchar_t wide[SW_PATH_SIZE]);

/* sw_open, with CreateFile's own arguments. */
int sw_win32_open(const char *path, DWORD access, DWORD creation);

/* INVALID_HANDLE_VALUE if the descriptor is not open. */
HANDLE sw_win32_handle(int descriptor);

/* What a write to a closed pipe calls, in place of SIGPIPE; or NULL. */
extern void (*sw_win32_on_closed_pipe)(void);

#endif
