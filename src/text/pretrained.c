#include "text/pretrained.h"

#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json_read.h"
#include "core/options.h"

/* transformers applies an adapter that it finds, so the weights alone would be another model. */
static shapwise_status refuse_adapter(const char *name, const char *folder, sw_arena *arena,
                                      shapwise_error *error)
{
    const char *path = sw_arena_printf(arena, "%s/adapter_config.json", folder);

    if (path && sw_is_file(path))
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s holds a PEFT adapter; save the result of its merge_and_unload() in a "
                       "new folder, or explain the loaded model from Python",
                       name);
    return path ? SHAPWISE_OK : sw_no_memory(error);
}

shapwise_status sw_pretrained_fetch(const char *name, const char *revision, sw_head head,
                                    const sw_work *work, sw_arena *arena, sw_hub_model *files,
                                    shapwise_error *error)
{
    shapwise_status status = sw_hub_find(name, revision, work, arena, files, error);

    if (status == SHAPWISE_OK)
        status = refuse_adapter(name, files->folder, arena, error);
    if (status == SHAPWISE_OK)
        status = sw_encoder_check(files->folder, head, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_tokenizer(files, work, error);
    if (status == SHAPWISE_OK)
        status = sw_hub_fetch_weights(files, work, error);
    return status;
}

shapwise_status sw_pretrained_identify(const sw_hub_model *files, const sw_encoder *encoder,
                                       sw_arena *arena, const char **id, shapwise_error *error)
{
    static const char *const settings[] = {"config.json",
                                           "tokenizer.json",
                                           "tokenizer_config.json",
                                           "special_tokens_map.json",
                                           "added_tokens.json",
                                           "vocab.txt",
                                           "vocab.json",
                                           "merges.txt",
                                           "config_sentence_transformers.json",
                                           "sentence_bert_config.json"};
    const sw_encoder_facts *facts = sw_encoder_describe(encoder);
    char digest[SW_DIGEST_SIZE] = "";
    sw_sha256 sum = {0};
    shapwise_status status = SHAPWISE_OK;

    *id = files->commit;
    if (*id)
        return SHAPWISE_OK;
    for (size_t i = 0; status == SHAPWISE_OK && i < SW_LENGTH(settings); i++) {
        const char *path = sw_arena_printf(arena, "%s/%s", files->folder, settings[i]);

        if (path && sw_is_file(path))
            status = sw_sha256_add_file(&sum, path, error);
    }
    for (size_t i = 0; status == SHAPWISE_OK && i < facts->n_weight_files; i++)
        status = sw_sha256_add_file(&sum, facts->weight_files[i], error);

    const shapwise_status finished = sw_sha256_finish(&sum, digest, error);

    *id = sw_arena_strdup(arena, digest);
    return status ? status : arena->failed ? sw_no_memory(error) : finished;
}

enum { CONFIG, MODULES, SETTINGS, TRANSFORMER, N_FILES };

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

/* Returns what only sentence-transformers itself can follow, or NULL. */
static const char *interpret(json_object *const files[N_FILES], const char *activation,
                             sw_cross_encoder *stated)
{
    const char *path = stored_activation(files);
    const bool is_stored = path && (!activation || sw_chosen(activation, "auto"));
    const int64_t length = sw_json_get_integer(files[TRANSFORMER], "max_seq_length", 0);

    *stated = (sw_cross_encoder){is_stored ? activation_of(path) : activation,
                                 length > 0 ? (size_t)length : 0};
    if (sw_json_length(files[MODULES]) > 1)
        return "further modules";
    if (sw_json_get(files[SETTINGS], "default_prompt_name"))
        return "a prompt";
    if (sw_json_get_bool(files[TRANSFORMER], "do_lower_case", false) ||
        sw_json_each(sw_json_get(files[TRANSFORMER], "processing_kwargs"), &(sw_json_member){0}))
        return "its own tokenizer settings";
    return is_stored && !stated->activation ? "an activation other than sigmoid, softmax or none"
                                            : NULL;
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

    const char *obstacle = interpret(files, activation, stated);

    if (status == SHAPWISE_OK && obstacle)
        status = sw_fail(error, SHAPWISE_INVALID,
                         "%s is a cross-encoder with %s; from Python, route=\"torch\" explains "
                         "such a model",
                         folder, obstacle);
    for (size_t i = 0; i < N_FILES; i++)
        json_object_put(files[i]);
    sw_arena_free(&arena);
    return status;
}
