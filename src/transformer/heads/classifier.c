/* Sequence classification: the family's transform of the first token or of the mean, and the
 * labels' layer. */
#include <string.h>

#include "transformer/heads/head.h"

typedef struct {
    sw_transform pooler;
    sw_linear_layer labels;
} classifier;

/* Older fine-tuned checkpoints still name the class that they were tuned from: there the tensors
 * decide. */
static bool may_classify(const char *class_name)
{
    static const char *const endings[] = {"ForSequenceClassification",
                                          "ForMaskedLM",
                                          "ForPreTraining",
                                          "BertModel",
                                          "RobertaModel",
                                          "DebertaV2Model",
                                          "ElectraModel",
                                          "MPNetModel"};
    const size_t size = strlen(class_name);

    for (size_t i = 0; i < SW_LENGTH(endings); i++)
        if (size >= strlen(endings[i]) &&
            strcmp(class_name + size - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

/* Another class may have a "classifier" too, whose scores mean something else. */
static void refuse_other_tasks(sw_loader *loader)
{
    const json_object *classes = sw_json_get(loader->config, "architectures");

    for (size_t i = 0; i < sw_json_length(classes); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(classes, i));

        if (name && !may_classify(name))
            sw_load_refuse(
                loader,
                "%s is a %.80s, which is not known to classify whole texts; use a model fine-tuned "
                "for sequence classification, or from Python explain a function of strings",
                loader->folder, name);
    }
}

static void read_link(sw_loader *loader)
{
    sw_encoder_facts *facts = &loader->network->facts;
    const char *problem =
        sw_json_get_string(loader->config, "problem_type", "single_label_classification");

    if (strcmp(problem, "regression") == 0)
        facts->link = SW_LINK_IDENTITY;
    else if (strcmp(problem, "multi_label_classification") == 0)
        facts->link = SW_LINK_SIGMOID;
    else if (strcmp(problem, "single_label_classification") == 0)
        facts->link = facts->n_labels == 1 ? SW_LINK_SIGMOID : SW_LINK_SOFTMAX;
    else
        sw_load_bad_setting(loader, "problem_type");
}

/* A ranking loss never moves a lone output's bias: there the layer before it must be new too. */
static bool is_untrained(const sw_network *network, const classifier *head)
{
    return sw_looks_untrained(network, &head->labels) &&
           (head->labels.n_out > 1 || sw_looks_untrained(network, &head->pooler.dense));
}

static void read_pooling(sw_loader *loader)
{
    const char *key = loader->network->architecture->classifier.pooling_key;
    const char *pooling = key ? sw_json_get_string(loader->config, key, "cls") : "cls";

    loader->network->averages = strcmp(pooling, "mean") == 0;
    if (!loader->network->averages && strcmp(pooling, "cls") != 0)
        sw_load_unsupported(loader, "pooling", pooling);
}

static void load(sw_loader *loader)
{
    sw_network *network = loader->network;
    const char *module = network->architecture->classifier.labels;
    const sw_tensor *labels = sw_load_find(loader, module, "weight").tensor;
    const size_t width = network->facts.width;
    const size_t n_labels = labels && labels->n_dims == 2 && labels->count ? labels->shape[0] : 0;

    if (n_labels == 0)
        sw_load_refuse(loader,
                       "%s has no classifier (%s.weight); use a model that was fine-tuned for "
                       "sequence classification",
                       loader->folder, module);

    classifier *head = sw_load_alloc(loader, 1, sizeof *head);

    if (!head)
        return;
    head->labels = (sw_linear_layer){.n_out = n_labels, .n_in = width};
    sw_load_linear(loader, module, &head->labels);
    sw_load_labels(loader, n_labels);
    read_link(loader);
    read_pooling(loader);
    sw_load_transform(loader, &network->architecture->classifier.transform, &head->pooler);
    if (loader->status == SHAPWISE_OK && is_untrained(network, head))
        sw_refuse_untrained(loader);
    network->head_weights = head;
    network->head_cost += width * n_labels;
}

const sw_head_kind sw_classifier_head = {"classifier", true, refuse_other_tasks, load};

static void score(sw_batch *batch, size_t first, size_t count, void *all_logits)
{
    const classifier *head = batch->network->head_weights;
    float *pooled = batch->states, *logits = (float *)all_logits + first * head->labels.n_out;

    sw_apply_transform(batch, &head->pooler, batch->narrow, count, pooled);
    sw_apply_linear(batch, &head->labels, SW_ACTIVATION_NONE, pooled, count, logits);
    sw_check_scores(batch, logits, count * head->labels.n_out);
}

shapwise_status sw_encoder_classify(const sw_encoder *encoder, const sw_sequences *sequences,
                                    const sw_work *work, float *logits, shapwise_error *error)
{
    const sw_readout readout = {
        &sw_classifier_head, sequences->count, sequences->starts, 0, score, logits};

    return sw_encoder_run(encoder, sequences, &readout, work, error);
}
