#include "tabular/used_players.h"

#include <math.h>

#include "core/correlations.h"

static const shapwise_value *marked(const shapwise_value *details, sw_arena *arena)
{
    sw_builder object = {0};

    sw_put_members(&object, details);
    sw_put_bool(&object, "unused", true);
    return sw_build(&object, arena);
}

sw_used_players sw_find_used_players(sw_table_players *players, sw_arena *arena)
{
    const sw_groups all = players->groups;
    bool *is_used = sw_arena_alloc(arena, all.n_players, sizeof *is_used);
    const shapwise_value **details = sw_arena_alloc(arena, all.n_players, sizeof *details);
    uint32_t *among_all = sw_arena_alloc(arena, all.n_players, sizeof *among_all);
    uint32_t *among_used = sw_arena_alloc(arena, all.n_players, sizeof *among_used);
    uint32_t *player_of = sw_arena_alloc(arena, all.n_columns, sizeof *player_of), count = 0;

    if (arena->failed)
        return (sw_used_players){0};
    for (size_t column = 0; column < all.n_columns; column++)
        is_used[all.player[column]] |= !players->signature->columns[column].unused;
    for (uint32_t player = 0; player < all.n_players; player++) {
        details[player] = players->details ? players->details[player] : NULL;
        if (is_used[player]) {
            among_used[player] = count;
            among_all[count++] = player;
        } else {
            details[player] = marked(details[player], arena);
        }
    }
    for (size_t column = 0; column < all.n_columns; column++)
        player_of[column] = among_used[all.player[column]];
    if (count < all.n_players)
        players->details = details;
    return (sw_used_players){
        all.n_players, {all.n_columns, count ? count : 1, player_of}, among_all};
}

/* Puts numbers[count] at their places among `size` zeros. */
static const double *scatter(const double *numbers, const uint32_t *places, size_t count,
                             size_t size, sw_arena *arena)
{
    double *all = numbers ? sw_arena_alloc(arena, size, sizeof *all) : NULL;

    for (size_t i = 0; all && i < count; i++)
        all[places[i]] = numbers[i];
    return all;
}

static void add_unused_pairs(const sw_used_players *used, shapwise_record *record, sw_arena *arena)
{
    const sw_groups all = {.n_players = used->n_all};
    const size_t count = record->n_pairs, size = all.n_players * (all.n_players - 1) / 2;
    uint32_t *places = sw_arena_alloc(arena, count, sizeof *places);
    uint32_t *from = sw_arena_alloc(arena, size, sizeof *from);
    uint32_t *to = sw_arena_alloc(arena, size, sizeof *to);

    if (arena->failed)
        return;
    for (size_t i = 0; i < count; i++)
        places[i] = (uint32_t)sw_groups_pair(&all, used->among_all[record->pair_from[i]],
                                             used->among_all[record->pair_to[i]]);
    sw_groups_list_pairs(&all, from, to);
    record->n_pairs = size;
    record->pair_from = from;
    record->pair_to = to;
    record->pair_values = count ? scatter(record->pair_values, places, count, size, arena)
                                : sw_arena_alloc(arena, size, sizeof(double));
    record->pair_low = count         ? scatter(record->pair_low, places, count, size, arena)
                       : record->low ? record->pair_values
                                     : NULL;
    record->pair_high =
        count ? scatter(record->pair_high, places, count, size, arena) : record->pair_low;
}

void sw_add_unused_players(const sw_used_players *used, bool pairs, shapwise_record *record,
                           sw_arena *arena)
{
    const size_t count = used->groups.n_players, size = used->n_all;

    if (count == size)
        return;

    uint8_t *reversed = record->reversed ? sw_arena_alloc(arena, size, 1) : NULL;
    sw_correlations known = sw_correlations_read(record->interval_details);

    for (size_t a = 0; a < known.count; a++)
        known.features[a] = used->among_all[known.features[a]];
    if (known.count)
        record->interval_details = sw_correlations_build(&known, arena);
    for (size_t i = 0; reversed && i < count; i++)
        reversed[used->among_all[i]] = record->reversed[i];
    record->reversed = reversed;
    record->n_features = size;
    record->values = scatter(record->values, used->among_all, count, size, arena);
    record->se = scatter(record->se, used->among_all, count, size, arena);
    record->low = scatter(record->low, used->among_all, count, size, arena);
    record->high = scatter(record->high, used->among_all, count, size, arena);
    if (pairs)
        add_unused_pairs(used, record, arena);
}

/* The used players' numbers plus `shift`, among zeros. */
static const double *shifted(const sw_used_players *used, const double *numbers, double shift,
                             sw_arena *arena)
{
    double *all = numbers ? sw_arena_alloc(arena, used->n_all, sizeof *all) : NULL;

    for (size_t i = 0; all && i < used->groups.n_players; i++)
        all[used->among_all[i]] = numbers[used->among_all[i]] + shift;
    return all;
}

void sw_zero_unused_players(const sw_used_players *used, shapwise_record *record, sw_arena *arena)
{
    const size_t count = used->groups.n_players;
    double share = 0;

    if (count == used->n_all || arena->failed)
        return;
    for (size_t player = 0, next = 0; player < used->n_all; player++) {
        if (next < count && used->among_all[next] == player)
            next++;
        else
            share += record->values[player] / (double)count;
    }
    record->values = shifted(used, record->values, share, arena);
    record->se = shifted(used, record->se, 0, arena);
    record->low = shifted(used, record->low, fmin(share, 0), arena);
    record->high = shifted(used, record->high, fmax(share, 0), arena);
    record->interval_details = NULL; /* the errors' correlations no longer hold */
}
