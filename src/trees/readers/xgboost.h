/* XGBoost's models, from version 1.0, as save_model writes them in JSON or UBJSON. */
#ifndef SW_TREES_READERS_XGBOOST_H
#define SW_TREES_READERS_XGBOOST_H

#include "trees/forest/builder.h"
#include "trees/readers/ubjson.h"

bool sw_xgboost_sniff(const json_object *document);

/* `iterations` is "all", or else the trees end at the best iteration. For a live model the Python
 * package adds members to the document: "missing", its own marker; "classifier"; and "labels", for
 * each column null or a list that overrides the stored one. */
shapwise_status sw_xgboost_read(const json_object *document, const char *iterations,
                                sw_forest **forest, shapwise_error *error);

/* ---- The reader's parts ---- */

/* A parameter, which XGBoost writes as a string. SIZE_MAX if it is there but is not a count. */
size_t sw_xgboost_count(const json_object *parameters, const char *key, size_t fallback);

/* Adds a tree whose leaves, times `weight`, are for the scores from `score` on. */
shapwise_status sw_xgboost_add_tree(sw_forest_builder *builder, const json_object *tree,
                                    size_t score, double weight, shapwise_error *error);

/* Gives `signature` its n_columns columns, in `arena`. `booster` holds the trees, and `labels` is
 * NULL or the Python package's. `version` is 10301 for 1.3.1. */
shapwise_status sw_xgboost_read_columns(const json_object *learner, const json_object *booster,
                                        const json_object *labels, int64_t version, sw_arena *arena,
                                        sw_signature *signature, shapwise_error *error);

#endif
