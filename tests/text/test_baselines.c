/* Each baseline's values, against its definition. The models are asked about plain strings wherever
 * a string can say what the baseline means. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "text/definitions.h"

static const word_list review = {5, 0, {"plot", "walks", "fun", "but", "confusing"}};
static const word_list pair = {4, 2, {"man", "walks", "dog", "sleeping"}};

/* v[S] is the mean, over the donors, of the first output with their words outside S. */
static void donor_game(const shapwise_model *model, const word_list *text, const word_list *donors,
                       size_t n_donors, double *v)
{
    for (unsigned set = 0; set < 1U << text->count; set++) {
        v[set] = 0;
        for (size_t d = 0; d < n_donors; d++) {
            const word_list played = mixed(text, &donors[d], set);
            double p[MOST_OUTPUTS];

            predict_string(model, spelled(&played), p);
            v[set] += p[0] / (double)n_donors;
        }
    }
}

static void check_against_donors(const char *name, const char *settings, const char *const *corpus,
                                 const word_list *text, const word_list *donors, size_t n_donors)
{
    char all[256];
    shapwise_model *model = load_tiny(name);
    double v[MOST_SETS];

    snprintf(all, sizeof all, "target=all estimator=exact %s", settings);
    donor_game(model, text, donors, n_donors, v);

    shapwise_results *results =
        run_text(&(text_run){.model = model, .settings = all, .corpus = corpus}, spelled(text));

    assert_explains(shapwise_results_get(results, 0), text->count, v);
    shapwise_results_free(results);
    shapwise_model_free(model);
}

static void pad_hides_words_and_keeps_positions(void **state)
{
    const char *const names[] = {"bert", "distilbert", "roberta", "roberta-multi-label"};

    (void)state;
    for (size_t i = 0; i < 2 * SW_LENGTH(names); i++) {
        const word_list *text = i % 2 ? &pair : &review;
        shapwise_model *model = load_tiny(names[i / 2]);
        shapwise_results *results =
            run_text(&(text_run){.model = model, .settings = "target=all"}, spelled(text));
        double v[MOST_SETS];

        for (size_t output = 0; output < shapwise_results_count(results); output++) {
            for (unsigned set = 0; set < 1U << text->count; set++)
                v[set] = padded_worth(model, text, set, output);
            assert_explains(shapwise_results_get(results, output), text->count, v);
        }
        shapwise_results_free(results);
        shapwise_model_free(model);
    }
}

static void delete_moves_later_words_up(void **state)
{
    (void)state;
    check_against_donors("bert", "baseline=delete", NULL, &review, &(word_list){0}, 1);
    check_against_donors("bert", "baseline=delete", NULL, &pair, &(word_list){0}, 1);
}

static void mask_stands_once_for_each_token(void **state)
{
    const char *one = "[MASK]", *two = "[MASK] [MASK]";

    (void)state;
    check_against_donors("distilbert", "baseline=mask", NULL, &review,
                         &(word_list){.words = {one, two, one, one, one}}, 1);
    check_against_donors("bert", "baseline=mask", NULL, &pair,
                         &(word_list){.words = {one, two, one, two}}, 1);
}

static void few_donors_run_on_into_the_next_texts(void **state)
{
    const char *const corpus[] = {"the actors love a dull long story", "", "bad food", "cats",
                                  NULL};
    const word_list donors[] = {{.words = {"the", "actors", "love", "a", "dull"}},
                                {.words = {"bad", "food", "cats", "the", "actors"}},
                                {.words = {"cats", "the", "actors", "love", "a"}}};

    (void)state;
    check_against_donors("bert", "baseline=random", corpus, &review, donors, 3);
    check_against_donors("roberta", "baseline=random", corpus, &review, donors, 3);
}

static void short_texts_are_no_donors_where_enough_are_long(void **state)
{
    const char *const words[] = {"good", "bad", "films", "slow"};
    const word_list text = {2, 0, {"fun", "plot"}};
    const char *corpus[19] = {"music", "end"};
    char lines[16][32];
    word_list donors[16];

    (void)state;
    for (size_t d = 0; d < 16; d++) {
        donors[d] = (word_list){3, 0, {words[d / 4], words[d % 4], "too"}};
        snprintf(lines[d], sizeof lines[d], "%s", spelled(&donors[d]));
        corpus[2 + d] = lines[d];
    }
    check_against_donors("bert", "baseline=random", corpus, &text, donors, 16);
}

static void each_side_has_its_own_donor(void **state)
{
    const char *const pairs[] = {"good film\tthe end", "bad actors\tno music", NULL};
    const char *const singles[] = {"good film", "no music", NULL};
    const word_list from_pairs[] = {{.words = {"good", "film", "the", "end"}},
                                    {.words = {"good", "film", "no", "music"}},
                                    {.words = {"bad", "actors", "the", "end"}},
                                    {.words = {"bad", "actors", "no", "music"}}};
    const word_list from_singles[] = {{.words = {"good", "film", "good", "film"}},
                                      {.words = {"good", "film", "no", "music"}},
                                      {.words = {"no", "music", "good", "film"}},
                                      {.words = {"no", "music", "no", "music"}}};

    (void)state;
    check_against_donors("bert", "baseline=random", pairs, &pair, from_pairs, 4);
    check_against_donors("roberta", "baseline=random", singles, &pair, from_singles, 4);
}

static void longer_players_take_as_many_words_and_tokens_take_tokens(void **state)
{
    const char *const corpus[] = {"the actors love a dull long story", NULL};

    (void)state;
    check_against_donors("bert", "baseline=random unit=sentence", corpus,
                         &(word_list){2, 0, {"Good film.", "Bad end."}},
                         &(word_list){.words = {"the actors love", "a dull long"}}, 1);
    check_against_donors("bert", "baseline=random unit=token", (const char *[]){"a b c d", NULL},
                         &(word_list){3, 0, {"good", "film", "too"}},
                         &(word_list){.words = {"a", "b", "c"}}, 1);
}

static void long_stand_ins_are_cut_to_fit_and_the_words_present_are_not(void **state)
{
    const char *const corpus[] = {"walks", NULL};
    shapwise_options *options = test_options("max-length=5");
    shapwise_model *model = NULL;
    const char *const strings[] = {"walks walk", "good walks", "walks film", "good film"};
    double v[4], p[MOST_OUTPUTS];

    (void)state;
    assert_ok(shapwise_model_load(CHECKPOINTS "bert", options, &model, &test_error));
    for (size_t set = 0; set < 4; set++) {
        predict_string(model, strings[set], p);
        v[set] = p[0];
    }

    shapwise_results *results = run_text(
        &(text_run){.model = model, .settings = "target=all baseline=random", .corpus = corpus},
        "good film");

    assert_explains(shapwise_results_get(results, 0), 2, v);
    shapwise_results_free(results);
    shapwise_model_free(model);
    shapwise_options_free(options);
}

static void conditional_draws_from_the_top_k_by_probability(void **state)
{
    static language_fill fills[MOST_FILLS];
    const word_list text = {3, 0, {"plot", "walks", "fun"}};
    shapwise_model *model = load_tiny("bert");
    sw_arena arena = {0};
    sw_language_model *language_model = load_tiny_language_model("distilbert-lm", model, &arena);
    double v[8] = {0}, exact[3];

    (void)state;
    for (unsigned set = 0; set < 8; set++)
        for (size_t i = list_fills(model, language_model, &text, set, 3, fills); i-- > 0;)
            v[set] += fills[i].chance * fills[i].whole[0];
    for (size_t i = 0; i < 3; i++)
        exact[i] = mean_marginal(3, i, v, v);

    shapwise_results *results = run_text(
        &(text_run){.model = model,
                    .settings = "target=all baseline=conditional candidates=3 samples=20000",
                    .language_model = "distilbert-lm"},
        spelled(&text));

    assert_estimates(shapwise_results_get(results, 0), 3, exact, 0.003);
    shapwise_results_free(results);
    sw_encoder_free(language_model->encoder);
    sw_arena_free(&arena);
    shapwise_model_free(model);
}

static size_t count_covered(const shapwise_record *record, const double *v)
{
    size_t covered = 0;

    for (size_t i = 0; i < record->n_features; i++) {
        const double exact = mean_marginal(record->n_features, i, v, v);

        covered += record->low[i] <= exact && exact <= record->high[i];
    }
    return covered;
}

static void random_intervals_cover_the_values_over_all_donors(void **state)
{
    enum { N_DONORS = 12, N_SEEDS = 120 };
    const char *const words[] = {"the", "good", "bad",   "film", "slow", "actors", "love",
                                 "a",   "dog",  "never", "sad",  "park", "music"};
    const char *const settings[] = {"budget=120", "samples=30", "samples=56"};
    const char *corpus[N_DONORS + 1] = {0};
    char lines[N_DONORS][64], all[128];
    word_list donors[N_DONORS] = {0};
    shapwise_model *model = load_tiny("distilbert");
    double v[MOST_SETS];

    (void)state;
    for (size_t d = 0; d < N_DONORS; d++) {
        for (; donors[d].count < review.count; donors[d].count++)
            donors[d].words[donors[d].count] = words[(d + 1) * (donors[d].count + 2) % 13];
        snprintf(lines[d], sizeof lines[d], "%s", spelled(&donors[d]));
        corpus[d] = lines[d];
    }
    donor_game(model, &review, donors, N_DONORS, v);
    for (size_t k = 0; k < SW_LENGTH(settings); k++) {
        size_t covered = 0;

        for (size_t seed = 0; seed < N_SEEDS; seed++) {
            snprintf(all, sizeof all, "target=NEGATIVE baseline=random threads=1 seed=%zu %s", seed,
                     settings[k]);

            shapwise_results *results = run_text(
                &(text_run){.model = model, .settings = all, .corpus = corpus}, spelled(&review));

            covered += count_covered(shapwise_results_get(results, 0), v);
            shapwise_results_free(results);
        }
        print_message("%s: %zu of %zu covered\n", settings[k], covered, N_SEEDS * review.count);
        assert_near((double)covered / (double)(N_SEEDS * review.count), 0.95, 0.03);
    }
    shapwise_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pad_hides_words_and_keeps_positions),
        cmocka_unit_test(delete_moves_later_words_up),
        cmocka_unit_test(mask_stands_once_for_each_token),
        cmocka_unit_test(few_donors_run_on_into_the_next_texts),
        cmocka_unit_test(short_texts_are_no_donors_where_enough_are_long),
        cmocka_unit_test(each_side_has_its_own_donor),
        cmocka_unit_test(longer_players_take_as_many_words_and_tokens_take_tokens),
        cmocka_unit_test(long_stand_ins_are_cut_to_fit_and_the_words_present_are_not),
        cmocka_unit_test(conditional_draws_from_the_top_k_by_probability),
        cmocka_unit_test(random_intervals_cover_the_values_over_all_donors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
