#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "support/check.h"
#include "support/normal.h"
#include "trees/random_forest.h"

static const double zero = 0, one = 1;

static sw_forest *make_stump(sw_input_rules input, sw_draft_node split)
{
    const sw_forest_spec spec = {.signature = {.n_columns = 1, .n_outputs = 1}, .input = input};
    sw_draft_node nodes[] = {split, {.values = &zero}, {.values = &one}};
    sw_forest *forest = NULL;

    nodes[0].left = 1;
    nodes[0].right = 2;
    assert_ok(test_forest_build(&spec, &(sw_draft_tree){nodes, 3, 0, 1}, 1, &forest, &test_error));
    return forest;
}

static double predict_one(const sw_forest *forest, double cell)
{
    double raw = NAN;

    assert_ok(sw_forest_predictor(forest).score(forest, &cell, 1, &(sw_work){.threads = 1}, &raw,
                                                &test_error));
    return raw;
}

static void check_threshold(bool single, double threshold, bool missing_left)
{
    sw_forest *forest =
        make_stump((sw_input_rules){.single = single},
                   (sw_draft_node){.threshold = threshold, .missing_left = missing_left});
    const float rounded = (float)threshold;
    const double cells[] = {threshold,
                            nextafter(threshold, INFINITY),
                            nextafter(threshold, -INFINITY),
                            nextafterf(rounded, INFINITY),
                            nextafterf(rounded, -INFINITY),
                            rounded,
                            0.0,
                            -0.0,
                            INFINITY,
                            -INFINITY};

    for (size_t i = 0; i < SW_LENGTH(cells); i++) {
        const double cell = single ? (float)cells[i] : cells[i];

        assert_near(predict_one(forest, cells[i]), cell > threshold, 0);
        assert_int_equal(cell > sw_node_threshold(forest, forest->nodes), cell > threshold);
    }
    assert_near(predict_one(forest, NAN), !missing_left, 0);
    sw_forest_free(forest);
}

static void keys_keep_every_comparison(void **state)
{
    const double sizes[] = {0, 0.1, 1, 1e-320, 1e-46, FLT_TRUE_MIN, FLT_MAX, 1e300, INFINITY};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(sizes); i++)
        for (unsigned bits = 0; bits < 8; bits++)
            check_threshold(bits & 1, bits & 2 ? sizes[i] : -sizes[i], bits & 4);
}

static void codes_are_rounded_as_the_library_says(void **state)
{
    const double members[] = {299, 0, 32}, cells[] = {0, -0.5, 32.5, 31, 299, -1, 1e300, NAN};
    const double rights[][8] = {[SW_CODES_EXACT] = {0, 1, 1, 1, 0, 1, 1, 0},
                                [SW_CODES_FLOOR] = {0, 1, 0, 1, 0, 1, 1, 0},
                                [SW_CODES_TRUNCATE] = {0, 0, 0, 1, 0, 1, 1, 0}};

    (void)state;
    for (size_t codes = 0; codes < SW_LENGTH(rights); codes++) {
        sw_forest *forest =
            make_stump((sw_input_rules){.codes = (sw_code_rounding)codes},
                       (sw_draft_node){.codes = members, .n_codes = 3, .missing_left = true});

        for (size_t i = 0; i < SW_LENGTH(cells); i++)
            assert_near(predict_one(forest, cells[i]), rights[codes][i], 0);
        sw_forest_free(forest);
    }
}

static void a_marker_is_compared_in_the_models_precision(void **state)
{
    sw_forest *forest =
        make_stump((sw_input_rules){.single = true, .has_marker = true, .marker = 0.1},
                   (sw_draft_node){.threshold = 5});

    (void)state;
    assert_near(predict_one(forest, 0.1), 1, 0);
    assert_near(predict_one(forest, 0.1F), 1, 0);
    assert_near(predict_one(forest, 0.11), 0, 0);
    sw_forest_free(forest);
}

enum { N_TREES = 6, N_NODES = SW_MOST_SMALL_NODES + 2, N_CODES = 70, N_ROWS = 1100 };

typedef struct {
    sw_draft_node nodes[N_NODES];
    double values[N_NODES], members[N_NODES][N_CODES];
} random_tree;

/* Splits random leaves, by numbers in column 0 and by sets or numbers in column 1. */
static void grow(random_tree *tree, int64_t n_nodes, bool sets, sw_random *random)
{
    for (size_t i = 0; i < N_NODES; i++) {
        tree->values[i] = random_normal(random);
        tree->nodes[i] = (sw_draft_node){.values = &tree->values[i]};
    }
    for (int64_t count = 1; count < n_nodes; count += 2) {
        size_t at = sw_random_below(random, (uint64_t)count);

        while (!tree->nodes[at].values)
            at++;

        sw_draft_node *node = &tree->nodes[at];

        *node = (sw_draft_node){.left = count + 1, .right = count};
        node->column = (int64_t)sw_random_below(random, 2);
        node->missing_left = sw_random_below(random, 4) == 0;
        node->threshold = (double)sw_random_below(random, 64 * N_CODES) / 64;
        node->codes = sets && node->column == 1 ? tree->members[at] : NULL;
        for (size_t code = 0; node->codes && code < N_CODES; code++)
            if (sw_random_below(random, 2))
                tree->members[at][node->n_codes++] = (double)code;
    }
}

static double walk_draft(const sw_draft_node *nodes, const double *row)
{
    const sw_draft_node *node = nodes;

    while (!node->values) {
        const double cell = row[node->column];
        bool left = isnan(cell) ? node->missing_left : !node->codes && cell <= node->threshold;

        for (size_t i = 0; node->codes && i < node->n_codes; i++)
            left |= cell == node->codes[i];
        node = &nodes[left ? node->left : node->right];
    }
    return *node->values;
}

static void compare_with_a_plain_walk(const size_t *sizes, bool sets, sw_isa isa)
{
    static random_tree trees[N_TREES];
    static double cells[N_ROWS][2], raw[N_ROWS][2], members[N_ROWS][N_TREES / 2][2];
    const sw_forest_spec spec = {.signature = {.n_columns = 2, .n_outputs = 2, .two_classes = true},
                                 .base = &one,
                                 .n_members = N_TREES / 2};
    const sw_work work = {.threads = 3};
    sw_draft_tree drafts[N_TREES];
    sw_random random = {1};
    sw_forest *forest = NULL;

    for (size_t t = 0; t < N_TREES; t++) {
        grow(&trees[t], (int64_t)sizes[t], sets, &random);
        drafts[t] = (sw_draft_tree){trees[t].nodes, sizes[t], 0, 1};
    }
    for (size_t i = 0; i < 2 * N_ROWS; i++)
        cells[i / 2][i % 2] = i % 7 ? (double)sw_random_below(&random, N_CODES + 9) - 3 : NAN;
    for (size_t row = 0; row < N_ROWS; row++)
        cells[row][0] += (double)sw_random_below(&random, 64) / 64;
    assert_ok(test_forest_build(&spec, drafts, N_TREES, &forest, &test_error));
    forest->isa = isa;
    assert_ok(sw_forest_predictor(forest).score(forest, (double *)cells, N_ROWS, &work,
                                                (double *)raw, &test_error));
    assert_ok(sw_forest_predictor(forest).score_members(forest, (double *)cells, N_ROWS, &work,
                                                        (double *)members, &test_error));
    for (size_t row = 0; row < N_ROWS; row++) {
        double total = 1;

        for (size_t m = 0; m < N_TREES / 2; m++) {
            const double sum = walk_draft(trees[2 * m].nodes, cells[row]) +
                               walk_draft(trees[2 * m + 1].nodes, cells[row]);

            assert_near(members[row][m][1], 1 + (double)spec.n_members * sum, 1e-12);
            total += sum;
        }
        assert_near(raw[row][1], total, 1e-12);
        assert_near(raw[row][0], -total, 1e-12);
    }
    sw_forest_free(forest);
}

/* Small trees without sets are swept by a kernel. The second forest has more thresholds than a line
 * of ranks holds, and a tree that is just too large. */
static void blocks_and_members_match_a_plain_walk(void **state)
{
    enum { MOST = SW_MOST_SMALL_NODES };
    static const size_t sizes[][N_TREES] = {{81, 3, 3, 81, 3, 3},
                                            {MOST, MOST, MOST + 2, MOST, 1, MOST}};

    (void)state;
    for (int isa = 0; isa < SW_ISA_COUNT; isa++)
        for (size_t variant = 0; variant < 4 && sw_isa_runs((sw_isa)isa); variant++)
            compare_with_a_plain_walk(sizes[variant / 2], variant % 2, (sw_isa)isa);
}

static void a_very_deep_tree_needs_no_stack(void **state)
{
    enum { DEPTH = 100000 };
    const sw_forest_spec spec = {.signature = {.n_columns = 1, .n_outputs = 1}};
    sw_draft_node *nodes = sw_calloc(2 * DEPTH + 1, sizeof *nodes);
    sw_forest *forest = NULL;

    (void)state;
    for (int64_t i = 0; i < 2 * DEPTH; i += 2) {
        nodes[i] = (sw_draft_node){.left = i + 1, .right = i + 2, .threshold = (double)i};
        nodes[i + 1].values = &zero;
    }
    nodes[2 * DEPTH].values = &one;
    assert_ok(test_forest_build(&spec, &(sw_draft_tree){nodes, 2 * DEPTH + 1, 0, 1}, 1, &forest,
                                &test_error));
    assert_int_equal(forest->depth, DEPTH);
    assert_near(predict_one(forest, 2 * DEPTH - 2), 0, 0);
    assert_near(predict_one(forest, 2 * DEPTH - 1), 1, 0);
    sw_forest_free(forest);
    sw_free(nodes);
}

static void bad_drafts_are_refused(void **state)
{
    const sw_forest_spec spec = {.signature = {.n_columns = 1, .n_outputs = 1}};
    const double endless = INFINITY;
    const struct {
        sw_draft_node node;
        const char *words;
    } cases[] = {{{.left = 0, .right = 4}, "cycle"},
                 {{.left = 3, .right = 3}, "share a child"},
                 {{.left = 3, .right = 5}, "does not exist"},
                 {{.left = -1, .right = 4}, "does not exist"},
                 {{.left = 3, .right = 4, .column = 1}, "column 1"},
                 {{.left = 3, .right = 4, .threshold = NAN}, "NaN"},
                 {{.left = 3, .right = 4, .codes = &one, .n_codes = 1}, "as a category"},
                 {{.values = &endless}, "not finite"}};
    const sw_draft_node leaf = {.values = &one};
    sw_forest *forest = NULL;

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        const sw_draft_node nodes[] = {{.left = 1, .right = 2}, cases[i].node, leaf, leaf, leaf};

        assert_fails(test_forest_build(&spec, &(sw_draft_tree){(sw_draft_node *)nodes, 5, 0, 1}, 1,
                                       &forest, &test_error),
                     SHAPWISE_INVALID, cases[i].words);
    }
    assert_fails(test_forest_build(&spec, &(sw_draft_tree){(sw_draft_node *)&leaf, 1, 1, 1}, 1,
                                   &forest, &test_error),
                 SHAPWISE_INVALID, "an output that the model lacks");
    assert_fails(test_forest_build(&spec, NULL, 0, &forest, &test_error), SHAPWISE_INVALID,
                 "no trees");
    assert_null(forest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_every_comparison),
        cmocka_unit_test(codes_are_rounded_as_the_library_says),
        cmocka_unit_test(a_marker_is_compared_in_the_models_precision),
        cmocka_unit_test(blocks_and_members_match_a_plain_walk),
        cmocka_unit_test(a_very_deep_tree_needs_no_stack),
        cmocka_unit_test(bad_drafts_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
