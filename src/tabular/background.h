/* A table's background, as the methods use it. */
#ifndef SW_TABULAR_BACKGROUND_H
#define SW_TABULAR_BACKGROUND_H

#include "core/method.h"

typedef struct {
    size_t count;          /* at least 1 */
    const double *cells;   /* [count][n_columns] */
    const double *weights; /* NULL if all rows weigh the same; else above 0, with a mean of 1 */
} sw_table_background;

/* Copies the setup's `stand_ins` into `arena`, and checks their weights. Samplers use rows evenly,
 * so a heavy row is repeated in light parts, and one of weight 0 is left out. */
shapwise_status sw_table_background_make(const sw_setup *setup, sw_arena *arena,
                                         sw_table_background *background, shapwise_error *error);

/* Fills means[n_outputs] with each output's mean on `scale`: what the empty coalition is worth. */
shapwise_status sw_background_means(const sw_predictor *predictor, sw_scale scale,
                                    const sw_table_background *background, const sw_work *work,
                                    double *means, shapwise_error *error);

#endif
