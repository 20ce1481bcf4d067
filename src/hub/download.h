/* The hub's two requests, which behave as huggingface_hub's do. The token goes to the endpoint
 * alone. In a build without libcurl and OpenSSL, both fail and say so. */
#ifndef SW_HUB_DOWNLOAD_H
#define SW_HUB_DOWNLOAD_H

#include <stdbool.h>
#include <stdio.h>

#include "base/pool.h"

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

#endif
