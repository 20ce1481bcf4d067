/* The caller's own way to the hub, for a build without libcurl. */
#include <string.h>

#include "base/file.h"
#include "hub/client.h"

static shapwise_download_fn downloader;

void shapwise_set_downloader(shapwise_download_fn download)
{
    downloader = download;
}

bool sw_hub_delegates(void)
{
#ifdef SW_WITHOUT_HUB
    return downloader != NULL;
#else
    return false;
#endif
}

shapwise_status sw_hub_delegate(sw_hub *hub, const char *revision, const char *file,
                                sw_http_facts *facts)
{
    shapwise_download job = {.endpoint = hub->endpoint,
                             .cache = hub->root,
                             .model = hub->name,
                             .revision = revision,
                             .file = file,
                             .hurry = hub->usable};
    shapwise_error failure = {""};
    const shapwise_status status = downloader(&job, &failure);

    facts->code = job.status;
    memcpy(facts->commit, job.commit, sizeof job.commit - 1);
    memcpy(facts->error_code, job.refusal, sizeof job.refusal - 1);
    if (status != SHAPWISE_OK)
        return sw_fail(hub->error, status, "%s", failure.message);
    if (job.status >= 400 || (sw_is_hash(facts->commit, SW_SHA1_DIGITS) &&
                              sw_is_file(sw_hub_cache_path(hub, "snapshots", facts->commit, file))))
        return SHAPWISE_OK;
    return sw_fail(hub->error, SHAPWISE_IO,
                   "%s does not answer as a model hub does; check HF_ENDPOINT and any proxy",
                   hub->endpoint);
}
