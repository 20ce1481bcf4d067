#include "estimators/games.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "support/check.h"
#include "support/normal.h"

enum { MOST_PLAYERS = 20, HIDDEN = 6, CLASSES = 3 };

static double *scores_of(const table_game *table, uint64_t draw, size_t coalition)
{
    return table->raw + ((draw << table->game.n_players) + coalition) * table->game.n_outputs;
}

static shapwise_status look_up(void *context, const sw_coalitions *coalitions, const sw_work *work,
                               double *raw, shapwise_error *error)
{
    table_game *table = context;
    const size_t n = table->game.n_players, n_outputs = table->game.n_outputs;

    (void)work, (void)error;
    assert_true((coalitions->draws != NULL) == (table->game.n_draws > 0));
    for (size_t k = 0; k < coalitions->count; k++) {
        const uint64_t draw = coalitions->draws ? coalitions->draws[k] : 0;
        size_t coalition = 0;

        if (coalitions->draws && draw >= table->game.n_draws)
            fail_msg("no such draw");
        for (size_t i = 0; i < n; i++)
            coalition |= (size_t)coalitions->masks[k * n + i] << i;
        memcpy(raw + k * n_outputs, scores_of(table, draw, coalition), n_outputs * sizeof *raw);
        table->uses[draw]++;
    }
    table->calls += coalitions->count;
    return SHAPWISE_OK;
}

static uint64_t layers_of(const table_game *table)
{
    return table->game.n_draws ? table->game.n_draws : 1;
}

void table_game_open(table_game *table, size_t n_players, size_t n_outputs, uint64_t n_draws,
                     sw_link link)
{
    assert_in_range(n_players, 0, MOST_PLAYERS);
    *table = (table_game){
        .game = {n_players, n_outputs, link, n_draws, .score = look_up, .context = table}};
    table->raw = calloc(layers_of(table) << n_players, n_outputs * sizeof(double));
    table->uses = calloc(layers_of(table), sizeof(uint64_t));
    assert_true(table->raw && table->uses);
}

typedef struct {
    double first[HIDDEN][MOST_PLAYERS], second[CLASSES][HIDDEN];
    double row[MOST_PLAYERS], stand_in[MOST_PLAYERS];
} network;

static void fill_normal(sw_random *random, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] = random_normal(random);
}

static void run_network(const network *net, size_t n, size_t coalition, double *logits)
{
    for (size_t h = 0; h < HIDDEN; h++) {
        double sum = 0;

        for (size_t i = 0; i < n; i++)
            sum += net->first[h][i] * (coalition >> i & 1 ? net->row[i] : net->stand_in[i]);
        for (size_t k = 0; k < CLASSES; k++)
            logits[k] += net->second[k][h] * fmax(0, sum / sqrt((double)n + 1) + 0.5);
    }
}

void network_game_open(table_game *table, size_t n_players, uint64_t n_draws, uint64_t seed)
{
    sw_random random = {sw_mix(seed)};
    network net;

    table_game_open(table, n_players, CLASSES, n_draws, SW_LINK_SOFTMAX);
    for (size_t h = 0; h < HIDDEN; h++)
        fill_normal(&random, net.first[h], n_players);
    for (size_t k = 0; k < CLASSES; k++)
        fill_normal(&random, net.second[k], HIDDEN);
    fill_normal(&random, net.row, n_players);
    for (uint64_t draw = 0; draw < layers_of(table); draw++) {
        fill_normal(&random, net.stand_in, n_players);
        for (size_t coalition = 0; coalition < (size_t)1 << n_players; coalition++)
            run_network(&net, n_players, coalition, scores_of(table, draw, coalition));
    }
}

/* What record.py stores for each model. A similarity is the last. */
static const struct {
    const char *prefix;
    size_t n_outputs;
    sw_link link;
} recordings[] = {
    {"sst2", 2, SW_LINK_SOFTMAX},  {"nli", 3, SW_LINK_SOFTMAX},     {"deberta", 3, SW_LINK_SOFTMAX},
    {"toxic", 6, SW_LINK_SIGMOID}, {"topics", 3, SW_LINK_SIGMOID},  {"intents", 3, SW_LINK_SIGMOID},
    {"marco", 1, SW_LINK_SIGMOID}, {"electra", 1, SW_LINK_SIGMOID}, {"ranker", 1, SW_LINK_SIGMOID},
    {"stsb", 1, SW_LINK_SIGMOID},  {"", 1, SW_LINK_IDENTITY}};

void recorded_game_open(table_game *table, const char *name)
{
    size_t kind = 0;

    while (strncmp(name, recordings[kind].prefix, strlen(recordings[kind].prefix)) != 0)
        kind++;

    const size_t n_outputs = recordings[kind].n_outputs;
    char path[4096];
    sw_buffer content = {0};

    snprintf(path, sizeof path, "%s/games/%s.f32", FIXTURES, name);
    assert_ok(sw_file_read(path, &content, &test_error));

    const size_t count = content.size / sizeof(float);

    table_game_open(table, (size_t)__builtin_ctzll(count / n_outputs), n_outputs, 0,
                    recordings[kind].link);
    assert_int_equal(count, n_outputs << table->game.n_players);
    for (size_t i = 0; i < count; i++) {
        float logit;

        memcpy(&logit, content.bytes + i * sizeof logit, sizeof logit);
        table->raw[i] = logit;
    }
    sw_buffer_free(&content);
}

void table_game_free(table_game *table)
{
    free(table->raw);
    free(table->uses);
}

size_t table_game_top(const table_game *table)
{
    return sw_top_output(scores_of(table, 0, ((size_t)1 << table->game.n_players) - 1),
                         table->game.n_outputs);
}

double *table_game_worths(const table_game *table, sw_scale scale, size_t output)
{
    const sw_game *game = &table->game;
    const bool logarithm = scale == SW_SCALE_LOG_PROBABILITY;
    double *worths = calloc((size_t)1 << game->n_players, sizeof *worths);

    assert_non_null(worths);
    for (size_t coalition = 0; coalition < (size_t)1 << game->n_players; coalition++) {
        double mean = 0;

        for (uint64_t draw = 0; draw < layers_of(table); draw++)
            mean += sw_scale_score(game->link, logarithm ? SW_SCALE_PROBABILITY : scale,
                                   scores_of(table, draw, coalition), game->n_outputs, output) /
                    (double)layers_of(table);
        worths[coalition] = logarithm ? log(mean) : mean;
    }
    return worths;
}

static double factorial(size_t n)
{
    return n < 2 ? 1 : (double)n * factorial(n - 1);
}

static size_t size_of(size_t coalition)
{
    return (size_t)__builtin_popcountll(coalition);
}

double brute_shapley(const double *worths, size_t n, size_t player)
{
    const size_t own = (size_t)1 << player;
    double sum = 0;

    for (size_t s = 0; s < (size_t)1 << n; s++)
        if (!(s & own))
            sum += factorial(size_of(s)) * factorial(n - size_of(s) - 1) *
                   (worths[s | own] - worths[s]);
    return sum / factorial(n);
}

/* D(A, B | R). */
static double synergy(const double *worths, size_t a, size_t b, size_t rest)
{
    return worths[rest | a | b] - worths[rest | a] - worths[rest | b] + worths[rest];
}

double brute_interaction(const double *worths, size_t n, size_t i, size_t j)
{
    const size_t a = (size_t)1 << i, b = (size_t)1 << j;
    double sum = 0;

    for (size_t r = 0; r < (size_t)1 << n; r++)
        if (!(r & (a | b)))
            sum += factorial(size_of(r)) * factorial(n - size_of(r) - 2) * synergy(worths, a, b, r);
    return sum / factorial(n - 1);
}

double brute_asymmetric(const double *worths, size_t n, size_t from, size_t to)
{
    const size_t tail = (size_t)1 << from, head = (size_t)1 << to;
    const size_t others = (((size_t)1 << n) - 1) & ~tail;
    double first = 0, n_first = 0, second = 0, n_second = 0;

    for (size_t r = 0; r < (size_t)1 << n; r++) {
        if (!(r & (tail | head))) {
            first += synergy(worths, head, tail, r);
            n_first++;
        }
    }
    for (size_t s1 = others; s1; s1 = (s1 - 1) & others) {
        for (size_t s2 = others & ~s1; s2; s2 = (s2 - 1) & others & ~s1) {
            second += synergy(worths, tail, s2, s1);
            n_second++;
        }
    }
    return first / n_first - (n_second > 0 ? second / n_second : 0);
}

double brute_influence(const double *worths, size_t n, size_t player)
{
    double sum = 0;

    for (size_t from = 0; from < n; from++)
        if (from != player)
            sum += brute_asymmetric(worths, n, from, player);
    return sum;
}

const double *costs_by_words(void)
{
    static double costs[MOST_COSTED_PLAYERS + 1];

    for (size_t size = 0; size <= MOST_COSTED_PLAYERS; size++)
        costs[size] = (double)size + 2;
    return costs;
}

sw_request test_request(const char *estimator, uint64_t budget, uint64_t seed)
{
    static const size_t top = SW_TOP_OUTPUT;
    sw_request request = sw_request_from_options(NULL);

    request.estimator = estimator;
    request.budget = budget;
    request.seed = seed;
    request.scale = SW_SCALE_PROBABILITY;
    request.n_targets = 1;
    request.outputs = &top;
    return request;
}

void scorecard_add(scorecard *card, const sw_series *series, const double *truth, size_t count,
                   uint64_t calls)
{
    const double rounding = 1e-12;
    double error = 0, norm = 0, largest = -1;
    bool largest_covered = false;

    for (size_t i = 0; i < count; i++) {
        const bool covered =
            series->low[i] - rounding <= truth[i] && truth[i] <= series->high[i] + rounding;

        error += pow(series->values[i] - truth[i], 2);
        norm += pow(truth[i], 2);
        card->covered += covered;
        if (fabs(truth[i]) > largest) {
            largest = fabs(truth[i]);
            largest_covered = covered;
        }
    }
    card->runs++;
    card->errors += sqrt(error / norm);
    card->values += (double)count;
    card->largest_covered += largest_covered;
    card->calls += (double)calls;
}

double scorecard_error(const scorecard *card)
{
    return card->errors / card->runs;
}

double scorecard_coverage(const scorecard *card)
{
    return card->covered / card->values;
}

double scorecard_largest_coverage(const scorecard *card)
{
    return card->largest_covered / card->runs;
}

void scorecard_print(const scorecard *card, const char *label)
{
    print_message("%-64s calls %6.0f  error %.3f  covered %.1f%%  largest %.1f%%\n", label,
                  card->calls / card->runs, scorecard_error(card), 100 * scorecard_coverage(card),
                  100 * scorecard_largest_coverage(card));
}
