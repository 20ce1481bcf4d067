#include "base/system/console.h"

#include <fcntl.h>
#include <io.h>
#include <process.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/system/threads.h"
#include "base/system/windows/win32.h"

/* The console outlives the command, and gets these back. */
static struct {
    UINT input_page, output_page;
    bool changed[SW_STDERR + 1];
    DWORD modes[SW_STDERR + 1];
} found;

static void restore_console(void)
{
    for (int stream = SW_STDERR; stream >= SW_STDOUT; stream--)
        if (found.changed[stream])
            SetConsoleMode(sw_win32_handle(stream), found.modes[stream]);
    SetConsoleCP(found.input_page);
    SetConsoleOutputCP(found.output_page);
}

static void prepare_console(void)
{
    found.input_page = GetConsoleCP();
    found.output_page = GetConsoleOutputCP();
    SetConsoleCP(CP_UTF8);
    SetConsoleOutputCP(CP_UTF8);
    for (int stream = SW_STDOUT; stream <= SW_STDERR; stream++) {
        HANDLE screen = sw_win32_handle(stream);

        found.changed[stream] =
            GetConsoleMode(screen, &found.modes[stream]) &&
            SetConsoleMode(screen, found.modes[stream] | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        if (screen != INVALID_HANDLE_VALUE)
            (void)_setmode(stream, _O_BINARY);
    }
    (void)setvbuf(stdout, NULL, _IOFBF, BUFSIZ); /* printf would write each letter by itself */
    (void)atexit(restore_console);
}

/* Other threads may be at work, and hold any lock. */
static void end_at_once(UINT code)
{
    restore_console();
    TerminateProcess(GetCurrentProcess(), code);
}

static void end_quietly(void)
{
    end_at_once(EXIT_FAILURE);
}

/* The C library's, which older headers do not declare. */
int __wgetmainargs(int *argc, wchar_t ***argv, wchar_t ***variables, int expand_wildcards,
                   int *new_mode);

bool sw_console_start(int *argc, char ***argv)
{
    static sw_arena arena;
    wchar_t **wide = NULL, **variables;

    prepare_console();
    sw_win32_on_closed_pipe = end_quietly;
    if (__wgetmainargs(argc, &wide, &variables, false, &(int){0}) != 0)
        return false;
    *argv = sw_arena_alloc(&arena, (size_t)*argc + 1, sizeof **argv);
    for (int i = 0; i < *argc && !arena.failed; i++) {
        const int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);

        if (((*argv)[i] = sw_arena_alloc(&arena, (size_t)size, 1)))
            WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, (*argv)[i], size, NULL, NULL);
    }
    return !arena.failed;
}

int sw_terminal_columns(int descriptor)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;

    return GetConsoleScreenBufferInfo(sw_win32_handle(descriptor), &screen)
               ? screen.srWindow.Right - screen.srWindow.Left + 1
               : -1;
}

/* ---- Ctrl-C ---- */

static atomic_bool asked, handed_over;
static sw_mutex ending = SW_MUTEX_INIT;
static DWORD grace;

void sw_interrupt_end(void)
{
    sw_mutex_lock(&ending);
    (void)sw_write(SW_STDERR, SW_INTERRUPTED_LINE, sizeof SW_INTERRUPTED_LINE - 1);
    end_at_once(STATUS_CONTROL_C_EXIT);
}

/* Each key press gets a thread of its own. */
static BOOL WINAPI take_key(DWORD event)
{
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        return FALSE;
    if (handed_over)
        return TRUE;
    if (!atomic_exchange(&asked, true))
        Sleep(grace);
    sw_interrupt_end();
    return TRUE;
}

void sw_interrupt_watch(int grace_milliseconds)
{
    grace = (DWORD)grace_milliseconds;
    SetConsoleCtrlHandler(take_key, TRUE);
}

bool sw_interrupted(void)
{
    return asked;
}

void sw_interrupt_defer(bool defer)
{
    static bool deferred;

    if (defer && !deferred)
        sw_mutex_lock(&ending);
    if (!defer && deferred)
        sw_mutex_unlock(&ending);
    deferred = defer;
}

/* ---- Other programs ---- */

bool sw_program_path(const char *called, char path[SW_PATH_SIZE])
{
    wchar_t wide[SW_PATH_SIZE];

    (void)called;
    return GetModuleFileNameW(NULL, wide, SW_PATH_SIZE) &&
           WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, SW_PATH_SIZE, NULL, NULL);
}

/* As the C library splits a command line: backslashes count only before a quote. */
static void add_quoted(sw_buffer *line, const char *word, const char *extension)
{
    size_t backslashes = 0;

    sw_buffer_add_text(line, line->size ? " \"" : "\"");
    for (;; word++) {
        for (size_t i = 0; (*word == '"' || !*word) && i < backslashes + !!*word; i++)
            sw_buffer_add_char(line, '\\');
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
        sw_buffer_add_char(line, *word);
    }
    sw_buffer_printf(line, "%s\"", extension);
}

/* Returns the process, or NULL. */
static HANDLE start_program(const char *const *words, HANDLE input, HANDLE output)
{
    enum { LONGEST_LINE = 1 << 15 };
    static wchar_t wide[LONGEST_LINE];
    sw_buffer line = {0};
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = input,
                          .hStdOutput = output,
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION other;

    for (size_t i = 0; words[i]; i++)
        add_quoted(&line, words[i], i ? "" : ".exe");

    const bool started =
        !line.failed && MultiByteToWideChar(CP_UTF8, 0, line.bytes, -1, wide, LONGEST_LINE) &&
        CreateProcessW(NULL, wide, NULL, NULL, TRUE, 0, NULL, NULL, &start, &other);

    sw_buffer_free(&line);
    return started ? other.hProcess : NULL;
}

/* No program can take another's place here, so this one waits, and ends as the other did. */
void sw_hand_over(const char *const *words)
{
    HANDLE other =
        start_program(words, GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE));
    DWORD code = EXIT_FAILURE;

    if (!other)
        return;
    handed_over = true;
    WaitForSingleObject(other, INFINITE);
    GetExitCodeProcess(other, &code);
    end_at_once(code);
}

static HANDLE inheritable(int descriptor)
{
    HANDLE handle = sw_win32_handle(descriptor);

    SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return handle;
}

bool sw_start_helper(const char *const *words, FILE **requests, FILE **answers)
{
    enum { SIZE = 1 << 12, MODE = _O_BINARY | _O_NOINHERIT };
    int to[2], from[2];

    if (_pipe(to, SIZE, MODE) != 0 || _pipe(from, SIZE, MODE) != 0)
        return false;

    HANDLE helper = start_program(words, inheritable(to[0]), inheritable(from[1]));

    (void)_close(from[1]); /* to[0] stays open, so that the pipe always has a reader */
    return helper && (*requests = _fdopen(to[1], "wb")) && (*answers = _fdopen(from[0], "rb"));
}
