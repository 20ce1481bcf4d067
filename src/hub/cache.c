/* One repository in huggingface_hub's cache:
 *
 *     refs/REVISION           holds a commit
 *     blobs/ETAG              a file's content; ETAG.incomplete while it downloads
 *     snapshots/COMMIT/FILE   links to a blob
 *     .no_exist/COMMIT/FILE   says that the commit has no such file
 */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/system/process.h"
#include "base/system/replace.h"
#include "base/utf8.h"
#include "hub/client.h"

#define VARIABLE(...) first_variable(arena, (const char *const[]){__VA_ARGS__, NULL})

static const char *first_variable(sw_arena *arena, const char *const *names)
{
    for (; *names; names++) {
        const char *value = sw_variable(*names, arena);

        if (value && *value)
            return value;
    }
    return NULL;
}

static bool is_true(const char *value)
{
    return value && sw_span_is_among(sw_span_of(value),
                                     (const char *const[]){"1", "on", "yes", "true", NULL});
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
    const char *value = name && (!braced || start[size] == '}') ? sw_variable(name, arena) : NULL;

    if (!value)
        return 0;
    sw_buffer_add_text(path, value);
    return 1 + size + 2 * braced;
}

/* `given` with its tilde and variables expanded or, if it is NULL, `leaf` inside `parent`. */
static const char *choose_path(const char *given, const char *parent, const char *leaf,
                               sw_arena *arena)
{
    const char *home = sw_home_folder(arena);
    sw_buffer path = {0};

    if (!given)
        return parent ? sw_arena_printf(arena, "%s/%s", parent, leaf) : NULL;
    if (home && given[0] == '~' && (given[1] == '/' || given[1] == '\\' || !given[1])) {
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

static void find_certificates(sw_hub *hub)
{
    sw_arena *arena = &hub->arena;
    const char *file = VARIABLE("SSL_CERT_FILE"), *folder = file ? NULL : VARIABLE("SSL_CERT_DIR");

    if (!file && !folder) /* which huggingface_hub read before 1.0 */
        file = VARIABLE("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE");
    hub->certificate_folder = file && sw_is_folder(file) ? file : folder;
    hub->certificate_file = hub->certificate_folder ? NULL : file;
}

shapwise_status sw_hub_open(sw_hub *hub)
{
    sw_arena *arena = &hub->arena;
    const char *caches =
        choose_path(VARIABLE("XDG_CACHE_HOME"), sw_home_folder(arena), ".cache", arena);
    const char *hub_home = choose_path(VARIABLE("HF_HOME"), caches, "huggingface", arena);
    const char *root =
        choose_path(VARIABLE("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"), hub_home, "hub", arena);
    const char *given = VARIABLE("HF_ENDPOINT"), *name = hub->name;
    sw_span endpoint = sw_span_of(given ? given : "https://huggingface.co");
    const int owner = (int)strcspn(name, "/");
    const char *leaf = sw_arena_printf(arena, "models--%.*s%s%s", owner, name,
                                       name[owner] ? "--" : "", name + owner + !!name[owner]);

    if (arena->failed)
        return sw_no_memory(hub->error);
    if (!root)
        return sw_fail(hub->error, SHAPWISE_USAGE,
                       "the model cache has no place; set HF_HOME or HOME");
    while (endpoint.size && endpoint.bytes[endpoint.size - 1] == '/')
        endpoint.size--;
    hub->endpoint = sw_arena_strndup(arena, endpoint.bytes, endpoint.size);
    hub->root = root;
    hub->folder = sw_arena_printf(arena, "%s/%s", root, leaf);
    hub->locks = sw_arena_printf(arena, "%s/.locks/%s", root, leaf);
    hub->token = find_token(hub_home, arena);
    hub->offline = is_true(VARIABLE("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
    hub->answer_seconds = seconds(VARIABLE("HF_HUB_ETAG_TIMEOUT"));
    hub->stall_seconds = seconds(VARIABLE("HF_HUB_DOWNLOAD_TIMEOUT"));
    find_certificates(hub);
    return arena->failed ? sw_no_memory(hub->error) : SHAPWISE_OK;
}

const char *sw_hub_cache_path(sw_hub *hub, const char *area, const char *commit, const char *file)
{
    const char *path = sw_arena_printf(&hub->arena, "%s/%s/%s%s%s", hub->folder, area, commit,
                                       *file ? "/" : "", file);

    return path ? path : "";
}

static shapwise_status make_parents(sw_hub *hub, const char *path)
{
    return hub->arena.failed ? sw_no_memory(hub->error) : sw_make_parents(path, hub->error);
}

shapwise_status sw_hub_cache_write(sw_hub *hub, const char *path, const char *text)
{
    const shapwise_status status = make_parents(hub, path);

    return status == SHAPWISE_OK ? sw_file_replace(path, text, strlen(text), hub->error) : status;
}

static shapwise_status download_blob(sw_hub *hub, const char *url, const sw_http_facts *facts,
                                     const char *blob, const sw_work *work)
{
    const char *partial = sw_arena_printf(&hub->arena, "%s.incomplete", blob);
    shapwise_status status = make_parents(hub, blob);

    if (status != SHAPWISE_OK)
        return status;

    FILE *file = sw_open_stream(partial, SW_OPEN_WRITE | SW_OPEN_CREATE | SW_OPEN_APPEND);

    if (!file)
        return sw_fail_io(hub->error, "write", partial);
    status = sw_http_download(hub, url, facts, file, partial, work);
    if (status == SHAPWISE_OK && !(sw_flush(fileno(file)) && sw_rename(partial, blob)))
        status = sw_fail_io(hub->error, "write", blob);
    (void)fclose(file);
    return status;
}

/* The lock that huggingface_hub takes for the same blob. Closing `*lock` releases it. */
static shapwise_status lock_blob(sw_hub *hub, const char *etag, const sw_work *work, int *lock)
{
    const char *path = sw_arena_printf(&hub->arena, "%s/%s.lock", hub->locks, etag);
    shapwise_status status = make_parents(hub, path);

    if (status != SHAPWISE_OK)
        return status;
    *lock = sw_open(path, SW_OPEN_READ | SW_OPEN_WRITE | SW_OPEN_CREATE);
    if (*lock < 0)
        return sw_fail_io(hub->error, "create", path);
    while (status == SHAPWISE_OK && !sw_lock_as_filelock(*lock))
        status = sw_wait(work, 1, hub->error);
    return status;
}

static shapwise_status link_blob(sw_hub *hub, const char *etag, const char *blob, const char *place,
                                 const char *file)
{
    sw_buffer steps = {0};

    for (; *file; file++)
        if (*file == '/')
            sw_buffer_add_text(&steps, "../");
    sw_buffer_printf(&steps, "../../blobs/%s", etag);

    const char *target = sw_buffer_move(&steps, &hub->arena);
    const shapwise_status status = make_parents(hub, place);

    if (status != SHAPWISE_OK || sw_is_file(place))
        return status;
    (void)sw_remove(place); /* a link to a blob that is gone */
    if (!sw_make_link(target, place) && !sw_rename(blob, place))
        return sw_fail_io(hub->error, "write", place);
    return SHAPWISE_OK;
}

shapwise_status sw_hub_cache_store(sw_hub *hub, const char *url, const char *file,
                                   const sw_http_facts *facts, const sw_work *work)
{
    /* An ETag that is no hash may be another file's too. */
    const char *etag =
        sw_is_hash(facts->etag, SW_SHA1_DIGITS) || sw_is_hash(facts->etag, SW_SHA256_DIGITS)
            ? facts->etag
            : sw_arena_printf(&hub->arena, "%s-%s", facts->commit, file);

    if (!etag)
        return sw_no_memory(hub->error);

    const char *blob = sw_hub_cache_path(hub, "blobs", etag, "");
    const char *place = sw_hub_cache_path(hub, "snapshots", facts->commit, file);
    int lock = -1;
    shapwise_status status = lock_blob(hub, etag, work, &lock);

    if (status == SHAPWISE_OK && !sw_is_file(blob) && !sw_is_file(place))
        status = download_blob(hub, url, facts, blob, work);
    if (status == SHAPWISE_OK)
        status = link_blob(hub, etag, blob, place, file);
    if (lock >= 0)
        (void)sw_close_descriptor(lock);
    return status;
}
