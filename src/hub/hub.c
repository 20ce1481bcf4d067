#include "hub/hub.h"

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

static const char *url_of(sw_hub *hub, const char *revision, const char *file)
{
    sw_buffer url = {0};

    sw_buffer_printf(&url, "%s/%s/resolve/", hub->endpoint, hub->name);
    for (; *revision; revision++)
        sw_buffer_printf(&url, *revision == '/' ? "%%2F" : "%c", *revision);
    sw_buffer_printf(&url, "/%s", file);
    return sw_buffer_move(&url, &hub->arena);
}

static shapwise_status explain_refusal(const sw_hub *hub, const char *revision,
                                       const sw_http_facts *facts)
{
    if (strcmp(facts->error_code, "GatedRepo") == 0)
        return sw_fail(hub->error, SHAPWISE_IO,
                       "%s is gated; accept its terms at %s/%s, and set HF_TOKEN", hub->name,
                       hub->endpoint, hub->name);
    if (strcmp(facts->error_code, "RevisionNotFound") == 0)
        return sw_fail(hub->error, SHAPWISE_IO, "%s has no revision \"%s\"; check --revision",
                       hub->name, revision);
    if (strcmp(facts->error_code, "EntryNotFound") == 0)
        return sw_fail(hub->error, SHAPWISE_INVALID,
                       "%s has no config.json; choose a transformers checkpoint", hub->name);
    return sw_fail(hub->error, SHAPWISE_IO,
                   "\"%s\" is no file or folder here, and no model at %s (status %ld); check the "
                   "name, or set HF_TOKEN if it is private",
                   hub->name, hub->endpoint, facts->code);
}

/* Asks about a file, and stores it if it exists. `facts` holds a refusal. */
static shapwise_status ask_and_store(sw_hub *hub, const char *revision, const char *file,
                                     sw_http_facts *facts)
{
    if (sw_hub_delegates())
        return sw_hub_delegate(hub, revision, file, facts);

    const char *url = url_of(hub, revision, file);
    shapwise_status status = url ? sw_http_ask(hub, url, facts) : sw_no_memory(hub->error);

    if (status != SHAPWISE_OK || facts->code >= 400)
        return status;
    if (sw_is_hash(revision, COMMIT_LENGTH))
        memcpy(facts->commit, revision, COMMIT_LENGTH + 1);
    if (!sw_is_hash(facts->commit, COMMIT_LENGTH) || !facts->etag[0])
        return sw_fail(hub->error, SHAPWISE_IO,
                       "%s does not answer as a model hub does; check HF_ENDPOINT and any proxy",
                       hub->endpoint);
    if (sw_is_file(sw_hub_cache_path(hub, "snapshots", facts->commit, file)))
        return SHAPWISE_OK;

    const char *stage = sw_arena_printf(&hub->arena, "Downloading %s", file);
    const sw_work download = sw_work_stage(hub->work, stage);

    url = url_of(hub, facts->commit, file);
    return hub->arena.failed ? sw_no_memory(hub->error)
                             : sw_hub_cache_store(hub, url, file, facts, &download);
}

/* Whether the snapshot holds `file` afterwards. */
static bool fetch(sw_hub *hub, const char *file)
{
    sw_http_facts facts = {0};

    if (hub->status != SHAPWISE_OK)
        return false;
    if (sw_is_file(sw_hub_cache_path(hub, "snapshots", hub->commit, file)))
        return true;

    const char *absent = sw_hub_cache_path(hub, ".no_exist", hub->commit, file);

    if (!hub->online || sw_is_file(absent))
        return false;
    hub->status = ask_and_store(hub, hub->commit, file, &facts);
    if (hub->status == SHAPWISE_OK && facts.code < 400)
        return true;
    if (hub->status == SHAPWISE_OK && facts.code != 404)
        hub->status = explain_refusal(hub, hub->commit, &facts);
    else if (hub->status == SHAPWISE_OK && strcmp(facts.error_code, "EntryNotFound") == 0)
        (void)sw_hub_cache_write(hub, absent, ""); /* it only saves a request */

    /* But never without a file that the hub has just said is there. */
    if (hub->status == SHAPWISE_IO && hub->usable && (facts.code == 0 || facts.code >= 400)) {
        hub->status = SHAPWISE_OK;
        hub->online = false;
    }
    return false;
}

/* These return whether the snapshot holds enough afterwards. */
static bool fetch_settings(sw_hub *hub)
{
    fetch(hub, "adapter_config.json");
    if (fetch(hub, "modules.json")) {
        fetch(hub, "config_sentence_transformers.json");
        fetch(hub, "sentence_bert_config.json");
    }
    return true;
}

static bool fetch_tokenizer(sw_hub *hub)
{
    fetch(hub, "tokenizer_config.json");
    fetch(hub, "special_tokens_map.json");
    fetch(hub, "added_tokens.json");
    return fetch(hub, "tokenizer.json") || fetch(hub, "vocab.txt") ||
           (fetch(hub, "vocab.json") && fetch(hub, "merges.txt"));
}

static bool fetch_shards(sw_hub *hub, const char *index_name)
{
    json_object *index = NULL;
    bool all = true;

    hub->status = sw_json_load(sw_hub_cache_path(hub, "snapshots", hub->commit, index_name), &index,
                               hub->error);

    for (sw_json_member member = {0}; sw_json_each(sw_json_get(index, "weight_map"), &member);) {
        const char *shard = json_object_get_string(member.value);

        if (shard && is_plain_path(shard, 1)) /* the loader refuses any other */
            all &= fetch(hub, shard);
    }
    json_object_put(index);
    return all && hub->status == SHAPWISE_OK;
}

static bool fetch_weights(sw_hub *hub)
{
    const char *index_name = "model.safetensors.index.json";

    if (fetch(hub, "model.safetensors"))
        return true;
    if (fetch(hub, index_name))
        return fetch_shards(hub, index_name);
    if (hub->status == SHAPWISE_OK && hub->online)
        hub->status = sw_fail(hub->error, SHAPWISE_INVALID,
                              "%s has no safetensors weights, and a pickle is never loaded; load "
                              "it with transformers, call save_pretrained, and give that folder",
                              hub->name);
    else if (hub->status == SHAPWISE_OK)
        hub->status = sw_fail(hub->error, SHAPWISE_IO,
                              "the weights of %s are not cached, and the hub is out of reach; "
                              "check the network and HF_HUB_OFFLINE",
                              hub->name);
    return false;
}

/* Looks at the cache alone. */
static void check_usable(sw_hub *hub, const char *commit)
{
    hub->commit = commit;
    hub->usable = commit && fetch_tokenizer(hub) && fetch_weights(hub);
    hub->arena.failed |= hub->status == SHAPWISE_NO_MEMORY;
    hub->status = SHAPWISE_OK;
}

/* The cached commit of `revision`, if its config.json is there. */
static const char *cached_commit(sw_hub *hub, const char *revision)
{
    const char *commit =
        sw_is_hash(revision, COMMIT_LENGTH)
            ? revision
            : sw_read_first_line(sw_hub_cache_path(hub, "refs", revision, ""), &hub->arena);

    return sw_is_hash(commit, COMMIT_LENGTH) &&
                   sw_is_file(sw_hub_cache_path(hub, "snapshots", commit, "config.json"))
               ? commit
               : NULL;
}

static shapwise_status write_reference(sw_hub *hub, const char *revision, const char *commit)
{
    const char *cached = cached_commit(hub, revision);
    const char *path = sw_hub_cache_path(hub, "refs", revision, "");

    if (strcmp(commit, cached ? cached : revision) == 0)
        return SHAPWISE_OK;

    const shapwise_status status = sw_hub_cache_write(hub, path, commit);

    sw_file_remember_path(path);
    return status;
}

/* The pattern may hold one star. */
static bool matches(const char *pattern, const char *name)
{
    const size_t head = strcspn(pattern, "*"), size = strlen(name);
    const char *tail = pattern + head + 1;

    if (!pattern[head])
        return strcmp(pattern, name) == 0;
    return size >= head + strlen(tail) && strncmp(pattern, name, head) == 0 &&
           strcmp(name + size - strlen(tail), tail) == 0;
}

static void remember_file(void *context, const char *name)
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
    const sw_hub_model *model = context;
    bool belongs = model->commit != NULL;
    char path[SW_PATH_SIZE];

    for (size_t i = 0; i < SW_LENGTH(patterns); i++)
        belongs |= matches(patterns[i], name);
    if (belongs && snprintf(path, sizeof path, "%s/%s", model->folder, name) < SW_PATH_SIZE)
        sw_file_remember_path(path);
}

/* No output may overwrite a file of the model, even one that is not read. */
static void remember_files(const sw_hub_model *model)
{
    (void)sw_list_folder(model->folder, remember_file, (void *)model);
}

static shapwise_status ask_for_commit(sw_hub *hub, const char *revision, sw_http_facts *facts)
{
    if (hub->offline)
        return sw_fail(hub->error, SHAPWISE_IO,
                       "\"%s\" is no file or folder here, and is not in the model cache; unset "
                       "HF_HUB_OFFLINE to download it",
                       hub->name);

    const shapwise_status status = ask_and_store(hub, revision, "config.json", facts);

    if (status == SHAPWISE_IO)
        sw_error_prefix(hub->error, "\"%s\" is no file or folder here, and is not cached",
                        hub->name);
    if (status != SHAPWISE_OK)
        return status;
    if (facts->code >= 400)
        return explain_refusal(hub, revision, facts);

    /* The old commit goes on serving, until the new one's weights are here. */
    return hub->usable ? SHAPWISE_OK : write_reference(hub, revision, facts->commit);
}

static shapwise_status find_in_hub(sw_hub *hub, const char *revision, sw_arena *arena,
                                   sw_hub_model *model)
{
    const char *cached = cached_commit(hub, revision);
    sw_http_facts facts = {0};

    check_usable(hub, cached);

    const shapwise_status status = ask_for_commit(hub, revision, &facts);

    if (hub->arena.failed)
        return sw_no_memory(hub->error);
    if (status != SHAPWISE_OK && !(status == SHAPWISE_IO && cached))
        return status;
    model->revision = sw_arena_strdup(arena, revision);
    model->online = status == SHAPWISE_OK;
    model->commit = sw_arena_strdup(arena, model->online ? facts.commit : cached);
    if (model->commit)
        model->folder = sw_arena_printf(arena, "%s/snapshots/%s", hub->folder, model->commit);
    return SHAPWISE_OK;
}

shapwise_status sw_hub_find(const char *name, const char *revision, const sw_work *work,
                            sw_arena *arena, sw_hub_model *model, shapwise_error *error)
{
    sw_hub_model found = {.name = sw_arena_strdup(arena, name)};
    sw_hub hub = {.name = name, .work = work, .error = error};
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
    else if ((status = sw_hub_open(&hub)) == SHAPWISE_OK)
        status = find_in_hub(&hub, revision ? revision : "main", arena, &found);
    sw_arena_free(&hub.arena);
    if (status == SHAPWISE_OK && arena->failed)
        return sw_no_memory(error);
    if (status != SHAPWISE_OK)
        return status;
    remember_files(&found);
    *model = found;
    return SHAPWISE_OK;
}

/* Takes the `steps`, or else fetches `file`. */
static shapwise_status fetch_missing(bool (*steps)(sw_hub *), const char *file,
                                     const sw_hub_model *model, const sw_work *work,
                                     shapwise_error *error)
{
    sw_hub hub = {.name = model->name, .work = work, .error = error};

    if (!model->commit)
        return SHAPWISE_OK;
    hub.status = sw_hub_open(&hub);
    if (hub.status == SHAPWISE_OK)
        check_usable(&hub, model->commit);
    hub.online = model->online;
    if (!steps)
        fetch(&hub, file);
    else if (steps(&hub) && steps == fetch_weights && model->online)
        hub.status = write_reference(&hub, model->revision, model->commit);
    if (hub.arena.failed)
        hub.status = sw_no_memory(error);
    remember_files(model);
    sw_arena_free(&hub.arena);
    return hub.status;
}

shapwise_status sw_hub_fetch_tokenizer(const sw_hub_model *model, const sw_work *work,
                                       shapwise_error *error)
{
    return fetch_missing(fetch_tokenizer, NULL, model, work, error);
}

shapwise_status sw_hub_fetch_weights(const sw_hub_model *model, const sw_work *work,
                                     shapwise_error *error)
{
    return fetch_missing(fetch_weights, NULL, model, work, error);
}

shapwise_status sw_hub_fetch_settings(const sw_hub_model *model, const sw_work *work,
                                      shapwise_error *error)
{
    return fetch_missing(fetch_settings, NULL, model, work, error);
}

shapwise_status sw_hub_fetch_file(const sw_hub_model *model, const char *file, const sw_work *work,
                                  shapwise_error *error)
{
    if (!is_plain_path(file, 4))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s names \"%.80s\", which is no file of its own; check its settings",
                       model->name, file);
    return fetch_missing(NULL, file, model, work, error);
}
