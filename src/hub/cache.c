/* One repository in huggingface_hub's cache:
 *
 *     refs/REVISION           holds a commit
 *     blobs/ETAG              a file's content; ETAG.incomplete while it downloads
 *     snapshots/COMMIT/FILE   links to a blob
 *     .no_exist/COMMIT/FILE   says that the commit has no such file
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "hub/client.h"

#define VARIABLE(...) first_variable((const char *const[]){__VA_ARGS__, NULL})

static const char *first_variable(const char *const *names)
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

static shapwise_status read_settings(sw_arena *arena, sw_hub_settings *settings,
                                     shapwise_error *error)
{
    const char *caches = choose_path(VARIABLE("XDG_CACHE_HOME"), VARIABLE("HOME"), ".cache", arena);
    const char *hub_home = choose_path(VARIABLE("HF_HOME"), caches, "huggingface", arena);
    const char *given = VARIABLE("HF_ENDPOINT");
    const char *endpoint = given ? given : "https://huggingface.co";
    const char *file = VARIABLE("SSL_CERT_FILE"), *folder = file ? NULL : VARIABLE("SSL_CERT_DIR");
    size_t endpoint_size = strlen(endpoint);

    if (!file && !folder) /* which huggingface_hub read before 1.0 */
        file = VARIABLE("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE");
    if (file && sw_is_folder(file)) {
        folder = file;
        file = NULL;
    }
    while (endpoint_size && endpoint[endpoint_size - 1] == '/')
        endpoint_size--;
    *settings =
        (sw_hub_settings){.cache = choose_path(VARIABLE("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
                                               hub_home, "hub", arena),
                          .endpoint = sw_arena_strndup(arena, endpoint, endpoint_size),
                          .token = find_token(hub_home, arena),
                          .certificate_file = file,
                          .certificate_folder = folder,
                          .offline = is_true(VARIABLE("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE")),
                          .answer_seconds = seconds(VARIABLE("HF_HUB_ETAG_TIMEOUT")),
                          .stall_seconds = seconds(VARIABLE("HF_HUB_DOWNLOAD_TIMEOUT"))};
    if (arena->failed)
        return sw_no_memory(error);
    if (!settings->cache)
        return sw_fail(error, SHAPWISE_USAGE, "the model cache has no place; set HF_HOME or HOME");
    return SHAPWISE_OK;
}

shapwise_status sw_hub_cache_open(const char *name, sw_hub_cache *cache, shapwise_error *error)
{
    *cache = (sw_hub_cache){.name = name};

    const shapwise_status status = read_settings(&cache->arena, &cache->settings, error);
    const int owner = (int)strcspn(name, "/");
    const char *leaf = sw_arena_printf(&cache->arena, "models--%.*s%s%s", owner, name,
                                       name[owner] ? "--" : "", name + owner + !!name[owner]);

    if (status != SHAPWISE_OK)
        return status;
    if (leaf) {
        cache->folder = sw_arena_printf(&cache->arena, "%s/%s", cache->settings.cache, leaf);
        cache->locks = sw_arena_printf(&cache->arena, "%s/.locks/%s", cache->settings.cache, leaf);
    }
    return cache->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

const char *sw_hub_cache_path(sw_hub_cache *cache, const char *area, const char *commit,
                              const char *file)
{
    const char *path = sw_arena_printf(&cache->arena, "%s/%s/%s%s%s", cache->folder, area, commit,
                                       *file ? "/" : "", file);

    return path ? path : "";
}

static shapwise_status make_parents(sw_hub_cache *cache, const char *path, shapwise_error *error)
{
    char *parent = sw_arena_strdup(&cache->arena, path);

    if (cache->arena.failed)
        return sw_no_memory(error);
    for (char *slash = strchr(parent + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(parent, 0777) != 0 && errno != EEXIST)
            return sw_fail_io(error, "create", parent);
        *slash = '/';
    }
    return SHAPWISE_OK;
}

shapwise_status sw_hub_cache_write(sw_hub_cache *cache, const char *path, const char *text,
                                   shapwise_error *error)
{
    const shapwise_status status = make_parents(cache, path, error);

    return status == SHAPWISE_OK ? sw_file_replace(path, text, strlen(text), error) : status;
}

static shapwise_status download_blob(sw_hub_cache *cache, const char *url,
                                     const sw_http_facts *facts, const char *blob,
                                     const sw_work *work, shapwise_error *error)
{
    const char *partial = sw_arena_printf(&cache->arena, "%s.incomplete", blob);
    shapwise_status status = make_parents(cache, blob, error);

    if (status != SHAPWISE_OK)
        return status;

    const int descriptor = sw_open(partial, O_RDWR | O_CREAT | O_APPEND, 0666);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "a+b");

    if (!file) {
        status = sw_fail_io(error, "write", partial);
        if (descriptor >= 0)
            (void)close(descriptor);
        return status;
    }
    status = sw_http_download(&cache->settings, url, facts, file, partial, work, error);
    if (status == SHAPWISE_OK && (fsync(fileno(file)) != 0 || rename(partial, blob) != 0))
        status = sw_fail_io(error, "write", blob);
    (void)fclose(file);
    return status;
}

/* The lock that huggingface_hub takes for the same blob. Closing `*lock` releases it. */
static shapwise_status lock_blob(sw_hub_cache *cache, const char *etag, const sw_work *work,
                                 int *lock, shapwise_error *error)
{
    const char *path = sw_arena_printf(&cache->arena, "%s/%s.lock", cache->locks, etag);
    shapwise_status status = make_parents(cache, path, error);

    if (status != SHAPWISE_OK)
        return status;
    *lock = sw_open(path, O_RDWR | O_CREAT, 0666);
    if (*lock < 0)
        return sw_fail_io(error, "create", path);
    while (status == SHAPWISE_OK && flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        status = sw_wait(work, 1, error);
    return status;
}

static shapwise_status link_blob(sw_hub_cache *cache, const char *etag, const char *blob,
                                 const char *place, shapwise_error *error)
{
    const char *target = sw_arena_printf(&cache->arena, "../../blobs/%s", etag);
    const shapwise_status status = make_parents(cache, place, error);

    if (status != SHAPWISE_OK || sw_is_file(place))
        return status;
    (void)unlink(place); /* a link to a blob that is gone */
    if (symlink(target, place) != 0 && rename(blob, place) != 0)
        return sw_fail_io(error, "write", place);
    return SHAPWISE_OK;
}

shapwise_status sw_hub_cache_store(sw_hub_cache *cache, const char *url, const char *file,
                                   const sw_http_facts *facts, const sw_work *work,
                                   shapwise_error *error)
{
    /* An ETag that is no hash may be another file's too. */
    const char *etag =
        sw_is_hash(facts->etag, SW_SHA1_DIGITS) || sw_is_hash(facts->etag, SW_SHA256_DIGITS)
            ? facts->etag
            : sw_arena_printf(&cache->arena, "%s-%s", facts->commit, file);

    if (!etag)
        return sw_no_memory(error);

    const char *blob = sw_hub_cache_path(cache, "blobs", etag, "");
    const char *place = sw_hub_cache_path(cache, "snapshots", facts->commit, file);
    int lock = -1;
    shapwise_status status = lock_blob(cache, etag, work, &lock, error);

    if (status == SHAPWISE_OK && !sw_is_file(blob) && !sw_is_file(place))
        status = download_blob(cache, url, facts, blob, work, error);
    if (status == SHAPWISE_OK)
        status = link_blob(cache, etag, blob, place, error);
    if (lock >= 0)
        close(lock);
    return status;
}
