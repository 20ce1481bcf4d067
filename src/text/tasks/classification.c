/* The two tasks that take a classifier's scores as they are. */
#include "text/tasks/task.h"

const sw_task sw_task_classification = {.name = "classification", .head = SW_HEAD_CLASSIFIER};

/* sentence-transformers leaves its mark on a cross-encoder. One with several labels classifies. */
static bool is_reranker(const sw_task_source *source)
{
    json_object *config = NULL;

    if (!source->files || sw_checkpoint_settings(source->files, "config.json", &config, NULL))
        return false;

    const json_object *labels = sw_json_get(config, "id2label");
    const bool found = (sw_json_get(config, "sentence_transformers") ||
                        sw_json_get(config, "sbert_ce_default_activation_function")) &&
                       json_object_is_type(labels, json_type_object) &&
                       json_object_object_length(labels) == 1;

    json_object_put(config);
    return found;
}

/* The query is the question, so it is the passage that is explained. */
const sw_task sw_task_reranking = {.name = "reranking",
                                   .head = SW_HEAD_CLASSIFIER,
                                   .hold = SW_HOLD_FIRST,
                                   .is_meant = is_reranker};
