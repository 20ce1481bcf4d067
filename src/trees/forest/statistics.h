/* Statistics: numbers that a forest looks up by a row's categories, and splits on as on columns.
 *
 * A look-up hashes some parts of the row together, and finds the hash among its entries. Each entry
 * holds `width` statistics. That covers CatBoost's target statistics and one-hot categories. The
 * forest's keys are its columns', and then those of each look-up's statistics in turn. */
#ifndef SW_TREES_FOREST_STATISTICS_H
#define SW_TREES_FOREST_STATISTICS_H

#include "base/memory.h"
#include "core/signature.h"

/* What a part adds to the hash: a hashed column's cell, or whether a test of a cell holds. */
typedef enum {
    SW_PART_LABEL,
    SW_PART_EQUAL, /* a hashed column's cell is the operand */
    SW_PART_ABOVE, /* a number, as float32, is above the operand */
    SW_PART_ABOVE_OR_MISSING
} sw_part_kind;

typedef struct {
    int32_t n_parts, n_entries, width;
    int32_t complete; /* 1 if it has an entry for all that training met, else 0 */
} sw_lookup_shape;

/* As readers give them and files hold them: each look-up takes the next items of each array. */
typedef struct {
    size_t n_lookups, n_parts, n_hashes, n_values;
    const sw_lookup_shape *shapes;
    const int32_t *columns, *kinds; /* [n_parts]; a look-up's first part is a label */
    const double *operands;         /* [n_parts] */
    const uint64_t *hashes;         /* the entries' */
    const float *values; /* [width][n_entries + 1]; the last is for a hash that no entry has */
} sw_statistics;

/* One look-up's share of those arrays, and its index. */
typedef struct {
    size_t n_parts, n_entries, width;
    size_t first_part, first_key;
    const int32_t *columns, *kinds;
    const double *operands;
    const uint64_t *hashes;
    const float *values;

    const uint32_t *slots; /* an entry, or n_entries if free; probed in turn from the hash's own */
    unsigned shift;        /* from a hash to its own slot */
} sw_lookup;

/* Checks a reader's statistics, and copies and indexes them in `arena`. Their columns stop being
 * `unused`, and learn their known hashes. */
shapwise_status sw_statistics_copy(const sw_statistics *given, sw_column *columns, size_t n_columns,
                                   sw_arena *arena, sw_statistics *copy, const sw_lookup **lookups,
                                   shapwise_error *error);

/* A look-up's hash starts from 0, and takes in each part's word. */
static inline uint64_t sw_lookup_mix(uint64_t hash, uint64_t word)
{
    const uint64_t factor = 0x4906BA494954CB65U; /* CatBoost's */

    return factor * (hash + factor * word);
}

/* A cell that is no hash, as in a bad row, stands for an unseen label. */
static inline int32_t sw_label_of(double cell)
{
    return cell >= INT32_MIN && cell <= INT32_MAX ? (int32_t)cell : INT32_MIN;
}

static inline uint64_t sw_part_word(int32_t kind, double operand, double cell)
{
    if (kind == SW_PART_LABEL)
        return (uint64_t)(int64_t)sw_label_of(cell);
    if (kind == SW_PART_EQUAL)
        return cell == operand;
    return kind == SW_PART_ABOVE ? (float)cell > operand : !((float)cell <= operand);
}

/* The hash's entry, or n_entries. */
static inline uint32_t sw_lookup_find(const sw_lookup *lookup, uint64_t hash)
{
    const uint32_t *slot = lookup->slots + (hash >> lookup->shift);

    while (*slot != lookup->n_entries && lookup->hashes[*slot] != hash)
        slot++;
    return *slot;
}

/* Whether its parts are of several players, given each column's. */
static inline bool sw_lookup_joins_players(const sw_lookup *lookup, const uint32_t *player)
{
    for (size_t i = 1; i < lookup->n_parts; i++)
        if (player[lookup->columns[i]] != player[lookup->columns[0]])
            return true;
    return false;
}

/* The statistic that is the forest's key `key`. */
static inline const float *sw_lookup_values(const sw_lookup *lookup, size_t key)
{
    return lookup->values + (key - lookup->first_key) * (lookup->n_entries + 1);
}

#endif
