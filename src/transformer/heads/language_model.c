/* Masked language modelling: at each place asked for, a dense layer, the activation, a norm and the
 * vocabulary's layer; then the likeliest tokens. */
#include <math.h>
#include <string.h>

#include "transformer/heads/head.h"

enum { LOGITS_AT_ONCE = 3 << 19, FEWEST_PLACES_AT_ONCE = 12 };

typedef struct {
    sw_transform transform;
    sw_linear_layer decoder;
} language_model;

static void load(sw_loader *loader)
{
    sw_network *network = loader->network;
    const sw_architecture *names = network->architecture;
    const char *decoder = names->language_model.decoder, *bias = decoder;
    const sw_transform_modules *before = &names->language_model.before;
    const size_t width = network->facts.width, n_words = network->facts.vocabulary_size;

    if (!decoder) {
        sw_load_refuse(
            loader,
            "%s is of the family \"%s\", which is not supported as a language model; use "
            "a BERT, DistilBERT, RoBERTa, MPNet or ModernBERT",
            loader->folder, network->facts.family);
        return;
    }

    const sw_tensor *saved = sw_load_find(loader, decoder, "weight").tensor;
    const bool tied = saved ? saved == network->words.tensor
                            : sw_json_get_bool(loader->config, "tie_word_embeddings", true);

    if (!sw_load_find(loader, before->dense, "weight").tensor)
        sw_load_refuse(loader,
                       "%s has no language-model head (%s.weight); use a masked language model, "
                       "such as the classifier's base model",
                       loader->folder, before->dense);
    if (!sw_load_find(loader, bias, "bias").tensor &&
        sw_load_find(loader, names->language_model.decoder_bias, "bias").tensor)
        bias = names->language_model.decoder_bias;

    language_model *head = sw_load_alloc(loader, 1, sizeof *head);

    if (!head)
        return;
    sw_load_transform(loader, before, &head->transform);
    head->decoder = sw_large_linear(network, n_words, width, &head->transform.norm);
    head->decoder.stored =
        tied ? network->words : sw_load_require(loader, decoder, "weight", n_words, width);
    if (sw_load_flag(loader, "decoder_bias", true))
        head->decoder.bias = sw_load_floats(loader, bias, "bias", 0, n_words);
    sw_load_add_linear(loader, &head->decoder);
    network->head_weights = head;
    network->head_cost += width * n_words;
}

const sw_head_kind sw_language_model_head = {"language model", false, NULL, load};

static bool is_worse(const float *scores, uint32_t a, uint32_t b)
{
    return scores[a] < scores[b] || (scores[a] == scores[b] && a > b);
}

/* Puts `index` in place of heap[at], in a heap that has its worst on top. */
static void sift_down(const float *scores, uint32_t *heap, size_t size, size_t at, uint32_t index)
{
    for (size_t child; (child = 2 * at + 1) < size; at = child) {
        if (child + 1 < size && is_worse(scores, heap[child + 1], heap[child]))
            child++;
        if (!is_worse(scores, heap[child], index))
            break;
        heap[at] = heap[child];
    }
    heap[at] = index;
}

void sw_top_k(const float *scores, size_t count, size_t k, uint32_t *best)
{
    for (size_t i = k; i-- > 0;)
        sift_down(scores, best, k, i, (uint32_t)i);
    for (size_t i = k; i < count; i++)
        if (scores[i] > scores[best[0]])
            sift_down(scores, best, k, 0, (uint32_t)i);
    for (size_t size = k - 1; size > 0; size--) {
        const uint32_t worst = best[0];

        sift_down(scores, best, size, 0, best[size]);
        best[size] = worst;
    }
}

/* Overwrites `logits`. */
static void answer(sw_batch *batch, const sw_fill_request *request, size_t place, float *logits)
{
    const size_t n_words = batch->network->facts.vocabulary_size, k = request->top_k;

    sw_check_scores(batch, logits, n_words);
    if (request->logits)
        memcpy(request->logits + place * n_words, logits, n_words * sizeof *logits);
    if (batch->status != SHAPWISE_OK || k == 0)
        return;
    for (size_t i = 0; i < request->n_excluded; i++)
        if (request->excluded[i] < n_words)
            logits[request->excluded[i]] = -INFINITY;
    sw_top_k(logits, n_words, k, request->ids + place * k);
    if (isinf(logits[request->ids[place * k + k - 1]]))
        batch->status =
            sw_fail(batch->error, SHAPWISE_USAGE,
                    "the language model has fewer than %zu tokens to choose from; ask for fewer "
                    "candidates",
                    k);
    batch->network->kernels->softmax(logits, n_words, 1);
    for (size_t i = place * k; i < (place + 1) * k; i++)
        request->probabilities[i] = logits[request->ids[i]];
}

static size_t places_at_once(size_t n_words)
{
    return sw_max_size(LOGITS_AT_ONCE / FEWEST_PLACES_AT_ONCE / n_words, 1) * FEWEST_PLACES_AT_ONCE;
}

static void score(sw_batch *batch, size_t first, size_t count, void *request)
{
    const sw_network *network = batch->network;
    const language_model *head = network->head_weights;
    const size_t width = network->facts.width, n_words = network->facts.vocabulary_size;

    sw_apply_transform(batch, &head->transform, batch->narrow, count, batch->states);
    for (size_t done = 0, step; done < count; done += step) {
        step = sw_min_size(count - done, places_at_once(n_words));
        sw_apply_linear(batch, &head->decoder, SW_ACTIVATION_NONE, batch->states + done * width,
                        step, batch->wide);
        for (size_t i = 0; i < step && batch->status == SHAPWISE_OK; i++)
            answer(batch, request, first + done + i, batch->wide + i * n_words);
    }
}

shapwise_status sw_encoder_fill(const sw_encoder *encoder, const sw_sequences *sequences,
                                const sw_fill_request *request, const sw_work *work,
                                shapwise_error *error)
{
    const size_t n_words = encoder->facts.vocabulary_size;
    sw_fill_request context = *request;
    const sw_readout readout = {&sw_language_model_head,
                                request->n_places,
                                request->places,
                                sw_min_size(request->n_places, places_at_once(n_words)) * n_words,
                                score,
                                &context};

    if (request->top_k > n_words)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the language model has only %zu tokens; ask for fewer candidates", n_words);
    return sw_encoder_run(encoder, sequences, &readout, work, error);
}
