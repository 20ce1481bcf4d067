/* The ranks of forest.h: a small tree's tests of numbers, as tests of single bytes. */
#include <stdlib.h>

#include "base/hash.h"
#include "trees/forest/builder.h"

enum { MOST_THRESHOLDS = UINT8_MAX }; /* of a line */

/* Tests sort by their key, their way for missing cells, and their threshold. None is 0. */
static uint64_t code_of(uint32_t column, unsigned missing_left, int32_t threshold)
{
    return ((uint64_t)column * 2 + missing_left + 1) << 32 | ((uint32_t)threshold ^ 1U << 31);
}

static int compare_codes(const void *a, const void *b)
{
    const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

    return (x > y) - (x < y);
}

/* The small trees' distinct tests, sorted. Boosted trees repeat a few, so a hash set finds those.
 */
static uint64_t *list_codes(const sw_forest *forest, sw_arena *scratch, size_t *count)
{
    const sw_tree *const end = forest->trees + forest->n_trees;
    size_t n_nodes = 0, size = 1;

    for (const sw_tree *tree = forest->trees; tree < end; tree++)
        n_nodes += sw_is_small(tree) ? tree->n_nodes : 0;
    while (size < n_nodes)
        size *= 2;

    uint64_t *codes = sw_arena_alloc(scratch, size, sizeof *codes);

    for (const sw_tree *tree = forest->trees; codes && tree < end; tree++) {
        for (size_t i = 0; sw_is_small(tree) && i < tree->n_nodes; i++) {
            const sw_node *node = &forest->nodes[tree->root + i];
            const uint64_t code = code_of(node->column, node->missing_left, node->threshold);
            size_t at = sw_mix(code) & (size - 1);

            if (node->kind != SW_NODE_NUMBER)
                continue;
            while (codes[at] && codes[at] != code)
                at = (at + 1) & (size - 1);
            codes[at] = code;
        }
    }
    *count = 0;
    for (size_t at = 0; codes && at < size; at++)
        if (codes[at])
            codes[(*count)++] = codes[at];
    if (codes)
        qsort(codes, *count, sizeof *codes, compare_codes);
    return codes;
}

static void make_lines(sw_forest *forest, const uint64_t *codes, size_t count)
{
    int32_t *thresholds = sw_arena_alloc(&forest->arena, count, sizeof *thresholds);
    sw_rank_test *tests = sw_arena_alloc(&forest->arena, count, sizeof *tests);
    sw_ranks *ranks = &forest->ranks;
    sw_buffer lines = {0};

    for (size_t first = 0, end = 0; !forest->arena.failed && first < count; first = end) {
        const uint32_t kind = (uint32_t)(codes[first] >> 32) - 1;

        for (; end < count && end - first < MOST_THRESHOLDS && codes[end] >> 32 == kind + 1;
             end++) {
            thresholds[end] = (int32_t)((uint32_t)codes[end] ^ 1U << 31);
            tests[end] =
                (sw_rank_test){(uint32_t)ranks->n_lines, (int8_t)(INT8_MIN + (int)(end - first))};
        }
        sw_buffer_add(&lines, &(sw_rank_line){kind / 2, kind % 2, end - first, thresholds + first},
                      sizeof(sw_rank_line));
        ranks->n_lines++;
    }
    ranks->lines = (const void *)sw_buffer_move(&lines, &forest->arena);
    ranks->n_tests = count;
    ranks->codes = sw_arena_copy(&forest->arena, codes, count, sizeof *codes);
    ranks->tests = tests;
}

sw_rank_test sw_rank_test_of(const sw_forest *forest, uint32_t column, unsigned missing_left,
                             int32_t threshold)
{
    const uint64_t code = code_of(column, missing_left, threshold);
    size_t first = 0;

    for (size_t count = forest->ranks.n_tests; count > 1; count -= count / 2)
        first += forest->ranks.codes[first + count / 2] <= code ? count / 2 : 0;
    return forest->ranks.tests[first];
}

/* Leaves a tree that tests a set without steps. */
static void make_steps(sw_forest *forest, const sw_tree *tree, sw_swept_tree *swept)
{
    const sw_node *nodes = forest->nodes + tree->root;
    uint16_t sizes[SW_MOST_SMALL_NODES] = {0}, firsts[SW_MOST_SMALL_NODES] = {0}; /* in leaves */

    for (size_t i = tree->n_nodes; i-- > 0;) {
        const uint16_t *below = sizes + (nodes[i].left - tree->root);

        if (nodes[i].kind == SW_NODE_SET)
            return;
        sizes[i] = nodes[i].kind == SW_NODE_LEAF ? 1 : (uint16_t)(below[0] + below[1]);
    }

    sw_sweep_step *step = sw_arena_alloc(&forest->arena, tree->n_nodes / 2, sizeof *step);
    uint32_t *values = sw_arena_alloc(&forest->arena, tree->n_nodes / 2 + 1, sizeof *values);

    *swept = (sw_swept_tree){step, values};
    forest->ranks.n_swept++;
    forest->ranks.n_steps += tree->n_nodes / 2;
    for (size_t i = 0; step && values && i < tree->n_nodes; i++) {
        const sw_node *node = &nodes[i];
        const size_t left = node->left - tree->root;

        if (node->kind == SW_NODE_LEAF) {
            values[firsts[i]] = node->value;
            continue;
        }
        firsts[left] = firsts[i];
        firsts[left + 1] = (uint16_t)(firsts[i] + sizes[left]);
        *step++ = (sw_sweep_step){
            sw_rank_test_of(forest, node->column, node->missing_left, node->threshold),
            (uint8_t)firsts[i], (uint8_t)sizes[left]};
    }
}

shapwise_status sw_forest_assign_ranks(sw_forest *forest, shapwise_error *error)
{
    sw_swept_tree *swept = sw_arena_alloc(&forest->arena, forest->n_trees, sizeof *swept);
    sw_arena scratch = {0};
    size_t count;
    const uint64_t *codes = list_codes(forest, &scratch, &count);

    forest->arena.failed |= scratch.failed;
    make_lines(forest, codes, count);
    sw_arena_free(&scratch);
    for (size_t t = 0; !forest->symmetric && !forest->arena.failed && t < forest->n_trees; t++)
        if (sw_is_small(&forest->trees[t]))
            make_steps(forest, &forest->trees[t], &swept[t]);
    forest->ranks.swept = swept;
    return forest->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

void sw_forest_rank(const sw_forest *forest, const sw_tree_kernels *kernels, const int32_t *keys,
                    size_t n_rows, size_t stride, int8_t *ranks)
{
    for (size_t i = 0; i < forest->ranks.n_lines; i++) {
        const sw_rank_line *line = &forest->ranks.lines[i];

        kernels->rank(line, keys + line->column * stride, n_rows, ranks + i * stride);
    }
}
