/* A bare safetensors file, or a checkpoint: its config, its index and its weights. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/options.h"
#include "formats/safetensors.h"
#include "fuzz/harness.h"
#include "transformer/encoder.h"

static const char *const files[] = {"config.json",
                                    "model.safetensors.index.json",
                                    "model.safetensors",
                                    "model-00001-of-00002.safetensors",
                                    "model-00002-of-00002.safetensors",
                                    NULL};

void fuzz_add_seeds(void)
{
    static const char *const folders[] = {"checkpoints/bert-one-output", "checkpoints/roberta",
                                          "checkpoints/distilbert-lm"};
    sw_buffer seed = {0};

    fuzz_add_seed_files("trees/*.safetensors");
    for (size_t i = 0; i < SW_LENGTH(folders); i++) {
        for (const char *const *name = files; *name; name++)
            fuzz_pack(&seed, folders[i], *name, 0);
        fuzz_add_seed(&seed);
    }
}

static void read_tensors(sw_span input)
{
    sw_safetensors *file = NULL;
    const sw_tensor *tensor;

    if (!fuzz_accepted(sw_safetensors_parse("file", input.bytes, input.size, &file, &fuzz_error)))
        return;
    sw_safetensors_metadata(file, "format");
    for (size_t i = 0; (tensor = sw_safetensors_at(file, i)); i++) {
        const size_t count = tensor->dtype == SW_DTYPE_OTHER ? 0 : tensor->count;
        void *items = sw_calloc(count, sizeof(double));

        fuzz_require(sw_safetensors_find(file, tensor->name) == tensor);
        fuzz_accepted(sw_safetensors_read_floats(file, tensor, 0, count, items, &fuzz_error));
        fuzz_accepted(
            sw_safetensors_read(file, tensor->name, tensor->dtype, count, items, &fuzz_error));
        sw_free(items);
    }
    sw_safetensors_free(file);
}

/* The last id, position and type that the config allows must all have weights. */
static void run_encoder(const sw_encoder *encoder, sw_head head, const sw_work *work)
{
    const sw_encoder_facts *facts = sw_encoder_describe(encoder);
    const sw_encoder_token token = {(uint32_t)facts->vocabulary_size - 1,
                                    (uint16_t)(facts->max_tokens - 1),
                                    (uint8_t)(facts->n_types ? facts->n_types - 1 : 0), 0};
    const sw_sequences sequences = {1, (const size_t[]){0, 1}, &token};
    const size_t place = 0;
    float *logits = sw_calloc(head == SW_HEAD_CLASSIFIER ? facts->n_labels : facts->vocabulary_size,
                              sizeof *logits);
    const sw_fill_request request = {.n_places = 1, .places = &place, .logits = logits};

    fuzz_accepted(head == SW_HEAD_CLASSIFIER
                      ? sw_encoder_classify(encoder, &sequences, work, logits, &fuzz_error)
                      : sw_encoder_fill(encoder, &sequences, &request, work, &fuzz_error));
    sw_free(logits);
}

static void load_checkpoint(sw_span input)
{
    static const shapwise_options *options;
    const sw_head head =
        memmem(input.bytes, input.size, "Masked", 6) ? SW_HEAD_LANGUAGE_MODEL : SW_HEAD_CLASSIFIER;
    sw_encoder *encoder = NULL;

    if (!options)
        options = fuzz_options(NULL);

    const sw_work work = sw_options_work(options, "Loading");

    if (fuzz_accepted(sw_encoder_load(fuzz_unpack(input, files), head, SW_PRECISION_F32, &work,
                                      &encoder, &fuzz_error)))
        run_encoder(encoder, head, &work);
    sw_encoder_free(encoder);
}

void fuzz_run(sw_span input)
{
    if (fuzz_part(input, files[0]).bytes)
        load_checkpoint(input);
    else
        read_tensors(input);
}
