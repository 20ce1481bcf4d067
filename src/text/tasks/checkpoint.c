/* What a checkpoint is for, by its settings alone: they arrive before its weights. */
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "text/tasks/task.h"

static bool ends_with(const char *text, const char *ending)
{
    const size_t size = strlen(text), own = strlen(ending);

    return size >= own && strcmp(text + size - own, ending) == 0;
}

shapwise_status sw_checkpoint_settings(const sw_hub_model *files, const char *name,
                                       json_object **settings, shapwise_error *error)
{
    sw_arena arena = {0};
    const char *path = sw_arena_printf(&arena, "%s/%s", files->folder, name);
    const shapwise_status status = !path              ? sw_no_memory(error)
                                   : sw_is_file(path) ? sw_json_load(path, settings, error)
                                                      : SHAPWISE_OK;

    sw_arena_free(&arena);
    return status;
}

static bool has_pooling(const json_object *modules)
{
    for (size_t i = 0; i < sw_json_length(modules); i++)
        if (ends_with(sw_json_get_string(json_object_array_get_idx(modules, i), "type", ""),
                      ".Pooling"))
            return true;
    return false;
}

/* Older fine-tuned checkpoints still name the class that they were tuned from, and are known by
 * these keys. For them the tensors decide. */
static bool may_be_tuned(const json_object *config)
{
    return sw_json_get(config, "id2label") || sw_json_get(config, "num_labels") ||
           sw_json_get(config, "finetuning_task");
}

static shapwise_status read_class(const sw_task_source *source, const json_object *config,
                                  const char *name, sw_head *head, shapwise_error *error)
{
    static const struct {
        const char *ending, *purpose;
        const char *loader; /* transformers', if it generates */
    } others[] = {
        {"ForConditionalGeneration", "summarising, translating or other writing", "Seq2SeqLM"},
        {"MTModel", "translating", "Seq2SeqLM"},
        {"ForCausalLM", "generating text", "CausalLM"},
        {"LMHeadModel", "generating text", "CausalLM"},
        {"ForMultipleChoice", "multiple choice", NULL},
        {"ForNextSentencePrediction", "predicting the next sentence", NULL},
        {"ForImageClassification", "classifying images", NULL}};
    const bool is_base = ends_with(name, "ForMaskedLM") || ends_with(name, "ForPreTraining");

    if (ends_with(name, "ForTokenClassification"))
        *head = SW_HEAD_TAGS;
    if (ends_with(name, "ForQuestionAnswering"))
        *head = SW_HEAD_ANSWERS;
    if (is_base && !may_be_tuned(config) && !source->options->task)
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is a masked language model (%.80s), which has no classifier; use a "
                       "model that was fine-tuned, or --task classification if this one was",
                       source->model->name, name);
    for (size_t i = 0; i < SW_LENGTH(others); i++) {
        if (!ends_with(name, others[i].ending))
            continue;
        if (others[i].loader)
            return sw_fail(error, SHAPWISE_INVALID,
                           "%s is a model for %s (%.80s); in Python, load it with AutoModelFor%s, "
                           "and give that to shapwise.Explainer",
                           source->model->name, others[i].purpose, name, others[i].loader);
        return sw_fail(error, SHAPWISE_INVALID,
                       "%s is a model for %s (%.80s), which is no task that --task lists; "
                       "from Python, explain a function of strings that scores it",
                       source->model->name, others[i].purpose, name);
    }
    return SHAPWISE_OK;
}

shapwise_status sw_checkpoint_head(const sw_task_source *source, sw_head *head,
                                   shapwise_error *error)
{
    json_object *config = NULL, *modules = NULL;
    shapwise_status status = sw_checkpoint_settings(source->files, "config.json", &config, error);

    if (status == SHAPWISE_OK)
        status = sw_checkpoint_settings(source->files, "modules.json", &modules, error);

    const json_object *classes = sw_json_get(config, "architectures");
    const bool embeds = has_pooling(modules);

    *head = embeds ? SW_HEAD_EMBEDDING : SW_HEAD_CLASSIFIER;
    for (size_t i = 0; status == SHAPWISE_OK && !embeds && i < sw_json_length(classes); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(classes, i));

        status = read_class(source, config, name ? name : "", head, error);
    }
    json_object_put(config);
    json_object_put(modules);
    return status;
}
