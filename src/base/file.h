/* Reading and writing whole files. Messages name the path. */
#ifndef SW_BASE_FILE_H
#define SW_BASE_FILE_H

#include "base/memory.h"
#include "base/system/files.h"

/* Not a pipe or a device: in a stranger's folder, reading one might never end. */
bool sw_is_file(const char *path);
bool sw_is_folder(const char *path);

/* Fails with "cannot VERB PATH: " and errno's reason. */
shapwise_status sw_fail_io(shapwise_error *error, const char *verb, const char *path);

/* In MiB: a model's file, and one of settings, names or words. */
enum { SW_LARGEST_FILE = 16 << 10, SW_LARGEST_SIDE_FILE = 256 };

/* Appends the file to `content`. "-" is standard input. Refuses a device, and a larger file. */
shapwise_status sw_file_read_at_most(const char *path, uint64_t mebibytes, sw_buffer *content,
                                     shapwise_error *error);

/* The same, up to SW_LARGEST_FILE. */
shapwise_status sw_file_read(const char *path, sw_buffer *content, shapwise_error *error);

/* Marks a file as an input, which shapwise_file_open then refuses. sw_file_read does so itself. */
void sw_file_remember_rows(int descriptor);
void sw_file_remember_path(const char *path);
bool sw_file_was_read(sw_file_facts file);

/* Whether the file opens by naming `format`, as each of shapwise's own does. */
bool sw_file_has_format(const char *path, const char *format);

/* Makes the folders that lead to `path`. */
shapwise_status sw_make_parents(const char *path, shapwise_error *error);

/* shapwise_file_open, a write and the finish, for a whole file. */
shapwise_status sw_file_save(const char *path, const char *format, const void *bytes, size_t size,
                             shapwise_error *error);

/* The same without the claim: for a caller who holds it, and for a cache. */
shapwise_status sw_file_replace(const char *path, const void *bytes, size_t size,
                                shapwise_error *error);

#endif
