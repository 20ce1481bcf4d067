/* What the parts of the hub's client share. */
#ifndef SW_HUB_CLIENT_H
#define SW_HUB_CLIENT_H

#include <stdio.h>

#include "base/memory.h"
#include "base/pool.h"

/* One call's dealings with one repository. */
typedef struct {
    const char *name;
    const sw_work *work;
    shapwise_error *error; /* of whichever function fails */

    /* Set by sw_hub_open, from huggingface_hub's variables. */
    sw_arena arena;
    const char *endpoint, *root, *folder, *locks;
    const char *token, *certificate_file, *certificate_folder; /* may be NULL */
    bool offline;
    long answer_seconds, stall_seconds;

    /* For fetching one commit's files in turn. After a failure, further steps do nothing. */
    const char *commit;
    bool online;
    bool usable; /* the cache holds enough, so a hub that fails is not waited for */
    shapwise_status status;
} sw_hub;

/* ---- download.c: the hub's two requests ---- */

enum { SW_HEADER_SIZE = 128, SW_SHA1_DIGITS = 40, SW_SHA256_DIGITS = 64 };

/* What the hub says of a file. An absent header is empty, and an unknown size is -1. */
typedef struct {
    long code;
    int64_t size;
    char commit[SW_HEADER_SIZE], etag[SW_HEADER_SIZE], error_code[SW_HEADER_SIZE];
} sw_http_facts;

/* Succeeds for any final answer, a refusal too. */
shapwise_status sw_http_ask(const sw_hub *hub, const char *url, sw_http_facts *facts);

/* Continues from the end of `file`, which is open for appending, and verifies all of it: by the
 * ETag if that is a hash, else by its size. If that fails, the file at `path` is removed. */
shapwise_status sw_http_download(const sw_hub *hub, const char *url, const sw_http_facts *facts,
                                 FILE *file, const char *path, const sw_work *work);

/* Whether `text` is `length` hexadecimal digits in lower case. It may be NULL. */
bool sw_is_hash(const char *text, size_t length);

/* Waits, unless the user cancels. */
shapwise_status sw_wait(const sw_work *work, int tenths_of_second, shapwise_error *error);

/* ---- downloader.c: the caller's function, in the place of both requests ---- */

bool sw_hub_delegates(void);

/* Asks about a file, and stores it if it exists. `facts` starts empty, and holds a refusal. */
shapwise_status sw_hub_delegate(sw_hub *hub, const char *revision, const char *file,
                                sw_http_facts *facts);

/* ---- cache.c: one repository in the cache ---- */

/* A small file's first line without the space around it; NULL if it is absent or empty. */
const char *sw_read_first_line(const char *path, sw_arena *arena);

/* Free `hub->arena` afterwards, also on failure. */
shapwise_status sw_hub_open(sw_hub *hub);

/* The path of AREA/COMMIT/FILE, or "" if memory ran out. */
const char *sw_hub_cache_path(sw_hub *hub, const char *area, const char *commit, const char *file);

/* Writes a small file, making its folders. */
shapwise_status sw_hub_cache_write(sw_hub *hub, const char *path, const char *text);

/* Downloads and checks the blob, unless it is there, and links it into the snapshot. */
shapwise_status sw_hub_cache_store(sw_hub *hub, const char *url, const char *file,
                                   const sw_http_facts *facts, const sw_work *work);

#endif
