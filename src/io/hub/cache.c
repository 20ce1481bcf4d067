#include "io/hub/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "io/hub/tag.h"

shapwise_status sw_hub_cache_open(const char *name, sw_hub_cache *cache, shapwise_error *error)
{
    *cache = (sw_hub_cache){.name = name};

    const shapwise_status status = sw_hub_read_settings(&cache->arena, &cache->settings, error);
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

static shapwise_status download_blob(sw_hub_cache *cache, const char *url, const char *etag,
                                     const char *blob, const sw_work *work, shapwise_error *error)
{
    const char *partial = sw_arena_printf(&cache->arena, "%s.incomplete", blob);
    shapwise_status status = make_parents(cache, blob, error);

    if (status != SHAPWISE_OK)
        return status;

    FILE *file = fopen(partial, "a+be");
    bool matches = false;

    if (!file)
        return sw_fail_io(error, "write", partial);
    status = sw_http_download(&cache->settings, url, file, partial, work, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_check_tag(file, partial, etag, work, &matches, error);
    if (status == SHAPWISE_OK && !matches) {
        (void)unlink(partial);
        status = sw_fail(error, SHAPWISE_IO,
                         "%s arrived with the wrong hash, and was dropped; try again", url);
    }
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
    *lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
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
    const char *blob = sw_hub_cache_path(cache, "blobs", facts->etag, "");
    const char *place = sw_hub_cache_path(cache, "snapshots", facts->commit, file);
    int lock = -1;
    shapwise_status status = lock_blob(cache, facts->etag, work, &lock, error);

    if (status == SHAPWISE_OK && !sw_is_file(blob) && !sw_is_file(place))
        status = download_blob(cache, url, facts->etag, blob, work, error);
    if (status == SHAPWISE_OK)
        status = link_blob(cache, facts->etag, blob, place, error);
    if (lock >= 0)
        close(lock);
    return status;
}
