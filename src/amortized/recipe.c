#include "amortized/recipe.h"

#include "base/memory.h"

static const sw_recipe paper = {
    .preset = "paper",
    .surrogate = {.n_hidden = 3,
                  .width = 512,
                  .activation = SW_RELU,
                  .gain = 1,
                  .epochs = 200,
                  .batch = 8,
                  .rate = 1e-4,
                  .decay = 0.01,
                  .beta_2 = 0.999,
                  .patience = 10},
    .explainer = {.n_hidden = 2,
                  .width = 128,
                  .activation = SW_RELU,
                  .gain = 1,
                  .epochs = 200,
                  .batch = 8,
                  .rate = 1e-2,
                  .decay = 0.05,
                  .beta_2 = 0.999,
                  .patience = 10},
    .validation_share = 0.2,
    .max_validation = SIZE_MAX,
};

static const sw_recipe standard = {
    .preset = "default",
    .surrogate = {.n_hidden = 3,
                  .width = 64,
                  .activation = SW_SMOOTH,
                  .gain = 1.5,
                  .epochs = 24,
                  .batch = 192,
                  .rate = 5e-3,
                  .decay = 0.3,
                  .beta_2 = 0.99},
    .explainer = {.n_hidden = 3,
                  .width = 96,
                  .activation = SW_SMOOTH,
                  .gain = 1.5,
                  .epochs = 20,
                  .batch = 192,
                  .rate = 5e-3,
                  .decay = 0.05,
                  .beta_2 = 0.99},
    .validation_share = 0.1,
    .max_validation = 500,
    .epoch_rows = 32768,
    .whole_share = 0.2,
};

static void override(sw_regimen *regimen, const shapwise_options *options)
{
    if (options->epochs)
        regimen->epochs = options->epochs;
    if (options->batch_size)
        regimen->batch = options->batch_size;
    if (options->learning_rate > 0)
        regimen->rate = options->learning_rate;
}

sw_recipe sw_recipe_from_options(const shapwise_options *options, size_t n_columns)
{
    sw_recipe recipe = paper;

    if (!sw_chosen(options->preset, paper.preset)) {
        recipe = standard;
        recipe.ramps = sw_max_size(sw_min_size(512 / n_columns, 6), 2);
        recipe.label_budget = 16 * n_columns; /* at half of this, regression's bias shows */
    }
    recipe.reference_budget = sw_max_size(4096, 64 * n_columns);
    recipe.range = sw_chosen(options->prediction_interval, "range");
    recipe.level = options->level;
    recipe.seed = options->seed;
    override(&recipe.surrogate, options);
    override(&recipe.explainer, options);
    return recipe;
}
