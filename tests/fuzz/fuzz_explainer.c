/* A trained explainer. Anybody can compute its checksum, so each input gets a right one. */
#include <string.h>

#include "base/hash.h"
#include "fuzz/harness.h"

#define NAME "explainer-1.safetensors"

enum { DATA_BEFORE_WEIGHTS = 3376, DIGEST_LENGTH = SW_DIGEST_SIZE - 1 };

void fuzz_add_seeds(void)
{
    sw_buffer seed = {0};

    fuzz_pack(&seed, "amortized", NAME, DATA_BEFORE_WEIGHTS);
    fuzz_add_seed(&seed);
}

static void seal(sw_buffer *file)
{
    static const char prefix[] = "sha256:";
    char *place = memmem(file->bytes, file->size, prefix, strlen(prefix));
    char digest[SW_DIGEST_SIZE];

    if (!place || place + DIGEST_LENGTH > file->bytes + file->size)
        return;
    memset(place + strlen(prefix), '0', DIGEST_LENGTH - strlen(prefix));
    fuzz_require(!sw_digest(file->bytes, file->size, digest, &fuzz_error));
    memcpy(place, digest, DIGEST_LENGTH);
}

void fuzz_run(sw_span input)
{
    const sw_span packed = fuzz_part(input, NAME);
    sw_buffer file = {0};
    shapwise_model *model = NULL;

    if (packed.bytes) {
        fuzz_mend_safetensors(packed, &file);
        seal(&file);
        input = (sw_span){file.bytes, file.size};
    }
    if (fuzz_accepted(
            shapwise_model_load_trained(fuzz_write(NAME, input), NULL, &model, &fuzz_error)))
        fuzz_use_table_model(model);
    sw_buffer_free(&file);
}
