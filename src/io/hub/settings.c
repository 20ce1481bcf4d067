#include "io/hub/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"

#define VARIABLE(...) sw_first_variable((const char *const[]){__VA_ARGS__, NULL})

const char *sw_first_variable(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);

        if (value && *value)
            return value;
    }
    return NULL;
}

static bool is_true(const char *value)
{
    static const char *const words[] = {"1", "on", "yes", "true"};

    for (size_t i = 0; value && i < SW_LENGTH(words); i++)
        if (strcasecmp(value, words[i]) == 0)
            return true;
    return false;
}

static long seconds(const char *value)
{
    const long given = value ? strtol(value, NULL, 10) : 0, hour = 3600;

    return given <= 0 ? 10 : given > hour ? hour : given;
}

/* Adds the value of the $NAME or ${NAME} at `text`, and returns its length; 0 if it is not set. */
static size_t add_variable(sw_buffer *path, const char *text, sw_arena *arena)
{
    const size_t braced = text[1] == '{';
    const char *start = text + 1 + braced;
    const size_t size =
        strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    const char *name = sw_arena_strndup(arena, start, size);
    const char *value = name && (!braced || start[size] == '}') ? getenv(name) : NULL;

    if (!value)
        return 0;
    sw_buffer_add_text(path, value);
    return 1 + size + 2 * braced;
}

/* `given` with its tilde and variables expanded or, if it is NULL, `leaf` inside `parent`. */
static const char *choose_path(const char *given, const char *parent, const char *leaf,
                               sw_arena *arena)
{
    const char *home = getenv("HOME");
    sw_buffer path = {0};

    if (!given)
        return parent ? sw_arena_printf(arena, "%s/%s", parent, leaf) : NULL;
    if (home && given[0] == '~' && (given[1] == '/' || !given[1])) {
        sw_buffer_add_text(&path, home);
        given++;
    }
    while (*given) {
        const size_t used = *given == '$' ? add_variable(&path, given, arena) : 0;

        if (!used)
            sw_buffer_add_char(&path, *given);
        given += used ? used : 1;
    }
    return sw_buffer_move(&path, arena);
}

static const char *first_line(const char *text, sw_arena *arena)
{
    text += strspn(text, " \t\r\n");

    const size_t size = strcspn(text, " \t\r\n");

    return size ? sw_arena_strndup(arena, text, size) : NULL;
}

const char *sw_read_first_line(const char *path, sw_arena *arena)
{
    sw_buffer content = {0};
    const char *line = NULL;

    if (path && sw_file_read(path, &content, NULL) == SHAPWISE_OK)
        line = first_line(sw_buffer_text(&content), arena);
    arena->failed |= content.failed;
    sw_buffer_free(&content);
    return line;
}

static const char *find_token(const char *hub_home, sw_arena *arena)
{
    const char *token = VARIABLE("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");

    if (is_true(VARIABLE("HF_HUB_DISABLE_IMPLICIT_TOKEN")))
        return NULL;
    if (token)
        return first_line(token, arena);
    return sw_read_first_line(choose_path(VARIABLE("HF_TOKEN_PATH"), hub_home, "token", arena),
                              arena);
}

shapwise_status sw_hub_read_settings(sw_arena *arena, sw_hub_settings *settings,
                                     shapwise_error *error)
{
    const char *caches = choose_path(VARIABLE("XDG_CACHE_HOME"), VARIABLE("HOME"), ".cache", arena);
    const char *hub_home = choose_path(VARIABLE("HF_HOME"), caches, "huggingface", arena);
    const char *given = VARIABLE("HF_ENDPOINT");
    const char *endpoint = given ? given : "https://huggingface.co";
    size_t endpoint_size = strlen(endpoint);

    while (endpoint_size && endpoint[endpoint_size - 1] == '/')
        endpoint_size--;
    *settings =
        (sw_hub_settings){.cache = choose_path(VARIABLE("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
                                               hub_home, "hub", arena),
                          .endpoint = sw_arena_strndup(arena, endpoint, endpoint_size),
                          .token = find_token(hub_home, arena),
                          .offline = is_true(VARIABLE("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")),
                          .answer_seconds = seconds(VARIABLE("HF_HUB_ETAG_TIMEOUT")),
                          .stall_seconds = seconds(VARIABLE("HF_HUB_DOWNLOAD_TIMEOUT"))};
    if (arena->failed)
        return sw_no_memory(error);
    if (!settings->cache)
        return sw_fail(error, SHAPWISE_USAGE, "the model cache has no place; set HF_HOME or HOME");
    return SHAPWISE_OK;
}
