/* Path-dependent values of statistics that have the labels of several players.
 *
 * No path says what such a split does when only some of them are present. So, as in CatBoost's
 * ShapValues, each set of players whose labels are combined is a player of its own, a *team*, and
 * its members share its value equally. A test of a cell within a statistic earns nothing. */
#include <string.h>

#include "base/map.h"
#include "trees/exact/values.h"

/* The players of a look-up's labels, in order and without repeats. */
static sw_team team_of(const sw_lookup *lookup, const sw_groups *players, sw_arena *arena)
{
    uint32_t *members = sw_arena_alloc(arena, lookup->n_parts, sizeof *members);
    size_t size = 0;

    for (size_t i = 0; members && i < lookup->n_parts; i++) {
        const uint32_t player = players->player[lookup->columns[i]];
        size_t at = 0;

        while (at < size && members[at] < player)
            at++;
        if (lookup->kinds[i] != SW_PART_LABEL || (at < size && members[at] == player))
            continue;
        memmove(members + at + 1, members + at, (size++ - at) * sizeof *members);
        members[at] = player;
    }
    return (sw_team){size, members};
}

void sw_plan_form_teams(sw_forest_plan *plan, sw_arena *arena)
{
    const sw_forest *forest = plan->forest;
    const size_t n = plan->players->n_players, most = n + forest->statistics.n_lookups;

    plan->groups = plan->players;
    if (forest->statistics.n_lookups == 0)
        return;

    uint32_t *player = sw_arena_alloc(arena, forest->n_keys, sizeof *player);
    uint32_t *alone = sw_arena_alloc(arena, n, sizeof *alone);
    sw_team *teams = sw_arena_alloc(arena, most, sizeof *teams);
    sw_groups groups = {forest->n_keys, n, player};
    sw_map known;

    if (!sw_map_create(&known, most, arena) || arena->failed)
        return;
    memcpy(player, plan->players->player, forest->signature.n_columns * sizeof *player);
    for (uint32_t i = 0; i < n; i++) {
        alone[i] = i;
        teams[i] = (sw_team){1, &alone[i]};
        sw_map_set(&known, &alone[i], sizeof *alone, (int32_t)i);
    }
    for (size_t i = 0; i < forest->statistics.n_lookups; i++) {
        const sw_lookup *lookup = &forest->lookups[i];
        const sw_team team = team_of(lookup, plan->players, arena);

        if (arena->failed)
            return;

        int32_t number = sw_map_get(&known, team.members, team.size * sizeof *team.members);

        if (number < 0) {
            teams[number = (int32_t)groups.n_players++] = team;
            sw_map_set(&known, team.members, team.size * sizeof *team.members, number);
        }
        for (size_t k = 0; k < lookup->width; k++)
            player[lookup->first_key + k] = (uint32_t)number;
    }
    plan->teams = teams;
    plan->groups = sw_arena_copy(arena, &groups, 1, sizeof groups);
}

/* What falls to a player paired with itself is no interaction. */
static void share_pair(const sw_groups *players, sw_team a, sw_team b, double value, double *pairs)
{
    for (size_t i = 0; i < a.size; i++)
        for (size_t j = 0; j < b.size; j++)
            if (a.members[i] != b.members[j])
                pairs[sw_groups_pair(players, a.members[i], b.members[j])] +=
                    value / (double)(a.size * b.size);
}

static void share_row(const sw_forest_plan *plan, bool pairs, const double *terms, double *totals)
{
    const size_t n_teams = plan->groups->n_players;
    const double *pair = terms + n_teams;

    for (size_t t = 0; t < n_teams; t++) {
        const sw_team team = plan->teams[t];
        const double share = terms[t] / (double)team.size;

        for (size_t i = 0; i < team.size; i++)
            totals[team.members[i]] += share;
        for (size_t other = t + 1; pairs && other < n_teams; other++, pair++)
            if (*pair != 0)
                share_pair(plan->players, team, plan->teams[other], *pair,
                           totals + plan->players->n_players);
    }
}

shapwise_status sw_run_for_teams(sw_values_fn run, const sw_tree_values *values,
                                 const sw_values_job *job, const sw_work *work,
                                 shapwise_error *error)
{
    enum { CHUNK_TERMS = 1 << 21 };
    const sw_forest_plan *plan = values->plan;
    const size_t n_terms = sw_term_count(plan->groups->n_players, job->pairs);
    const size_t row_size = sw_term_count(plan->players->n_players, job->pairs);
    const size_t most = sw_min_size(job->n_rows, sw_pieces(CHUNK_TERMS, n_terms));
    sw_values_job chunk = *job;

    chunk.totals = sw_aligned_alloc(most, n_terms * sizeof(double));

    shapwise_status status = chunk.totals ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t first = 0; status == SHAPWISE_OK && first < job->n_rows; first += most) {
        const sw_work part = sw_work_part(work, first / most, sw_pieces(job->n_rows, most));

        chunk.n_rows = sw_min_size(most, job->n_rows - first);
        chunk.cells = job->cells + first * plan->players->n_columns;
        memset(chunk.totals, 0, chunk.n_rows * n_terms * sizeof(double));
        status = run(values, &chunk, &part, error);
        for (size_t row = 0; row < chunk.n_rows; row++)
            share_row(plan, job->pairs, chunk.totals + row * n_terms,
                      job->totals + (first + row) * row_size);
    }
    sw_free(chunk.totals);
    return status;
}
