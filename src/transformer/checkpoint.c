/* Finds a folder's safetensors files, and tensors in them. */
#include "transformer/checkpoint.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"

enum { MAX_NAME_SIZE = 128 };

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void add_path(const char *path, sw_checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->n_files; i++)
        if (strcmp(checkpoint->paths[i], path) == 0)
            return;
    checkpoint->paths[checkpoint->n_files++] = path;
}

static shapwise_status list_shards(const char *folder, json_object *shards, sw_arena *arena,
                                   sw_checkpoint *checkpoint, shapwise_error *error)
{
    if (!json_object_is_type(shards, json_type_object))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s/model.safetensors.index.json has no \"weight_map\"; download it again",
                       folder);
    for (sw_json_member at = {0}; sw_json_each(shards, &at);) {
        const char *name = sw_json_get_string(shards, at.key, "");
        const char *path = sw_arena_printf(arena, "%s/%s", folder, name);

        if (!path)
            return sw_no_memory(error);
        /* The index comes with the download, and must not point at other files of this machine. */
        if (!*name || *name == '.' || strpbrk(name, "/\\"))
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s lists the shard \"%.200s\", which is not a file of that folder; get "
                           "the model from a source that you trust",
                           folder, name);
        add_path(path, checkpoint);
        if (checkpoint->n_files > SW_MAX_SHARDS)
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s lists over %d shards; save the model with a larger max_shard_size",
                           folder, SW_MAX_SHARDS);
    }
    qsort(checkpoint->paths, checkpoint->n_files, sizeof *checkpoint->paths, compare_paths);
    return SHAPWISE_OK;
}

static shapwise_status explain_absence(const char *folder, sw_arena *arena, shapwise_error *error)
{
    const char *pickle = sw_arena_printf(arena, "%s/pytorch_model.bin", folder);
    const char *index = sw_arena_printf(arena, "%s/pytorch_model.bin.index.json", folder);

    if (arena->failed)
        return sw_no_memory(error);
    if (sw_is_file(pickle) || sw_is_file(index))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s has its weights only as a pickle (pytorch_model.bin), which can run "
                       "code; if you trust it, convert it with transformers' save_pretrained",
                       folder);
    return sw_fail(error, SHAPWISE_INVALID,
                   "%s has no model.safetensors; download it, or save the model with "
                   "transformers' save_pretrained",
                   folder);
}

static shapwise_status list_files(const char *folder, sw_arena *arena, sw_checkpoint *checkpoint,
                                  shapwise_error *error)
{
    const char *whole = sw_arena_printf(arena, "%s/model.safetensors", folder);
    const char *index_path = sw_arena_printf(arena, "%s/model.safetensors.index.json", folder);
    json_object *index = NULL;

    if (arena->failed)
        return sw_no_memory(error);
    if (sw_is_file(whole)) {
        add_path(whole, checkpoint);
        return SHAPWISE_OK;
    }
    if (!sw_is_file(index_path))
        return explain_absence(folder, arena, error);

    shapwise_status status = sw_json_load(index_path, &index, error);

    if (status == SHAPWISE_OK)
        status = list_shards(folder, sw_json_get(index, "weight_map"), arena, checkpoint, error);
    json_object_put(index);
    return status;
}

/* Otherwise the order of the shards would decide which copy counts. */
static shapwise_status refuse_repeats(const sw_checkpoint *checkpoint, size_t shard,
                                      shapwise_error *error)
{
    const sw_tensor *tensor;

    for (size_t i = 0; (tensor = sw_safetensors_at(checkpoint->files[shard], i)); i++)
        for (size_t earlier = 0; earlier < shard; earlier++)
            if (sw_safetensors_find(checkpoint->files[earlier], tensor->name))
                return sw_fail(error, SHAPWISE_INVALID,
                               "%s repeats another shard's %.200s; download the model again",
                               checkpoint->paths[shard], tensor->name);
    return SHAPWISE_OK;
}

shapwise_status sw_checkpoint_open(const char *folder, sw_arena *arena, sw_checkpoint *checkpoint,
                                   shapwise_error *error)
{
    shapwise_status status = list_files(folder, arena, checkpoint, error);

    for (size_t i = 0; i < checkpoint->n_files && status == SHAPWISE_OK; i++) {
        status = sw_safetensors_open(checkpoint->paths[i], &checkpoint->files[i], error);
        if (status == SHAPWISE_OK)
            status = refuse_repeats(checkpoint, i, error);
    }
    return status;
}

void sw_checkpoint_close(sw_checkpoint *checkpoint)
{
    for (size_t i = 0; i < checkpoint->n_files; i++)
        sw_safetensors_free(checkpoint->files[i]);
}

shapwise_status sw_checkpoint_check_unchanged(const sw_checkpoint *checkpoint,
                                              shapwise_error *error)
{
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; i < checkpoint->n_files && status == SHAPWISE_OK; i++)
        status = sw_safetensors_check_unchanged(checkpoint->files[i], error);
    return status;
}

sw_stored_tensor sw_checkpoint_find(const sw_checkpoint *checkpoint, const char *prefix,
                                    const char *module, const char *parameter)
{
    const char *legacy = strcmp(parameter, "weight") == 0 ? "gamma" : "beta";
    const char *const spellings[][2] = {
        {prefix, parameter}, {prefix, legacy}, {"", parameter}, {"", legacy}};

    for (size_t s = 0; s < SW_LENGTH(spellings); s++) {
        char name[MAX_NAME_SIZE];

        (void)snprintf(name, sizeof name, "%s%s.%s", spellings[s][0], module, spellings[s][1]);
        for (size_t i = 0; i < checkpoint->n_files; i++) {
            const sw_tensor *tensor = sw_safetensors_find(checkpoint->files[i], name);

            if (tensor)
                return (sw_stored_tensor){checkpoint->files[i], tensor};
        }
    }
    return (sw_stored_tensor){0};
}
