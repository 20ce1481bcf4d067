/* The game of one table row against a background: an absent player's cells come from the
 * background row that the draw picks. */
#ifndef SW_TABULAR_GAME_H
#define SW_TABULAR_GAME_H

#include "core/game.h"
#include "core/signature.h"
#include "tabular/groups.h"

typedef struct {
    const sw_predictor *predictor;
    const sw_groups *groups;
    const double *row;        /* [n_columns] */
    const double *background; /* [n_background][n_columns] */
    size_t n_background;      /* at least 1; with just one, the game is deterministic */
} sw_table_game;

/* The game borrows `table`. It calls the predictor on its caller's thread, with a bounded number
 * of rows at a time. */
sw_game sw_table_game_view(const sw_table_game *table);

/* Fills means[n_outputs] with each output's mean on `scale` over cells[n_rows][n_columns]: what the
 * empty coalition is worth against that background. */
shapwise_status sw_background_means(const sw_predictor *predictor, sw_scale scale,
                                    const double *cells, size_t n_rows, const sw_work *work,
                                    double *means, shapwise_error *error);

#endif
