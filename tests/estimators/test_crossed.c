/* Games whose two sides act through a vector each, against the definition of a Shapley value. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "estimators/games.h"
#include "support/check.h"

enum { WIDTH = 8, MOST_PLAYERS = 16 };

/* The cosine of two small random networks' outputs. It must not move. */
typedef struct {
    sw_game game;
    double weights[MOST_PLAYERS + 1][WIDTH]; /* the last are the biases */
    uint64_t embedded;
} towers;

static void embed_one(const towers *own, size_t side, const uint8_t *mask, double *vector)
{
    const size_t n_first = own->game.sides.n_first;
    const size_t n = side ? own->game.n_players - n_first : n_first;
    double length = 0;

    for (size_t j = 0; j < WIDTH; j++) {
        double sum = own->weights[MOST_PLAYERS][j];

        for (size_t i = 0; i < n; i++)
            sum += mask[i] * own->weights[side * n_first + i][j];
        vector[j] = tanh(sum);
        length = hypot(length, vector[j]);
    }
    for (size_t j = 0; j < WIDTH; j++)
        vector[j] /= length;
}

static shapwise_status embed(void *context, size_t side, const uint8_t *masks, size_t count,
                             const sw_work *work, double *vectors, shapwise_error *error)
{
    towers *own = context;
    const size_t n_first = own->game.sides.n_first;
    const size_t n = side ? own->game.n_players - n_first : n_first;

    for (size_t k = 0; k < count; k++)
        embed_one(own, side, masks + k * n, vectors + k * WIDTH);
    own->embedded += count;
    return sw_work_report(work, 1, error);
}

static double join(const void *context, const double *first, const double *second)
{
    double sum = 0;

    (void)context;
    for (size_t j = 0; j < WIDTH; j++)
        sum += first[j] * second[j];
    return sum;
}

static double worth(const towers *own, const uint8_t *mask)
{
    double first[WIDTH], second[WIDTH];

    embed_one(own, 0, mask, first);
    embed_one(own, 1, mask + own->game.sides.n_first, second);
    return join(own, first, second);
}

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    const towers *own = context;

    (void)work, (void)error;
    for (size_t k = 0; k < coalitions->count; k++)
        raw[k] = worth(own, coalitions->masks + k * own->game.n_players);
    return SHAPWISE_OK;
}

static void open_towers(towers *own, size_t n_first, size_t n_second, uint64_t seed)
{
    sw_random random = {seed};

    *own = (towers){.game = {.n_players = n_first + n_second,
                             .n_outputs = 1,
                             .link = SW_LINK_IDENTITY,
                             .score = score,
                             .context = own,
                             .sides = {n_first, WIDTH, embed, join}}};
    for (size_t i = 0; i <= MOST_PLAYERS; i++)
        for (size_t j = 0; j < WIDTH; j++)
            own->weights[i][j] = 2 * sw_random_uniform(&random) - 1;
}

static void find_truth(const towers *own, double *truth)
{
    const size_t n = own->game.n_players;
    double *worths = calloc((size_t)1 << n, sizeof *worths);
    uint8_t mask[MOST_PLAYERS] = {0};

    assert_non_null(worths);
    for (size_t number = 0; number < (size_t)1 << n; number++) {
        for (size_t i = 0; i < n; i++)
            mask[i] = number >> i & 1;
        worths[number] = worth(own, mask);
    }
    for (size_t i = 0; i < n; i++)
        truth[i] = brute_shapley(worths, n, i);
    free(worths);
}

static sw_request raw_request(const char *estimator, uint64_t budget, uint64_t seed)
{
    sw_request request = test_request(estimator, budget, seed);

    request.scale = SW_SCALE_RAW;
    return request;
}

static void each_side_is_enumerated_alone(void **state)
{
    static const size_t shapes[][2] = {{1, 1}, {1, 6}, {5, 2}, {4, 4}, {7, 6}};

    (void)state;
    for (size_t k = 0; k < SW_LENGTH(shapes); k++) {
        const sw_request request = raw_request(NULL, 0, 1);
        double truth[MOST_PLAYERS] = {0};
        sw_arena arena = {0};
        sw_estimate found;
        towers own;

        open_towers(&own, shapes[k][0], shapes[k][1], k);
        find_truth(&own, truth);
        assert_ok(sw_estimate_shapley(&own.game, &request, &arena, &found, &test_error));
        assert_true(found.exact);
        assert_int_equal(own.embedded, (1U << shapes[k][0]) + (1U << shapes[k][1]));
        for (size_t i = 0; i < own.game.n_players; i++)
            assert_near(found.targets[0].shapley.values[i], truth[i], 1e-12);
        sw_arena_free(&arena);
    }
}

static void add_runs(towers *own, const char *estimator, uint64_t budget, const double *truth,
                     scorecard *card)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        const sw_request request = raw_request(estimator, budget, seed);
        sw_arena arena = {0};
        sw_estimate found;
        double gap = 0;

        own->embedded = 0;
        assert_ok(sw_estimate_shapley(&own->game, &request, &arena, &found, &test_error));
        assert_true(own->embedded <= budget);
        assert_string_equal(found.estimator, estimator ? estimator : "crossed");
        for (size_t i = 0; i < own->game.n_players; i++)
            gap += found.targets[0].shapley.values[i] - truth[i];
        assert_near(gap, 0, 1e-9);
        scorecard_add(card, &found.targets[0].shapley, truth, own->game.n_players, found.calls);
        sw_arena_free(&arena);
    }
}

/* A pair's call embeds both sides, so the proxy gets half as many. */
static void crossing_errs_less_and_its_intervals_hold(void **state)
{
    static const size_t shapes[][2] = {{8, 8}, {3, 11}, {9, 7}};

    (void)state;
    for (size_t k = 0; k < SW_LENGTH(shapes); k++) {
        scorecard crossed = {0}, plain = {0};

        for (uint64_t seed = 0; seed < 5; seed++) {
            double truth[MOST_PLAYERS] = {0};
            towers own;

            open_towers(&own, shapes[k][0], shapes[k][1], seed);
            find_truth(&own, truth);
            add_runs(&own, NULL, 256, truth, &crossed);
            add_runs(&own, "proxy", 128, truth, &plain);
        }
        scorecard_print(&crossed, "crossed");
        scorecard_print(&plain, "proxy");
        assert_true(scorecard_error(&crossed) < scorecard_error(&plain) / 2);
        assert_near(scorecard_coverage(&crossed), 0.955, 0.035);
    }
}

static shapwise_status attempt(void *context)
{
    const sw_request request = raw_request(NULL, 84, 1);
    sw_arena arena = {0};
    sw_estimate found;
    const shapwise_status status = sw_estimate_shapley(context, &request, &arena, &found, NULL);

    sw_arena_free(&arena);
    return status;
}

static void every_allocation_may_fail(void **state)
{
    towers own;

    (void)state;
    open_towers(&own, 7, 7, 1);
    assert_survives_allocation_failures(attempt, &own.game);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_side_is_enumerated_alone),
                                       cmocka_unit_test(crossing_errs_less_and_its_intervals_hold),
                                       cmocka_unit_test(every_allocation_may_fail)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
