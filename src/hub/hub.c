#include "hub/hub.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "hub/client.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

enum { COMMIT_LENGTH = SW_SHA1_DIGITS };

/* Whether `text` is at most `most` plain names joined by slashes, and so stays in its folder. */
static bool is_plain_path(const char *text, int most)
{
    for (int part = 0; part < most; part++) {
        const size_t size = strspn(text, NAME_CHARACTERS);

        if (size == 0 || text[0] == '.' || text[size] != '/')
            return size && text[0] != '.' && !text[size];
        text += size + 1;
    }
    return false;
}

static const char *url_of(sw_hub_cache *cache, const char *revision, const char *file)
{
    sw_buffer url = {0};

    sw_buffer_printf(&url, "%s/%s/resolve/", cache->settings.endpoint, cache->name);
    for (; *revision; revision++)
        sw_buffer_printf(&url, *revision == '/' ? "%%2F" : "%c", *revision);
    sw_buffer_printf(&url, "/%s", file);
    return sw_buffer_move(&url, &cache->arena);
}

static shapwise_status explain_refusal(const sw_hub_cache *cache, const char *revision,
                                       const sw_http_facts *facts, shapwise_error *error)
{
    if (strcmp(facts->error_code, "GatedRepo") == 0)
        return sw_fail(error, SHAPWISE_IO,
                       "%s is gated; accept its terms at %s/%s, and set HF_TOKEN", cache->name,
                       cache->settings.endpoint, cache->name);
    if (strcmp(facts->error_code, "RevisionNotFound") == 0)
        return sw_fail(error, SHAPWISE_IO, "%s has no revision \"%s\"; check --revision",
                       cache->name, revision);
    if (strcmp(facts->error_code, "EntryNotFound") == 0)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has no config.json; choose a transformers checkpoint", cache->name);
    return sw_fail(error, SHAPWISE_IO,
                   "\"%s\" is no file or folder here, and no model at %s (status %ld); check the "
                   "name, or set HF_TOKEN if it is private",
                   cache->name, cache->settings.endpoint, facts->code);
}

/* Asks about a file, and stores it if it exists. `facts` holds a refusal. */
static shapwise_status ask_and_store(sw_hub_cache *cache, const char *revision, const char *file,
                                     bool patient, const sw_work *work, sw_http_facts *facts,
                                     shapwise_error *error)
{
    const char *url = url_of(cache, revision, file);
    shapwise_status status =
        url ? sw_http_ask(&cache->settings, url, patient, work, facts, error) : sw_no_memory(error);

    if (status != SHAPWISE_OK || facts->code >= 400)
        return status;
    if (sw_is_hash(revision, COMMIT_LENGTH))
        memcpy(facts->commit, revision, COMMIT_LENGTH + 1);
    if (!sw_is_hash(facts->commit, COMMIT_LENGTH) || !facts->etag[0])
        return sw_fail(error, SHAPWISE_IO,
                       "%s does not answer as a model hub does; check HF_ENDPOINT and any proxy",
                       cache->settings.endpoint);
    if (sw_is_file(sw_hub_cache_path(cache, "snapshots", facts->commit, file)))
        return SHAPWISE_OK;

    const char *stage = sw_arena_printf(&cache->arena, "Downloading %s", file);
    const sw_work download = sw_work_stage(work, stage);

    url = url_of(cache, facts->commit, file);
    return cache->arena.failed ? sw_no_memory(error)
                               : sw_hub_cache_store(cache, url, file, facts, &download, error);
}

/* Fetching one commit's files in turn. After a failure, further steps do nothing. */
typedef struct {
    sw_hub_cache *cache;
    const char *commit;
    bool online;
    bool usable; /* the cache holds enough, so a hub that fails is not waited for */
    const sw_work *work;
    shapwise_status status;
    shapwise_error *error;
} fetcher;

/* Whether the snapshot holds `file` afterwards. */
static bool fetch(fetcher *run, const char *file)
{
    sw_http_facts facts = {0};

    if (run->status != SHAPWISE_OK)
        return false;
    if (sw_is_file(sw_hub_cache_path(run->cache, "snapshots", run->commit, file)))
        return true;

    const char *absent = sw_hub_cache_path(run->cache, ".no_exist", run->commit, file);

    if (!run->online || sw_is_file(absent))
        return false;
    run->status =
        ask_and_store(run->cache, run->commit, file, !run->usable, run->work, &facts, run->error);
    if (run->status == SHAPWISE_OK && facts.code < 400)
        return true;
    if (run->status == SHAPWISE_OK && facts.code != 404)
        run->status = explain_refusal(run->cache, run->commit, &facts, run->error);
    else if (run->status == SHAPWISE_OK && strcmp(facts.error_code, "EntryNotFound") == 0)
        (void)sw_hub_cache_write(run->cache, absent, "", NULL); /* it only saves a request */

    /* But never without a file that the hub has just said is there. */
    if (run->status == SHAPWISE_IO && run->usable && (facts.code == 0 || facts.code >= 400)) {
        run->status = SHAPWISE_OK;
        run->online = false;
    }
    return false;
}

/* These return whether the snapshot holds enough afterwards. */
static bool fetch_tokenizer(fetcher *run)
{
    fetch(run, "tokenizer_config.json");
    fetch(run, "special_tokens_map.json");
    fetch(run, "added_tokens.json");
    if (fetch(run, "modules.json")) { /* sentence-transformers' settings */
        fetch(run, "config_sentence_transformers.json");
        fetch(run, "sentence_bert_config.json");
    }
    return fetch(run, "tokenizer.json") || fetch(run, "vocab.txt") ||
           (fetch(run, "vocab.json") && fetch(run, "merges.txt"));
}

static bool fetch_shards(fetcher *run, const char *index_name)
{
    json_object *index = NULL;
    bool all = true;

    run->status = sw_json_load(sw_hub_cache_path(run->cache, "snapshots", run->commit, index_name),
                               &index, run->error);

    for (sw_json_member member = {0}; sw_json_each(sw_json_get(index, "weight_map"), &member);) {
        const char *shard = json_object_get_string(member.value);

        if (shard && is_plain_path(shard, 1)) /* the loader refuses any other */
            all &= fetch(run, shard);
    }
    json_object_put(index);
    return all && run->status == SHAPWISE_OK;
}

static bool fetch_weights(fetcher *run)
{
    const char *index_name = "model.safetensors.index.json";

    if (fetch(run, "model.safetensors"))
        return true;
    if (fetch(run, index_name))
        return fetch_shards(run, index_name);
    if (run->status == SHAPWISE_OK && run->online)
        run->status = sw_fail(run->error, SHAPWISE_INVALID,
                              "%s has no safetensors weights, and a pickle is never loaded; load "
                              "it with transformers, call save_pretrained, and give that folder",
                              run->cache->name);
    else if (run->status == SHAPWISE_OK)
        run->status = sw_fail(run->error, SHAPWISE_IO,
                              "the weights of %s are not cached, and the hub is out of reach; "
                              "check the network and HF_HUB_OFFLINE",
                              run->cache->name);
    return false;
}

static bool is_usable(sw_hub_cache *cache, const char *commit)
{
    fetcher look = {.cache = cache, .commit = commit};
    const bool usable = commit && fetch_tokenizer(&look) && fetch_weights(&look);

    cache->arena.failed |= look.status == SHAPWISE_NO_MEMORY;
    return usable;
}

/* The cached commit of `revision`, if its config.json is there. */
static const char *cached_commit(sw_hub_cache *cache, const char *revision)
{
    const char *commit =
        sw_is_hash(revision, COMMIT_LENGTH)
            ? revision
            : sw_read_first_line(sw_hub_cache_path(cache, "refs", revision, ""), &cache->arena);

    return sw_is_hash(commit, COMMIT_LENGTH) &&
                   sw_is_file(sw_hub_cache_path(cache, "snapshots", commit, "config.json"))
               ? commit
               : NULL;
}

static shapwise_status write_reference(sw_hub_cache *cache, const char *revision,
                                       const char *commit, shapwise_error *error)
{
    const char *cached = cached_commit(cache, revision);
    const char *path = sw_hub_cache_path(cache, "refs", revision, "");

    if (strcmp(commit, cached ? cached : revision) == 0)
        return SHAPWISE_OK;

    const shapwise_status status = sw_hub_cache_write(cache, path, commit, error);

    sw_file_remember_path(path);
    return status;
}

/* No output may overwrite a file of the model, even one that is not read. */
static void remember_files(const sw_hub_model *model)
{
    static const char *const patterns[] = {"config.json",
                                           "tokenizer.json",
                                           "tokenizer_config.json",
                                           "special_tokens_map.json",
                                           "added_tokens.json",
                                           "vocab.json",
                                           "vocab.txt",
                                           "merges.txt",
                                           "*.model",
                                           "*.safetensors",
                                           "*.index.json",
                                           "pytorch_model*.bin"};
    DIR *folder = opendir(model->folder);
    char path[PATH_MAX];

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        bool belongs = model->commit != NULL;

        for (size_t i = 0; i < SW_LENGTH(patterns); i++)
            belongs |= fnmatch(patterns[i], entry->d_name, 0) == 0;
        if (belongs && snprintf(path, PATH_MAX, "%s/%s", model->folder, entry->d_name) < PATH_MAX)
            sw_file_remember_path(path);
    }
    if (folder)
        (void)closedir(folder);
}

static shapwise_status ask_for_commit(sw_hub_cache *cache, const char *revision, bool usable,
                                      const sw_work *work, sw_http_facts *facts,
                                      shapwise_error *error)
{
    if (cache->settings.offline)
        return sw_fail(error, SHAPWISE_IO,
                       "\"%s\" is no file or folder here, and is not in the model cache; unset "
                       "HF_HUB_OFFLINE to download it",
                       cache->name);

    const shapwise_status status =
        ask_and_store(cache, revision, "config.json", !usable, work, facts, error);

    if (status == SHAPWISE_IO)
        sw_error_prefix(error, "\"%s\" is no file or folder here, and is not cached", cache->name);
    if (status != SHAPWISE_OK)
        return status;
    if (facts->code >= 400)
        return explain_refusal(cache, revision, facts, error);

    /* The old commit goes on serving, until the new one's weights are here. */
    return usable ? SHAPWISE_OK : write_reference(cache, revision, facts->commit, error);
}

static shapwise_status find_in_hub(sw_hub_cache *cache, const char *revision, const sw_work *work,
                                   sw_arena *arena, sw_hub_model *model, shapwise_error *error)
{
    const char *cached = cached_commit(cache, revision);
    sw_http_facts facts = {0};
    const shapwise_status status =
        ask_for_commit(cache, revision, is_usable(cache, cached), work, &facts, error);

    if (cache->arena.failed)
        return sw_no_memory(error);
    if (status != SHAPWISE_OK && !(status == SHAPWISE_IO && cached))
        return status;
    model->revision = sw_arena_strdup(arena, revision);
    model->online = status == SHAPWISE_OK;
    model->commit = sw_arena_strdup(arena, model->online ? facts.commit : cached);
    if (model->commit)
        model->folder = sw_arena_printf(arena, "%s/snapshots/%s", cache->folder, model->commit);
    return SHAPWISE_OK;
}

shapwise_status sw_hub_find(const char *name, const char *revision, const sw_work *work,
                            sw_arena *arena, sw_hub_model *model, shapwise_error *error)
{
    sw_hub_model found = {.name = sw_arena_strdup(arena, name)};
    sw_hub_cache cache = {0};
    shapwise_status status = SHAPWISE_OK;

    if (sw_is_folder(name) && revision)
        return sw_fail(error, SHAPWISE_USAGE,
                       "%s is a folder, which has no revisions; leave out --revision", name);
    if (sw_is_folder(name))
        found.folder = found.name;
    else if (!is_plain_path(name, 2))
        return sw_fail(error, SHAPWISE_IO,
                       "there is no file or folder \"%s\"; check the path, or give a hub name such "
                       "as owner/model",
                       name);
    else if (revision && !is_plain_path(revision, 8))
        return sw_fail(error, SHAPWISE_USAGE,
                       "--revision cannot be \"%s\"; give a branch, tag or commit", revision);
    else if ((status = sw_hub_cache_open(name, &cache, error)) == SHAPWISE_OK)
        status = find_in_hub(&cache, revision ? revision : "main", work, arena, &found, error);
    sw_arena_free(&cache.arena);
    if (status == SHAPWISE_OK && arena->failed)
        return sw_no_memory(error);
    if (status != SHAPWISE_OK)
        return status;
    remember_files(&found);
    *model = found;
    return SHAPWISE_OK;
}

static shapwise_status fetch_missing(bool (*steps)(fetcher *), const sw_hub_model *model,
                                     const sw_work *work, shapwise_error *error)
{
    sw_hub_cache cache;
    fetcher run = {.cache = &cache,
                   .commit = model->commit,
                   .online = model->online,
                   .work = work,
                   .error = error};

    if (!model->commit)
        return SHAPWISE_OK;
    run.status = sw_hub_cache_open(model->name, &cache, error);
    run.usable = run.status == SHAPWISE_OK && is_usable(&cache, model->commit);
    if (steps(&run) && steps == fetch_weights && model->online)
        run.status = write_reference(&cache, model->revision, model->commit, error);
    if (cache.arena.failed)
        run.status = sw_no_memory(error);
    remember_files(model);
    sw_arena_free(&cache.arena);
    return run.status;
}

shapwise_status sw_hub_fetch_tokenizer(const sw_hub_model *model, const sw_work *work,
                                       shapwise_error *error)
{
    return fetch_missing(fetch_tokenizer, model, work, error);
}

shapwise_status sw_hub_fetch_weights(const sw_hub_model *model, const sw_work *work,
                                     shapwise_error *error)
{
    return fetch_missing(fetch_weights, model, work, error);
}
