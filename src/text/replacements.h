/* The commonest stand-ins that a baseline gives each player. */
#ifndef SW_TEXT_REPLACEMENTS_H
#define SW_TEXT_REPLACEMENTS_H

#include "text/game.h"

enum { SW_MOST_REPLACEMENTS = 3 };

typedef struct {
    sw_stand_in stand_in;
    uint64_t count;
} sw_replacement;

typedef struct {
    size_t count;
    sw_replacement items[SW_MOST_REPLACEMENTS]; /* commonest first; among equals, first seen */
} sw_replacements;

/* Counts each player's stand-in over walks in random orders: `*n_walks` of them, or if that is 0 a
 * default number, which it sets. Gives replacements[n_players], in `arena`. */
shapwise_status sw_replacements_count(sw_text_game *game, uint64_t seed, const sw_work *work,
                                      sw_arena *arena, uint64_t *n_walks,
                                      sw_replacements **replacements, shapwise_error *error);

#endif
