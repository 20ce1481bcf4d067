/* One repository in huggingface_hub's cache:
 *
 *     refs/REVISION           holds a commit
 *     blobs/ETAG              a file's content; ETAG.incomplete while it downloads
 *     snapshots/COMMIT/FILE   links to a blob
 *     .no_exist/COMMIT/FILE   says that the commit has no such file
 */
#ifndef SW_HUB_CACHE_H
#define SW_HUB_CACHE_H

#include "base/memory.h"
#include "hub/download.h"

typedef struct {
    sw_arena arena;
    sw_hub_settings settings;
    const char *name;
    const char *folder, *locks;
} sw_hub_cache;

/* A small file's first line without the space around it; NULL if it is absent or empty. */
const char *sw_read_first_line(const char *path, sw_arena *arena);

/* Reads the settings from the environment. Free `cache->arena` afterwards, also on failure. */
shapwise_status sw_hub_cache_open(const char *name, sw_hub_cache *cache, shapwise_error *error);

/* The path of AREA/COMMIT/FILE, or "" if memory ran out. */
const char *sw_hub_cache_path(sw_hub_cache *cache, const char *area, const char *commit,
                              const char *file);

/* Writes a small file, making its folders. */
shapwise_status sw_hub_cache_write(sw_hub_cache *cache, const char *path, const char *text,
                                   shapwise_error *error);

/* Downloads and checks the blob, unless it is there, and links it into the snapshot. */
shapwise_status sw_hub_cache_store(sw_hub_cache *cache, const char *url, const char *file,
                                   const sw_http_facts *facts, const sw_work *work,
                                   shapwise_error *error);

#endif
