/* What the parts of the hub's client share. */
#ifndef SW_HUB_CLIENT_H
#define SW_HUB_CLIENT_H

#include <stdio.h>

#include "base/memory.h"
#include "base/pool.h"

/* ---- download.c: the hub's two requests ---- */

/* huggingface_hub's environment variables. Those from `token` on may be NULL. */
typedef struct {
    const char *cache, *endpoint;
    const char *token, *certificate_file, *certificate_folder;
    bool offline;
    long answer_seconds, stall_seconds;
} sw_hub_settings;

enum { SW_HEADER_SIZE = 128, SW_SHA1_DIGITS = 40, SW_SHA256_DIGITS = 64 };

/* What the hub says of a file. An absent header is empty, and an unknown size is -1. */
typedef struct {
    long code;
    int64_t size;
    char commit[SW_HEADER_SIZE], etag[SW_HEADER_SIZE], error_code[SW_HEADER_SIZE];
} sw_http_facts;

/* Succeeds for any final answer, a refusal too. If `patient`, a busy server is asked again. */
shapwise_status sw_http_ask(const sw_hub_settings *settings, const char *url, bool patient,
                            const sw_work *work, sw_http_facts *facts, shapwise_error *error);

/* Continues from the end of `file`, which is open for appending, and verifies all of it: by the
 * ETag if that is a hash, else by its size. If that fails, the file at `path` is removed. */
shapwise_status sw_http_download(const sw_hub_settings *settings, const char *url,
                                 const sw_http_facts *facts, FILE *file, const char *path,
                                 const sw_work *work, shapwise_error *error);

/* Whether `text` is `length` hexadecimal digits in lower case. It may be NULL. */
bool sw_is_hash(const char *text, size_t length);

/* Waits, unless the user cancels. */
shapwise_status sw_wait(const sw_work *work, int tenths_of_second, shapwise_error *error);

/* ---- cache.c: one repository in the cache ---- */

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
