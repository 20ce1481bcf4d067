/* The game of one table row against a background: an absent player's cells come from the
 * background row that the draw picks. */
#ifndef SW_TABULAR_GAME_H
#define SW_TABULAR_GAME_H

#include "core/game.h"
#include "tabular/background.h"
#include "tabular/groups.h"

typedef struct sw_walker sw_walker;

typedef struct {
    const sw_predictor *predictor;
    const sw_groups *groups;
    const double *row;              /* [n_columns] */
    sw_table_background background; /* with just one row, the game is deterministic */
    const sw_walker *walker;        /* NULL, or the predictor's for these groups */
} sw_table_game;

/* A model's own way to the game's `walk`. It is the first member of that model's state. */
struct sw_walker {
    shapwise_status (*walk)(const sw_table_game *game, const sw_game_walks *walks, double *raw,
                            shapwise_error *error);
};

/* The game borrows `table`. It calls the predictor on its caller's thread, with a bounded number
 * of rows at a time. */
sw_game sw_table_game_view(const sw_table_game *table);

#endif
