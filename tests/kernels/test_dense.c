/* Every runnable set of kernels against plain loops in double precision, and so against the
 * portable set. Arrays have their exact sizes, so that the sanitizers see any overrun. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/dense/dense.h"
#include "support/check.h"

extern const sw_dense_kernels dense_wide;
extern const sw_matmul_kernels f32_wide;

static const size_t widths[] = {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 23, 24, 25, 31, 32, 33, 70};
static sw_random random_stream = {1};

static float *random_floats(size_t count, double scale)
{
    float *values = sw_calloc(count, sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] = (float)(scale * (2 * sw_random_uniform(&random_stream) - 1));
    return values;
}

static float *copy_of(const float *values, size_t count)
{
    return memcpy(sw_calloc(count, sizeof *values), values, count * sizeof *values);
}

static void for_each_set(void (*check)(const sw_dense_kernels *kernels))
{
    for (sw_isa isa = 0; isa < SW_ISA_COUNT; isa++)
        if (sw_isa_runs(isa))
            check(sw_dense_kernels_for(isa));
    check(&dense_wide);
}

static void for_each_matmul(void (*check)(const sw_matmul_kernels *kernels))
{
    for (sw_isa isa = 0; isa < SW_ISA_COUNT; isa++)
        if (sw_isa_runs(isa))
            check(sw_matmul_kernels_for(isa, SW_PRECISION_F32));
    check(&f32_wide);
}

static sw_linear packed(const sw_matmul_kernels *kernels, const float *weights, size_t n_out,
                        size_t n_in)
{
    sw_linear linear = {.kernels = kernels, .n_out = n_out, .n_in = n_in};

    linear.panels = sw_calloc(sw_linear_size(&linear), sizeof(float));
    memset(linear.panels, 0xFF, sw_linear_size(&linear) * sizeof(float)); /* NaN */
    sw_linear_pack(&linear, 0, n_out, weights, NULL);
    return linear;
}

/* Rows have a gap after them, which must stay as it is. */
static void check_matmul(const sw_matmul_kernels *kernels, size_t n_rows, size_t n_out, size_t n_in,
                         bool fused)
{
    const size_t x_stride = n_in + 2, y_stride = n_out + 1, y_size = n_rows * y_stride - 1;
    float *x = random_floats(n_rows * x_stride - 2, 1), *weights = random_floats(n_out * n_in, 1);
    float *bias = random_floats(n_out, 1), *before = random_floats(y_size, 1);
    float *y = copy_of(before, y_size);
    sw_linear linear = packed(kernels, weights, n_out, n_in);

    linear.bias = fused ? bias : NULL;
    sw_linear_run(&linear, (sw_linear_pass){n_rows,
                                            x,
                                            x_stride,
                                            {y, y_stride},
                                            fused,
                                            fused ? SW_ACTIVATION_RELU : SW_ACTIVATION_NONE});
    for (size_t at = 0; at < y_size; at++) {
        const size_t row = at / y_stride, out = at % y_stride;
        double sum = 0;

        if (out == n_out) {
            assert_near(y[at], before[at], 0);
            continue;
        }
        for (size_t i = 0; i < n_in; i++)
            sum += (double)x[row * x_stride + i] * weights[out * n_in + i];
        assert_near(y[at], fused ? fmax(sum + bias[out] + before[at], 0) : sum,
                    2e-7 * (double)(n_in + 2));
    }
    sw_free(linear.panels), sw_free(x), sw_free(weights), sw_free(bias), sw_free(before),
        sw_free(y);
}

static void check_matmuls(const sw_matmul_kernels *kernels)
{
    static const size_t depths[] = {1, 7, 8, 9, 159, 160, 161, 255, 256, 257, 530};

    for (int fused = 0; fused < 2; fused++) {
        for (size_t w = 0; w < SW_LENGTH(widths); w++)
            for (size_t n_rows = 1; n_rows <= 14; n_rows++)
                check_matmul(kernels, n_rows, widths[w], 11, fused);
        for (size_t d = 0; d < SW_LENGTH(depths); d++)
            check_matmul(kernels, 13, 35, depths[d], fused);
        for (size_t n_rows = 407; n_rows <= 409; n_rows++)
            check_matmul(kernels, n_rows, 5, 260, fused);
    }
}

static void check_row_independence(const sw_matmul_kernels *kernels)
{
    enum { ROWS = 415, OUT = 37, IN = 270 };
    float *x = random_floats(ROWS * IN, 1), *weights = random_floats(OUT * IN, 1);
    float together[ROWS][OUT], alone[OUT];
    const sw_linear linear = packed(kernels, weights, OUT, IN);

    sw_linear_run(&linear, (sw_linear_pass){ROWS, x, IN, .y = {&together[0][0], OUT}});
    for (size_t row = 0; row < ROWS; row += 5) {
        sw_linear_run(&linear, (sw_linear_pass){1, x + row * IN, IN, .y = {alone, OUT}});
        assert_memory_equal(alone, together[row], sizeof alone);
    }
    sw_free(linear.panels), sw_free(x), sw_free(weights);
}

static void check_activations(const sw_matmul_kernels *kernels)
{
    enum { COUNT = 2003 };
    static const float one = 1;
    float *x = random_floats(COUNT, 14), exact[COUNT], by_tanh[COUNT];

    x[0] = 0, x[1] = 1e15F, x[2] = -1e15F;

    const sw_linear linear = packed(kernels, x, COUNT, 1);

    sw_linear_run(&linear, (sw_linear_pass){1, &one, 1, {exact, 0}, false, SW_ACTIVATION_GELU});
    sw_linear_run(&linear,
                  (sw_linear_pass){1, &one, 1, {by_tanh, 0}, false, SW_ACTIVATION_GELU_TANH});
    for (size_t i = 0; i < COUNT; i++) {
        const double at = x[i];

        assert_near(exact[i], at * erfc(-at / sqrt(2)) / 2, 1e-6);
        assert_near(by_tanh[i], at * (1 + tanh(sqrt(2 / M_PI) * (at + 0.044715 * pow(at, 3)))) / 2,
                    1e-6);
    }
    sw_free(linear.panels), sw_free(x);
}

static void check_layer_norm(const sw_dense_kernels *kernels)
{
    for (size_t w = 0; w < SW_LENGTH(widths); w++) {
        const size_t n = widths[w];
        float *row = random_floats(n, 2), *gain = random_floats(n, 1), *bias = random_floats(n, 1);
        double mean = 0, variance = 0;

        for (size_t i = 0; i < n; i++)
            mean += (row[i] += 5) / (double)n;
        for (size_t i = 0; i < n; i++)
            variance += pow(row[i] - mean, 2) / (double)n;

        float *result = copy_of(row, n);

        kernels->layer_norm(result, n, gain, bias, 0.25F);
        for (size_t i = 0; i < n; i++)
            assert_near(result[i], (row[i] - mean) / sqrt(variance + 0.25) * gain[i] + bias[i],
                        3e-6);
        sw_free(row), sw_free(gain), sw_free(bias), sw_free(result);
    }
}

static void check_softmax(const sw_dense_kernels *kernels)
{
    for (size_t w = 0; w < SW_LENGTH(widths); w++) {
        const size_t n = widths[w];
        const float offset = w % 2 ? 1000 : -1000; /* exp would overflow, or give 0 */
        float *row = random_floats(n, 20);
        double sum = 0;

        for (size_t i = 0; i < n; i++) {
            row[i] = i == 2 ? -INFINITY : row[i] + offset;
            sum += exp((row[i] - offset) / 2.0);
        }

        float *result = copy_of(row, n);

        kernels->softmax(result, n, 0.5F);
        for (size_t i = 0; i < n; i++) {
            const double expected = exp((row[i] - offset) / 2.0) / sum;

            assert_near(result[i], expected, 1e-6 * expected);
        }
        sw_free(row), sw_free(result);
    }
}

/* Rows have a gap after them, which must stay as it is. The scratch memory starts as NaN. */
static void check_attention_of(const sw_dense_kernels *kernels, size_t n_queries, size_t n_keys,
                               size_t width, float scale)
{
    const size_t stride = width + 1, size = n_queries * stride - 1;
    const size_t scratch_size = sw_attention_scratch(n_keys, width) * sizeof(float);
    float *queries = random_floats(size, 1), *results = copy_of(queries, size);
    float *keys = random_floats(n_keys * width, 1), *values = random_floats(n_keys * stride - 1, 1);
    float *scratch = memset(sw_calloc(scratch_size, 1), 0xFF, scratch_size);

    kernels->attend(&(sw_attention){n_queries,
                                    n_keys,
                                    width,
                                    {results, stride},
                                    {keys, width},
                                    {values, stride},
                                    .scale = scale},
                    scratch);
    for (size_t at = 0; at < size; at++) {
        const size_t channel = at % stride;
        double sum = 0, total = 0;

        for (size_t key = 0; key < n_keys && channel < width; key++) {
            double score = 0;

            for (size_t i = 0; i < width; i++)
                score += (double)queries[at - channel + i] * keys[key * width + i];
            total += exp(scale * score);
            sum += exp(scale * score) * values[key * stride + channel];
        }
        assert_near(results[at], channel < width ? sum / total : queries[at],
                    1e-6 * fmax(scale, 1));
    }
    sw_free(queries), sw_free(results), sw_free(keys), sw_free(values), sw_free(scratch);
}

/* With as many channels as tokens, and the identity as values, the results are the weights. */
static void check_distances(const sw_dense_kernels *kernels, size_t n, size_t window, bool in_order)
{
    enum { MOST = 70, GAP = 4, REACH = MOST * GAP, BUCKETS = 5 };
    const size_t scratch_size = sw_attention_scratch(n, n) * sizeof(float);
    float *queries = random_floats(n * n, 1), *results = copy_of(queries, n * n);
    float *keys = random_floats(n * n, 1), *values = sw_calloc(n * n, sizeof *values);
    float *by_query = random_floats(n * BUCKETS, 1), *by_key = random_floats(n * BUCKETS, 1);
    float *scratch = memset(sw_calloc(scratch_size, 1), 0xFF, scratch_size);
    int32_t *positions = sw_calloc(n, sizeof *positions);
    uint16_t buckets[2 * REACH];

    for (size_t i = 0; i < SW_LENGTH(buckets); i++)
        buckets[i] = (uint16_t)sw_random_below(&random_stream, BUCKETS);
    for (size_t i = 0; i < n; i++) {
        values[i * n + i] = 1;
        positions[i] = (int32_t)(in_order ? i * GAP + sw_random_below(&random_stream, GAP)
                                          : sw_random_below(&random_stream, REACH));
    }
    kernels->attend(&(sw_attention){n,
                                    n,
                                    n,
                                    {results, n},
                                    {keys, n},
                                    {values, n},
                                    0.5F,
                                    positions,
                                    window,
                                    {buckets + REACH, {by_query, BUCKETS}, {by_key, BUCKETS}}},
                    scratch);
    for (size_t query = 0; query < n; query++) {
        double weights[MOST], total = 0;

        for (size_t key = 0; key < n; key++) {
            const int distance = positions[query] - positions[key];
            const size_t bucket = buckets[REACH + distance];
            double score = by_query[query * BUCKETS + bucket] + by_key[key * BUCKETS + bucket];

            for (size_t i = 0; i < n; i++)
                score += 0.5 * queries[query * n + i] * keys[key * n + i];
            weights[key] = window && (size_t)abs(distance) >= window ? 0 : exp(score);
            total += weights[key];
        }
        for (size_t key = 0; key < n; key++)
            assert_near(results[query * n + key], weights[key] / total, 2e-6);
    }
    sw_free(queries), sw_free(results), sw_free(keys), sw_free(values), sw_free(by_query);
    sw_free(by_key), sw_free(scratch), sw_free(positions);
}

static void check_attention(const sw_dense_kernels *kernels)
{
    for (size_t w = 0; w < SW_LENGTH(widths); w++) {
        check_attention_of(kernels, widths[w], 6, 5, 0.5F);
        check_attention_of(kernels, 5, widths[w], 8, 0.5F);
        check_attention_of(kernels, 3, 7, widths[w], 0.5F);
        check_distances(kernels, widths[w], 0, true);
        check_distances(kernels, widths[w], 1, true);
        check_distances(kernels, widths[w], 10, true);
        check_distances(kernels, widths[w], 30, false);
    }
    check_attention_of(kernels, 20, 20, 8, 100); /* exp would overflow in f32 */
}

#define TEST_EACH_SET(name, for_each, check)                                                       \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        for_each(check);                                                                           \
    }

TEST_EACH_SET(matmuls_of_any_size, for_each_matmul, check_matmuls)
TEST_EACH_SET(a_row_gives_the_same_bits_alone, for_each_matmul, check_row_independence)
TEST_EACH_SET(both_forms_of_gelu, for_each_matmul, check_activations)
TEST_EACH_SET(layer_norm_of_any_width, for_each_set, check_layer_norm)
TEST_EACH_SET(softmax_of_any_width, for_each_set, check_softmax)
TEST_EACH_SET(attention_of_any_size, for_each_set, check_attention)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matmuls_of_any_size),  cmocka_unit_test(a_row_gives_the_same_bits_alone),
        cmocka_unit_test(both_forms_of_gelu),   cmocka_unit_test(layer_norm_of_any_width),
        cmocka_unit_test(softmax_of_any_width), cmocka_unit_test(attention_of_any_size),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
