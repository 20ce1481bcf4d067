/* A table's players. Each is a column, or a group of columns that come and go together. */
#ifndef SW_TABULAR_GROUPS_H
#define SW_TABULAR_GROUPS_H

#include "base/memory.h"
#include "core/signature.h"

typedef struct sw_groups {
    size_t n_columns, n_players;
    const uint32_t *player; /* [n_columns]: each column's */
} sw_groups;

/* The place of two different players in the list (0, 1), (0, 2), ..., (1, 2), ... */
static inline size_t sw_groups_pair(const sw_groups *groups, size_t one, size_t other)
{
    const size_t first = one < other ? one : other, second = one + other - first;

    return first * (2 * groups->n_players - first - 1) / 2 + (second - first - 1);
}

/* Writes that list. */
static inline void sw_groups_list_pairs(const sw_groups *groups, uint32_t *from, uint32_t *to)
{
    for (uint32_t first = 0; first < groups->n_players; first++) {
        for (uint32_t second = first + 1; second < groups->n_players; second++) {
            *from++ = first;
            *to++ = second;
        }
    }
}

/* Players are in the order of their first columns. */
typedef struct {
    const sw_signature *signature;
    sw_groups groups;
    const char *const *names; /* [n_players] */
    const size_t *columns;    /* [n_players]: the player's column, or SW_GROUP */

    /* [n_players]: a group's {"columns": [...]}; NULL without groups */
    const shapwise_value *const *details;
} sw_table_players;

#define SW_GROUP SIZE_MAX

/* Reads the option "groups": NULL, a file, or the JSON itself if it starts with `{`. A column that
 * no group names is a player of its own. The result borrows `signature`, and lives in `arena`. */
shapwise_status sw_table_players_read(const sw_signature *signature, const char *groups,
                                      sw_arena *arena, sw_table_players *players,
                                      shapwise_error *error);

#endif
