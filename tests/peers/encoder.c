/* Runs an encoder on token ids: peers_encoder FOLDER THREADS [PRECISION] < REQUEST.
 * PRECISION is f32, bf16, int8, or "fallback" for the f32 fallback of an int8 encoder.
 *
 * The request is {"sequences": [[[id, position, type], ...], ...]}, with "places" (indices into
 * all the tokens) for a language model. The answer is {"logits", "seconds", "load_seconds",
 * "operations", "parameters", "isa", "kernels"}. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "base/system/process.h"
#include "core/value.h"
#include "transformer/encoder.h"

static shapwise_error error;
static sw_arena arena;

static void require(shapwise_status status)
{
    if (status != SHAPWISE_OK) {
        (void)fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void *allocate(size_t count, size_t size)
{
    void *items = sw_arena_alloc(&arena, count, size);

    require(items ? SHAPWISE_OK : sw_no_memory(&error));
    return items;
}

static size_t number_at(const json_object *array, size_t index)
{
    return (size_t)json_object_get_int64(json_object_array_get_idx(array, index));
}

static sw_sequences read_sequences(const json_object *list)
{
    const size_t count = sw_json_length(list);
    size_t *starts = allocate(count + 1, sizeof *starts);

    for (size_t s = 0; s < count; s++)
        starts[s + 1] = starts[s] + sw_json_length(json_object_array_get_idx(list, s));

    sw_encoder_token *tokens = allocate(starts[count], sizeof *tokens);

    for (size_t s = 0; s < count; s++) {
        for (size_t i = starts[s]; i < starts[s + 1]; i++) {
            const json_object *token =
                json_object_array_get_idx(json_object_array_get_idx(list, s), i - starts[s]);

            tokens[i] =
                (sw_encoder_token){(uint32_t)number_at(token, 0), (uint16_t)number_at(token, 1),
                                   (uint8_t)number_at(token, 2), 0};
        }
    }
    return (sw_sequences){count, starts, tokens};
}

static void score(const sw_encoder *encoder, const sw_sequences *sequences,
                  const json_object *places, const sw_work *work, sw_builder *answer)
{
    const sw_encoder_facts *facts = sw_encoder_describe(encoder);
    const size_t n_places = sw_json_length(places);
    const size_t n_logits =
        places ? n_places * facts->vocabulary_size : sequences->count * facts->n_labels;
    size_t *indices = allocate(n_places, sizeof *indices);
    float *logits = allocate(n_logits, sizeof *logits);
    const sw_fill_request request = {.n_places = n_places, .places = indices, .logits = logits};

    for (size_t i = 0; i < n_places; i++)
        indices[i] = number_at(places, i);

    const double start = sw_seconds_now();

    require(places ? sw_encoder_fill(encoder, sequences, &request, work, &error)
                   : sw_encoder_classify(encoder, sequences, work, logits, &error));
    sw_put_number(answer, "seconds", sw_seconds_now() - start);
    sw_open_list(answer, "logits");
    for (size_t i = 0; i < n_logits; i++)
        sw_put_number(answer, NULL, logits[i]);
    sw_close(answer);
}

static void describe(const sw_encoder *encoder, const sw_sequences *sequences, sw_builder *answer)
{
    double operations = 0;

    for (size_t s = 0; s < sequences->count; s++)
        operations += sw_encoder_cost(encoder, sequences->starts[s + 1] - sequences->starts[s]);
    sw_put_number(answer, "operations", operations);
    sw_put_count(answer, "parameters", sw_encoder_describe(encoder)->n_parameters);
    sw_put_string(answer, "kernels", sw_encoder_describe(encoder)->kernels);
    sw_put_string(answer, "isa", sw_isa_name(sw_encoder_describe(encoder)->isa));
}

int main(int n_arguments, char **arguments)
{
    json_object *request = NULL;
    sw_encoder *encoder = NULL;
    sw_builder answer = {.json = true};

    const char *name = n_arguments > 3 ? arguments[3] : "f32";
    const bool fallback = strcmp(name, "fallback") == 0;
    const sw_precision precision = fallback ? SW_PRECISION_INT8 : sw_precision_named(name);

    if (n_arguments < 3 || n_arguments > 4 ||
        (!fallback && strcmp(name, sw_precision_name(precision)) != 0))
        require(sw_fail(&error, SHAPWISE_USAGE,
                        "usage: peers_encoder FOLDER THREADS [PRECISION] < REQUEST"));
    require(sw_json_load("-", &request, &error));

    const sw_work work = {.threads = strtoul(arguments[2], NULL, 10)};
    const json_object *places = sw_json_get(request, "places");
    const sw_sequences sequences = read_sequences(sw_json_get(request, "sequences"));
    const double start = sw_seconds_now();

    require(sw_encoder_load(arguments[1], places ? SW_HEAD_LANGUAGE_MODEL : SW_HEAD_CLASSIFIER,
                            precision, &work, &encoder, &error));
    sw_open_object(&answer, NULL);
    sw_put_number(&answer, "load_seconds", sw_seconds_now() - start);
    describe(encoder, &sequences, &answer);
    score(fallback ? sw_encoder_in_f32(encoder) : encoder, &sequences, places, &work, &answer);
    printf("%s}\n", sw_buffer_text(&answer.bytes));
    sw_buffer_free(&answer.bytes);
    sw_encoder_free(encoder);
    json_object_put(request);
    sw_arena_free(&arena);
    return 0;
}
