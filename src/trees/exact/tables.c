#include "trees/exact/tables.h"

#include "base/memory.h"

/* Look-ups beat the walks only while an entry is one cache line, and a table fits the second-level
 * cache beside the rows. */
enum { MOST_ENTRIES = 4096, ENTRY_BYTES = SW_MOST_LANES * sizeof(float) };

/* 0 if the tree is better off without a table. */
static size_t count_entries(const sw_plan *plan, const sw_plan_tree *tree)
{
    size_t count = 0;

    if (plan->groups->n_players > SW_MOST_LANES || tree->n_places > SW_MOST_TABLE_PLACES)
        return 0;
    for (size_t i = 0; i < tree->n_splits && count <= MOST_ENTRIES; i++)
        count += sw_split_patterns(&tree->splits[i]);
    return count <= MOST_ENTRIES ? count : 0;
}

sw_tables sw_tables_make(const sw_plan *plan, size_t most_bytes, sw_arena *arena)
{
    sw_tree_table *trees = sw_arena_alloc(arena, plan->forest->n_trees, sizeof *trees);
    sw_tables tables = {.plan = plan, .trees = trees};
    size_t room = most_bytes / ENTRY_BYTES;

    for (size_t t = 0; t < plan->forest->n_trees && !arena->failed; t++) {
        const sw_plan_tree *tree = &plan->trees[t];
        const size_t n_entries = count_entries(plan, tree), size = tree->width * n_entries;

        if (size == 0 || size > room)
            continue;
        room -= size;
        trees[t] = (sw_tree_table){n_entries, sw_alloc_lanes(arena, size, SW_MOST_LANES)};
        tables.count++;
        tables.n_splits = sw_max_size(tables.n_splits, tree->n_splits);
    }
    return tables;
}

void sw_table_writer_next(sw_table_writer *writer, const sw_split *split)
{
    writer->first_entry += writer->split ? sw_split_patterns(writer->split) : 0;
    writer->split = split;
    writer->players[split->place] = writer->tree->players[split->slot];
}

void sw_table_writer_put(const sw_table_writer *writer, size_t offset, uint32_t pattern,
                         const double *terms)
{
    const size_t number = offset * writer->table->n_entries + writer->first_entry + pattern;
    float *entry = writer->table->entries + number * SW_MOST_LANES;

    for (size_t place = 0; place < sw_split_places(writer->split); place++)
        entry[writer->players[place]] = (float)terms[place];
}
