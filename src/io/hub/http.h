/* The hub's two requests, with libcurl. Both retry a busy server and a cut connection. The token
 * never goes to another host. */
#ifndef SW_IO_HUB_HTTP_H
#define SW_IO_HUB_HTTP_H

#include <stdio.h>

#include "base/work.h"
#include "io/hub/settings.h"

enum { SW_HEADER_SIZE = 128 };

/* What the hub says of a file. An absent header is empty. */
typedef struct {
    long code;
    char commit[SW_HEADER_SIZE], etag[SW_HEADER_SIZE], error_code[SW_HEADER_SIZE];
} sw_http_facts;

/* Succeeds for any final answer, a refusal too. */
shapwise_status sw_http_ask(const sw_hub_settings *settings, const char *url, const sw_work *work,
                            sw_http_facts *facts, shapwise_error *error);

/* Continues from the end of `file`, which is open for appending. `path` names it in messages. */
shapwise_status sw_http_download(const sw_hub_settings *settings, const char *url, FILE *file,
                                 const char *path, const sw_work *work, shapwise_error *error);

/* Waits, unless the user cancels. */
shapwise_status sw_wait(const sw_work *work, int tenths_of_second, shapwise_error *error);

#endif
