#include <dirent.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "base/random.h"
#include "support/check.h"
#include "transformer/product.h"

/* 330 rows take each of the row counts, and some padding. */
enum { ROWS = 330, ROOM = 336, OUT = 128, IN = 192 };

static float x[ROWS * IN], weights[OUT * IN], bias[OUT], before[ROWS * OUT];
static const sw_work one_thread = {.threads = 1};

typedef struct {
    sw_isa isa;
    sw_product_form form;
    bool served;
    float together[ROWS * OUT], alone[OUT];
} trial;

static void fill(sw_random *random, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)sw_random_uniform(random) - 0.5F;
}

static int fill_matrices(void **state)
{
    sw_random random = {1};

    (void)state;
    fill(&random, x, SW_LENGTH(x));
    fill(&random, weights, SW_LENGTH(weights));
    fill(&random, bias, SW_LENGTH(bias));
    fill(&random, before, SW_LENGTH(before));
    return 0;
}

static shapwise_status run_rows(const sw_product *product, size_t first, size_t count,
                                float *result, shapwise_error *error)
{
    static float inputs[ROOM * IN], outputs[ROOM * OUT];

    memcpy(inputs, x + first * IN, count * IN * sizeof *x);
    memcpy(outputs, before + first * OUT, count * OUT * sizeof *x);

    const shapwise_status status = sw_product_run(product, inputs, count, outputs, error);

    memcpy(result, outputs, count * OUT * sizeof *x);
    return status;
}

static shapwise_status run_trial(void *context, size_t task, size_t lane, shapwise_error *error)
{
    static _Alignas(SW_ALIGNMENT) float packed[OUT * IN];
    trial *job = context;
    sw_onednn *onednn = NULL;
    shapwise_status status = sw_onednn_create(job->isa, job->form, &onednn, error);
    const sw_product product = {
        .form = job->form, .onednn = onednn, .bias = bias, .packed = packed};

    (void)task, (void)lane;
    job->served = onednn != NULL;
    if (!onednn)
        return status;
    status = sw_onednn_pack(onednn, weights, packed, error);
    if (status == SHAPWISE_OK)
        status = run_rows(&product, 0, ROWS, job->together, error);
    if (status == SHAPWISE_OK)
        status = run_rows(&product, 101, 1, job->alone, error);
    sw_onednn_free(onednn);
    return status;
}

static sw_isa best_isa(void)
{
    sw_isa isa = SW_ISA_COUNT - 1;

    while (!sw_isa_runs(isa))
        isa--;
    return isa;
}

static double expected_at(sw_product_form form, size_t row, size_t out)
{
    double sum = (double)bias[out] + (form.accumulate ? before[row * OUT + out] : 0);

    for (size_t i = 0; i < IN; i++)
        sum += (double)x[row * IN + i] * weights[out * IN + i];
    if (form.activation == SW_ACTIVATION_GELU)
        return sum * erfc(-sum / sqrt(2)) / 2;
    if (form.activation == SW_ACTIVATION_GELU_TANH)
        return sum * (1 + tanh(sqrt(2 / M_PI) * (sum + 0.044715 * pow(sum, 3)))) / 2;
    return form.activation == SW_ACTIVATION_RELU ? fmax(sum, 0) : sum;
}

static void computes_each_form_with_the_same_bits_for_a_row_alone(void **state)
{
    static const sw_product_form forms[] = {{OUT, IN, false, SW_ACTIVATION_NONE},
                                            {OUT, IN, true, SW_ACTIVATION_NONE},
                                            {OUT, IN, false, SW_ACTIVATION_RELU},
                                            {OUT, IN, false, SW_ACTIVATION_GELU},
                                            {OUT, IN, false, SW_ACTIVATION_GELU_TANH}};
    static trial job;

    (void)state;
    for (size_t f = 0; f < SW_LENGTH(forms); f++) {
        job.isa = best_isa();
        job.form = forms[f];
        assert_ok(sw_pool_run(&one_thread, 1, run_trial, &job, &test_error));
        if (job.isa == SW_ISA_AVX2) /* elsewhere, it may decline */
            assert_true(job.served);
        if (!job.served)
            skip();
        for (size_t i = 0; i < SW_LENGTH(job.together); i++)
            assert_near(job.together[i], expected_at(job.form, i / OUT, i % OUT), 1e-5);
        assert_memory_equal(job.alone, job.together + 101 * OUT, sizeof job.alone);
    }
}

static void starts_no_threads_beyond_the_pool(void **state)
{
    static trial job = {.form = {.n_out = OUT, .n_in = IN}};
    size_t n_threads = 0;

    (void)state;
    job.isa = best_isa();
    assert_fails(run_trial(&job, 0, 0, &test_error), SHAPWISE_USAGE, "thread pool");
    assert_ok(sw_pool_run(&one_thread, 1, run_trial, &job, &test_error));

    DIR *threads = opendir("/proc/self/task");

    if (!threads) {
        skip();
        return;
    }
    for (const struct dirent *entry; (entry = readdir(threads));)
        n_threads += entry->d_name[0] != '.';
    closedir(threads);
    assert_int_equal(n_threads, 2);
}

static void declines_a_lower_instruction_set_and_odd_sizes(void **state)
{
    static trial job = {.form = {.n_out = OUT, .n_in = IN}};

    (void)state;
    for (job.isa = SW_ISA_SCALAR; job.isa < best_isa(); job.isa++) {
        assert_ok(sw_pool_run(&one_thread, 1, run_trial, &job, &test_error));
        assert_false(job.served);
    }
    job.form.n_out = 21;
    assert_ok(sw_pool_run(&one_thread, 1, run_trial, &job, &test_error));
    assert_false(job.served);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(computes_each_form_with_the_same_bits_for_a_row_alone),
        cmocka_unit_test(starts_no_threads_beyond_the_pool),
        cmocka_unit_test(declines_a_lower_instruction_set_and_odd_sizes),
    };

    return cmocka_run_group_tests(tests, fill_matrices, NULL);
}
