/* Messages for callers whose options are keyword arguments. */
#include "base/error.h"
#include "support/check.h"

static void flags_become_keywords_and_other_text_stays(void **state)
{
    static const char *const cases[][2] = {
        {"raise --budget, or drop --top-pairs.", "raise budget=, or drop top_pairs=."},
        {"--budget 800 --samples 8 would help", "budget=800 samples=8 would help"},
        {"use --scale raw and --index shapley", "use scale=\"raw\" and index=\"shapley\""},
        {"--target predicted cannot be joined", "target=\"predicted\" cannot be joined"},
        {"as in --encoding utf-16le.", "as in encoding=\"utf-16le\"."},
        {"give --corpus FILE, with a text", "give corpus=, with a text"},
        {"--level cannot be \"a --budget b\"; give", "level= cannot be \"a --budget b\"; give"},
        {"\"5\" --budget x\" is no number; name it in --missing",
         "\"5\" --budget x\" is no number; name it in missing="},
        {"\"a\" or --header no, or \"--seed 1\"", "\"a\" or header=\"no\", or \"--seed 1\""},
        {"cannot open --budget.csv or a/--seed", NULL},
        {"models--a--b -- or --- or --", NULL}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        shapwise_error error;

        sw_error_set(&error, "%s", cases[i][0]);
        shapwise_error_respell(&error);
        assert_string_equal(error.message, cases[i][cases[i][1] != NULL]);
    }
}

static shapwise_status respell_records(void *context)
{
    static const char *const notes[] = {"Fine.", "Give --max-length 9."};
    const shapwise_record records[] = {{.error = "raise --budget", .text = "a --budget"},
                                       {.n_notes = 2, .notes = notes}};
    shapwise_results *results = NULL;
    shapwise_status status = shapwise_results_borrow(records, 2, &results, NULL);

    (void)context;
    if (status == SHAPWISE_OK)
        status = shapwise_results_respell(results, NULL);
    if (status == SHAPWISE_OK) {
        assert_string_equal(shapwise_results_get(results, 0)->error, "raise budget=");
        assert_string_equal(shapwise_results_get(results, 0)->text, "a --budget");
        assert_string_equal(shapwise_results_get(results, 1)->notes[0], "Fine.");
        assert_string_equal(shapwise_results_get(results, 1)->notes[1], "Give max_length=9.");
    }
    shapwise_results_free(results);
    return status;
}

static void reasons_and_notes_are_respelt(void **state)
{
    (void)state;
    assert_ok(respell_records(NULL));
    assert_survives_allocation_failures(respell_records, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(flags_become_keywords_and_other_text_stays),
                                       cmocka_unit_test(reasons_and_notes_are_respelt)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
