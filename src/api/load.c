/* A file is a tree model; a folder or a hub name is a text model. */
#include <string.h>
#include <unistd.h>

#include "api/options.h"
#include "base/file.h"
#include "text/model.h"

static shapwise_status load_file(const char *path, const shapwise_options *options,
                                 shapwise_model **model, shapwise_error *error)
{
    sw_buffer content = {0};
    shapwise_status status = sw_file_read(path, &content, error);

    if (status == SHAPWISE_OK)
        status = shapwise_model_parse(path, sw_buffer_text(&content), content.size, options, model,
                                      error);
    sw_buffer_free(&content);
    return status;
}

/* A pipe counts. So does a mistyped file name, which should not be sent to the hub. */
static bool names_a_file(const char *name)
{
    static const char *const endings[] = {".json", ".ubj", ".txt", ".safetensors", ".model"};
    const char *ending = strrchr(name, '.');

    for (size_t i = 0; ending && i < SW_LENGTH(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return !sw_is_folder(name);
    return access(name, F_OK) == 0 && !sw_is_folder(name);
}

shapwise_status shapwise_model_load(const char *name, const shapwise_options *options,
                                    shapwise_model **model, shapwise_error *error)
{
    shapwise_model *made = NULL;

    if (!name || !model)
        return sw_fail(error, SHAPWISE_USAGE, "name and model must not be NULL");
    options = sw_default_options(options);

    shapwise_status status = names_a_file(name) ? load_file(name, options, &made, error)
                                                : sw_text_model_load(name, options, &made, error);

    if (status == SHAPWISE_OK)
        status = sw_options_check_kind(options, &made->signature, error);
    if (status == SHAPWISE_OK && options->model_name)
        made->name = sw_arena_strdup(&made->arena, options->model_name);
    return sw_model_hand_over(made, status, model, error);
}
