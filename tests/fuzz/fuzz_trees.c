/* XGBoost's JSON, LightGBM's text, CatBoost's two formats, and saved forests. */
#include <string.h>

#include "fuzz/harness.h"
#include "trees/model.h"
#include "trees/readers/reader.h"

static const struct {
    const char *folder, *name;
} saved_files[] = {{"trees", "shapwise-1-forest.safetensors"},
                   {"../compat/stored", "forest-2-catboost.safetensors"},
                   {"../compat/stored", "forest-2-pipeline.safetensors"},
                   {"../compat/stored", "forest-2-scorecard.safetensors"}};

void fuzz_add_seeds(void)
{
    sw_buffer seed = {0};

    fuzz_add_seed_files("trees/*.json");
    fuzz_add_seed_files("trees/*.txt");
    fuzz_add_seed_files("trees/*.cbm");
    for (size_t i = 0; i < SW_LENGTH(saved_files); i++) {
        fuzz_pack(&seed, saved_files[i].folder, saved_files[i].name, SIZE_MAX);
        fuzz_add_seed(&seed);
    }
}

static void require_same_when_saved(const shapwise_model *model)
{
    sw_buffer file = {0};
    shapwise_model *again = NULL;

    fuzz_require(!sw_forest_write(sw_forest_of(sw_behind_pipeline(model)), &file, &fuzz_error));
    fuzz_require(!shapwise_model_parse("again", file.bytes, file.size, NULL, &again, &fuzz_error));
    fuzz_require(strcmp(again->id, model->id) == 0);
    shapwise_model_free(again);
    sw_buffer_free(&file);
}

void fuzz_run(sw_span input)
{
    sw_span saved = {0};
    sw_buffer file = {0};
    shapwise_model *model = NULL;

    for (size_t i = 0; !saved.bytes && i < SW_LENGTH(saved_files); i++)
        saved = fuzz_part(input, saved_files[i].name);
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
