/* A CatBoost model, as both of its files describe it. catboost_binary.c and catboost_json.c fill
 * this in, and catboost.c makes a forest's spec of it. */
#ifndef SW_TREES_READERS_CATBOOST_H
#define SW_TREES_READERS_CATBOOST_H

#include "trees/readers/reader.h"

typedef struct {
    size_t count;
    const double *items;
} sw_catboost_numbers;

typedef struct {
    int64_t index, column; /* among the features of its type, and among all */
    const char *name;
    bool categorical;
    bool missing_above;       /* NaN passes every border */
    sw_catboost_numbers cuts; /* its borders, or the hashes of its one-hot categories */
} sw_catboost_feature;

/* ECtrType, in its order. */
typedef enum {
    SW_CTR_BORDERS,
    SW_CTR_BUCKETS,
    SW_CTR_BINARIZED_MEAN,
    SW_CTR_FLOAT_MEAN,
    SW_CTR_COUNTER,
    SW_CTR_FREQUENCY,
    SW_CTR_TYPES
} sw_catboost_ctr_type;

/* Compared as bytes, so it has no padding. */
typedef struct {
    int64_t kind;  /* an sw_part_kind, but never SW_PART_ABOVE_OR_MISSING */
    int64_t index; /* its feature's */
    double operand;
} sw_catboost_part;

/* What training counted for each combination of some parts. */
typedef struct {
    size_t n_parts;
    const sw_catboost_part *parts;
    int64_t type;
    double denominator; /* of a counter */

    size_t n_entries, stride;
    const uint64_t *hashes;
    const double *counts; /* [n_entries][stride]: by class; a sum and a count; or a count */
} sw_catboost_table;

/* A target statistic or a counter, which CatBoost calls a CTR. */
typedef struct {
    const sw_catboost_table *table;
    int64_t target_border;
    float prior_numerator, prior_denominator, shift, scale;
    sw_catboost_numbers borders;
} sw_catboost_ctr;

typedef struct sw_catboost_test sw_catboost_test;

typedef struct {
    sw_arena *arena;
    size_t n_features, n_ctrs;
    sw_catboost_feature *features; /* the numbers first */
    sw_catboost_ctr *ctrs;
    size_t n_scores;
    double scale;
    sw_catboost_numbers bias;
    bool one_table_a_kind; /* its file cannot tell apart tables that differ only in their target */

    /* The texts of its metadata, or NULL. */
    const char *parameters, *loss, *classes, *threshold;

    /* By the number that a split has: made by sw_catboost_describe. */
    size_t n_tests;
    sw_catboost_test *tests;
} sw_catboost;

enum { SW_CATBOOST_MAX_DEPTH = 16 };

/* The hash of a free bucket in its tables. */
#define SW_CATBOOST_NO_HASH UINT64_MAX

/* Where the model keeps the metadata of that key, or NULL if it has no use for it. */
const char **sw_catboost_metadata(sw_catboost *model, const char *key);

/* `kind` is "text" or "embedding". */
shapwise_status sw_catboost_refuse(const char *kind, const char *name, int64_t column,
                                   shapwise_error *error);

/* Fills all of the spec but its trees. */
shapwise_status sw_catboost_describe(sw_catboost *model, sw_forest_spec *spec,
                                     shapwise_error *error);

/* Drafts an oblivious tree, whose last split is the root. `weights` may be empty. */
shapwise_status sw_catboost_draft_oblivious(const sw_catboost *model, sw_catboost_numbers splits,
                                            sw_catboost_numbers values, sw_catboost_numbers weights,
                                            sw_arena *arena, sw_draft_tree *tree,
                                            shapwise_error *error);

/* Completes a draft in which each split has only its number, as `column`, and children that come
 * after it; and each leaf its unscaled values and its cover. */
shapwise_status sw_catboost_finish_tree(const sw_catboost *model, sw_arena *arena,
                                        sw_draft_tree *tree, shapwise_error *error);

#endif
