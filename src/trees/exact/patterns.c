/* Finding rows' failure patterns down a tree, and counting the distinct ones. */
#include "trees/exact/background.h"

#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

/* Patterns up to this long index a table; longer ones are hashed. */
enum { DIRECT_BITS = 16 };
enum { GROUP = 8 };

/* Many rows of few patterns are counted in several copies of the table, so that a count seldom
 * waits for the one before. */
enum { COPIED_BITS = 10, COPIES = 4 };

static size_t whole_lines(size_t n_rows)
{
    return sw_pieces(n_rows, SW_MOST_LANES) * SW_MOST_LANES;
}

sw_key_table sw_key_table_make(const sw_forest_plan *plan, size_t n_rows, sw_arena *arena)
{
    const size_t stride = whole_lines(n_rows);

    return (sw_key_table){sw_alloc_lanes(arena, plan->groups->n_columns, stride), n_rows, stride};
}

/* A power of two, at least twice the rows. */
static size_t hash_table_size(size_t n_rows)
{
    size_t size = 2;

    while (size < 2 * n_rows)
        size *= 2;
    return size;
}

sw_pattern_walk sw_pattern_walk_make(const sw_forest_plan *plan, const sw_key_table *rows,
                                     sw_arena *arena)
{
    const size_t n_bits = plan->n_places + 1, n_words = sw_pattern_words(plan->n_places);
    sw_pattern_walk walk = {.plan = plan, .rows = rows, .stride = rows->stride + SW_MOST_LANES};

    walk.stack = sw_alloc_lanes(arena, (plan->n_waiting + 1) * n_words, rows->stride);
    walk.words = sw_alloc_lanes(arena, n_words, walk.stride);
    walk.counts = sw_alloc_lanes(arena, 1, rows->stride);
    walk.direct = sw_alloc_lanes(arena, 1,
                                 sw_max_size((size_t)1 << sw_min_size(n_bits, DIRECT_BITS),
                                             (size_t)COPIES << sw_min_size(n_bits, COPIED_BITS)));
    walk.hashed = sw_alloc_lanes(arena, n_bits > DIRECT_BITS, hash_table_size(rows->stride));
    return walk;
}

size_t sw_pattern_row_bytes(const sw_forest_plan *plan)
{
    const size_t for_hashing = plan->n_places + 1 > DIRECT_BITS ? 4 : 0;

    return sizeof(uint32_t) *
           ((plan->n_waiting + 2) * sw_pattern_words(plan->n_places) + 1 + for_hashing);
}

void sw_pattern_walk_start(sw_pattern_walk *walk, const sw_tree_plan *tree)
{
    walk->n_words = sw_pattern_words(tree->n_places);
    walk->current = walk->stack;
    memset(walk->current, 0, walk->n_words * walk->rows->stride * sizeof *walk->current);
}

/* Copies one word of the current patterns to `out`, with `bit` set for the rows that take `side`.
 * Bit 0 starts afresh; a failure is never undone. */
static void mark(const sw_pattern_walk *walk, const sw_split *split, unsigned side, size_t bit,
                 uint32_t *out)
{
    const sw_key_table *rows = walk->rows;
    const sw_marking marking = {.split = split,
                                .sets = walk->plan->forest->sets,
                                .keys = rows->keys + split->column * rows->stride,
                                .n_rows = whole_lines(rows->n_rows),
                                .side = side,
                                .bit = 1U << bit % 32,
                                .kept = bit == 0 ? ~1U : ~0U};
    const size_t word = bit / 32 * rows->stride;

    walk->plan->kernels->mark(&marking, walk->current + word, out + word);
}

sw_patterns sw_pattern_walk_at(const sw_pattern_walk *walk, const sw_split *split)
{
    mark(walk, split, 1, 0, walk->current);
    return (sw_patterns){.count = walk->rows->n_rows,
                         .n_words = sw_pattern_words(split->n_above),
                         .stride = walk->rows->stride,
                         .words = walk->current};
}

void sw_pattern_walk_leave(sw_pattern_walk *walk, const sw_split *split)
{
    const size_t size = walk->n_words * walk->rows->stride, bit = split->place + 1;

    if (split->n_inner == 2) {
        if (walk->n_words > 1)
            memcpy(walk->current + size, walk->current, size * sizeof *walk->current);
        mark(walk, split, 1, bit, walk->current + size);
        mark(walk, split, 0, bit, walk->current);
        walk->current += size;
    } else if (split->n_inner == 1) {
        mark(walk, split, 1, bit, walk->current);
    } else if (walk->current != walk->stack) {
        walk->current -= size;
    }
}

/* Where a processor lets no load pass a store whose address is unknown, fetching a group of
 * patterns first is several times faster. */
static inline void count_in_copies(const sw_patterns *rows, size_t n_bits, size_t copies,
                                   uint32_t *direct)
{
    const uint32_t *pattern = rows->words, *end = pattern + rows->count;

    for (; end - pattern >= GROUP; pattern += GROUP) {
        size_t group[GROUP];

        for (size_t i = 0; i < GROUP; i++)
            group[i] = pattern[i];
        for (size_t i = 0; i < GROUP; i++)
            direct[group[i] * copies + i % copies]++;
    }
    for (; pattern < end; pattern++)
        direct[*pattern * copies]++;
    for (size_t any = 0; copies > 1 && any >> n_bits == 0; any++) {
        uint32_t sum = 0;

        for (size_t i = any * copies; i < (any + 1) * copies; i++) {
            sum += direct[i];
            direct[i] = 0;
        }
        direct[any] = sum;
    }
}

/* Counts the rows into the direct table, and lists the patterns met. */
static size_t count_directly(const sw_pattern_walk *walk, const sw_patterns *rows, size_t n_bits)
{
    uint32_t *distinct = walk->words, *direct = walk->direct;
    size_t count = 0;

    if (rows->count >> n_bits == 0) {
        for (const uint32_t *pattern = rows->words; pattern < rows->words + rows->count;
             pattern++) {
            distinct[count] = *pattern; /* kept only if it is new: no branch to guess */
            count += direct[*pattern]++ == 0;
        }
        return count;
    }
    if (n_bits <= COPIED_BITS && rows->count >> n_bits >= (size_t)COPIES * GROUP)
        count_in_copies(rows, n_bits, COPIES, direct);
    else
        count_in_copies(rows, n_bits, 1, direct);
    for (uint32_t any = 0; any >> n_bits == 0; any++) {
        distinct[count] = any;
        count += direct[any] > 0;
    }
    return count;
}

static size_t distinct_directly(const sw_pattern_walk *walk, const sw_patterns *rows, size_t n_bits,
                                uint32_t *ids)
{
    const size_t count = count_directly(walk, rows, n_bits);
    const uint32_t *patterns = rows->words, *distinct = walk->words;
    uint32_t *direct = walk->direct;

    for (size_t i = 0; i < count; i++) {
        walk->counts[i] = direct[distinct[i]];
        direct[distinct[i]] = (uint32_t)i;
    }
    for (size_t row = 0; ids && row < rows->count; row++)
        ids[row] = direct[patterns[row]];
    for (size_t i = 0; i < count; i++)
        direct[distinct[i]] = 0;
    return count;
}

/* The entry that holds the row's number among the distinct patterns, plus 1; or else a free one. */
static uint32_t *find_entry(const sw_pattern_walk *walk, size_t size, const sw_patterns *rows,
                            size_t row)
{
    uint64_t hash = 0;

    for (size_t word = 0; word < rows->n_words; word++)
        hash = sw_mix(hash ^ rows->words[word * rows->stride + row]);
    for (;; hash++) {
        uint32_t *entry = &walk->hashed[hash & (size - 1)];
        size_t same = 0;

        while (*entry && same < rows->n_words &&
               walk->words[same * walk->stride + *entry - 1] ==
                   rows->words[same * rows->stride + row])
            same++;
        if (!*entry || same == rows->n_words)
            return entry;
    }
}

static size_t distinct_by_hash(const sw_pattern_walk *walk, const sw_patterns *rows, uint32_t *ids)
{
    const size_t size = hash_table_size(rows->count);
    uint32_t count = 0;

    memset(walk->hashed, 0, size * sizeof *walk->hashed);
    for (size_t row = 0; row < rows->count; row++) {
        uint32_t *entry = find_entry(walk, size, rows, row);

        if (!*entry) {
            for (size_t word = 0; word < rows->n_words; word++)
                walk->words[word * walk->stride + count] = rows->words[word * rows->stride + row];
            walk->counts[count] = 0;
            *entry = ++count;
        }
        walk->counts[*entry - 1]++;
        if (ids)
            ids[row] = *entry - 1;
    }
    return count;
}

sw_patterns sw_patterns_distinct(const sw_pattern_walk *walk, const sw_split *split, uint32_t *ids)
{
    const sw_patterns rows = sw_pattern_walk_at(walk, split);
    const size_t n_bits = split->n_above + 1;
    const size_t count = n_bits <= DIRECT_BITS ? distinct_directly(walk, &rows, n_bits, ids)
                                               : distinct_by_hash(walk, &rows, ids);

    return (sw_patterns){count, rows.n_words, walk->stride, walk->words, walk->counts};
}

sw_patterns sw_patterns_all(const sw_pattern_walk *walk, size_t n_bits)
{
    const size_t count = (size_t)1 << n_bits;

    for (size_t pattern = 0; pattern < count; pattern++)
        walk->words[pattern] = (uint32_t)pattern;
    return (sw_patterns){count, 1, walk->stride, walk->words, NULL};
}
