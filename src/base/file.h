/* Whole files. Messages name the path. */
#ifndef SW_BASE_FILE_H
#define SW_BASE_FILE_H

#include "base/buffer.h"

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

/* Replaces the file in one step: an interruption leaves the old one whole. */
shapwise_status sw_file_replace(const char *path, const void *bytes, size_t size,
                                shapwise_error *error);

#endif
