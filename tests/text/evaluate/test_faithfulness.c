/* Each metric against brute force over all sets of words, on tiny checkpoints. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/value.h"
#include "text/definitions.h"
#include "text/evaluate/evaluations.h"
#include "text/evaluate/metrics.h"

enum {
    N_TEXTS = 3,
    N_FILES = 2,
    FLOOR = 2,
    CEILING = 3,
    N_ENTRIES = 4,
    N_TOPS = 3,
    N_METRICS = 3,
    N_DONORS = 2
};

static const double TOLERANCE = 2e-5;
static const size_t percents[N_TOPS] = {10, 50, 70};
static const char *const metrics[N_METRICS] = {"log_odds", "comprehensiveness", "sufficiency"};
static const word_list texts[N_TEXTS] = {{5, 0, {"plot", "is", "fun", "but", "confusing"}},
                                         {6, 0, {"the", "dog", "was", "never", "very", "sad"}},
                                         {4, 0, {"i", "love", "this", "film"}}};
static const word_list donors[N_DONORS] = {{6, 0, {"we", "hate", "that", "long", "slow", "scene"}},
                                           {6, 0, {"a", "good", "cast", "and", "great", "music"}}};
static const char *const corpus[] = {"we hate that long slow scene", "a good cast and great music",
                                     NULL};
static const double scores[N_FILES][MOST_WORDS] = {{0.1, -0.9, 0.5, 0.5, 0.7, 0},
                                                   {3, 2, -1, 0, 1, 4}};

static double worth(const shapwise_model *model, const char *removal, const word_list *text,
                    unsigned set, size_t output)
{
    const bool random = strcmp(removal, "random") == 0;
    word_list others = {0};
    double p[MOST_OUTPUTS], sum = 0;

    if (strcmp(removal, "pad") == 0)
        return padded_worth(model, text, set, output);
    for (size_t i = 0; i < text->count; i++)
        others.words[i] = strcmp(removal, "mask") == 0 ? "[MASK]" : NULL;
    for (size_t k = 0; k < (random ? N_DONORS : 1); k++) {
        const word_list filled = mixed(text, random ? &donors[k] : &others, set);

        predict_string(model, spelled(&filled), p);
        sum += p[output];
    }
    return sum / (random ? N_DONORS : 1);
}

static unsigned top_by_score(const double *score, size_t n, size_t count)
{
    unsigned set = 0;

    for (size_t word = 0; word < n; word++) {
        size_t ahead = 0;

        for (size_t i = 0; i < n; i++)
            ahead += score[i] > score[word] || (score[i] == score[word] && i < word);
        set |= (unsigned)(ahead < count) << word;
    }
    return set;
}

/* Flips `count` words of `set` one by one, each time the one that makes sign * v highest. */
static unsigned flip_greedily(const double *v, size_t n, unsigned set, double sign, size_t count)
{
    for (unsigned flipped = 0; count > 0; count--) {
        unsigned best = 0;

        for (unsigned bit = 1; bit < 1U << n; bit <<= 1)
            if (!(flipped & bit) && (!best || sign * v[set ^ bit] > sign * v[set ^ best]))
                best = bit;
        flipped |= best;
        set ^= best;
    }
    return set;
}

typedef double text_metrics[N_TOPS][N_ENTRIES][N_METRICS];

static void find_by_definition(const shapwise_model *model, const char *removal,
                               const word_list *text, text_metrics expected)
{
    const size_t n = text->count;
    const unsigned all = (1U << n) - 1;
    double v[MOST_SETS], p[MOST_OUTPUTS] = {0};
    size_t output = 0;

    predict_string(model, spelled(text), p);
    for (size_t k = 0; k < MOST_OUTPUTS; k++)
        output = p[k] > p[output] ? k : output;
    for (unsigned set = 0; set <= all; set++)
        v[set] = worth(model, removal, text, set, output);
    for (size_t top = 0; top < N_TOPS; top++)
        for (size_t entry = 0; entry < N_ENTRIES; entry++) {
            const size_t count = (size_t)fmax(1, floor((double)(percents[top] * n) / 100));
            const unsigned only = entry < N_FILES ? top_by_score(scores[entry], n, count)
                                                  : flip_greedily(v, n, 0, 1, count);
            const unsigned without =
                entry < N_FILES ? all ^ only : flip_greedily(v, n, all, -1, count);

            expected[top][entry][0] = log(v[without] / v[all]);
            expected[top][entry][1] = v[all] - v[without];
            expected[top][entry][2] = v[all] - v[only];
        }
}

/* The second file lists the texts backwards. */
static sw_buffer make_file(size_t file)
{
    sw_builder lines = {.json = true};

    for (size_t i = 0; i < N_TEXTS; i++) {
        const word_list *text = &texts[file ? N_TEXTS - 1 - i : i];

        sw_open_object(&lines, NULL);
        sw_put_string(&lines, "text", spelled(text));
        sw_put_strings(&lines, "words", text->words, text->count);
        sw_open_list(&lines, "scores");
        for (size_t k = 0; k < text->count; k++)
            sw_put_number(&lines, NULL, scores[file][k]);
        sw_close(&lines);
        sw_close(&lines);
        sw_buffer_add_char(&lines.bytes, '\n');
    }
    return lines.bytes;
}

static void assert_summarises(const shapwise_results *means, size_t line, const char *metric,
                              const char *suffix, const double *x)
{
    double mean = 0, squares = 0;
    char key[64];

    for (size_t i = 0; i < N_TEXTS; i++)
        mean += x[i] / N_TEXTS;
    for (size_t i = 0; i < N_TEXTS; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    snprintf(key, sizeof key, "%s%s", metric, suffix);
    assert_near(line_number(means, line, key), mean, TOLERANCE);
    snprintf(key, sizeof key, "%s%s_se", metric, suffix);
    assert_near(line_number(means, line, key), sqrt(squares / (N_TEXTS - 1) / N_TEXTS), TOLERANCE);
}

static void check_line(const shapwise_results *means, const shapwise_results *rows,
                       text_metrics *expected, size_t line)
{
    const size_t top = line / N_ENTRIES, entry = line % N_ENTRIES;

    assert_near(line_number(means, line, "top"), (double)percents[top], 0);
    assert_near(line_number(means, line, "texts"), N_TEXTS, 0);
    for (size_t metric = 0; metric < N_METRICS; metric++) {
        double values[N_TEXTS], differences[N_TEXTS];

        for (size_t i = 0; i < N_TEXTS; i++) {
            const double ours = line_number(rows, i * N_TOPS * N_ENTRIES + line, metrics[metric]);

            values[i] = entry == FLOOR ? ours : expected[i][top][entry][metric];
            differences[i] = values[i] - expected[i][top][0][metric];
            assert_near(ours, values[i], TOLERANCE);
        }
        assert_summarises(means, line, metrics[metric], "", values);
        if (entry > 0)
            assert_summarises(means, line, metrics[metric], "_diff", differences);
    }
}

static void metrics_equal_their_definitions(void **state)
{
    static const char *const removals[] = {"pad", "delete", "mask", "random"};
    shapwise_model *model = load_tiny("bert");
    sw_buffer files[N_FILES] = {make_file(0), make_file(1)};

    (void)state;
    for (size_t kind = 0; kind < SW_LENGTH(removals); kind++) {
        char settings[64];
        const evaluation run = {
            model, settings, {files[0].bytes, files[1].bytes}, NULL, kind == 3 ? corpus : NULL};
        text_metrics expected[N_TEXTS];

        snprintf(settings, sizeof settings, "top=10,50,70 remove=%s", removals[kind]);

        shapwise_results *means = run_evaluation(&run);

        snprintf(settings, sizeof settings, "top=10,50,70 remove=%s per-row=true", removals[kind]);

        shapwise_results *rows = run_evaluation(&run);

        assert_int_equal(shapwise_results_count(means), N_TOPS * N_ENTRIES);
        assert_int_equal(shapwise_results_count(rows), N_TEXTS * N_TOPS * N_ENTRIES);
        for (size_t i = 0; i < N_TEXTS; i++)
            find_by_definition(model, removals[kind], &texts[i], expected[i]);
        for (size_t line = 0; line < N_TOPS * N_ENTRIES; line++)
            check_line(means, rows, expected, line);
        shapwise_results_free(means);
        shapwise_results_free(rows);
    }
    sw_buffer_free(&files[0]);
    sw_buffer_free(&files[1]);
    shapwise_model_free(model);
}

static void leaving_out_the_ceiling_changes_no_other_line(void **state)
{
    shapwise_model *model = load_tiny("bert");
    sw_buffer files[N_FILES] = {make_file(0), make_file(1)};
    evaluation run = {model, "top=10,50,70", {files[0].bytes, files[1].bytes}, NULL, NULL};
    shapwise_results *with = run_evaluation(&run);

    (void)state;
    run.settings = "top=10,50,70 ceiling=false";

    shapwise_results *without = run_evaluation(&run);

    assert_int_equal(shapwise_results_count(without), N_TOPS * (N_ENTRIES - 1));
    for (size_t line = 0; line < shapwise_results_count(without); line++)
        assert_string_equal(
            json_of(shapwise_results_get(without, line)->details),
            json_of(shapwise_results_get(with, line + line / (N_ENTRIES - 1))->details));
    shapwise_results_free(with);
    shapwise_results_free(without);
    sw_buffer_free(&files[0]);
    sw_buffer_free(&files[1]);
    shapwise_model_free(model);
}

static void the_floor_picks_each_word_equally_often(void **state)
{
    enum { N_SEEDS = 200, N_WORDS = 4 };
    shapwise_model *model = load_tiny("bert-one-output");
    const word_list *text = &texts[2];
    size_t picked[N_WORDS] = {0};
    double losses[N_WORDS];
    char settings[64];

    (void)state;
    for (size_t i = 0; i < N_WORDS; i++)
        losses[i] = padded_worth(model, text, 15, 0) - padded_worth(model, text, 15 ^ 1U << i, 0);
    for (size_t seed = 0; seed < N_SEEDS; seed++) {
        snprintf(settings, sizeof settings, "top=25 seed=%zu", seed);

        shapwise_results *means = run_evaluation(
            &(evaluation){.model = model,
                          .settings = settings,
                          .files = {"{\"text\": \"i love this film\", \"words\": [\"i\", \"love\", "
                                    "\"this\", \"film\"], \"scores\": [1, 2, 3, 4]}"}});

        for (size_t i = 0; i < N_WORDS; i++)
            picked[i] += fabs(line_number(means, 1, "comprehensiveness") - losses[i]) < TOLERANCE;
        shapwise_results_free(means);
    }
    assert_int_equal(picked[0] + picked[1] + picked[2] + picked[3], N_SEEDS);
    for (size_t i = 0; i < N_WORDS; i++)
        assert_in_range(picked[i], 30, 70); /* 50, give or take 3.3 standard deviations */
    shapwise_model_free(model);
}

enum { MANY = 70 };

static double weight(size_t player)
{
    return (double)(player * 37 % MANY) - 20;
}

static shapwise_status add_weights(void *calls, const sw_coalitions *coalitions,
                                   const sw_work *work, double *raw, shapwise_error *error)
{
    (void)work, (void)error;
    *(size_t *)calls += coalitions->count;
    for (size_t i = 0; i < coalitions->count; i++) {
        raw[i] = 0;
        for (size_t k = 0; k < MANY; k++)
            raw[i] += coalitions->masks[i * MANY + k] * weight(k);
    }
    return SHAPWISE_OK;
}

static void a_long_search_takes_several_words_a_round(void **state)
{
    size_t calls = 0;
    const sw_game game = {
        .n_players = MANY, .n_outputs = 1, .score = add_weights, .context = &calls};
    const sw_work work = {.threads = 1};
    sw_arena arena = {0};
    const sw_removal removal = sw_removal_make(&game, 0, 16, 0, &arena);
    sw_metrics measured;
    sw_orders orders;

    (void)state;
    assert_ok(sw_removal_search(&removal, MANY, &work, &arena, &orders, &test_error));
    assert_true(calls <= SW_GREEDY_ROUNDS * MANY);
    for (size_t i = 0; i < MANY; i++) {
        assert_near(weight(orders.removed[i]), 49 - (double)i, 0);
        assert_int_equal(orders.kept[i], orders.removed[i]);
    }
    assert_ok(sw_removal_measure(&removal, orders, (size_t[]){3}, 1, &work, &arena, &measured,
                                 &test_error));
    assert_near(measured.metrics[SW_COMPREHENSIVENESS], 49 + 48, 0);
    assert_true(isnan(measured.metrics[SW_LOG_ODDS]));
    sw_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_equal_their_definitions),
        cmocka_unit_test(leaving_out_the_ceiling_changes_no_other_line),
        cmocka_unit_test(the_floor_picks_each_word_equally_often),
        cmocka_unit_test(a_long_search_takes_several_words_a_round),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
