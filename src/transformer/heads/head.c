/* The table of heads, and what those with labels share. */
#include "transformer/heads/head.h"

#include <string.h>

#include "base/utf8.h"
#include "transformer/heads/embedding.h"

const sw_head_kind *sw_head_kind_of(sw_head head)
{
    static const sw_head_kind *const heads[] = {[SW_HEAD_CLASSIFIER] = &sw_classifier_head,
                                                [SW_HEAD_LANGUAGE_MODEL] = &sw_language_model_head,
                                                [SW_HEAD_TAGS] = &sw_tags_head,
                                                [SW_HEAD_ANSWERS] = &sw_answers_head,
                                                [SW_HEAD_EMBEDDING] = &sw_embedding_head};

    return heads[head];
}

/* NULL if `names` lacks it. Some configs name their labels by numbers. */
static const char *label_of(const json_object *names, size_t label, sw_arena *arena)
{
    if (!names)
        return sw_arena_printf(arena, "LABEL_%zu", label);

    const char *key = sw_arena_printf(arena, "%zu", label);
    const char *name = key ? json_object_get_string(sw_json_get(names, key)) : NULL;

    if (!name || sw_utf8_valid_size(name, strlen(name)) != strlen(name))
        return NULL;
    return sw_arena_strdup(arena, name);
}

void sw_load_labels(sw_loader *loader, size_t n_labels)
{
    sw_network *network = loader->network;
    const json_object *names = sw_json_get(loader->config, "id2label");
    const char **labels = sw_load_alloc(loader, n_labels, sizeof *labels);
    bool named = !names || (json_object_is_type(names, json_type_object) &&
                            (size_t)json_object_object_length(names) == n_labels);

    for (size_t i = 0; i < n_labels && labels && named; i++)
        named = (labels[i] = label_of(names, i, &network->arena)) != NULL;
    if (network->arena.failed)
        loader->status = sw_no_memory(loader->error);
    if (!named)
        sw_load_refuse(loader,
                       "%s has %zu outputs, but its config.json's \"id2label\" does not name "
                       "exactly those; correct or remove it",
                       loader->folder, n_labels);
    network->facts.n_labels = n_labels;
    network->facts.labels = labels;
}

static bool is_zero(const float *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] != 0)
            return false;
    return true;
}

static bool is_as_new(const sw_norm *norm)
{
    for (size_t i = 0; i < norm->width; i++)
        if (norm->gain[i] != 1 || norm->bias[i] != 0)
            return false;
    return true;
}

bool sw_looks_untrained(const sw_network *network, const sw_linear_layer *layer)
{
    return layer->bias && is_zero(layer->bias, layer->n_out) &&
           !is_as_new(&network->embedding_norm);
}

void sw_refuse_untrained(sw_loader *loader)
{
    sw_load_refuse(loader,
                   "the classifier of %s was never trained (its bias is still zero), so its scores "
                   "are random; use a fine-tuned model",
                   loader->folder);
}
