#include "trees/random_forest.h"

#include <math.h>
#include <string.h>

#include "support/check.h"
#include "support/normal.h"

enum { N_LEVELS = 6, MOST_COLUMNS = 64 };

static const size_t n_codes[] = {5, 70};

typedef struct {
    const test_forest_shape *shape;
    sw_random random;
    sw_arena *arena;
    sw_draft_node *nodes;
    size_t n_nodes, width;
} grower;

static void choose_test(grower *g, sw_draft_node *node)
{
    const size_t column = sw_random_below(&g->random, g->shape->n_columns);

    node->column = (int64_t)column;
    node->missing_left = sw_random_below(&g->random, 2);
    node->threshold = (double)sw_random_below(&g->random, 2 * N_LEVELS) / 2;
    if (column < SW_LENGTH(n_codes)) {
        double *members = sw_arena_alloc(g->arena, n_codes[column], sizeof *members);

        for (size_t code = 0; code < n_codes[column]; code++)
            if (sw_random_below(&g->random, 2))
                members[node->n_codes++] = (double)code;
        node->codes = members;
    }
}

static int64_t grow(grower *g, size_t depth)
{
    const size_t number = g->n_nodes++;
    sw_draft_node *node = &g->nodes[number];

    if (depth == 0 || sw_random_below(&g->random, 8) == 0) {
        double *values = sw_arena_alloc(g->arena, g->width, sizeof *values);

        for (size_t i = 0; i < g->width; i++)
            values[i] = random_normal(&g->random);
        node->values = values;
        if (sw_random_below(&g->random, 5) > 0)
            node->cover = (double)(1 + sw_random_below(&g->random, 100));
    } else {
        choose_test(g, node);
        node->left = grow(g, depth - 1);
        node->right = grow(g, depth - 1);
        node->cover = g->nodes[node->left].cover + g->nodes[node->right].cover;
    }
    if (g->shape->no_covers)
        node->cover = NAN;
    return (int64_t)number;
}

test_drafts test_drafts_make(const test_forest_shape *shape)
{
    const size_t n_scores = shape->n_outputs ? shape->n_outputs : 1;
    test_drafts drafts = {.n_trees = shape->n_trees};
    grower g = {shape, {shape->seed}, &drafts.arena, .width = shape->vector_leaves ? n_scores : 1};
    double *base = sw_arena_alloc(&drafts.arena, n_scores, sizeof *base);

    for (size_t score = 0; score < n_scores; score++)
        base[score] = random_normal(&g.random);
    drafts.spec = (sw_forest_spec){.signature = {.n_columns = shape->n_columns,
                                                 .n_outputs = shape->two_classes ? 2 : n_scores,
                                                 .link = shape->link,
                                                 .two_classes = shape->two_classes},
                                   .base = base};
    drafts.spec.n_members = shape->bagged ? shape->n_trees * g.width / n_scores : 0;
    drafts.trees = sw_arena_alloc(&drafts.arena, shape->n_trees, sizeof *drafts.trees);
    for (size_t t = 0; t < shape->n_trees; t++) {
        g.nodes = sw_arena_alloc(&drafts.arena, (size_t)2 << shape->depth, sizeof *g.nodes);
        g.n_nodes = 0;
        grow(&g, shape->depth);
        drafts.trees[t] = (sw_draft_tree){.nodes = g.nodes,
                                          .n_nodes = g.n_nodes,
                                          .score = shape->vector_leaves ? 0 : t % n_scores,
                                          .width = g.width};
    }
    return drafts;
}

static shapwise_status copy_draft(void *trees, size_t number, sw_arena *arena, sw_draft_tree *tree,
                                  shapwise_error *error)
{
    (void)arena;
    (void)error;
    *tree = ((const sw_draft_tree *)trees)[number];
    return SHAPWISE_OK;
}

shapwise_status test_forest_build(const sw_forest_spec *spec, const sw_draft_tree *trees,
                                  size_t n_trees, sw_forest **forest, shapwise_error *error)
{
    sw_forest_spec whole = *spec;

    whole.n_trees = n_trees;
    whole.draft = copy_draft;
    whole.context = (void *)trees;
    return sw_forest_build(&whole, forest, error);
}

sw_forest *test_drafts_build(const test_drafts *drafts)
{
    sw_forest *forest = NULL;

    assert_ok(
        test_forest_build(&drafts->spec, drafts->trees, drafts->n_trees, &forest, &test_error));
    return forest;
}

double *test_cells(uint64_t seed, size_t n_rows, size_t n_columns, sw_arena *arena)
{
    double *cells = sw_arena_alloc(arena, n_rows, n_columns * sizeof *cells);
    sw_random random = {seed};

    for (size_t i = 0; i < n_rows * n_columns; i++) {
        const size_t column = i % n_columns;
        const size_t bound = column < SW_LENGTH(n_codes) ? n_codes[column] + 1 : N_LEVELS + 1;

        cells[i] = sw_random_below(&random, 10) ? (double)sw_random_below(&random, bound) : NAN;
    }
    return cells;
}

static bool goes_left(const sw_draft_node *node, double cell)
{
    if (isnan(cell))
        return node->missing_left;
    for (size_t i = 0; i < node->n_codes; i++)
        if (node->codes[i] == cell)
            return true;
    return !node->codes && cell <= node->threshold;
}

/* The expected leaf, where only the players in `known` follow the row. */
static double expect(const test_tree_game *game, const sw_draft_tree *tree, int64_t at,
                     const double *row, uint32_t known)
{
    const sw_draft_node *node = &tree->nodes[at];

    if (node->values)
        return node->values[game->score - tree->score];
    if (known >> game->groups->player[node->column] & 1)
        return expect(game, tree, goes_left(node, row[node->column]) ? node->left : node->right,
                      row, known);

    const double left = node->cover > 0 ? tree->nodes[node->left].cover / node->cover : 0.5;

    return left * expect(game, tree, node->left, row, known) +
           (1 - left) * expect(game, tree, node->right, row, known);
}

static double sum_trees(const test_tree_game *game, const double *row, uint32_t known)
{
    double sum = 0;

    for (const sw_draft_tree *tree = game->trees; tree < game->trees + game->n_trees; tree++)
        if (game->score >= tree->score && game->score < tree->score + tree->width)
            sum += expect(game, tree, 0, row, known);
    return sum;
}

static double worth(const test_tree_game *game, const double *row, uint32_t coalition)
{
    const size_t n_columns = game->groups->n_columns;
    double mixed[MOST_COLUMNS], sum = 0;

    if (!game->background)
        return sum_trees(game, row, coalition);
    for (size_t draw = 0; draw < game->n_background; draw++) {
        for (size_t column = 0; column < n_columns; column++)
            mixed[column] = coalition >> game->groups->player[column] & 1
                                ? row[column]
                                : game->background[draw * n_columns + column];
        sum += sum_trees(game, mixed, UINT32_MAX);
    }
    return sum / (double)game->n_background;
}

/* a! b! / (a + b + 1)! */
static double weight(size_t a, size_t b)
{
    return tgamma((double)a + 1) * tgamma((double)b + 1) / tgamma((double)(a + b) + 2);
}

double test_brute_force(const test_tree_game *game, const double *row, double *terms)
{
    const size_t n = game->groups->n_players;
    sw_arena arena = {0};
    double *v = sw_arena_alloc(&arena, (size_t)1 << n, sizeof *v);

    memset(terms, 0, (n + n * (n - 1) / 2) * sizeof *terms);
    for (uint32_t s = 0; s < 1U << n; s++)
        v[s] = worth(game, row, s);
    for (uint32_t s = 0; s < 1U << n; s++) {
        const size_t size = (size_t)__builtin_popcount(s);
        const double single = size < n ? weight(size, n - size - 1) : 0;
        const double pair = size + 1 < n ? weight(size, n - size - 2) : 0;
        double *pairs = terms + n;

        for (size_t i = 0; i < n; i++) {
            const uint32_t a = 1U << i;

            terms[i] += s & a ? 0 : single * (v[s | a] - v[s]);
            for (uint32_t b = a << 1; b < 1U << n; b <<= 1)
                *pairs++ += s & (a | b) ? 0 : pair * (v[s | a | b] - v[s | a] - v[s | b] + v[s]);
        }
    }

    const double none = v[0];

    sw_arena_free(&arena);
    return none;
}
