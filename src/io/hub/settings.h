/* huggingface_hub's environment variables. */
#ifndef SW_IO_HUB_SETTINGS_H
#define SW_IO_HUB_SETTINGS_H

#include "base/arena.h"

typedef struct {
    const char *cache, *endpoint;
    const char *token; /* NULL for none */
    bool offline;
    long answer_seconds, stall_seconds;
} sw_hub_settings;

shapwise_status sw_hub_read_settings(sw_arena *arena, sw_hub_settings *settings,
                                     shapwise_error *error);

/* The value of the first variable that is set and not empty; `names` ends with NULL. */
const char *sw_first_variable(const char *const *names);

/* A small file's first line without the space around it; NULL if it is absent or empty. */
const char *sw_read_first_line(const char *path, sw_arena *arena);

#endif
