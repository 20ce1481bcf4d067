/* Whole files. Messages name the path. */
#ifndef SW_BASE_FILE_H
#define SW_BASE_FILE_H

#include "base/buffer.h"

bool sw_is_file(const char *path);
bool sw_is_folder(const char *path);

/* Fails with "cannot VERB PATH: " and errno's reason. */
shapwise_status sw_fail_io(shapwise_error *error, const char *verb, const char *path);

/* Appends the file to `content`. "-" is standard input. */
shapwise_status sw_file_read(const char *path, sw_buffer *content, shapwise_error *error);

/* Replaces the file in one step: an interruption leaves the old one whole. */
shapwise_status sw_file_replace(const char *path, const void *bytes, size_t size,
                                shapwise_error *error);

#endif
