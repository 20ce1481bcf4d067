#include "trees/exact/background_tree.h"

#include <string.h>

#include "base/pool.h"

/* An entry costs as much as finding the patterns of about this many rows. */
enum { ROWS_PER_DENSE_ENTRY = 32 };

sw_background_lane sw_background_lane_make(const sw_background *background,
                                           const sw_key_table *rows, bool pairs, sw_arena *arena)
{
    const sw_plan *plan = background->plan;
    const size_t n_lines = sw_line_count(plan->n_slots, pairs);
    sw_background_lane lane = {.reader = sw_background_reader_make(background, arena)};

    lane.walk = sw_pattern_walk_make(plan, rows, arena);
    lane.tally = sw_pattern_tally_make(plan, rows->stride, arena);
    lane.game = sw_leaf_game_make(plan, background->weights, background->rows.n_rows, pairs, arena);
    lane.ids = sw_arena_alloc(arena, rows->n_rows, sizeof *lane.ids);
    lane.slots = sw_arena_alloc(arena, plan->n_places, sizeof *lane.slots);
    lane.offsets = sw_arena_alloc(arena, sw_term_count(plan->n_places, pairs), sizeof(size_t));
    lane.lines = sw_arena_alloc(arena, n_lines, sizeof *lane.lines);
    lane.orders = sw_arena_alloc(arena, n_lines, sizeof *lane.orders);
    lane.table = sw_alloc_lanes(arena, n_lines, rows->n_rows * SW_MOST_LANES);
    return lane;
}

static size_t offset_of(sw_background_lane *lane, size_t tree_term, size_t n_entries)
{
    const size_t line = tree_term / SW_MOST_LANES;

    if (!lane->orders[line]) {
        lane->lines[lane->n_lines++] = (uint32_t)line;
        lane->orders[line] = (uint32_t)lane->n_lines;
    }
    return (lane->orders[line] - 1) * n_entries * SW_MOST_LANES + tree_term % SW_MOST_LANES;
}

static void lay_out_table(sw_background_lane *lane, size_t n_slots, size_t n_entries)
{
    const size_t n_places = sw_split_places(lane->game.split);
    const uint32_t *slots = lane->slots;

    lane->n_lines = 0;
    for (size_t place = 0; place < n_places; place++) {
        lane->offsets[place] = offset_of(lane, slots[place], n_entries);
        for (size_t other = 0; lane->game.pairs && other < place; other++)
            lane->offsets[sw_pair_term(n_places, place, other)] =
                offset_of(lane, sw_pair_term(n_slots, slots[place], slots[other]), n_entries);
    }
    for (size_t i = 0; i < lane->n_lines; i++)
        lane->orders[lane->lines[i]] = 0;
    memset(lane->table, 0, lane->n_lines * n_entries * SW_MOST_LANES * sizeof *lane->table);
}

static void fill_table(const sw_background_lane *lane, const sw_patterns *entries)
{
    const size_t n_terms = sw_term_count(sw_split_places(lane->game.split), lane->game.pairs);

    for (size_t entry = 0; entry < entries->count; entry++) {
        if (!sw_leaf_game_solve(&lane->game, entries, entry))
            continue;
        for (size_t term = 0; term < n_terms; term++)
            lane->table[lane->offsets[term] + entry * SW_MOST_LANES] =
                (float)lane->game.terms[term];
    }
}

static void add_split(sw_background_lane *lane, size_t n_slots, float *sums)
{
    const sw_patterns rows = sw_pattern_walk_at(&lane->walk, lane->game.split);
    const size_t n_bits = lane->game.split->n_above + 1;
    const bool dense = n_bits < 32 && rows.count >> n_bits >= ROWS_PER_DENSE_ENTRY;
    const sw_patterns entries = dense
                                    ? sw_patterns_all(&lane->tally, n_bits)
                                    : sw_patterns_distinct(&lane->tally, &rows, n_bits, lane->ids);

    lay_out_table(lane, n_slots, entries.count);
    fill_table(lane, &entries);
    for (size_t i = 0; i < lane->n_lines; i++)
        lane->game.kernels->look_up(lane->table + i * entries.count * SW_MOST_LANES,
                                    dense ? rows.words : lane->ids, rows.count,
                                    sums + lane->lines[i] * rows.count * SW_MOST_LANES);
}

void sw_background_lane_sum(sw_background_lane *lane, size_t number, const sw_plan_leaves *leaves,
                            float *sums)
{
    const sw_plan_tree *tree = &lane->walk.plan->trees[number];
    const size_t n_lines = sw_line_count(tree->n_slots, lane->game.pairs);
    const double share = 1 / (double)lane->reader.background->rows.n_rows;

    memset(sums, 0, n_lines * lane->walk.rows->n_rows * SW_MOST_LANES * sizeof *sums);
    sw_background_reader_start(&lane->reader, number);
    sw_pattern_walk_start(&lane->walk, tree);
    for (size_t i = 0; i < tree->n_splits && !sw_pool_job_stopped(); i++) {
        const sw_split *split = &tree->splits[i];

        lane->slots[split->place] = split->slot;
        lane->game.split = split;
        lane->game.leaves[0] = share * leaves->leaves[2 * i];
        lane->game.leaves[1] = share * leaves->leaves[2 * i + 1];
        lane->game.background = sw_background_reader_next(&lane->reader, split);
        if (split->n_inner < 2)
            add_split(lane, tree->n_slots, sums);
        sw_pattern_walk_leave(&lane->walk, split);
    }
}
