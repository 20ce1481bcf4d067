/* The presets: the networks' shapes, and how each is trained. */
#ifndef SW_AMORTIZED_RECIPE_H
#define SW_AMORTIZED_RECIPE_H

#include "amortized/network.h"
#include "core/options.h"

typedef struct {
    size_t n_hidden, width; /* a multiple of SW_MLP_PAD */
    sw_activation activation;
    double gain; /* of the first weights */
    size_t epochs, batch;
    double rate, decay, beta_2;

    /* 0 for a cosine schedule over all epochs. Otherwise halve the rate after this many epochs
     * without gain, stop after twice as many, and restore the best weights. */
    size_t patience;
} sw_regimen;

typedef struct {
    const char *preset;
    sw_regimen surrogate, explainer;
    size_t ramps; /* see sw_encoding_fit */

    double validation_share;
    size_t max_validation;

    /* Rows in an epoch; mixed rows make up any shortfall. 0 for the training rows as they are. */
    size_t epoch_rows;
    double whole_share; /* of the surrogate's examples, the further share with no column absent */

    /* Coalitions for each row's estimated values, which one explainer learns for both vectors.
     * 0 for FastSHAP's own loss, and an explainer for each vector. */
    size_t label_budget;
    size_t reference_budget; /* coalitions for each held-out row's values */

    bool range; /* the prediction interval's kind */
    double level;
    uint64_t seed;
} sw_recipe;

/* The options' preset, with their overrides. */
sw_recipe sw_recipe_from_options(const shapwise_options *options, size_t n_columns);

#endif
