/* Scores for single tokens: the tags of entities, or whether an answer starts or ends there. */
#include "transformer/heads/head.h"

typedef struct {
    sw_transform transform;
    sw_linear_layer labels;
} tagger;

/* Returns the number of the module's outputs. */
static size_t load(sw_loader *loader, const char *module, const char *task)
{
    sw_network *network = loader->network;
    const sw_tensor *stored = sw_load_find(loader, module, "weight").tensor;
    const size_t n_labels = stored && stored->n_dims == 2 && stored->count ? stored->shape[0] : 0;

    if (n_labels == 0)
        sw_load_refuse(loader, "%s lacks %s.weight; use a model that was fine-tuned for %s",
                       loader->folder, module, task);

    tagger *head = sw_load_alloc(loader, 1, sizeof *head);

    if (!head)
        return 0;
    head->labels = (sw_linear_layer){.n_out = n_labels, .n_in = network->facts.width};
    network->head_weights = head;
    network->head_cost = n_labels * network->facts.width;
    sw_load_transform(loader, &network->architecture->token_transform, &head->transform);
    sw_load_linear(loader, module, &head->labels);
    if (loader->status == SHAPWISE_OK && sw_looks_untrained(network, &head->labels))
        sw_refuse_untrained(loader);
    return n_labels;
}

static void load_tags(sw_loader *loader)
{
    sw_load_labels(loader, load(loader, "classifier", "token classification"));
}

static void load_answers(sw_loader *loader)
{
    static const char *const labels[] = {"start", "end"};
    const char *module = loader->network->architecture->answer_module;

    if (load(loader, module ? module : "qa_outputs", "question answering") != SW_LENGTH(labels))
        sw_load_refuse(loader,
                       "%s does not score just an answer's start and end; check its weights",
                       loader->folder);
    loader->network->facts.n_labels = SW_LENGTH(labels);
    loader->network->facts.labels = labels;
}

const sw_head_kind sw_tags_head = {.name = "tagger of tokens", .load = load_tags};
const sw_head_kind sw_answers_head = {.name = "finder of answers", .load = load_answers};

static void score(sw_batch *batch, size_t first, size_t count, void *all_logits)
{
    const tagger *head = batch->network->head_weights;
    float *logits = (float *)all_logits + first * head->labels.n_out;

    sw_apply_transform(batch, &head->transform, batch->narrow, count, batch->states);
    sw_apply_linear(batch, &head->labels, SW_ACTIVATION_NONE, batch->states, count, logits);
    sw_check_scores(batch, logits, count * head->labels.n_out);
}

shapwise_status sw_encoder_tag(const sw_encoder *encoder, const sw_sequences *sequences,
                               const sw_work *work, float *logits, shapwise_error *error)
{
    size_t *places = sw_calloc(sw_count_marked(sequences), sizeof *places);
    sw_readout readout = {.head = encoder->network->head == &sw_answers_head ? &sw_answers_head
                                                                             : &sw_tags_head,
                          .places = places,
                          .score = score,
                          .context = logits};

    if (!places)
        return sw_no_memory(error);
    for (size_t s = 0; s < sequences->count; s++)
        for (size_t i = sequences->starts[s]; i < sequences->starts[s + 1]; i++)
            if (sequences->tokens[i].mark)
                places[readout.n_places++] = i;

    const shapwise_status status = sw_encoder_run(encoder, sequences, &readout, work, error);

    sw_free(places);
    return status;
}

size_t sw_count_marked(const sw_sequences *sequences)
{
    size_t count = 0;

    for (size_t s = 0; s < sequences->count; s++)
        for (size_t i = sequences->starts[s]; i < sequences->starts[s + 1]; i++)
            count += sequences->tokens[i].mark != 0;
    return count;
}
