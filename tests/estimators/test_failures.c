/* Wherever a job fails, the estimate fails with that first failure. */
#include <string.h>

#include "estimators/games.h"
#include "support/check.h"

/* The sparse estimator's work is cubic in its budget, and is done again for each failure. */
enum { PLAYERS = 12, BUDGET = 100, SPARSE_BUDGET = 50 };

static int cancel_once(void *context, const char *stage, double fraction)
{
    int64_t *reports_left = context;

    (void)stage, (void)fraction;
    assert_true(*reports_left >= 0); /* a cancelled job reports no more */
    return (*reports_left)-- == 0;
}

static shapwise_status estimate(const sw_game *game, const sw_request *request, bool pairs)
{
    sw_arena arena = {0};
    sw_interactions found;
    const shapwise_status status =
        pairs ? sw_estimate_interactions(game, request, SW_INTERACTION_ASYMMETRIC, &arena, &found,
                                         &test_error)
              : sw_estimate_shapley(game, request, &arena, &found.estimate, &test_error);

    sw_arena_free(&arena);
    return status;
}

static void fail_everywhere(const sw_game *game, const char *estimator, bool pairs)
{
    sw_request request =
        test_request(estimator, strcmp(estimator, "sparse") == 0 ? SPARSE_BUDGET : BUDGET, 1);
    int64_t reports_left = -1;

    for (int64_t count = 0;; count++) {
        sw_fail_allocation_after(count);

        const shapwise_status status = estimate(game, &request, pairs);
        const bool passed = sw_fail_allocation_after(-1);

        assert_int_equal(status, passed ? SHAPWISE_OK : SHAPWISE_NO_MEMORY);
        if (passed)
            break;
    }
    request.work = (sw_work){1, cancel_once, &reports_left, "Testing", 0, 1};
    for (int64_t count = 0; reports_left < 0; count++) {
        reports_left = count;

        const shapwise_status status = estimate(game, &request, pairs);

        assert_int_equal(status, reports_left < 0 ? SHAPWISE_CANCELLED : SHAPWISE_OK);
        assert_true(count > 0 || status == SHAPWISE_CANCELLED);
    }
}

static void each_estimator_stops_at_its_first_failure(void **state)
{
    table_game few, many;

    (void)state;
    network_game_open(&few, 4, 0, 1);
    network_game_open(&many, PLAYERS, 0, 1);
    fail_everywhere(&few.game, "exact", true);
    for (size_t i = 2; sw_estimator_choice(i); i++) /* those after auto and exact */
        fail_everywhere(&many.game, sw_estimator_choice(i), false);
    fail_everywhere(&many.game, "regression", true);
    many.game.costs = costs_by_words(); /* for the focused design */
    fail_everywhere(&many.game, "proxy", false);
    table_game_free(&few);
    table_game_free(&many);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_estimator_stops_at_its_first_failure)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
