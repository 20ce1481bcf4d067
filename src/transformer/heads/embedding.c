#include "transformer/heads/embedding.h"

#include <math.h>
#include <string.h>

#include "transformer/heads/head.h"

/* Pooling has no weights. */
static void load(sw_loader *loader)
{
    (void)loader;
}

const sw_head_kind sw_embedding_head = {.name = "model of embeddings", .load = load};

typedef struct {
    const sw_sequences *sequences;
    const sw_pooling *pooling;
    const size_t *places;
    float *vectors;
} request;

/* Pools states[count][width], which are those of the tokens at `places`. */
static void pool(sw_pooling_mode mode, const float *states, size_t count, size_t width,
                 const sw_encoder_token *tokens, const size_t *places, float *vector)
{
    float total = 0;

    if (mode == SW_POOL_FIRST || mode == SW_POOL_LAST || mode == SW_POOL_MAX) {
        memcpy(vector, states + (mode == SW_POOL_LAST ? count - 1 : 0) * width,
               width * sizeof *vector);
        for (size_t row = 1; mode == SW_POOL_MAX && row < count; row++)
            for (size_t j = 0; j < width; j++)
                vector[j] = fmaxf(vector[j], states[row * width + j]);
        return;
    }
    memset(vector, 0, width * sizeof *vector);
    for (size_t row = 0; row < count; row++) {
        const float weight =
            mode == SW_POOL_WEIGHTED_MEAN ? (float)tokens[places[row]].position + 1 : 1;

        for (size_t j = 0; j < width; j++)
            vector[j] += weight * states[row * width + j];
        total += weight;
    }

    const float divisor = mode == SW_POOL_ROOT_MEAN ? sqrtf(total) : total;

    for (size_t j = 0; j < width; j++)
        vector[j] /= divisor;
}

static void score(sw_batch *batch, size_t first, size_t count, void *context)
{
    const request *asked = context;
    const size_t width = batch->network->facts.width, n_modes = asked->pooling->n_modes;
    const size_t *places = asked->places + first;
    float *vector =
        asked->vectors + (size_t)(batch->starts - asked->sequences->starts) * n_modes * width;

    sw_check_scores(batch, batch->narrow, count * width);
    for (size_t s = 0, start = 0, end = 0; s < batch->count; s++, start = end) {
        while (end < count && places[end] < batch->starts[s + 1])
            end++;
        for (size_t m = 0; m < n_modes; m++, vector += width)
            pool(asked->pooling->modes[m], batch->narrow + start * width, end - start, width,
                 asked->sequences->tokens, places + start, vector);
    }
}

static size_t list_places(const sw_sequences *sequences, const sw_pooling *pooling, size_t *places)
{
    const bool reads_one = pooling->n_modes == 1 && pooling->modes[0] == SW_POOL_FIRST;
    size_t count = 0;

    for (size_t s = 0; s < sequences->count; s++) {
        const size_t before = count, end = sequences->starts[s + 1];

        for (size_t i = sequences->starts[s]; i < end && !(reads_one && count > before); i++)
            if (sequences->tokens[i].position >= pooling->first_position || i + 1 == end)
                places[count++] = i;
    }
    return count;
}

shapwise_status sw_encoder_embed(const sw_encoder *encoder, const sw_sequences *sequences,
                                 const sw_pooling *pooling, const sw_work *work, float *vectors,
                                 shapwise_error *error)
{
    size_t *places =
        sw_calloc(sequences->count ? sequences->starts[sequences->count] : 0, sizeof *places);

    if (!places)
        return sw_no_memory(error);

    request context = {sequences, pooling, places, vectors};
    const sw_readout readout = {.head = &sw_embedding_head,
                                .n_places = list_places(sequences, pooling, places),
                                .places = places,
                                .score = score,
                                .context = &context};
    const shapwise_status status = sw_encoder_run(encoder, sequences, &readout, work, error);

    sw_free(places);
    return status;
}
