/* The tiny checkpoints' logits are those of transformers, with every set of kernels and
 * at every precision. */
#include <math.h>
#include <stdlib.h>

#include "support/check.h"
#include "support/system.h"
#include "transformer/cases.h"

static const sw_work one_thread = {.threads = 1};

static double largest_error(const sw_encoder *encoder, sw_head head, const encoder_cases *cases,
                            sw_arena *arena)
{
    const size_t count = cases->sequences.count;
    float *logits = sw_arena_alloc(arena, count * cases->n_logits, sizeof *logits);
    const sw_fill_request request = {.n_places = count, .places = cases->places, .logits = logits};
    double largest = 0;

    if (head == SW_HEAD_CLASSIFIER)
        assert_ok(
            sw_encoder_classify(encoder, &cases->sequences, &one_thread, logits, &test_error));
    else
        assert_ok(sw_encoder_fill(encoder, &cases->sequences, &request, &one_thread, &test_error));
    for (size_t i = 0; i < count * cases->n_logits; i++) {
        assert_true(isfinite(logits[i]));
        largest = fmax(largest, fabs(logits[i] - cases->logits[i]));
    }
    return largest;
}

/* Alone, a sequence has no token cache, and a batch with other distances. */
static void check_bits_alone(const sw_encoder *encoder, sw_arena *arena)
{
    const sw_sequences all = random_sequences(encoder, 12, 70, 20, arena);
    const size_t size = sw_encoder_describe(encoder)->n_labels * sizeof(float);
    float *together = sw_arena_alloc(arena, all.count, size),
          *alone = sw_arena_alloc(arena, 1, size);

    assert_ok(sw_encoder_classify(encoder, &all, &(sw_work){.threads = 2}, together, &test_error));
    for (size_t s = 0; s < all.count; s++) {
        const sw_sequences one = {1, all.starts + s, all.tokens};

        assert_ok(sw_encoder_classify(encoder, &one, &one_thread, alone, &test_error));
        assert_memory_equal(alone, (char *)together + s * size, size);
    }
}

static void check_logits(const char *folder, sw_head head)
{
    static const double tolerances[] = {
        [SW_PRECISION_F32] = 3e-5, [SW_PRECISION_BF16] = 0.15, [SW_PRECISION_INT8] = 0.7};
    sw_arena arena = {0};
    const encoder_cases cases = read_encoder_cases(folder, &arena);

    assert_true(cases.sequences.count > 0 && cases.n_logits > 0);
    for (sw_isa isa = 0; isa < SW_ISA_COUNT; isa++) {
        if (!sw_isa_runs(isa))
            continue;
        set_variable("SHAPWISE_ISA", sw_isa_name(isa));
        for (sw_precision precision = 0; precision < SW_PRECISION_COUNT; precision++) {
            sw_encoder *encoder = load_encoder_in(precision, folder, head);
            const double error = largest_error(encoder, head, &cases, &arena);

            assert_int_equal(sw_encoder_describe(encoder)->isa, isa);
            assert_near(error, 0, tolerances[precision]);
            assert_int_equal(error > tolerances[SW_PRECISION_F32], precision != SW_PRECISION_F32);
            assert_near(largest_error(sw_encoder_in_f32(encoder), head, &cases, &arena), 0,
                        tolerances[SW_PRECISION_F32]);
            if (head == SW_HEAD_CLASSIFIER)
                check_bits_alone(encoder, &arena);
            sw_encoder_free(encoder);
        }
    }
    sw_arena_free(&arena);
}

static void classifiers_match_transformers(void **state)
{
    (void)state;
    check_logits(CHECKPOINT("bert"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("bert-one-output"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("distilbert"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("roberta"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("roberta-multi-label"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("deberta-v2"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("deberta-v3"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("electra"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("modernbert"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("modernbert-biased"), SW_HEAD_CLASSIFIER);
    check_logits(CHECKPOINT("mpnet"), SW_HEAD_CLASSIFIER);
}

static void language_models_match_transformers(void **state)
{
    (void)state;
    check_logits(CHECKPOINT("bert-lm"), SW_HEAD_LANGUAGE_MODEL);
    check_logits(CHECKPOINT("distilbert-lm"), SW_HEAD_LANGUAGE_MODEL);
    check_logits(CHECKPOINT("roberta-lm"), SW_HEAD_LANGUAGE_MODEL);
    check_logits(CHECKPOINT("modernbert-lm"), SW_HEAD_LANGUAGE_MODEL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classifiers_match_transformers),
        cmocka_unit_test(language_models_match_transformers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
