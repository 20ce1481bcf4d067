#include "text/cross_encoder.h"

#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "base/memory.h"

enum { CONFIG, MODULES, SETTINGS, TRANSFORMER, N_FILES };

static shapwise_status refuse(const char *folder, const char *setting, shapwise_error *error)
{
    return sw_fail(error, SHAPWISE_INVALID,
                   "%s is a cross-encoder with %s; from Python, route=\"torch\" explains such a "
                   "model",
                   folder, setting);
}

static bool has_members(json_object *object)
{
    sw_json_member first = {0};

    return sw_json_each(object, &first);
}

static const char *find_obstacle(json_object *const files[N_FILES])
{
    if (sw_json_length(files[MODULES]) > 1)
        return "further modules";
    if (sw_json_get(files[SETTINGS], "default_prompt_name"))
        return "a prompt";
    if (sw_json_get_bool(files[TRANSFORMER], "do_lower_case", false) ||
        has_members(sw_json_get(files[TRANSFORMER], "processing_kwargs")))
        return "its own tokenizer settings";
    return NULL;
}

/* The path of a torch class, in the newest of the three places that versions have kept it. */
static const char *stored_activation(json_object *const files[N_FILES])
{
    const char *path =
        sw_json_get_string(files[CONFIG], "sbert_ce_default_activation_function", NULL);

    path = sw_json_get_string(sw_json_get(files[CONFIG], "sentence_transformers"), "activation_fn",
                              path);
    return sw_json_get_string(files[SETTINGS], "activation_fn", path);
}

/* NULL for a class that no activation of ours computes. */
static const char *activation_of(const char *path)
{
    static const char *const classes[][2] = {
        {".Identity", "none"}, {".Sigmoid", "sigmoid"}, {".Softmax", "softmax"}};

    for (size_t i = 0; strncmp(path, "torch.", strlen("torch.")) == 0 && i < SW_LENGTH(classes);
         i++)
        if (strcmp(strrchr(path, '.'), classes[i][0]) == 0)
            return classes[i][1];
    return NULL;
}

static shapwise_status interpret(const char *folder, json_object *const files[N_FILES],
                                 const char *activation, sw_cross_encoder *stated,
                                 shapwise_error *error)
{
    const char *obstacle = find_obstacle(files), *path = stored_activation(files);
    const int64_t length = sw_json_get_integer(files[TRANSFORMER], "max_seq_length", 0);

    if (obstacle)
        return refuse(folder, obstacle, error);
    if (path && (!activation || strcmp(activation, "auto") == 0)) {
        activation = activation_of(path);
        if (!activation)
            return refuse(folder, "an activation other than sigmoid, softmax or none", error);
    }
    *stated = (sw_cross_encoder){activation, length > 0 ? (size_t)length : 0};
    return SHAPWISE_OK;
}

shapwise_status sw_cross_encoder_read(const char *folder, const char *activation,
                                      sw_cross_encoder *stated, shapwise_error *error)
{
    static const char *const names[N_FILES] = {"config.json", "modules.json",
                                               "config_sentence_transformers.json",
                                               "sentence_bert_config.json"};
    json_object *files[N_FILES] = {0};
    sw_arena arena = {0};
    shapwise_status status = SHAPWISE_OK;

    /* The last two count only beside modules.json. */
    for (size_t i = 0; status == SHAPWISE_OK && i < (files[MODULES] ? N_FILES : SETTINGS); i++) {
        const char *path = sw_arena_printf(&arena, "%s/%s", folder, names[i]);

        if (!path)
            status = sw_no_memory(error);
        else if (sw_is_file(path))
            status = sw_json_load(path, &files[i], error);
    }
    if (status == SHAPWISE_OK)
        status = interpret(folder, files, activation, stated, error);
    for (size_t i = 0; i < N_FILES; i++)
        json_object_put(files[i]);
    sw_arena_free(&arena);
    return status;
}
