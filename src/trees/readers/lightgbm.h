/* LightGBM's text models, as save_model writes them. */
#ifndef SW_TREES_READERS_LIGHTGBM_H
#define SW_TREES_READERS_LIGHTGBM_H

#include "core/options.h"
#include "trees/forest/builder.h"
#include "trees/readers/lines.h"

bool sw_lightgbm_sniff(sw_span text);

/* `category_columns` may be empty. The Python package adds a last line, `outputs:` and a JSON list,
 * for a live model's classes. */
shapwise_status sw_lightgbm_read(sw_span text, const sw_strings *category_columns,
                                 sw_forest **forest, shapwise_error *error);

/* ---- The reader's parts ---- */

typedef struct {
    sw_forest_builder *builder;
    double scale; /* of every leaf */

    /* Whether each column has a split that takes zero as missing, and one that takes only NaN. */
    size_t n_columns;
    bool *zero_is_missing, *only_nan_is_missing;
} sw_lightgbm_trees;

/* `text` is one tree's lines. */
shapwise_status sw_lightgbm_add_tree(const sw_lightgbm_trees *trees, sw_span text, size_t score,
                                     shapwise_error *error);

/* Gives `signature` its n_columns columns, in `arena`, from the text before and after the trees. */
shapwise_status sw_lightgbm_read_columns(sw_span header, sw_span footer,
                                         const sw_strings *category_columns, sw_arena *arena,
                                         sw_signature *signature, shapwise_error *error);

#endif
