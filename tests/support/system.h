/* What tests need of the system, beyond src/base/system. Each asserts that it worked. */
#ifndef TESTS_SUPPORT_SYSTEM_H
#define TESTS_SUPPORT_SYSTEM_H

#include "base/memory.h"

/* A new folder whose name starts with `start`, among the temporary files. */
const char *make_temporary_folder(const char *start, sw_arena *arena);

/* It may fail: a failed test leaves files open. */
void remove_empty_folder(const char *path);

void make_hard_link(const char *target, const char *path);

/* Dates the file long ago. */
void make_old(const char *path);

void set_variable(const char *name, const char *value);

/* Makes standard input a pipe that holds these bytes. */
void feed_standard_input(const char *bytes, size_t size);

/* Appends `text` in UTF-8, UTF-16LE, UTF-16BE or UTF-32LE, as the system itself encodes it. */
void encode_text(const char *text, const char *encoding, sw_buffer *bytes);

/* Calls `run` for each of `count` items of `size` bytes, at once, on threads of their own. */
void run_on_threads(void (*run)(void *item), void *items, size_t count, size_t size);

/* Where there is fork, asserts that `holds` in a child. */
void assert_holds_after_fork(bool (*holds)(void *context), void *context);

/* No file may grow beyond `size`, as on a full disk; 0 lifts that. False if there is no way to. */
bool limit_file_size(uint64_t size);

#endif
