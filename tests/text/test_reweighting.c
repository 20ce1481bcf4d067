/* The three reweightings, against their definitions, with both baselines that draw. */
#include <math.h>
#include <stdio.h>

#include "text/definitions.h"

enum { N = 3, N_SETS = 1 << N, N_DONORS = 4, N_CLASSES = 3 };

static const word_list text = {N, 0, {"plot", "walks", "fun"}};
static const char *const corpus[] = {"the dull film", "actors love music", "a dog sleeping",
                                     "never sad there", NULL};
static const word_list donors[N_DONORS] = {{.words = {"the", "dull", "film"}},
                                           {.words = {"actors", "love", "music"}},
                                           {.words = {"a", "dog", "sleeping"}},
                                           {.words = {"never", "sad", "there"}}};
static shapwise_model *model;
static sw_language_model *language_model;
static sw_arena arena;
static language_fill fills[MOST_FILLS];

static int load(void **state)
{
    (void)state;
    model = load_tiny("bert");
    language_model = load_tiny_language_model("bert-lm", model, &arena);
    return 0;
}

static int unload(void **state)
{
    (void)state;
    sw_encoder_free(language_model->encoder);
    sw_arena_free(&arena);
    shapwise_model_free(model);
    return 0;
}

static shapwise_results *explain(const char *settings, const char *const *texts, bool conditional)
{
    char all[256];

    snprintf(all, sizeof all, "target=negative baseline=%s %s",
             conditional ? "conditional candidates=3" : "random", settings);
    return run_text(
        &(text_run){model, all, texts, conditional ? "bert-lm" : NULL, SHAPWISE_EXPLAIN},
        spelled(&text));
}

static double worth(const word_list *others, unsigned set)
{
    const word_list played = mixed(&text, others, set);
    double p[N_CLASSES];

    predict_string(model, spelled(&played), p);
    return p[0];
}

static double word_entropy(const char *word)
{
    double p[N_CLASSES];

    predict_string(model, word, p);
    return normalised_entropy(p, N_CLASSES);
}

/* Each walk's gains add up, so those of the same walks as the base do too, without noise. */
static void assert_plain_values(const shapwise_record *record, const double *plain)
{
    double sum = record->base;

    for (size_t i = 0; i < N; i++) {
        json_object *details = parsed(json_of(record->feature_details[i]));
        const double value = sw_json_get_number(details, "plain", NAN);
        const double se = sw_json_get_number(details, "plain_se", NAN);

        assert_true(se < 0.003);
        assert_near(value, mean_marginal(N, i, plain, plain), 4 * se);
        sum += value;
        json_object_put(details);
    }
    assert_near(sum, record->prediction, 1e-9);
}

static void assert_ranks(shapwise_results *results, const double *plain, double weighted[N][N_SETS])
{
    const shapwise_record *record = shapwise_results_get(results, 0);
    double exact[N];

    for (size_t i = 0; i < N; i++)
        exact[i] = mean_marginal(N, i, plain, weighted[i]);
    assert_estimates(record, N, exact, 0.003);
    assert_plain_values(record, plain);
    assert_false(record->additive);
    assert_contains(record->notes[record->n_notes - 1], "ranking score");
    assert_near(record->prediction, plain[N_SETS - 1], 1e-9);
    assert_near(record->base, plain[0], 0.01);
    assert_near(method_number(record, "calls"), 20000 * N + 1, 0);
    shapwise_results_free(results);
}

static void entropy_is_algorithm_1(void **state)
{
    double plain[N_SETS] = {0}, weighted[N][N_SETS] = {{0}};

    (void)state;
    for (size_t d = 0; d < N_DONORS; d++)
        for (unsigned set = 0; set < N_SETS; set++) {
            const double share = worth(&donors[d], set) / N_DONORS;

            plain[set] += share;
            for (size_t i = 0; i < N; i++)
                weighted[i][set] += word_entropy(donors[d].words[i]) * share;
        }
    assert_ranks(explain("reweight=entropy samples=20000", corpus, false), plain, weighted);
}

static void entropy_is_algorithm_2(void **state)
{
    double plain[N_SETS] = {0}, weighted[N][N_SETS] = {{0}};

    (void)state;
    for (unsigned set = 0; set < N_SETS; set++)
        for (size_t k = list_fills(model, language_model, &text, set, 3, fills); k-- > 0;) {
            const double share = fills[k].chance * fills[k].whole[0];

            plain[set] += share;
            for (size_t i = 0; i < N; i++)
                if (!(set >> i & 1))
                    weighted[i][set] += normalised_entropy(fills[k].alone[i], N_CLASSES) * share;
        }
    assert_ranks(explain("reweight=entropy samples=20000", NULL, true), plain, weighted);
}

static void entropy_stops_at_the_tolerance_or_the_budget(void **state)
{
    shapwise_results *met = explain("reweight=entropy tolerance=0.02 budget=90000", corpus, false);
    shapwise_results *cut = explain("reweight=entropy tolerance=0.0001 budget=300", corpus, false);
    const shapwise_record *record = shapwise_results_get(met, 0);

    (void)state;
    for (size_t i = 0; i < N; i++)
        assert_true(record->high[i] - record->values[i] < 0.02);
    assert_true(method_number(record, "calls") < 20000);
    record = shapwise_results_get(cut, 0);
    assert_near(method_number(record, "calls"), 298, 0);
    assert_contains(record->notes[0], "tolerance");
    shapwise_results_free(met);
    shapwise_results_free(cut);
}

/* How good a candidate is: its entropy, or its nearness to the corpus's mean prediction. */
static double merit(const double *alone, bool by_prior)
{
    double gaps[N_CLASSES], p[N_CLASSES];

    if (!by_prior)
        return normalised_entropy(alone, N_CLASSES);
    for (size_t k = 0; k < N_CLASSES; k++) {
        gaps[k] = alone[k];
        for (size_t d = 0; d < N_DONORS; d++) {
            predict_string(model, corpus[d], p);
            gaps[k] -= p[k] / N_DONORS;
        }
    }
    return -fabs(gaps[0]) - fabs(gaps[1]) - fabs(gaps[2]);
}

/* Adds to v[S] a share of the game in which each word's stand-in is the best of some donors'. */
static void add_best_of(unsigned offered, bool by_prior, double share, double *v)
{
    word_list best = {0};

    for (size_t i = 0; i < N; i++) {
        double highest = -INFINITY, p[N_CLASSES];

        for (size_t d = 0; d < N_DONORS; d++) {
            predict_string(model, donors[d].words[i], p);
            if (offered >> d & 1 && merit(p, by_prior) > highest) {
                highest = merit(p, by_prior);
                best.words[i] = donors[d].words[i];
            }
        }
    }
    for (unsigned set = 0; set < N_SETS; set++)
        v[set] += share * worth(&best, set);
}

static void choosing_among_all_donors_is_exact(void **state)
{
    (void)state;
    for (int by_prior = 0; by_prior < 2; by_prior++) {
        shapwise_results *results =
            explain(by_prior ? "reweight=prior" : "reweight=greedy", corpus, false);
        double v[N_SETS] = {0};

        add_best_of(~0U, by_prior, 1, v);
        assert_explains(shapwise_results_get(results, 0), N, v);
        shapwise_results_free(results);
    }
}

static void choosing_among_some_donors_varies_with_them(void **state)
{
    shapwise_results *results =
        explain("reweight=greedy candidates=2 samples=20000", corpus, false);
    const shapwise_record *record = shapwise_results_get(results, 0);
    double v[N_SETS] = {0}, exact[N];

    (void)state;
    for (unsigned offered = 0; offered < 1U << N_DONORS; offered++)
        if (__builtin_popcount(offered) == 2)
            add_best_of(offered, false, 1.0 / 6, v);
    for (size_t i = 0; i < N; i++)
        exact[i] = mean_marginal(N, i, v, v);
    assert_estimates(record, N, exact, 0.003);
    assert_true(record->additive && record->se[0] > 0);
    shapwise_results_free(results);
}

/* The words are chosen apart, so the best fill is the one whose merits add up to most. */
static double best_fill(unsigned set, bool by_prior)
{
    double highest = -INFINITY, chosen = NAN;

    for (size_t k = list_fills(model, language_model, &text, set, 3, fills); k-- > 0;) {
        double total = 0;

        for (size_t i = 0; i < N; i++)
            if (!(set >> i & 1))
                total +=
                    fills[k].ranks[i] == SIZE_MAX ? -INFINITY : merit(fills[k].alone[i], by_prior);
        if (total > highest) {
            highest = total;
            chosen = fills[k].whole[0];
        }
    }
    return chosen;
}

static void choosing_among_the_top_k_is_exact(void **state)
{
    (void)state;
    for (int by_prior = 0; by_prior < 2; by_prior++) {
        shapwise_results *results = by_prior ? explain("reweight=prior", corpus, true)
                                             : explain("reweight=greedy", NULL, true);
        double v[N_SETS];

        for (unsigned set = 0; set < N_SETS; set++)
            v[set] = best_fill(set, by_prior);
        assert_explains(shapwise_results_get(results, 0), N, v);
        shapwise_results_free(results);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entropy_is_algorithm_1),
        cmocka_unit_test(entropy_is_algorithm_2),
        cmocka_unit_test(entropy_stops_at_the_tolerance_or_the_budget),
        cmocka_unit_test(choosing_among_all_donors_is_exact),
        cmocka_unit_test(choosing_among_some_donors_varies_with_them),
        cmocka_unit_test(choosing_among_the_top_k_is_exact),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
