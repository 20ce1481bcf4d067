#include "trees/forest/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "trees/forest/builder.h"

/* Exact values against a background try a look-up's mixtures of two rows: 2 to the parts. */
enum { MOST_PARTS = 24 };

/* With fewer slots, the branch that ends a search is often guessed wrong. */
enum { SLOTS_PER_ENTRY = 6 };

static bool shapes_fit(const sw_statistics *given)
{
    sw_statistics left = *given;

    for (size_t i = 0; i < given->n_lookups; i++) {
        const sw_lookup_shape *shape = &given->shapes[i];

        if (shape->n_parts < 1 || shape->n_parts > MOST_PARTS || shape->n_entries < 0 ||
            shape->width < 1 || (uint32_t)shape->complete > 1 ||
            __builtin_sub_overflow(left.n_parts, shape->n_parts, &left.n_parts) ||
            __builtin_sub_overflow(left.n_hashes, shape->n_entries, &left.n_hashes) ||
            __builtin_sub_overflow(left.n_values, shape->width * (shape->n_entries + INT64_C(1)),
                                   &left.n_values))
            return false;
    }
    return left.n_parts == 0 && left.n_hashes == 0 && left.n_values == 0;
}

static bool parts_fit(const sw_lookup *lookup, const sw_column *columns, size_t n_columns)
{
    for (size_t i = 0; i < lookup->n_parts; i++) {
        const int32_t kind = lookup->kinds[i];

        if ((size_t)lookup->columns[i] >= n_columns || (uint32_t)kind > SW_PART_ABOVE_OR_MISSING ||
            columns[lookup->columns[i]].hashed != (kind <= SW_PART_EQUAL) ||
            isnan(lookup->operands[i]))
            return false;
    }
    return lookup->kinds[0] == SW_PART_LABEL;
}

/* A search never wraps round: there is room for every entry to overflow past the end. */
static void index_entries(sw_lookup *lookup, sw_arena *arena)
{
    const uint32_t none = (uint32_t)lookup->n_entries;
    size_t size = 2;

    for (lookup->shift = 63; size < SLOTS_PER_ENTRY * lookup->n_entries; size *= 2)
        lookup->shift--;

    uint32_t *slots = sw_arena_alloc(arena, size + none, sizeof *slots);

    for (size_t i = 0; slots && i < size + none; i++)
        slots[i] = none;
    for (uint32_t entry = 0; slots && entry < none; entry++) {
        uint32_t *slot = slots + (lookup->hashes[entry] >> lookup->shift);

        while (*slot != none && lookup->hashes[*slot] != lookup->hashes[entry])
            slot++;
        *slot = entry;
    }
    lookup->slots = slots;
}

/* The hash of a lone label is that label times an odd number, which has an inverse. */
static void learn_hashes(const sw_lookup *lookup, bool complete, sw_column *column, sw_arena *arena)
{
    const uint64_t factor = sw_lookup_mix(0, 1);
    double *hashes = sw_arena_alloc(arena, lookup->n_entries, sizeof *hashes);
    uint64_t inverse = factor;

    for (int right_bits = 3; right_bits < 64; right_bits *= 2) /* Newton's steps */
        inverse *= 2 - factor * inverse;
    for (size_t i = 0; hashes && i < lookup->n_entries; i++)
        hashes[i] = (int32_t)(lookup->hashes[i] * inverse);
    column->n_hashes = hashes ? sw_sort_distinct(hashes, lookup->n_entries) : 0;
    column->hashes = hashes;
    column->knows_all = complete;
}

static void tell_columns(const sw_lookup *lookup, bool complete, sw_column *columns,
                         sw_arena *arena)
{
    for (size_t i = 0; i < lookup->n_parts; i++) {
        sw_column *column = &columns[lookup->columns[i]];

        column->unused = false;
        if (column->derived)
            columns[column->source].unused = false;
        if (lookup->n_parts == 1 && lookup->n_entries > column->n_hashes)
            learn_hashes(lookup, complete, column, arena);
    }
}

static sw_statistics copy_arrays(sw_statistics all, sw_arena *arena)
{
    all.shapes = sw_arena_copy(arena, all.shapes, all.n_lookups, sizeof *all.shapes);
    all.columns = sw_arena_copy(arena, all.columns, all.n_parts, sizeof *all.columns);
    all.kinds = sw_arena_copy(arena, all.kinds, all.n_parts, sizeof *all.kinds);
    all.operands = sw_arena_copy(arena, all.operands, all.n_parts, sizeof *all.operands);
    all.hashes = all.n_hashes ? sw_arena_copy(arena, all.hashes, all.n_hashes, sizeof *all.hashes)
                              : sw_arena_alloc(arena, 0, sizeof *all.hashes);
    all.values = sw_arena_copy(arena, all.values, all.n_values, sizeof *all.values);
    return all;
}

shapwise_status sw_statistics_copy(const sw_statistics *given, sw_column *columns, size_t n_columns,
                                   sw_arena *arena, sw_statistics *copy, const sw_lookup **lookups,
                                   shapwise_error *error)
{
    if (!shapes_fit(given))
        return sw_damaged(error, "the sizes of its statistics do not agree");
    for (size_t i = 0; i < given->n_values; i++)
        if (isnan(given->values[i]))
            return sw_damaged(error, "a statistic is NaN");

    sw_lookup *made = sw_arena_alloc(arena, given->n_lookups, sizeof *made);

    *lookups = made;
    *copy = copy_arrays(*given, arena);

    sw_lookup next = {.first_key = n_columns, .hashes = copy->hashes, .values = copy->values};

    for (size_t i = 0; i < copy->n_lookups && !arena->failed; i++) {
        next.n_parts = (size_t)copy->shapes[i].n_parts;
        next.n_entries = (size_t)copy->shapes[i].n_entries;
        next.width = (size_t)copy->shapes[i].width;
        next.columns = copy->columns + next.first_part;
        next.kinds = copy->kinds + next.first_part;
        next.operands = copy->operands + next.first_part;
        if (!parts_fit(&next, columns, n_columns))
            return sw_damaged(error, "a statistic is of a column that cannot have one");
        index_entries(&next, arena);
        tell_columns(&next, copy->shapes[i].complete, columns, arena);
        made[i] = next;
        next.first_part += next.n_parts;
        next.first_key += next.width;
        next.hashes += next.n_entries;
        next.values += next.width * (next.n_entries + 1);
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}
