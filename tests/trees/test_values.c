/* Both exact algorithms, on every instruction set that runs here. */
#include <math.h>
#include <string.h>

#include "support/check.h"
#include "tabular/game.h"
#include "trees/exact/values.h"
#include "trees/random_forest.h"

extern const sw_tree_kernels trees_wide;

enum { N_KERNELS = SW_ISA_COUNT + 1 };

/* NULL for those that this processor cannot run. */
static const sw_tree_kernels *kernels_at(int number)
{
    if (number == SW_ISA_COUNT)
        return &trees_wide;
    return sw_isa_runs((sw_isa)number) ? sw_tree_kernels_for((sw_isa)number) : NULL;
}

typedef struct {
    const sw_forest *forest;
    const sw_groups *groups;
    const double *background;
    size_t n_background;
    bool keep_nothing;
    const sw_tree_kernels *kernels;
    size_t threads;
    sw_values_job job; /* without its outputs */
    size_t table_bytes;
    bool no_squares; /* and then tables sum their trees in runs */
} problem;

typedef struct {
    size_t n_terms;
    double mean, *totals, *squares;
} solution;

static double background_mean(const problem *p, sw_arena *arena)
{
    const sw_predictor predictor = sw_forest_predictor(p->forest);
    double *means = sw_arena_alloc(arena, p->forest->n_scores, sizeof *means);

    assert_ok(sw_background_means(&predictor, SW_SCALE_RAW,
                                  &(sw_table_background){p->n_background, p->background, NULL},
                                  &(sw_work){.threads = 1}, means, &test_error));
    return means[p->job.score];
}

static solution solve(const problem *p, sw_arena *arena)
{
    const sw_work work = {.threads = p->threads ? p->threads : 1};
    solution s = {.n_terms = sw_term_count(p->groups->n_players, p->job.pairs)};
    sw_values_job job = p->job;
    const sw_tree_values *values;
    sw_forest_plan plan;

    s.totals = job.totals = sw_arena_alloc(arena, job.n_rows, s.n_terms * sizeof(double));
    s.squares = sw_arena_alloc(arena, job.n_rows, s.n_terms * sizeof(double));
    job.squares = p->no_squares ? NULL : s.squares;
    assert_ok(sw_forest_plan_make(p->forest, p->groups, p->kernels, arena, &plan, &test_error));
    if (p->background)
        assert_ok(sw_background_values_prepare(
            &plan, &(sw_table_background){p->n_background, p->background, NULL},
            p->keep_nothing ? 0 : SW_KEPT_PATTERN_BYTES, p->table_bytes, &work, arena, &values,
            &test_error));
    else
        assert_ok(
            sw_path_values_prepare(&plan, p->table_bytes, &work, arena, &values, &test_error));
    assert_ok(sw_tree_values_run(values, &job, &work, &test_error));
    s.mean = p->background ? background_mean(p, arena) : plan.means[job.score];
    return s;
}

/* Column c belongs to player c modulo n_players. */
static sw_groups deal_columns(size_t n_columns, size_t n_players, sw_arena *arena)
{
    uint32_t *player = sw_arena_alloc(arena, n_columns, sizeof *player);

    for (size_t column = 0; column < n_columns; column++)
        player[column] = (uint32_t)(column % n_players);
    return (sw_groups){n_columns, n_players, player};
}

/* For no tree, some trees and all; and then pairs. */
static const size_t table_sizes[] = {0, 24 << 10, SW_TABLE_BYTES, SW_TABLE_BYTES};

static void compare_with_each_kernel(problem p, const double *expected, size_t stride, double mean,
                                     double tolerance)
{
    sw_arena arena = {0};

    for (int variant = 0; variant < 4 * N_KERNELS; variant++) {
        p.kernels = kernels_at(variant / 4);
        p.job.pairs = variant % 4 == 3;
        p.table_bytes = table_sizes[variant % 4];
        p.no_squares = p.job.n_rows % 2;
        if (!p.kernels)
            continue;

        const solution s = solve(&p, &arena);

        assert_near(s.mean, mean, 1e-11);
        for (size_t row = 0; row < p.job.n_rows; row++)
            for (size_t term = 0; term < s.n_terms; term++)
                assert_near(s.totals[row * s.n_terms + term], expected[row * stride + term],
                            tolerance);
    }
    sw_arena_free(&arena);
}

static void compare_with_brute_force(const test_forest_shape *shape, size_t n_players,
                                     size_t n_background, size_t n_rows)
{
    test_drafts drafts = test_drafts_make(shape);
    sw_arena *arena = &drafts.arena;
    sw_forest *forest = test_drafts_build(&drafts);
    const sw_groups groups = deal_columns(shape->n_columns, n_players, arena);
    const size_t n_terms = sw_term_count(n_players, true), score = shape->seed % forest->n_scores;
    const double *cells = test_cells(shape->seed + 1, n_rows, shape->n_columns, arena);
    const double *background =
        n_background ? test_cells(shape->seed + 2, n_background, shape->n_columns, arena) : NULL;
    const test_tree_game game = {drafts.trees, drafts.n_trees, score,
                                 &groups,      background,     n_background};
    double *expected = sw_arena_alloc(arena, n_rows, n_terms * sizeof *expected), none = 0;

    for (size_t row = 0; row < n_rows; row++)
        none = test_brute_force(&game, cells + row * shape->n_columns, expected + row * n_terms);
    compare_with_each_kernel((problem){forest, &groups, background, n_background,
                                       .job = {.score = score, .n_rows = n_rows, .cells = cells}},
                             expected, n_terms, forest->base[score] + none, 4e-6);
    sw_forest_free(forest);
    sw_arena_free(arena);
}

static void compare_many_forests(size_t most_background)
{
    for (uint64_t seed = 0; seed < 48; seed++) {
        const size_t n_players = 1 + seed % 8;
        const test_forest_shape shape = {.seed = seed,
                                         .n_columns = n_players * (seed % 3 ? 1 : 3),
                                         .n_trees = 4,
                                         .depth = 1 + seed / 5,
                                         .n_outputs = seed % 5 < 2 ? 3 : 1,
                                         .vector_leaves = seed % 2};

        compare_with_brute_force(&shape, n_players,
                                 most_background ? 1 + seed * 5 % most_background : 0,
                                 1 + seed * 7 % 19);
    }
}

static void path_values_match_brute_force(void **state)
{
    (void)state;
    compare_many_forests(0);
}

static void background_values_match_brute_force(void **state)
{
    (void)state;
    compare_many_forests(23);
}

static void dense_tables_match_brute_force(void **state)
{
    const test_forest_shape shape = {.seed = 7, .n_columns = 4, .n_trees = 3, .depth = 5};

    (void)state;
    compare_with_brute_force(&shape, 4, 9, 1100);
    compare_with_brute_force(&shape, 4, 1101, 3);
}

static void long_runs_of_tables_match_brute_force(void **state)
{
    const test_forest_shape shape = {.seed = 4, .n_columns = 5, .n_trees = 37, .depth = 4};

    (void)state;
    compare_with_brute_force(&shape, 5, 0, 141);
    compare_with_brute_force(&shape, 5, 3, 141);
}

static size_t count_tables(const sw_forest *forest, size_t n_players, size_t bytes, sw_arena *arena)
{
    const sw_groups groups = deal_columns(forest->signature.n_columns, n_players, arena);
    sw_forest_plan plan;

    assert_ok(sw_forest_plan_make(forest, &groups, kernels_at(0), arena, &plan, &test_error));
    return sw_tree_values_make(&plan, false, bytes, arena).n_tables;
}

/* The forest that the test of batches takes. */
static const test_forest_shape batch_shape = {.seed = 3, .n_columns = 20, .n_trees = 9, .depth = 5};

static void tables_keep_to_their_memory_and_width(void **state)
{
    test_drafts drafts = test_drafts_make(&batch_shape);
    sw_forest *forest = test_drafts_build(&drafts);
    const size_t all = count_tables(forest, SW_MOST_LANES, SW_TABLE_BYTES, &drafts.arena);

    (void)state;
    assert_int_equal(count_tables(forest, SW_MOST_LANES, table_sizes[0], &drafts.arena), 0);
    assert_in_range(count_tables(forest, SW_MOST_LANES, table_sizes[1], &drafts.arena), 1, all - 1);
    assert_int_equal(count_tables(forest, SW_MOST_LANES + 1, SW_TABLE_BYTES, &drafts.arena), 0);
    sw_forest_free(forest);
    sw_arena_free(&drafts.arena);
}

static void assert_same_rows(const solution *whole, size_t first, const solution *part,
                             size_t n_rows)
{
    const size_t at = first * whole->n_terms, size = n_rows * whole->n_terms * sizeof(double);

    assert_memory_equal(whole->totals + at, part->totals, size);
    assert_memory_equal(whole->squares + at, part->squares, size);
}

static void check_independence(problem p, sw_arena *arena)
{
    static const size_t sizes[] = {1, 3, 4, 5, 8, 9, 15, 16, 17, 32, 33, 64, 65, 300};
    const solution whole = solve(&p, arena);
    const double *cells = p.job.cells;
    size_t first = 0;

    for (size_t i = 0; i < SW_LENGTH(sizes); first += sizes[i++]) {
        p.job.cells = cells + first * p.groups->n_columns;
        p.job.n_rows = sizes[i];
        p.threads = 1 + i % 3;
        p.keep_nothing = i % 2;

        const solution part = solve(&p, arena);

        assert_same_rows(&whole, first, &part, sizes[i]);
    }
}

/* The whole batch takes several chunks and dense tables; its parts take neither. */
static void rows_ignore_batches_threads_and_memory(void **state)
{
    test_drafts drafts = test_drafts_make(&batch_shape);
    sw_forest *forest = test_drafts_build(&drafts);
    const sw_groups wide = deal_columns(20, 20, &drafts.arena);
    const sw_groups narrow = deal_columns(20, SW_MOST_LANES, &drafts.arena);
    const double *cells = test_cells(1, 9000, 20, &drafts.arena);

    (void)state;
    for (int variant = 0; variant < 8 * N_KERNELS; variant++) {
        const bool pairs = variant % 4 == 3;
        const problem p = {forest,
                           variant % 4 == 0 || pairs ? &wide : &narrow,
                           variant & 4 ? cells : NULL,
                           40,
                           false,
                           kernels_at(variant / 8),
                           2,
                           {.pairs = pairs, .n_rows = pairs ? 1200 : 9000, .cells = cells},
                           table_sizes[variant % 4],
                           .no_squares = variant % 4 == 2};
        sw_arena arena = {0};

        if (p.kernels)
            check_independence(p, &arena);
        sw_arena_free(&arena);
    }
    sw_forest_free(forest);
    sw_arena_free(&drafts.arena);
}

/* A chain that gives 1 if all its columns are 1. That leaf has `share` of the cover at each step.
 */
static sw_forest *build_conjunction(size_t n_columns, double share, sw_arena *arena)
{
    static const double zero = 0, one = 1;
    sw_draft_node *nodes = sw_arena_alloc(arena, 2 * n_columns + 1, sizeof *nodes);
    sw_draft_tree tree = {.nodes = nodes, .n_nodes = 2 * n_columns + 1, .width = 1};
    const test_drafts drafts = {.spec = {.signature = {.n_columns = n_columns, .n_outputs = 1}},
                                .trees = &tree,
                                .n_trees = 1};
    double cover = 1;

    for (int64_t i = 0; i < (int64_t)n_columns; i++) {
        nodes[2 * i] = (sw_draft_node){
            .cover = cover, .left = 2 * i + 1, .right = 2 * i + 2, .column = i, .threshold = 0.5};
        nodes[2 * i + 1] = (sw_draft_node){.values = &zero, .cover = cover * (1 - share)};
        cover *= share;
    }
    nodes[2 * n_columns] = (sw_draft_node){.values = &one, .cover = cover};
    return test_drafts_build(&drafts);
}

/* By symmetry each of n players gets (1 - z^n) / n, and each pair (1 - z) (1 - z^(n-1)) / (n - 1).
 * With z near 0 the integrand is t^(n-1), the hardest for a rule with few points. */
static void few_points_serve_long_paths(void **state)
{
    static const size_t lengths[] = {17, 40, 200};
    static const double shares[] = {0.05, 0.5, 0.999};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(lengths) * SW_LENGTH(shares); i++) {
        const size_t n = lengths[i / SW_LENGTH(shares)], n_terms = sw_term_count(n, true);
        const double z = shares[i % SW_LENGTH(shares)], k = (double)n;
        sw_arena arena = {0};
        sw_forest *forest = build_conjunction(n, z, &arena);
        const sw_groups groups = deal_columns(n, n, &arena);
        double *row = sw_arena_alloc(&arena, n, sizeof *row);
        double *expected = sw_arena_alloc(&arena, n_terms, sizeof *expected);

        for (size_t column = 0; column < n; column++)
            row[column] = 1;
        for (size_t term = 0; term < n_terms; term++)
            expected[term] =
                term < n ? (1 - pow(z, k)) / k : (1 - z) * (1 - pow(z, k - 1)) / (k - 1);
        compare_with_each_kernel((problem){forest, &groups, .job = {.n_rows = 1, .cells = row}},
                                 expected, n_terms, pow(z, k), 1e-5 / k);
        sw_forest_free(forest);
        sw_arena_free(&arena);
    }
}

/* The row meets the conjunction, so the players that a background row fails share 1 equally. */
static void long_patterns_count_every_player(void **state)
{
    enum { N = 150, ROWS = 12, TERMS = N * (N + 1) / 2 };
    sw_arena arena = {0};
    sw_forest *forest = build_conjunction(N, 0.5, &arena);
    const sw_groups groups = deal_columns(N, N, &arena);
    double *cells = sw_arena_alloc(&arena, ROWS + 1, N * sizeof *cells);
    double *expected = sw_arena_alloc(&arena, TERMS, sizeof *expected);

    (void)state;
    for (size_t row = 0; row <= ROWS; row++) {
        const size_t step = row % 6 + 1, failing = N / step;

        for (size_t i = 0; i < N; i++) {
            const bool fails = row < ROWS && (i + 1) % step == 0;

            cells[row * N + i] = !fails;
            expected[i] += fails ? 1.0 / (double)failing / ROWS : 0;
            for (size_t j = i + step; fails && j < N; j += step)
                expected[N + sw_groups_pair(&groups, i, j)] += 1.0 / (double)(failing - 1) / ROWS;
        }
    }
    compare_with_each_kernel(
        (problem){forest, &groups, cells, ROWS, .job = {.n_rows = 1, .cells = cells + ROWS * N}},
        expected, TERMS, 0, 1e-7);
    sw_forest_free(forest);
    sw_arena_free(&arena);
}

static void rules_integrate_their_powers(void **state)
{
    double points[40], weights[40];

    (void)state;
    for (size_t count = 1; count <= SW_LENGTH(points); count++) {
        sw_quadrature_rule(count, points, weights);
        for (size_t power = 0; power < 2 * count; power++) {
            double sum = 0;

            for (size_t q = 0; q < count; q++)
                sum += weights[q] * pow(points[q], (double)power);
            assert_near(sum, 1 / (double)(power + 1), 1e-13);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_integrate_their_powers),
        cmocka_unit_test(path_values_match_brute_force),
        cmocka_unit_test(background_values_match_brute_force),
        cmocka_unit_test(dense_tables_match_brute_force),
        cmocka_unit_test(long_runs_of_tables_match_brute_force),
        cmocka_unit_test(tables_keep_to_their_memory_and_width),
        cmocka_unit_test(rows_ignore_batches_threads_and_memory),
        cmocka_unit_test(few_points_serve_long_paths),
        cmocka_unit_test(long_patterns_count_every_player),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
