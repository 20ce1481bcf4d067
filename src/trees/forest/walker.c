/* A forest's scores along walks from background rows to a row, for sampled values. A walk changes a
 * tree's leaf only once or twice, so it costs little more than one prediction, however many
 * players it has: see kernels/trees/turns.h. */
#include <string.h>

#include "base/map.h"
#include "tabular/game.h"
#include "trees/forest/forest.h"

/* A step is a byte, so a longer walk is taken in legs. */
enum { MOST_STEPS = UINT8_MAX - 1, MOST_TESTS = 1 << 16 };

/* Predicting each step is faster for trees that have more nodes than this for each player. */
enum { NODES_PER_PLAYER = 64, SYMMETRIC_NODES_PER_PLAYER = 16 };

typedef struct {
    sw_walker base;
    const sw_forest *forest;
    const sw_groups *groups;
    size_t n_tests;
    const sw_node *tests;    /* the distinct ones */
    const uint32_t *players; /* [n_tests] */
    const uint32_t *test_of; /* [n_nodes] */
} walker;

/* Up to SW_WALKS walks to one row. */
typedef struct {
    const walker *walker;
    const double *row, *background;
    sw_game_walks walks;
    double *scores; /* [count][n_players + 1][n_outputs] */

    double *drawn;   /* [SW_WALKS][n_columns]: each walk's background row */
    int32_t *keys;   /* [n_keys][SW_WALKS]: theirs */
    uint8_t *steps;  /* [n_players][SW_WALKS]: when each is taken, within the leg */
    uint8_t *right;  /* [n_tests]: the row's way */
    uint8_t *turns;  /* [n_tests][SW_WALKS] */
    uint8_t *frames; /* as in sw_turning */
    double *changes; /* [SW_WALKS][walk_size] */
    size_t walk_size;
} block;

/* The leg takes the players of ranks from `start` on. Lanes without a walk have no interval. */
static void begin_leg(const block *b, size_t start, size_t length)
{
    const walker *w = b->walker;
    const sw_tree_kernels *kernels = sw_tree_kernels_for(w->forest->isa);
    const size_t n = w->groups->n_players, count = b->walks.count;

    for (size_t lane = 0; lane < count; lane++) {
        for (size_t player = 0; player < n; player++) {
            const size_t step = sw_max_size(b->walks.ranks[lane * n + player] + 1, start) - start;

            b->steps[player * SW_WALKS + lane] = (uint8_t)sw_min_size(step, length + 1);
        }
    }
    for (size_t t = 0; t < w->n_tests; t++)
        kernels->find_turns(
            &w->tests[t], w->forest->sets, b->keys + (size_t)w->tests[t].column * SW_WALKS,
            b->steps + (size_t)w->players[t] * SW_WALKS, b->right[t], b->turns + t * SW_WALKS);
    memset(b->frames, 0, 2 * (size_t)SW_WALKS);
    memset(b->frames + SW_WALKS, (int)length + 1, count);
    memset(b->changes, 0, count * b->walk_size * sizeof *b->changes);
}

static void add_trees(const block *b)
{
    const sw_forest *forest = b->walker->forest;
    const sw_tree_kernels *kernels = sw_tree_kernels_for(forest->isa);
    sw_turning turning = {.nodes = forest->nodes,
                          .values = forest->values,
                          .tests = b->walker->test_of,
                          .right = b->right,
                          .turns = b->turns,
                          .n_scores = forest->n_scores,
                          .walk_size = b->walk_size,
                          .frames = b->frames};

    for (const sw_tree *tree = forest->trees; tree < forest->trees + forest->n_trees; tree++) {
        turning.root = tree->root;
        turning.width = tree->width;
        turning.changes = b->changes + tree->score;
        kernels->add_turns(&turning);
    }
}

static void add_linear_term(const block *b, size_t lane)
{
    const sw_forest *forest = b->walker->forest;
    const sw_linear_term *linear = &forest->linear;
    const double *other = b->drawn + lane * forest->signature.n_columns;

    for (size_t i = 0; i < linear->count; i++) {
        const size_t column = (size_t)linear->columns[i];
        const size_t step = b->steps[(size_t)b->walker->groups->player[column] * SW_WALKS + lane];

        for (size_t s = 0; s < forest->n_scores; s++)
            b->changes[lane * b->walk_size + step * forest->n_scores + s] +=
                linear->weights[s * linear->count + i] * (b->row[column] - other[column]);
    }
}

/* Goes back from the row's own scores, so a player who changes no leaf gains exactly 0. */
static void end_leg(const block *b, size_t start, size_t length)
{
    const sw_forest *forest = b->walker->forest;
    const size_t n = b->walker->groups->n_players, n_outputs = forest->signature.n_outputs;

    for (size_t lane = 0; lane < b->walks.count; lane++) {
        add_linear_term(b, lane);
        for (size_t k = 0; k < n_outputs; k++) {
            const sw_output_score output = sw_forest_output(forest, k);
            const double *changes = b->changes + lane * b->walk_size + output.score;
            double *scores = b->scores + (lane * (n + 1) + start) * n_outputs + k;
            double score = scores[length * n_outputs];

            for (size_t step = length; step > 0; step--) {
                score -= output.sign * changes[step * forest->n_scores];
                scores[(step - 1) * n_outputs] = score;
            }
        }
    }
}

static void walk_block(const block *b, const double *prediction)
{
    const sw_forest *forest = b->walker->forest;
    const size_t n = b->walker->groups->n_players, n_outputs = forest->signature.n_outputs;
    const size_t n_columns = forest->signature.n_columns;

    for (size_t lane = 0; lane < b->walks.count; lane++) {
        memcpy(b->drawn + lane * n_columns, b->background + b->walks.draws[lane] * n_columns,
               n_columns * sizeof *b->drawn);
        memcpy(b->scores + (lane * (n + 1) + n) * n_outputs, prediction,
               n_outputs * sizeof *prediction);
    }
    sw_forest_prepare(forest, b->drawn, b->walks.count, b->keys, 1, SW_WALKS);
    for (size_t end = n, length; end > 0; end -= length) {
        length = sw_min_size(end, MOST_STEPS);
        begin_leg(b, end - length, length);
        add_trees(b);
        end_leg(b, end - length, length);
    }
}

static block make_block(const walker *w, const double *row, sw_arena *arena)
{
    const sw_forest *forest = w->forest;
    const size_t n = w->groups->n_players;
    int32_t *own = sw_arena_alloc(arena, forest->n_keys, sizeof *own);
    block b = {w, row, .walk_size = (sw_min_size(n, MOST_STEPS) + 2) * forest->n_scores};

    b.drawn = sw_arena_alloc(arena, SW_WALKS, forest->signature.n_columns * sizeof *b.drawn);
    b.keys = sw_alloc_lanes(arena, forest->n_keys, SW_WALKS);
    b.steps = sw_alloc_lanes(arena, n, SW_WALKS / 4);
    b.right = sw_arena_alloc(arena, w->n_tests, 1);
    b.turns = sw_alloc_lanes(arena, w->n_tests, SW_WALKS / 4);
    b.frames = sw_alloc_lanes(arena, 2 * (forest->depth + 1), SW_WALKS / 4);
    b.changes = sw_arena_alloc(arena, SW_WALKS, b.walk_size * sizeof *b.changes);
    if (arena->failed)
        return b;
    sw_forest_prepare(forest, row, 1, own, 1, 1);
    for (size_t t = 0; t < w->n_tests; t++)
        b.right[t] = sw_goes_right(forest, &w->tests[t], own[w->tests[t].column]);
    return b;
}

static shapwise_status walk(const sw_table_game *game, const sw_game_walks *walks, double *raw,
                            shapwise_error *error)
{
    const walker *w = (const walker *)game->walker;
    const size_t n = w->groups->n_players, n_outputs = w->forest->signature.n_outputs;
    sw_arena arena = {0};
    block b = make_block(w, game->row, &arena);
    double *prediction = sw_arena_alloc(&arena, n_outputs, sizeof *prediction);
    const shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : game->predictor->score(w->forest, game->row, 1, &(sw_work){.threads = 1},
                                              prediction, error);

    b.background = game->background.cells;
    for (size_t first = 0; status == SHAPWISE_OK && first < walks->count; first += SW_WALKS) {
        b.walks = (sw_game_walks){sw_min_size(SW_WALKS, walks->count - first),
                                  walks->ranks + first * n, walks->draws + first};
        b.scores = raw + first * (n + 1) * n_outputs;
        walk_block(&b, prediction);
    }
    sw_arena_free(&arena);
    return status;
}

/* Returns false if there are too many. */
static bool list_tests(walker *w, sw_arena *arena)
{
    const sw_forest *forest = w->forest;
    const size_t most = sw_min_size(forest->n_nodes / 2, MOST_TESTS) + 1;
    sw_node *tests = sw_arena_alloc(arena, most, sizeof *tests);
    uint32_t *players = sw_arena_alloc(arena, most, sizeof *players);
    uint32_t *test_of = sw_arena_alloc(arena, forest->n_nodes, sizeof *test_of);
    sw_map known;

    sw_map_create(&known, most, arena);
    for (size_t i = 0; !arena->failed && i < forest->n_nodes && w->n_tests < most; i++) {
        sw_node *test = &tests[w->n_tests];

        if (forest->nodes[i].kind == SW_NODE_LEAF)
            continue;
        *test = forest->nodes[i];
        test->left = 0;

        const int32_t found = sw_map_get(&known, test, sizeof *test);

        test_of[i] = found >= 0 ? (uint32_t)found : (uint32_t)w->n_tests;
        if (found < 0) {
            players[w->n_tests] = w->groups->player[sw_forest_source(forest, test->column)];
            sw_map_set(&known, test, sizeof *test, (int32_t)w->n_tests++);
        }
    }
    w->tests = tests;
    w->players = players;
    w->test_of = test_of;
    return !arena->failed && w->n_tests < most;
}

const sw_walker *sw_forest_walker(const void *context, const sw_groups *groups, sw_arena *arena)
{
    const sw_forest *forest = context;
    const size_t most = forest->symmetric ? SYMMETRIC_NODES_PER_PLAYER : NODES_PER_PLAYER;

    if (forest->n_nodes / forest->n_trees > most * groups->n_players ||
        forest->depth > SW_MOST_WALKED_DEPTH || sw_forest_joins_players(forest, groups->player))
        return NULL;

    walker *made =
        sw_arena_copy(arena, &(walker){{walk}, forest, .groups = groups}, 1, sizeof *made);

    return made && list_tests(made, arena) ? &made->base : NULL;
}
