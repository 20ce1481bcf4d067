/* Interval FastSHAP's training, from rows to a file. */
#ifndef SW_AMORTIZED_TRAIN_H
#define SW_AMORTIZED_TRAIN_H

#include "amortized/recipe.h"
#include "core/signature.h"

typedef struct {
    const sw_predictor *model;
    const char *model_name, *model_id; /* the id may be NULL */
    const double *cells;               /* [n_rows][n_columns] */
    size_t n_rows;
    sw_recipe recipe;

    /* The checkpoint is `path` + ".checkpoint". It is written every few seconds and on cancelling,
     * and removed on success. Without one, resuming starts from the beginning. */
    const char *path;
    bool resume;
    sw_work work;
} sw_training;

shapwise_status sw_train(const sw_training *training, shapwise_error *error);

#endif
