/* Every runnable set of quantized kernels against plain loops in double precision. Arrays have
 * their exact sizes, so that the sanitizers see any overrun. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/dense/dense.h"
#include "support/check.h"

extern const sw_matmul_kernels int8_wide, int8_wide_vnni, int8_wide_signed, bf16_wide;

enum { BLOCK = 64, MOST_INPUTS = 41000 };

static sw_random random_stream = {1};

static float *random_floats(size_t count, double offset)
{
    float *values = sw_calloc(count, sizeof *values);

    for (size_t i = 0; i < count; i++)
        values[i] = (float)(offset + 2 * sw_random_uniform(&random_stream) - 1);
    return values;
}

static void for_each_set(sw_precision precision, void (*check)(const sw_matmul_kernels *kernels))
{
    for (sw_isa isa = 0; isa < SW_ISA_COUNT; isa++)
        if (sw_isa_runs(isa))
            check(sw_matmul_kernels_for(isa, precision));
    check(precision == SW_PRECISION_INT8 ? &int8_wide : &bf16_wide);
    if (precision == SW_PRECISION_INT8) {
        check(&int8_wide_vnni);
        check(&int8_wide_signed);
    }
}

/* `linear` needs only its kernels and sizes; its bias is 0 and its factors 1 unless given. */
static void multiply(sw_linear linear, const float *weights, sw_linear_pass pass)
{
    static const float zeros[MOST_INPUTS];
    float *inverses = sw_calloc(linear.n_in, sizeof *inverses);

    for (size_t i = 0; i < linear.n_in; i++)
        inverses[i] = linear.factors ? 1 / linear.factors[i] : 1;
    linear.factors = linear.factors ? linear.factors : inverses;
    linear.bias = linear.bias ? linear.bias : zeros;
    linear.panels = sw_calloc(sw_linear_size(&linear), sizeof(uint32_t));
    memset(linear.panels, 0xFF, sw_linear_size(&linear) * sizeof(uint32_t));
    sw_linear_pack(&linear, 0, linear.n_out, weights, inverses);
    sw_linear_run(&linear, pass);
    sw_free(linear.panels), sw_free(inverses);
}

static float dot(const sw_matmul_kernels *kernels, const float *x, const float *weights,
                 size_t n_in)
{
    float y = 0;

    multiply((sw_linear){.kernels = kernels, .n_out = 1, .n_in = n_in}, weights,
             (sw_linear_pass){.n_rows = 1, .x = x, .y = {&y, 1}});
    return y;
}

/* Rows have a gap after them, which must stay as it is. Rounding errors add up like noise. */
static void check_matmul(const sw_matmul_kernels *kernels, size_t n_rows, size_t n_out, size_t n_in,
                         bool fused)
{
    const size_t x_stride = n_in + 2, y_stride = n_out + 1, y_size = n_rows * y_stride - 1;
    const double tolerance = (kernels->block_inputs == BLOCK ? 0.03 : 0.006) * sqrt((double)n_in);
    float *x = random_floats(n_rows * x_stride - 2, 0), *weights = random_floats(n_out * n_in, 0);
    float *bias = random_floats(n_out, 0), *factors = random_floats(n_in, 4);
    float *before = random_floats(y_size, 0);
    float *y = memcpy(sw_calloc(y_size, sizeof *y), before, y_size * sizeof *y);

    multiply((sw_linear){kernels, n_out, n_in, NULL, factors, bias}, weights,
             (sw_linear_pass){n_rows,
                              x,
                              x_stride,
                              {y, y_stride},
                              fused,
                              fused ? SW_ACTIVATION_RELU : SW_ACTIVATION_NONE});
    for (size_t at = 0; at < y_size; at++) {
        const size_t row = at / y_stride, out = at % y_stride;

        if (out == n_out) {
            assert_near(y[at], before[at], 0);
            continue;
        }

        double sum = bias[out];

        for (size_t i = 0; i < n_in; i++)
            sum += (double)x[row * x_stride + i] * weights[out * n_in + i];
        assert_near(y[at], fused ? fmax(sum + before[at], 0) : sum, tolerance);
    }
    sw_free(x), sw_free(weights), sw_free(bias), sw_free(factors), sw_free(before), sw_free(y);
}

static void check_matmuls(const sw_matmul_kernels *kernels)
{
    static const size_t sizes[] = {1, 7, 8, 9, 16, 17, 31, 32, 33, 63, 64, 65, 130};

    for (int fused = 0; fused < 2; fused++) {
        for (size_t i = 0; i < SW_LENGTH(sizes); i++) {
            check_matmul(kernels, 1 + i, sizes[i], 11, fused);
            check_matmul(kernels, 7, 33, sizes[i], fused);
        }
    }
    check_matmul(kernels, 170, 3, 1600, true);      /* several groups of rows */
    check_matmul(kernels, 2, 3, MOST_INPUTS, true); /* several slices */
}

static void check_row_independence(const sw_matmul_kernels *kernels)
{
    enum { ROWS = 15, OUT = 37, IN = 70 };
    const sw_linear linear = {.kernels = kernels, .n_out = OUT, .n_in = IN};
    float *x = random_floats(ROWS * IN, 0), *weights = random_floats(OUT * IN, 0);
    float together[ROWS][OUT], alone[OUT];

    x[0] = 1e6F;
    multiply(linear, weights,
             (sw_linear_pass){ROWS, x, IN, {&together[0][0], OUT}, false, SW_ACTIVATION_GELU});
    for (size_t row = 0; row < ROWS; row++) {
        multiply(linear, weights,
                 (sw_linear_pass){1, x + row * IN, IN, {alone, OUT}, false, SW_ACTIVATION_GELU});
        assert_memory_equal(alone, together[row], sizeof alone);
    }
    sw_free(x), sw_free(weights);
}

/* The sums are largest where a row is parallel to the weights. An overflow, or a saturated pair,
 * would be far more than rounding. */
static void check_largest_sums(const sw_matmul_kernels *kernels)
{
    for (size_t trial = 0; trial < 4 * BLOCK; trial++) {
        float weights[BLOCK] = {0}, x[BLOCK];
        double expected = 0;

        for (size_t i = 0; i <= trial % BLOCK; i++) /* those that meet in a pair come first */
            weights[i / 4 + i % 4 * 16] = trial < 2 * BLOCK
                                              ? 1 - 2 * (float)(trial % 2)
                                              : (float)(1 + sw_random_uniform(&random_stream) / 9);
        for (size_t i = 0; i < BLOCK; i++) {
            x[i] = trial / BLOCK % 2 ? -weights[i] : weights[i];
            expected += (double)x[i] * weights[i];
        }
        assert_near(dot(kernels, x, weights, BLOCK), expected, 0.035 * fabs(expected));
    }
}

static void check_outliers(const sw_matmul_kernels *kernels)
{
    float x[3 * BLOCK] = {0}, weights[3 * BLOCK] = {0};

    x[0] = 1000, weights[BLOCK] = 100; /* each meets a zero */
    x[2 * BLOCK] = 0.5F, weights[2 * BLOCK] = 0.25F;
    assert_near(dot(kernels, x, weights, 3 * BLOCK), 0.125, 1e-3);
}

static void check_damage(const sw_matmul_kernels *kernels)
{
    static const uint32_t patterns[] = {0x7F800000, 0xFF800000, 0x7F800001, 0xFFFFFFFF};
    static const float zeros[2 * BLOCK];

    for (size_t i = 0; i < 2 * BLOCK; i += 3) {
        float *sound = random_floats(2 * BLOCK, 0), *damaged = random_floats(2 * BLOCK, 0);

        memcpy(damaged + i, &patterns[i % 4], sizeof *damaged);
        assert_false(isfinite(dot(kernels, damaged, sound, 2 * BLOCK)));
        assert_false(isfinite(dot(kernels, sound, damaged, 2 * BLOCK)));
        assert_near(dot(kernels, zeros, sound, 2 * BLOCK), 0, 0);
        assert_near(dot(kernels, sound, zeros, 2 * BLOCK), 0, 0);
        sw_free(sound), sw_free(damaged);
    }
}

static void check_bf16_rounding(const sw_matmul_kernels *kernels)
{
    static const float one = 1, cases[][2] = {{0x1.01p0F, 1}, /* halfway, to even */
                                              {0x1.03p0F, 0x1.04p0F},
                                              {-0x1.0101p9F, -0x1.02p9F},
                                              {0x1.FFp-3F, 0x1p-2F}};

    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        assert_near(dot(kernels, &cases[i][0], &one, 1), cases[i][1], 0);
        assert_near(dot(kernels, &one, &cases[i][0], 1), cases[i][1], 0);
    }
}

static void check_gelu(const sw_matmul_kernels *kernels)
{
    enum { COUNT = 1201 };
    static const float zeros[COUNT];
    float bias[COUNT], y[COUNT];

    for (size_t i = 0; i < COUNT; i++)
        bias[i] = (float)i / 50 - 12;
    bias[0] = -1e9F, bias[1] = 1e9F;
    multiply((sw_linear){.kernels = kernels, .n_out = COUNT, .n_in = 1, .bias = bias}, zeros,
             (sw_linear_pass){1, zeros, 1, {y, COUNT}, false, SW_ACTIVATION_GELU});
    for (size_t i = 0; i < COUNT; i++)
        assert_near(y[i], bias[i] * erfc(-bias[i] / sqrt(2)) / 2, 2e-4);
}

static void check_agreement(const sw_matmul_kernels *kernels)
{
    const bool int8 = kernels->block_inputs == BLOCK;

    assert_int_equal(sw_matmul_kernels_agree(kernels, &sw_int8_scalar), int8);
    assert_int_equal(sw_matmul_kernels_agree(kernels, &sw_bf16_scalar), !int8);
}

#define TEST_EACH_SET(name, in_int8, in_bf16, check)                                               \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        if (in_int8)                                                                               \
            for_each_set(SW_PRECISION_INT8, check);                                                \
        if (in_bf16)                                                                               \
            for_each_set(SW_PRECISION_BF16, check);                                                \
    }

TEST_EACH_SET(matmuls_of_any_size, true, true, check_matmuls)
TEST_EACH_SET(a_row_gives_the_same_bits_alone, true, true, check_row_independence)
TEST_EACH_SET(the_largest_sums_do_not_overflow, true, false, check_largest_sums)
TEST_EACH_SET(an_outlier_coarsens_only_its_block, true, false, check_outliers)
TEST_EACH_SET(what_is_not_finite_stays_so_and_zero_stays_zero, true, true, check_damage)
TEST_EACH_SET(bf16_rounds_to_nearest_even, false, true, check_bf16_rounding)
TEST_EACH_SET(gelu_is_finer_than_the_rounding, true, true, check_gelu)
TEST_EACH_SET(the_trial_at_loading_tells_sets_apart, true, true, check_agreement)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matmuls_of_any_size),
        cmocka_unit_test(a_row_gives_the_same_bits_alone),
        cmocka_unit_test(the_largest_sums_do_not_overflow),
        cmocka_unit_test(an_outlier_coarsens_only_its_block),
        cmocka_unit_test(what_is_not_finite_stays_so_and_zero_stays_zero),
        cmocka_unit_test(bf16_rounds_to_nearest_even),
        cmocka_unit_test(gelu_is_finer_than_the_rounding),
        cmocka_unit_test(the_trial_at_loading_tells_sets_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
