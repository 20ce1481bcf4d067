/* The game's memory and the plan's budgets, on a classifier that counts what it is asked. */
#include <string.h>

#include "base/random.h"
#include "text/method.h"
#include "text/text_runs.h"

static shapwise_model *model;
static sw_classifier_kind counting_kind;
static sw_classifier counting;
static size_t n_asked;
static double flops;

static shapwise_status count_and_score(const sw_classifier *self, const sw_sequences *sequences,
                                       const sw_work *work, double *raw, shapwise_error *error)
{
    n_asked += sequences->count;
    return sw_text_model_classifier(model)->kind->score(self, sequences, work, raw, error);
}

static double set_cost(const sw_classifier *self, size_t n_tokens)
{
    (void)self, (void)n_tokens;
    return flops;
}

static int load(void **state)
{
    (void)state;
    model = load_tiny("distilbert");
    counting = *sw_text_model_classifier(model);
    counting_kind = *counting.kind;
    counting_kind.score = count_and_score;
    counting_kind.cost = set_cost;
    counting.kind = &counting_kind;
    return 0;
}

static int unload(void **state)
{
    (void)state;
    shapwise_model_free(model);
    return 0;
}

static void no_sequence_is_scored_twice(void **state)
{
    const sw_text_rules rules = {.classifier = &counting, .baseline = &sw_baseline_delete};
    const sw_row row = {.text = "fun fun fun"};
    uint8_t masks[8][3];
    double raw[2][8][2];
    sw_arena arena = {0};
    sw_text text;
    sw_text_game game;

    (void)state;
    for (size_t i = 0; i < 8 * 3; i++)
        masks[i / 3][i % 3] = i / 3 >> i % 3 & 1;
    n_asked = 0;
    assert_ok(sw_text_read(&counting, &row, SW_UNIT_WORD, &arena, &text, &test_error));
    assert_ok(sw_text_game_open(&rules, &text, 0, &game, &test_error));
    for (size_t round = 0; round < 2; round++)
        assert_ok(game.game.score(&game, &(sw_coalitions){.count = 8, .masks = masks[0]},
                                  &(sw_work){.threads = 1}, raw[round][0], &test_error));
    assert_int_equal(n_asked, 4);
    assert_memory_equal(raw[0], raw[1], sizeof raw[0]);
    assert_memory_equal(raw[0][1], raw[0][4], sizeof raw[0][1]);
    sw_text_game_close(&game);
    sw_arena_free(&arena);
}

/* The focused proxy needs them, and would otherwise give way to the paired one in silence. */
static void a_game_tells_what_its_calls_cost(void **state)
{
    const sw_baseline *const baselines[] = {&sw_baseline_pad, &sw_baseline_mask};
    const double tokens[][4] = {{2, 3, 4, 5}, {5, 5, 5, 5}};
    const sw_row row = {.text = "fun fun fun"};
    sw_arena arena = {0};
    sw_text text;

    (void)state;
    assert_ok(sw_text_read(&counting, &row, SW_UNIT_WORD, &arena, &text, &test_error));
    for (size_t k = 0; k < SW_LENGTH(baselines); k++) {
        const sw_text_rules rules = {.classifier = &counting, .baseline = baselines[k]};
        sw_text_game game;

        assert_ok(sw_text_game_open(&rules, &text, 0, &game, &test_error));
        assert_non_null(game.game.costs);
        assert_memory_equal(game.game.costs, tokens[k], sizeof tokens[k]);
        sw_text_game_close(&game);
    }
    sw_arena_free(&arena);
}

/* Probes as a new text would, and returns how many sequences reached the classifier. */
static size_t probe(sw_shared_scorer *shared, const sw_stand_in *three, double *entropies)
{
    const sw_text_rules rules = {
        .classifier = &counting, .baseline = &sw_baseline_mask, .probes = shared};
    const sw_text empty = {0};
    sw_text_game game;

    n_asked = 0;
    assert_ok(sw_text_game_open(&rules, &empty, 0, &game, &test_error));
    assert_ok(sw_probe(&game, three, 3, NULL, &(sw_work){.threads = 1}, entropies, &test_error));
    assert_int_equal(game.scorer.n_scored, 3);
    sw_text_game_close(&game);
    return n_asked;
}

static void texts_share_what_is_known_of_stand_ins(void **state)
{
    const int32_t ids[] = {20, 21, 22, 23};
    const sw_stand_in stand_ins[] = {{ids, 1}, {ids + 1, 2}, {ids + 1, 1}, {ids + 3, 1}};
    sw_shared_scorer shared = {.scorer = sw_scorer_make(&counting)};
    double alone[3], raw[3];

    (void)state;
    assert_int_equal(probe(NULL, stand_ins + 1, alone), 3);
    assert_int_equal(probe(&shared, stand_ins, raw), 3);
    assert_int_equal(probe(&shared, stand_ins + 1, raw), 1);
    assert_memory_equal(raw, alone, sizeof raw);
    assert_int_equal(probe(&shared, stand_ins, raw), 0);
    shared.busy = true;
    assert_int_equal(probe(&shared, stand_ins + 1, raw), 3);
    assert_memory_equal(raw, alone, sizeof raw);
    assert_true(shared.busy);
    sw_memo_forget(&shared.scorer.memo);
}

static void a_full_memo_starts_afresh_and_stays_right(void **state)
{
    sw_memo memo = {.value_size = sizeof(uint64_t), .max_bytes = 3200};
    sw_random random = {1};
    size_t n_found = 0;

    (void)state;
    for (size_t i = 0; i < 5000; i++) {
        const uint64_t question = sw_random_below(&random, 300);
        bool is_new;

        assert_true(sw_memo_reserve(&memo, 1));

        uint64_t *answer = sw_memo_value(
            &memo, sw_memo_entry(&memo, sw_memo_hash(&question, sizeof question), &is_new));

        if (is_new)
            *answer = question;
        n_found += !is_new;
        assert_int_equal(*answer, question);
        assert_true(memo.count <= 100);
    }
    assert_true(n_found > 500);
    sw_memo_forget(&memo);
}

static void check_plan(const char *settings, double affordable, const char *unit, size_t n_players,
                       uint64_t cap)
{
    const sw_text_rules rules = {.classifier = &counting, .baseline = &sw_baseline_pad};
    shapwise_options *options = test_options(settings);
    sw_buffer words = {0};
    sw_arena arena = {0};
    sw_text_plan plan;

    for (size_t i = 0; i < 10; i++)
        sw_buffer_add_text(&words, "The plot is not very fun but so sad. ");
    flops = SW_DEFAULT_ARITHMETIC / affordable;

    const sw_row row = {.text = sw_buffer_text(&words)};
    sw_question question = {.row = &row, .classifier = &counting, .unit = options->unit};

    assert_ok(
        counting.kind->encode(&counting, row.text, NULL, &arena, &question.tokens, &test_error));
    assert_ok(sw_text_plan_make(&(sw_text_setup){.options = options, .rules = rules},
                                SHAPWISE_INTERACTIONS, &question, &(sw_work){0}, &arena, &plan,
                                &test_error));
    assert_string_equal(plan.unit, unit);
    assert_int_equal(plan.text.players.count, n_players);
    assert_int_equal(plan.calls, cap);
    sw_arena_free(&arena);
    sw_buffer_free(&words);
    shapwise_options_free(options);
}

static void arithmetic_caps_the_budget_and_then_coarsens_the_players(void **state)
{
    (void)state;
    check_plan("", 800, "word", 100, 800);
    check_plan("", 750, "span", 93, 750);
    check_plan("", 200, "sentence", 10, 200);
    check_plan("", 1, "span", 8, 64);
    check_plan("unit=word", 200, "word", 100, 200);
    check_plan("budget=800", 200, "word", 100, 200);
}

static void baselines_that_a_classifier_cannot_serve_are_refused(void **state)
{
    sw_classifier plain = {.mask_id = SW_NO_TOKEN};
    const sw_baseline *baseline = NULL;

    (void)state;
    assert_ok(sw_baseline_find(NULL, &plain, &baseline, &test_error));
    assert_ptr_equal(baseline, &sw_baseline_delete);
    assert_fails(sw_baseline_find("pad", &plain, &baseline, &test_error), SHAPWISE_USAGE,
                 "use delete");
    assert_fails(sw_baseline_find("mask", &plain, &baseline, &test_error), SHAPWISE_USAGE,
                 "a mask token");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_sequence_is_scored_twice),
        cmocka_unit_test(a_game_tells_what_its_calls_cost),
        cmocka_unit_test(texts_share_what_is_known_of_stand_ins),
        cmocka_unit_test(a_full_memo_starts_afresh_and_stays_right),
        cmocka_unit_test(arithmetic_caps_the_budget_and_then_coarsens_the_players),
        cmocka_unit_test(baselines_that_a_classifier_cannot_serve_are_refused),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
