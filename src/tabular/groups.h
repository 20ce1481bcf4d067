/* The players of a table game. Each is a column, or a group of columns that come and go together.
 */
#ifndef SW_TABULAR_GROUPS_H
#define SW_TABULAR_GROUPS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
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

#endif
