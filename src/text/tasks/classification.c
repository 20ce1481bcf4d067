/* The two tasks that take a classifier's scores as they are. */
#include "text/tasks/task.h"

const sw_task sw_task_classification = {.name = "classification", .head = SW_HEAD_CLASSIFIER};

/* sentence-transformers leaves its mark on a cross-encoder. One with several labels classifies. */
static bool is_reranker(const sw_task_source *source)
{
    json_object *config = NULL, *settings = NULL;

    if (!source->files)
        return false;

    /* The loader reports a damaged file. */
    source->model->arena.failed |=
        sw_checkpoint_settings(source->files, "config.json", &config, NULL) == SHAPWISE_NO_MEMORY ||
        sw_checkpoint_settings(source->files, "config_sentence_transformers.json", &settings,
                               NULL) == SHAPWISE_NO_MEMORY;

    const json_object *labels = sw_json_get(config, "id2label");
    const bool is_marked =
        sw_json_get(config, "sentence_transformers") ||
        sw_json_get(config, "sbert_ce_default_activation_function") ||
        sw_chosen(sw_json_get_string(settings, "model_type", NULL), "CrossEncoder");
    const bool found = is_marked && json_object_is_type(labels, json_type_object) &&
                       json_object_object_length(labels) == 1;

    json_object_put(config);
    json_object_put(settings);
    return found;
}

static shapwise_status check_reranker(const sw_task_source *source, shapwise_error *error)
{
    const shapwise_model *model = source->model;

    if (model->signature.n_outputs == 1)
        return SHAPWISE_OK;
    return sw_fail(
        error, SHAPWISE_USAGE,
        "%s gives a pair %zu scores, and a reranker gives one; leave out --task, and use "
        "--hold first",
        model->name, model->signature.n_outputs);
}

/* The query is the question, so it is the passage that is explained. */
const sw_task sw_task_reranking = {.name = "reranking",
                                   .head = SW_HEAD_CLASSIFIER,
                                   .hold = SW_HOLD_FIRST,
                                   .is_meant = is_reranker,
                                   .adapt = check_reranker};
