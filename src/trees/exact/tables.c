/* The tables of shallow trees: which trees get one, how it is laid out, and filling it. */
#include <string.h>

#include "base/memory.h"
#include "base/system/process.h"
#include "trees/exact/values.h"

/* Look-ups beat the walks only while an entry is one cache line, and a table fits the second-level
 * cache beside the rows. */
enum { MOST_ENTRIES = 4096, ENTRY_BYTES = SW_MOST_LANES * sizeof(float) };

/* Saving each row one look-up is worth this many more entries, while all tables together stay
 * within what a last-level cache keeps. */
enum { LOOK_UP_PRICE = 256, CACHED_BYTES = 16 << 20 };

typedef struct {
    size_t n_splits, n_entries, n_look_ups;
} subtree;

/* The cheapest look-ups for the subtree at splits[0]: its children's and its own, or one for all of
 * it. Fills its spans, unless they are NULL. */
static subtree choose_spans(const sw_split *splits, size_t price, uint8_t *spans)
{
    const size_t own = splits->n_inner < 2;
    subtree apart = {1, sw_split_patterns(splits), own};

    for (size_t child = 0; child < splits->n_inner; child++) {
        const subtree below =
            choose_spans(splits + apart.n_splits, price, spans ? spans + apart.n_splits : NULL);

        apart.n_splits += below.n_splits;
        apart.n_entries += below.n_entries;
        apart.n_look_ups += below.n_look_ups;
    }

    const size_t bits = splits->n_above + apart.n_splits;
    const bool whole = bits <= SW_MOST_SPAN_BITS &&
                       ((size_t)1 << bits) <= apart.n_entries + price * (apart.n_look_ups - 1);

    if (spans)
        spans[0] = (uint8_t)(whole ? apart.n_splits : own);
    return whole ? (subtree){apart.n_splits, (size_t)1 << bits, 1} : apart;
}

static bool suits_table(const sw_forest_plan *plan, const sw_tree_plan *tree)
{
    size_t count = 0;

    if (plan->groups->n_players > SW_MOST_LANES || tree->n_places > SW_MOST_TABLE_PLACES ||
        !sw_is_small(&plan->forest->trees[tree - plan->trees]))
        return false;
    for (size_t i = 0; i < tree->n_splits && count <= MOST_ENTRIES; i++)
        count += sw_split_patterns(&tree->splits[i]);
    return count > 0 && count <= MOST_ENTRIES;
}

/* 0 if the tree is better off without a table. */
static size_t count_entries(const sw_forest_plan *plan, const sw_tree_plan *tree, size_t price)
{
    const size_t count =
        suits_table(plan, tree) ? choose_spans(tree->splits, price, NULL).n_entries : 0;

    return count <= UINT16_MAX ? count : 0;
}

/* At a price of 0, no table is larger than with a look-up for each split. */
static size_t choose_price(const sw_forest_plan *plan, size_t most_bytes)
{
    size_t price = LOOK_UP_PRICE;

    for (; price > 0; price /= 4) {
        size_t count = 0;

        for (const sw_tree_plan *at = plan->trees; at < plan->trees + plan->forest->n_trees; at++)
            count += at->width * count_entries(plan, at, price);
        if (count <= sw_min_size(most_bytes, CACHED_BYTES) / ENTRY_BYTES)
            break;
    }
    return price;
}

static void lay_out(const sw_forest *forest, const sw_tree_plan *tree, size_t price,
                    sw_tree_table *table, sw_arena *arena)
{
    uint8_t *spans = sw_arena_alloc(arena, tree->n_splits, sizeof *spans);
    sw_rank_test *tests = sw_arena_alloc(arena, tree->n_splits, sizeof *tests);

    if (arena->failed)
        return;
    choose_spans(tree->splits, price, spans);
    for (size_t i = 0; i < tree->n_splits; i++) {
        const sw_split *split = &tree->splits[i];

        if (split->kind == SW_TEST_NUMBER)
            tests[i] =
                sw_rank_test_of(forest, split->column, split->missing_left, split->threshold);
    }
    for (size_t i = 0; i < tree->n_splits; i += sw_max_size(spans[i], 1))
        table->two_bytes |= sw_span_entries(&tree->splits[i], spans[i]) > 256;
    table->spans = spans;
    table->tests = tests;
}

static size_t count_floats(const sw_tree_plan *tree, size_t n_entries, bool by_leaf)
{
    const size_t count = tree->width * n_entries * (by_leaf ? tree->n_slots : SW_MOST_LANES);

    return sw_pieces(count, SW_MOST_LANES) * SW_MOST_LANES;
}

sw_tree_values sw_tree_values_make(const sw_forest_plan *plan, bool by_leaf, size_t most_bytes,
                                   sw_arena *arena)
{
    const size_t n_trees = plan->forest->n_trees;
    const size_t price = by_leaf ? 0 : choose_price(plan, most_bytes);
    sw_tree_table *tables = sw_arena_alloc(arena, n_trees, sizeof *tables);
    sw_tree_values values = {.plan = plan, .tables = tables, .by_leaf = by_leaf};
    size_t n_floats = 0;

    for (size_t t = 0; t < n_trees && !arena->failed; t++) {
        const sw_tree_plan *tree = &plan->trees[t];
        const size_t n_entries =
            by_leaf ? sw_leaf_table_entries(tree) : count_entries(plan, tree, price);
        const size_t size = count_floats(tree, n_entries, by_leaf);

        if (size == 0 || n_floats + size > most_bytes / sizeof(float))
            continue;
        n_floats += size;
        tables[t].n_entries = n_entries;
        if (!by_leaf)
            lay_out(plan->forest, tree, price, &tables[t], arena);
        values.n_tables++;
        values.n_entries += n_entries;
        values.n_splits = sw_max_size(values.n_splits, tree->n_splits);
    }

    /* In one block, whose pages are first touched by the threads that fill them. */
    float *entries = sw_alloc_lanes(arena, n_floats, 1);

    sw_advise_huge_pages(entries, n_floats * sizeof *entries);

    for (size_t t = 0; t < n_trees && !arena->failed; t++) {
        tables[t].entries = entries;
        entries += count_floats(&plan->trees[t], tables[t].n_entries, by_leaf);
    }
    return values;
}

/* ---- Filling ---- */

/* Whether the rows of an entry take side 1 of one of its look-up's splits. */
static uint32_t side_at(const sw_split *root, const sw_split *split, uint32_t entry)
{
    const size_t bit = split == root ? 0 : root->n_above + (size_t)(split - root);

    return (entry >> bit & 1) ^ split->right_side ^ 1;
}

/* Links the look-up's entries by the pattern that their rows have at the current split. */
static void link_entries(sw_table_writer *writer)
{
    const sw_split *root = writer->root, *split = writer->split;
    const uint32_t count = writer->n_entries, failures = ((uint32_t)2 << root->n_above) - 2;
    uint16_t *patterns = writer->next; /* each is read before its link replaces it */

    for (uint32_t entry = 0; entry < count; entry++)
        patterns[entry] = (uint16_t)((entry & failures) | side_at(root, split, entry));
    for (const sw_split *child = split, *at = split; child != root; child = at) {
        while (at->level >= child->level)
            at--;
        for (uint32_t entry = 0; entry < count; entry++)
            patterns[entry] |=
                (uint16_t)((side_at(root, at, entry) ^ child->side) << at->place << 1);
    }
    memset(writer->first, 0, sw_split_patterns(split) * sizeof *writer->first);
    for (uint32_t entry = 0; entry < count; entry++) {
        uint16_t *first = &writer->first[patterns[entry]];

        writer->next[entry] = *first;
        *first = (uint16_t)(entry + 1);
    }
}

static float *entries_of(const sw_table_writer *writer, size_t offset)
{
    const size_t first = offset * writer->table->n_entries + writer->first_entry;

    return writer->table->entries + first * SW_MOST_LANES;
}

void sw_table_writer_next(sw_table_writer *writer, const sw_split *split)
{
    if (!writer->root || split >= writer->root + writer->span) {
        writer->root = split;
        writer->span = writer->table->spans[split - writer->tree->splits];
        writer->first_entry += writer->n_entries;
        writer->n_entries = sw_span_entries(split, writer->span);

        /* A fresh page that is read before it is written would fault twice. */
        for (size_t offset = 0; offset < writer->tree->width; offset++)
            memset(entries_of(writer, offset), 0, (size_t)writer->n_entries * ENTRY_BYTES);
    }
    writer->split = split;
    writer->players[split->place] = writer->tree->players[split->slot];
    if (sw_split_patterns(split) > 0)
        link_entries(writer);
}

void sw_table_writer_put(const sw_table_writer *writer, size_t offset, uint32_t pattern,
                         const double *terms)
{
    float *entries = entries_of(writer, offset), line[SW_MOST_LANES] = {0};

    for (size_t place = 0; place < sw_split_places(writer->split); place++)
        line[writer->players[place]] = (float)terms[place];
    for (size_t link = writer->first[pattern]; link; link = writer->next[link - 1]) {
        float *entry = entries + (link - 1) * SW_MOST_LANES;

        for (size_t player = 0; player < SW_MOST_LANES; player++)
            entry[player] += line[player];
    }
}
