/* The players that a table model reads. Only they need to play: any other has the value 0, and
 * leaving it out changes no one else's. */
#ifndef SW_TABULAR_USED_PLAYERS_H
#define SW_TABULAR_USED_PLAYERS_H

#include "tabular/records.h"

typedef struct {
    size_t n_all;

    /* At least one player. The unused players' columns go with the first, where they do nothing. */
    sw_groups groups;
    const uint32_t *among_all; /* [groups.n_players] */
} sw_used_players;

/* Also marks the others in the players' details, with "unused": true. Check the arena. */
sw_used_players sw_find_used_players(sw_table_players *players, sw_arena *arena);

/* Turns a record of the used players, with or without their undirected pairs, into one of all
 * players. Check the arena. */
void sw_add_unused_players(const sw_used_players *used, bool pairs, shapwise_record *record,
                           sw_arena *arena);

/* For a record that all players had to play for: the noise that the unused ones got is shared out
 * among the others, whose intervals grow to match. Check the arena. */
void sw_zero_unused_players(const sw_used_players *used, shapwise_record *record, sw_arena *arena);

#endif
