/* A masked language model's last layer and head, which run only at the places asked for. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "transformer/forward.h"
#include "transformer/layer.h"
#include "transformer/top_k.h"

enum { LOGITS_AT_ONCE = 3 << 19, FEWEST_PLACES_AT_ONCE = 12 };

static size_t places_at_once(const sw_encoder *encoder)
{
    const size_t groups = LOGITS_AT_ONCE / FEWEST_PLACES_AT_ONCE / encoder->facts.vocabulary_size;

    return sw_max_size(groups, 1) * FEWEST_PLACES_AT_ONCE;
}

static size_t wide_size(const sw_encoder *encoder, size_t n_rows, size_t n_sequences)
{
    (void)n_sequences;
    return sw_min_size(places_at_once(encoder), n_rows) * encoder->facts.vocabulary_size;
}

static size_t places_before(const sw_fill_request *request, size_t token)
{
    size_t low = 0, high = request->n_places;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (request->places[middle] < token)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Leaves the decoder's inputs for `count` places in `states`. */
static shapwise_status transform(const sw_batch *batch, const size_t *places, size_t count,
                                 shapwise_error *error)
{
    const sw_encoder *encoder = batch->encoder;
    const size_t width = encoder->facts.width, size = width * sizeof(float);
    const sw_activation activation =
        encoder->family->transform_uses_gelu ? SW_ACTIVATION_GELU : encoder->activation;

    for (size_t i = 0; i < count; i++) {
        const size_t row = places[i] - batch->starts[0];

        memcpy(batch->narrow + i * width, batch->states + row * width, size);
        memmove(batch->wide + i * width, batch->wide + row * width, size);
    }

    const shapwise_status status =
        sw_layer_finish(encoder, &encoder->layers[encoder->facts.n_layers - 1], batch->wide, count,
                        batch->narrow, error);

    if (status != SHAPWISE_OK)
        return status;
    sw_linear_run(&encoder->head_dense, (sw_linear_pass){.n_rows = count,
                                                         .x = batch->narrow,
                                                         .x_stride = width,
                                                         .y = {batch->states, width},
                                                         .activation = activation});
    sw_normalize(encoder, &encoder->head_norm, batch->states, count);
    return SHAPWISE_OK;
}

/* Overwrites `logits`. */
static shapwise_status answer(const sw_encoder *encoder, const sw_fill_request *request,
                              size_t place, float *logits, shapwise_error *error)
{
    const size_t n_words = encoder->facts.vocabulary_size, k = request->top_k;
    const shapwise_status status = sw_check_scores(logits, n_words, error);

    if (request->logits)
        memcpy(request->logits + place * n_words, logits, n_words * sizeof *logits);
    if (status != SHAPWISE_OK || k == 0)
        return status;
    for (size_t i = 0; i < request->n_excluded; i++)
        if (request->excluded[i] < n_words)
            logits[request->excluded[i]] = -INFINITY;
    sw_top_k(logits, n_words, k, request->ids + place * k);
    if (isinf(logits[request->ids[place * k + k - 1]]))
        return sw_fail(error, SHAPWISE_USAGE,
                       "the language model has fewer than %zu tokens to choose from; ask for fewer "
                       "candidates",
                       k);
    encoder->kernels->softmax(logits, n_words, 1);
    for (size_t i = place * k; i < (place + 1) * k; i++)
        request->probabilities[i] = logits[request->ids[i]];
    return SHAPWISE_OK;
}

static shapwise_status finish(const sw_batch *batch, void *context, shapwise_error *error)
{
    const sw_fill_request *request = context;
    const sw_encoder *encoder = batch->encoder;
    const size_t width = encoder->facts.width, n_words = encoder->facts.vocabulary_size;
    const size_t first = places_before(request, batch->starts[0]);
    const size_t count = places_before(request, batch->starts[batch->count]) - first;
    shapwise_status status = transform(batch, request->places + first, count, error);

    for (size_t done = 0, step; done < count && status == SHAPWISE_OK; done += step) {
        step = sw_min_size(count - done, places_at_once(encoder));
        status = sw_product_run(&encoder->decoder, batch->states + done * width, step, batch->wide,
                                error);
        for (size_t i = 0; i < step && status == SHAPWISE_OK; i++)
            status = answer(encoder, request, first + done + i, batch->wide + i * n_words, error);
    }
    return status;
}

static bool places_are_in_order(const sw_sequences *sequences, const sw_fill_request *request)
{
    for (size_t i = 1; i < request->n_places; i++)
        if (request->places[i] <= request->places[i - 1])
            return false;
    return sequences->count > 0 && request->places[0] >= sequences->starts[0] &&
           request->places[request->n_places - 1] < sequences->starts[sequences->count];
}

shapwise_status sw_encoder_fill(const sw_encoder *encoder, const sw_sequences *sequences,
                                const sw_fill_request *request, const sw_work *work,
                                shapwise_error *error)
{
    sw_fill_request context = *request;
    const sw_head_pass head = {wide_size, finish, &context};

    if (encoder->head != SW_HEAD_LANGUAGE_MODEL)
        return sw_fail(error, SHAPWISE_USAGE, "this model was not loaded as a language model");
    if (request->top_k > encoder->facts.vocabulary_size)
        return sw_fail(error, SHAPWISE_USAGE,
                       "the language model has only %zu tokens; ask for fewer candidates",
                       encoder->facts.vocabulary_size);
    if (request->n_places == 0)
        return SHAPWISE_OK;
    if (!places_are_in_order(sequences, request))
        return sw_fail(error, SHAPWISE_USAGE, "places must increase, and lie in the sequences");
    return sw_forward(encoder, sequences, &head, work, error);
}
