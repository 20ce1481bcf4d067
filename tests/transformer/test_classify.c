
#include "base/pool.h"
#include "support/check.h"
#include "support/system.h"
#include "transformer/cases.h"
#include "transformer/network.h"
#include "transformer/reference.h"

enum { N_LABELS = 3, N_IDS = 150, N_REPEATED = 50 };

static const sw_work one_thread = {.threads = 1}, three_threads = {.threads = 3};
static sw_arena arena;
static sw_encoder *bert;

static int load(void **state)
{
    (void)state;
    bert = load_encoder(CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);
    return 0;
}

static int unload(void **state)
{
    (void)state;
    sw_encoder_free(bert);
    sw_arena_free(&arena);
    return 0;
}

static float *classify(const sw_encoder *encoder, sw_sequences sequences, const sw_work *work)
{
    float *logits = sw_arena_alloc(&arena, sequences.count * N_LABELS, sizeof *logits);

    assert_ok(sw_encoder_classify(encoder, &sequences, work, logits, &test_error));
    return logits;
}

static void equals_the_plain_forward_pass(void **state)
{
    const sw_sequences sets[] = {random_sequences(bert, 6, 128, N_IDS, &arena),
                                 random_sequences(bert, 40, 9, 3, &arena)};

    (void)state;
    for (const sw_sequences *set = sets; set < sets + SW_LENGTH(sets); set++) {
        const float *logits = classify(bert, *set, &three_threads);

        for (size_t s = 0; s < set->count; s++) {
            double expected[N_LABELS];

            reference_logits(CHECKPOINT("bert"), set->tokens + set->starts[s],
                             set->starts[s + 1] - set->starts[s], expected);
            for (size_t i = 0; i < N_LABELS; i++)
                assert_near(logits[s * N_LABELS + i], expected[i], 2e-5);
        }
    }
}

static void check_independence(const sw_encoder *encoder, sw_sequences all)
{
    const size_t n_labels = sw_encoder_describe(encoder)->n_labels;
    const float *logits = classify(encoder, all, &one_thread);

    assert_memory_equal(classify(encoder, all, &three_threads), logits,
                        all.count * n_labels * sizeof *logits);
    for (size_t s = 0; s < all.count; s += 7)
        assert_memory_equal(
            classify(encoder, (sw_sequences){1, all.starts + s, all.tokens}, &one_thread),
            logits + s * n_labels, n_labels * sizeof *logits);
}

static void bits_depend_on_neither_threads_nor_other_sequences(void **state)
{
    sw_encoder *roberta = load_encoder(CHECKPOINT("roberta"), SW_HEAD_CLASSIFIER);
    sw_encoder *distilbert = load_encoder(CHECKPOINT("distilbert"), SW_HEAD_CLASSIFIER);

    (void)state;
    check_independence(bert, random_sequences(bert, 200, 2, N_IDS, &arena));    /* full batches */
    check_independence(bert, random_sequences(bert, 900, 30, 50, &arena));      /* a full cache */
    check_independence(roberta, random_sequences(roberta, 100, 20, 4, &arena)); /* pad tokens */
    check_independence(distilbert, random_sequences(distilbert, 100, 30, 50, &arena));
    sw_encoder_free(distilbert);
    sw_encoder_free(roberta);
}

static void nor_do_they_when_quantized(void **state)
{
    (void)state;
    for (sw_precision precision = SW_PRECISION_BF16; precision < SW_PRECISION_COUNT; precision++) {
        sw_encoder *encoder = load_encoder_in(precision, CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);

        check_independence(encoder, random_sequences(encoder, 100, 30, 50, &arena));
        check_independence(sw_encoder_in_f32(encoder),
                           random_sequences(encoder, 50, 30, 50, &arena));
        sw_encoder_free(encoder);
    }
}

static void the_fallback_gives_the_bits_of_our_f32_kernels(void **state)
{
    (void)state;

    /* The threads share out the weights for few rows, and else the rows. */
    for (size_t count = 2; count <= 50; count += 48) {
        sw_encoder *quantized =
            load_encoder_in(SW_PRECISION_INT8, CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);
        const sw_sequences sequences = random_sequences(bert, count, 30, 50, &arena);
        const float *expected = classify(bert, sequences, &one_thread);

        for (size_t call = 0; call <= SW_FALLBACK_LEAD_BEFORE_KEEPING + 1; call++)
            assert_memory_equal(classify(sw_encoder_in_f32(quantized), sequences, &three_threads),
                                expected, sequences.count * N_LABELS * sizeof(float));
        sw_encoder_free(quantized);
    }
}

/* Whether the fallback keeps its weights, after `count` calls to it and then one to the encoder. */
static bool keeps_after_turn(const sw_encoder *quantized, size_t count)
{
    const sw_sequences one = random_sequences(quantized, 1, 2, N_IDS, &arena);

    for (size_t call = 0; call < count; call++)
        classify(sw_encoder_in_f32(quantized), one, &one_thread);
    classify(quantized, one, &one_thread);
    return quantized->network->layers[0].expand.panels != NULL;
}

static void the_fallback_keeps_its_weights_only_if_it_gets_most_calls(void **state)
{
    sw_encoder *quantized =
        load_encoder_in(SW_PRECISION_INT8, CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);

    (void)state;
    for (size_t turn = 0; turn < 4 * (size_t)SW_FALLBACK_LEAD_BEFORE_KEEPING; turn++)
        assert_false(keeps_after_turn(quantized, turn > 1));
    for (size_t turn = 1; turn <= SW_FALLBACK_LEAD_BEFORE_KEEPING; turn++)
        assert_int_equal(keeps_after_turn(quantized, 2), turn == SW_FALLBACK_LEAD_BEFORE_KEEPING);
    sw_encoder_free(quantized);
}

typedef struct {
    sw_sequences sequences;
    const float *expected;
    bool right;
} repeat;

static bool classifies_again(void *context)
{
    const repeat *job = context;
    float logits[N_REPEATED * N_LABELS];
    bool right =
        sw_encoder_classify(bert, &job->sequences, &three_threads, logits, NULL) == SHAPWISE_OK;

    for (size_t i = 0; right && i < SW_LENGTH(logits); i++)
        right = logits[i] == job->expected[i];
    return right;
}

static void classify_again(void *job)
{
    ((repeat *)job)->right = classifies_again(job);
}

static void serves_several_threads_and_a_forked_child(void **state)
{
    repeat job = {.sequences = random_sequences(bert, N_REPEATED, 20, 10, &arena)};

    (void)state;
    job.expected = classify(bert, job.sequences, &three_threads);

    repeat callers[] = {job, job, job, job};

    run_on_threads(classify_again, callers, SW_LENGTH(callers), sizeof *callers);
    for (size_t i = 0; i < SW_LENGTH(callers); i++)
        assert_true(callers[i].right);
    assert_holds_after_fork(classifies_again, &job);
}

static void refuses_tokens_that_the_model_lacks(void **state)
{
    const uint32_t n_ids = (uint32_t)sw_encoder_describe(bert)->vocabulary_size;
    const struct {
        sw_encoder_token token;
        size_t length;
        const char *message;
    } cases[] = {{{.id = n_ids}, 1, "vocabulary"},
                 {{.position = 128}, 1, "position 128"},
                 {{.type = 2}, 1, "type 2"},
                 {{0}, 0, "has 0 tokens"},
                 {{0}, 129, "has 129 tokens"}};
    float logits[N_LABELS];

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        const size_t starts[] = {0, cases[i].length};
        const sw_sequences one = {1, starts, &cases[i].token};

        assert_fails(sw_encoder_classify(bert, &one, &one_thread, logits, &test_error),
                     SHAPWISE_INVALID, cases[i].message);
    }
    assert_ok(sw_encoder_classify(bert, &(sw_sequences){0}, &one_thread, NULL, &test_error));
}

static int cancel(void *context, const char *stage, double fraction)
{
    (void)context, (void)stage, (void)fraction;
    return 1;
}

static void can_be_cancelled(void **state)
{
    const sw_sequences many = random_sequences(bert, 300, 20, N_IDS, &arena);
    const sw_work work = {.threads = 1, .progress = cancel, .span = 1};
    float *logits = sw_arena_alloc(&arena, many.count * N_LABELS, sizeof *logits);

    (void)state;
    assert_int_equal(sw_encoder_classify(bert, &many, &work, logits, NULL), SHAPWISE_CANCELLED);
    assert_near(logits[many.count * N_LABELS - 1], 0, 0);
}

static sw_sequences few;

static shapwise_status classify_few(void *encoder)
{
    float logits[8 * N_LABELS];

    return sw_encoder_classify(encoder, &few, &one_thread, logits, &test_error);
}

/* Each call is the one that packs the weights, until one succeeds. */
static shapwise_status keep_and_classify_few(void *quantized)
{
    ((sw_encoder *)quantized)->network->linear_layers.lead = SW_FALLBACK_LEAD_BEFORE_KEEPING;
    return classify_few((void *)sw_encoder_in_f32(quantized));
}

static void the_fallback_resumes_packing_after_a_failure(void **state)
{
    sw_encoder *quantized =
        load_encoder_in(SW_PRECISION_INT8, CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);

    (void)state;
    few = random_sequences(bert, 8, 9, 2, &arena);
    assert_survives_allocation_failures(keep_and_classify_few, quantized);
    assert_non_null(quantized->network->layers[2].contract.panels);
    assert_memory_equal(classify(sw_encoder_in_f32(quantized), few, &one_thread),
                        classify(bert, few, &one_thread), few.count * N_LABELS * sizeof(float));
    sw_encoder_free(quantized);
}

static void survives_allocation_failures(void **state)
{
    sw_encoder *quantized =
        load_encoder_in(SW_PRECISION_INT8, CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);

    (void)state;
    few = random_sequences(bert, 8, 9, 2, &arena);
    assert_survives_allocation_failures(classify_few, bert);
    assert_survives_allocation_failures(classify_few, quantized);
    assert_survives_allocation_failures(classify_few, (void *)sw_encoder_in_f32(quantized));
    sw_encoder_free(quantized);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_the_plain_forward_pass),
        cmocka_unit_test(bits_depend_on_neither_threads_nor_other_sequences),
        cmocka_unit_test(nor_do_they_when_quantized),
        cmocka_unit_test(the_fallback_gives_the_bits_of_our_f32_kernels),
        cmocka_unit_test(the_fallback_keeps_its_weights_only_if_it_gets_most_calls),
        cmocka_unit_test(serves_several_threads_and_a_forked_child),
        cmocka_unit_test(refuses_tokens_that_the_model_lacks),
        cmocka_unit_test(can_be_cancelled),
        cmocka_unit_test(the_fallback_resumes_packing_after_a_failure),
        cmocka_unit_test(survives_allocation_failures),
    };

    return cmocka_run_group_tests(tests, load, unload);
}
