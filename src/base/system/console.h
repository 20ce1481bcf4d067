/* For the command alone: its arguments, its terminal, Ctrl-C and other programs. The library
 * changes nothing that belongs to the whole process. */
#ifndef SW_BASE_SYSTEM_CONSOLE_H
#define SW_BASE_SYSTEM_CONSOLE_H

#include "base/system/files.h"

/* Comes first. Afterwards the arguments and the terminal are UTF-8, the standard streams carry
 * bytes as they are, a closed pipe ends the process quietly, and a limit on a file's size is a
 * failure like a full disk. False if memory ran out. */
bool sw_console_start(int *argc, char ***argv);

/* The columns of the terminal at `descriptor`: -1 if it is not one, and 0 if it does not say. */
int sw_terminal_columns(int descriptor);

/* The first Ctrl-C is only noted. A second, or the end of the grace, calls sw_interrupt_end. */
void sw_interrupt_watch(int grace_milliseconds);
bool sw_interrupted(void);

/* Puts off that end, while something is written that should be whole. */
void sw_interrupt_defer(bool defer);

/* Says so, and ends the process as Ctrl-C does, so that a shell's loop stops too. */
void sw_interrupt_end(void);

#define SW_INTERRUPTED_LINE "shapwise: interrupted\n"

/* Where this program lies, or the launcher that started it under the name `called`. */
bool sw_program_path(const char *called, char path[SW_PATH_SIZE]);

/* Lets another program take over, and returns only if it cannot be started. `words` end with NULL.
 * The first is a path without ".exe", or a name to look for in PATH. */
void sw_hand_over(const char *const *words);

/* Starts another program, named likewise, that reads `requests` and writes `answers` for as long as
 * this one lives. If it ends early, `answers` ends, and a request is no closed pipe. */
bool sw_start_helper(const char *const *words, FILE **requests, FILE **answers);

#endif
