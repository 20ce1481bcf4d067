#include <math.h>

#include "support/check.h"
#include "transformer/cases.h"
#include "transformer/heads/head.h"

static const uint32_t excluded[] = {4, 0, 60, 4, 1000000};
static const sw_work one_thread = {.threads = 1}, three_threads = {.threads = 3};
static sw_arena arena;
static sw_encoder *model;
static size_t n_words;

static int load(void **state)
{
    (void)state;
    model = load_encoder(CHECKPOINT("bert-lm"), SW_HEAD_LANGUAGE_MODEL);
    n_words = sw_encoder_describe(model)->vocabulary_size;
    return 0;
}

static int unload(void **state)
{
    (void)state;
    sw_encoder_free(model);
    sw_arena_free(&arena);
    return 0;
}

/* Asks about every `step`th token. */
static sw_fill_request request_for(const sw_sequences *sequences, size_t step, size_t top_k)
{
    const size_t count = sequences->starts[sequences->count] / step;
    size_t *places = sw_arena_alloc(&arena, count, sizeof *places);

    for (size_t i = 0; i < count; i++)
        places[i] = i * step;
    return (sw_fill_request){.n_places = count,
                             .places = places,
                             .n_excluded = SW_LENGTH(excluded),
                             .excluded = excluded,
                             .top_k = top_k,
                             .ids = sw_arena_alloc(&arena, count * top_k, sizeof(uint32_t)),
                             .probabilities = sw_arena_alloc(&arena, count * top_k, sizeof(float)),
                             .logits = sw_arena_alloc(&arena, count * n_words, sizeof(float))};
}

static bool is_allowed(size_t id)
{
    return id != 0 && id != 4 && id != 60;
}

static void check_place(const sw_fill_request *request, size_t place)
{
    const float *logits = request->logits + place * n_words;
    double total = 0;

    for (size_t id = 0; id < n_words; id++)
        total += is_allowed(id) ? exp((double)logits[id]) : 0;
    for (size_t rank = 0; rank < request->top_k; rank++) {
        const uint32_t chosen = request->ids[place * request->top_k + rank];
        size_t n_better = 0;

        for (size_t id = 0; id < n_words; id++)
            n_better += is_allowed(id) && (logits[id] > logits[chosen] ||
                                           (logits[id] == logits[chosen] && id < chosen));
        assert_true(is_allowed(chosen));
        assert_int_equal(n_better, rank);
        assert_near(request->probabilities[place * request->top_k + rank],
                    exp((double)logits[chosen]) / total, 1e-6);
    }
}

static void proposes_the_likeliest_allowed_tokens(void **state)
{
    const sw_sequences sequences = random_sequences(model, 20, 12, 100, &arena);
    const size_t counts[] = {1, 10, n_words - 3};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(counts); i++) {
        const sw_fill_request request = request_for(&sequences, 5, counts[i]);

        assert_ok(sw_encoder_fill(model, &sequences, &request, &three_threads, &test_error));
        for (size_t place = 0; place < request.n_places; place++)
            check_place(&request, place);
    }
}

static void ties_go_to_the_lower_id(void **state)
{
    static const float scores[] = {1, 2, 1, 2, 0, 3, 1};
    static const uint32_t expected[] = {5, 1, 3, 0, 2};
    uint32_t best[5];

    (void)state;
    sw_top_k(scores, SW_LENGTH(scores), SW_LENGTH(best), best);
    assert_memory_equal(best, expected, sizeof best);
}

static void bits_depend_on_neither_threads_nor_other_places(void **state)
{
    enum { STEP = 101 }; /* leaves some batches without a place */
    const sw_sequences sequences = random_sequences(model, 60, 20, 5, &arena);
    const sw_fill_request all = request_for(&sequences, 1, 0);
    const sw_fill_request few = request_for(&sequences, STEP, 0);

    (void)state;
    assert_ok(sw_encoder_fill(model, &sequences, &all, &one_thread, &test_error));
    assert_ok(sw_encoder_fill(model, &sequences, &few, &three_threads, &test_error));
    assert_true(few.n_places > 3);
    for (size_t i = 0; i < few.n_places; i++)
        assert_memory_equal(few.logits + i * n_words, all.logits + i * STEP * n_words,
                            n_words * sizeof(float));
}

static void refuses_impossible_requests(void **state)
{
    const sw_sequences sequences = random_sequences(model, 1, 6, 100, &arena);
    sw_fill_request request = request_for(&sequences, 3, n_words - 2);

    (void)state;
    assert_fails(sw_encoder_fill(model, &sequences, &request, &one_thread, &test_error),
                 SHAPWISE_USAGE, "fewer candidates");
    request.top_k = n_words + 1;
    assert_fails(sw_encoder_fill(model, &sequences, &request, &one_thread, &test_error),
                 SHAPWISE_USAGE, "fewer candidates");
    request.top_k = 1;
    request.places = (const size_t[]){2, 2};
    assert_fails(sw_encoder_fill(model, &sequences, &request, &one_thread, &test_error),
                 SHAPWISE_USAGE, "must increase");
    request.places = (const size_t[]){2, 6};
    assert_fails(sw_encoder_fill(model, &sequences, &request, &one_thread, &test_error),
                 SHAPWISE_USAGE, "lie in the sequences");
    assert_fails(sw_encoder_classify(model, &sequences, &one_thread, NULL, &test_error),
                 SHAPWISE_USAGE, "not loaded as a classifier");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(proposes_the_likeliest_allowed_tokens),
        cmocka_unit_test(ties_go_to_the_lower_id),
        cmocka_unit_test(bits_depend_on_neither_threads_nor_other_places),
        cmocka_unit_test(refuses_impossible_requests),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
