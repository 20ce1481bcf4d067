/* The hub's tags: a large file's is its SHA-256, and a small one's its git hash. */
#ifndef SW_IO_HUB_TAG_H
#define SW_IO_HUB_TAG_H

#include <stdbool.h>
#include <stdio.h>

#include "base/work.h"

/* Whether `text` is `length` hexadecimal digits in lower case. It may be NULL. */
bool sw_is_hash(const char *text, size_t length);

/* A tag of any other kind cannot be checked, and matches. `path` is for messages. */
shapwise_status sw_hub_check_tag(FILE *file, const char *path, const char *tag, const sw_work *work,
                                 bool *matches, shapwise_error *error);

#endif
