/* Finds a folder's safetensors files, and tensors in them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "transformer/arch/arch.h"

enum { MAX_NAME_SIZE = 128 };

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char *path_of(sw_loader *loader, const char *name)
{
    const char *path = sw_arena_printf(&loader->network->arena, "%s/%s", loader->folder, name);

    if (!path)
        loader->status = sw_no_memory(loader->error);
    return path ? path : "";
}

static void add_path(sw_network *network, const char *path)
{
    for (size_t i = 0; i < network->facts.n_weight_files; i++)
        if (strcmp(network->paths[i], path) == 0)
            return;
    network->paths[network->facts.n_weight_files++] = path;
}

static void list_shards(sw_loader *loader, const char *index_path)
{
    json_object *index = NULL;

    loader->status = sw_json_load(index_path, &index, loader->error);

    json_object *shards = sw_json_get(index, "weight_map");

    if (!json_object_is_type(shards, json_type_object))
        sw_load_refuse(loader, "%s has no \"weight_map\"; download it again", index_path);
    for (sw_json_member at = {0}; loader->status == SHAPWISE_OK && sw_json_each(shards, &at);) {
        const char *name = sw_json_get_string(shards, at.key, "");

        /* The index comes with the download, and must not point at other files of this machine. */
        if (!*name || *name == '.' || strpbrk(name, "/\\"))
            sw_load_refuse(loader,
                           "%s lists the shard \"%.200s\", which is not a file of that folder; get "
                           "the model from a source that you trust",
                           loader->folder, name);
        else
            add_path(loader->network, path_of(loader, name));
        if (loader->network->facts.n_weight_files > SW_MAX_SHARDS)
            sw_load_refuse(loader,
                           "%s lists over %d shards; save the model with a larger max_shard_size",
                           loader->folder, SW_MAX_SHARDS);
    }
    json_object_put(index);
}

/* Otherwise the order of the shards would decide which copy counts. */
static void refuse_repeats(sw_loader *loader, size_t shard)
{
    const sw_network *network = loader->network;
    const sw_tensor *tensor;

    for (size_t i = 0;
         loader->status == SHAPWISE_OK && (tensor = sw_safetensors_at(network->files[shard], i));
         i++)
        for (size_t earlier = 0; earlier < shard; earlier++)
            if (sw_safetensors_find(network->files[earlier], tensor->name))
                sw_load_refuse(loader,
                               "%s repeats another shard's %.200s; download the model again",
                               network->paths[shard], tensor->name);
}

void sw_load_checkpoint(sw_loader *loader)
{
    sw_network *network = loader->network;
    const char *whole = path_of(loader, "model.safetensors");
    const char *index = path_of(loader, "model.safetensors.index.json");

    if (sw_is_file(whole))
        add_path(network, whole);
    else if (loader->status == SHAPWISE_OK && sw_is_file(index))
        list_shards(loader, index);
    else if (sw_is_file(path_of(loader, "pytorch_model.bin")) ||
             sw_is_file(path_of(loader, "pytorch_model.bin.index.json")))
        sw_load_refuse(loader,
                       "%s has its weights only as a pickle (pytorch_model.bin), which can run "
                       "code; if you trust it, convert it with transformers' save_pretrained",
                       loader->folder);
    else
        sw_load_refuse(loader,
                       "%s has no model.safetensors; download it, or save the model with "
                       "transformers' save_pretrained",
                       loader->folder);
    qsort(network->paths, network->facts.n_weight_files, sizeof *network->paths, compare_paths);
    for (size_t i = 0; i < network->facts.n_weight_files && loader->status == SHAPWISE_OK; i++) {
        loader->status = sw_safetensors_open(network->paths[i], &network->files[i], loader->error);
        refuse_repeats(loader, i);
    }
}

sw_stored_tensor sw_load_find(const sw_loader *loader, const char *module, const char *parameter)
{
    const sw_network *network = loader->network;
    const char *prefix = network->architecture->prefix;
    const char *legacy = strcmp(parameter, "weight") == 0 ? "gamma" : "beta";
    const char *const spellings[][2] = {
        {prefix, parameter}, {prefix, legacy}, {"", parameter}, {"", legacy}};

    for (size_t s = 0; s < SW_LENGTH(spellings); s++) {
        char name[MAX_NAME_SIZE];

        (void)snprintf(name, sizeof name, "%s%s.%s", spellings[s][0], module, spellings[s][1]);
        for (size_t i = 0; i < network->facts.n_weight_files; i++) {
            const sw_tensor *tensor = sw_safetensors_find(network->files[i], name);

            if (tensor)
                return (sw_stored_tensor){network->files[i], tensor};
        }
    }
    return (sw_stored_tensor){0};
}
