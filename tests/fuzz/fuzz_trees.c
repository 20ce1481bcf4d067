/* XGBoost's JSON, LightGBM's text, and saved forests. */
#include <string.h>

#include "fuzz/harness.h"
#include "trees/model.h"
#include "trees/readers/reader.h"

#define SAVED "shapwise-1-forest.safetensors"

void fuzz_add_seeds(void)
{
    sw_buffer seed = {0};

    fuzz_add_seed_files("trees/*.json");
    fuzz_add_seed_files("trees/*.txt");
    fuzz_pack(&seed, "trees", SAVED, SIZE_MAX);
    fuzz_add_seed(&seed);
}

static void require_same_when_saved(const shapwise_model *model)
{
    sw_buffer file = {0};
    shapwise_model *again = NULL;

    fuzz_require(!sw_forest_write(sw_forest_of(model), &file, &fuzz_error));
    fuzz_require(!shapwise_model_parse("again", file.bytes, file.size, NULL, &again, &fuzz_error));
    fuzz_require(strcmp(again->id, model->id) == 0);
    shapwise_model_free(again);
    sw_buffer_free(&file);
}

void fuzz_run(sw_span input)
{
    const sw_span saved = fuzz_part(input, SAVED);
    sw_buffer file = {0};
    shapwise_model *model = NULL;

    if (saved.bytes) {
        fuzz_mend_safetensors(saved, &file);
        input = (sw_span){file.bytes, file.size};
    }
    if (fuzz_accepted(
            shapwise_model_parse("model", input.bytes, input.size, NULL, &model, &fuzz_error))) {
        if (model->signature.n_columns + model->signature.n_outputs < 100)
            require_same_when_saved(model);
        fuzz_use_table_model(model);
    }
    sw_buffer_free(&file);
}
