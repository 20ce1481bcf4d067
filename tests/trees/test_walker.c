/* A forest's walks, against predicting each of their steps. */
#include <math.h>
#include <string.h>

#include "support/check.h"
#include "tabular/game.h"
#include "trees/random_forest.h"

enum { N_BACKGROUND = 9 };

typedef struct {
    sw_arena arena;
    sw_predictor predictor;
    sw_groups groups;
    sw_table_game table;
    sw_game_walks walks;
    double *raw;
} setting;

/* Column c belongs to player c modulo n_players. Any offsets are the last columns. */
static void set_up(setting *s, const sw_forest *forest, size_t n_players, size_t n_walks)
{
    const size_t n_columns = forest->signature.n_columns;
    uint32_t *player = sw_arena_alloc(&s->arena, n_columns, sizeof *player);
    double *cells = test_cells(1, N_BACKGROUND + 1, n_columns, &s->arena);
    size_t *ranks = sw_arena_alloc(&s->arena, n_walks, n_players * sizeof *ranks);
    uint64_t *draws = sw_arena_alloc(&s->arena, n_walks, sizeof *draws);
    sw_random random = {2};

    for (size_t i = 0; i < (N_BACKGROUND + 1) * n_columns; i++) {
        player[i % n_columns] = (uint32_t)(i % n_columns % n_players);
        if (forest->signature.columns[i % n_columns].offset)
            cells[i] = sw_random_uniform(&random);
    }
    for (size_t k = 0; k < n_walks; k++) {
        sw_random_order(&random, n_players, ranks + k * n_players);
        draws[k] = sw_random_below(&random, N_BACKGROUND);
    }
    s->predictor = sw_forest_predictor(forest);
    s->groups = (sw_groups){n_columns, n_players, player};
    s->table = (sw_table_game){&s->predictor, &s->groups, cells,
                               (sw_table_background){N_BACKGROUND, cells + n_columns, NULL},
                               s->predictor.walker(forest, &s->groups, &s->arena)};
    s->walks = (sw_game_walks){n_walks, ranks, draws};
    s->raw = sw_arena_alloc(&s->arena, n_walks * (n_players + 1),
                            forest->signature.n_outputs * sizeof *s->raw);
    assert_non_null(s->table.walker);
}

static shapwise_status walk(void *context)
{
    setting *s = context;
    const sw_game game = sw_table_game_view(&s->table);

    return game.walk(game.context, &s->walks, s->raw, &test_error);
}

static void check_steps(setting *s)
{
    const sw_game game = sw_table_game_view(&s->table);
    const size_t n = game.n_players, count = s->walks.count * (n + 1);
    uint8_t *masks = sw_arena_alloc(&s->arena, count, n);
    uint64_t *draws = sw_arena_alloc(&s->arena, count, sizeof *draws);
    double *raw = sw_arena_alloc(&s->arena, count, game.n_outputs * sizeof *raw);

    for (size_t at = 0; at < count; at++) {
        draws[at] = s->walks.draws[at / (n + 1)];
        for (size_t player = 0; player < n; player++)
            masks[at * n + player] = s->walks.ranks[at / (n + 1) * n + player] < at % (n + 1);
    }
    assert_ok(game.score(game.context, &(sw_coalitions){count, masks, draws},
                         &(sw_work){.threads = 1}, raw, &test_error));
    for (size_t i = 0; i < count * game.n_outputs; i++)
        assert_near(s->raw[i], raw[i], 1e-12 * (1 + fabs(raw[i])));
}

static void walks_score_as_their_steps(void **state)
{
    static const char *const offsets[] = {"a", "b", "c"};
    const struct {
        test_forest_shape shape;
        size_t n_players, n_walks, n_offsets;
    } cases[] = {
        {{1, 8, 12, 6, .two_classes = true}, 9, SW_WALKS + 3, 1},
        {{2, 8, 9, 4, .n_outputs = 3}, 5, SW_WALK_GROUP, 3},
        {{3, 6, 5, 5, .n_outputs = 3, .vector_leaves = true}, 6, 1, 0},
        {{4, 600, 40, 5, .n_outputs = 1}, 601, 5, 1}, /* in three legs */
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        test_drafts drafts = test_drafts_make(&cases[i].shape);

        drafts.spec.n_offsets = cases[i].n_offsets;
        drafts.spec.offsets = offsets;
        drafts.spec.offset_weight = 0.5;

        sw_forest *forest = test_drafts_build(&drafts);

        for (forest->isa = 0; forest->isa < SW_ISA_COUNT; forest->isa++) {
            setting s = {0};

            if (!sw_isa_runs(forest->isa))
                continue;
            set_up(&s, forest, cases[i].n_players, cases[i].n_walks);
            assert_survives_allocation_failures(walk, &s);
            assert_ok(walk(&s));
            check_steps(&s);
            sw_arena_free(&s.arena);
        }
        sw_forest_free(forest);
        sw_arena_free(&drafts.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(walks_score_as_their_steps)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
