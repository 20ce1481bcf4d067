#include "model.h"

#include <stdlib.h>

#include "message.h"

static shapwise_status load_ensemble(const values *names, const shapwise_options *options,
                                     shapwise_model **model, shapwise_error *error)
{
    shapwise_model **members = calloc(names->count, sizeof *members);
    shapwise_status status = SHAPWISE_OK;

    if (!members)
        return fail(error, SHAPWISE_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < names->count && status == SHAPWISE_OK; i++)
        status = shapwise_model_load(names->items[i], options, &members[i], error);
    if (status == SHAPWISE_OK)
        status = shapwise_model_ensemble((const shapwise_model *const *)members, names->count,
                                         options, model, error);
    for (size_t i = 0; i < names->count; i++)
        shapwise_model_free(members[i]);
    free((void *)members);
    return status;
}

shapwise_status load_model(const arguments *given, shapwise_model **model, shapwise_error *error)
{
    const values *names = &given->flags[FLAG_MODEL];
    const char *trained = flag_value(given, FLAG_EXPLAINER);
    shapwise_model *original = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (names->count == 1)
        status = shapwise_model_load(names->items[0], given->options, &original, error);
    else if (names->count > 1)
        status = load_ensemble(names, given->options, &original, error);
    else if (!trained)
        status = fail(error, SHAPWISE_USAGE, "%s needs --model: a hub name, a folder or a file",
                      given->command->name);
    if (status == SHAPWISE_OK && !trained) {
        *model = original;
        return SHAPWISE_OK;
    }
    if (status == SHAPWISE_OK)
        status = shapwise_model_load_trained(trained, original, model, error);
    shapwise_model_free(original);
    return status;
}
