#include <math.h>
#include <string.h>

#include "base/random.h"
#include "kernels/mlp/mlp.h"
#include "support/check.h"

enum { MAX_ROWS = 39, STRIDE = 211 };

static float a[STRIDE * STRIDE], b[STRIDE * STRIDE], bias[STRIDE];
static float c[MAX_ROWS * STRIDE], sparse[MAX_ROWS * STRIDE];

extern const sw_mlp_kernels mlp_wide;

/* The kernels that run here, ending with NULL. */
static const sw_mlp_kernels *kernels_at(size_t number)
{
    for (sw_isa isa = 0; isa < SW_ISA_COUNT; isa++)
        if (sw_isa_runs(isa) && number-- == 0)
            return sw_mlp_kernels_for(isa);
    return number == 0 ? &mlp_wide : NULL;
}

static void fill(float *numbers, size_t count, double zero_share, sw_random *random)
{
    for (size_t i = 0; i < count; i++)
        numbers[i] =
            sw_random_uniform(random) < zero_share ? 0 : (float)(2 * sw_random_uniform(random) - 1);
}

static void check_product(const sw_mlp_kernels *kernels, sw_mlp_matmul p)
{
    memset(c, 0, sizeof c);
    memset(sparse, 0, sizeof sparse);
    kernels->multiply(&p);
    p.c = sparse;
    kernels->multiply_sparse(&p);
    assert_memory_equal(c, sparse, sizeof c);
    for (size_t r = 0; r < p.rows; r++)
        for (size_t j = 0; j <= p.width; j++) {
            double sum = p.bias ? bias[j] : 0;

            for (size_t k = 0; k < p.depth; k++)
                sum += (double)a[r * p.a_stride + k * p.a_step] * b[k * STRIDE + j];
            assert_near(c[r * STRIDE + j], j < p.width ? sum : 0, 2e-5);
        }
}

static void check_back(const sw_mlp_kernels *kernels, sw_mlp_matmul p)
{
    memcpy(c, b, sizeof c);
    kernels->multiply_back(&p);
    for (size_t r = 0; r < p.rows; r++)
        for (size_t j = 0; j < p.width; j++) {
            double sum = 0;

            for (size_t k = 0; k < p.depth; k++)
                sum += (double)a[r * STRIDE + k] * b[j * STRIDE + k];
            assert_near(c[r * STRIDE + j], sum * b[r * STRIDE + j], 2e-5);
        }
}

static void products_match_plain_loops(void **state)
{
    (void)state;
    static const size_t shapes[][3] = {{1, 1, 16},   {2, 7, 48},    {5, 33, 64},    {6, 96, 128},
                                       {9, 97, 144}, {13, 16, 176}, {39, 208, 176}, {1, 200, 160}};
    sw_random random = {1};

    fill(a, SW_LENGTH(a), 0.5, &random);
    fill(b, SW_LENGTH(b), 0, &random);
    fill(bias, SW_LENGTH(bias), 0, &random);
    for (size_t k = 0; kernels_at(k); k++)
        for (size_t s = 0; s < SW_LENGTH(shapes); s++) {
            sw_mlp_matmul p = {
                shapes[s][0], shapes[s][1], shapes[s][2], a, STRIDE, 1, b, STRIDE, bias, c, STRIDE};

            check_product(kernels_at(k), p);
            if (p.depth % SW_MLP_PAD == 0)
                check_back(kernels_at(k), p);
            p.a_stride = 1;
            p.a_step = STRIDE;
            p.bias = NULL;
            check_product(kernels_at(k), p);
        }
}

static double smooth(double x)
{
    const double t = fmin(fmax(x / 4 + 0.5, 0), 1);

    return x * t * t * (3 - 2 * t);
}

static double relu(double x)
{
    return fmax(x, 0);
}

static double leaky(double x)
{
    return fmax(x, x / 100);
}

static void check_activation(sw_activate_fn activate, double (*expected)(double))
{
    float values[32], slopes[32];

    for (size_t i = 0; i < 32; i++)
        values[i] = ((float)i - 15.5F) / 4;
    activate(values, slopes, 32);
    for (size_t i = 0; i < 32; i++) {
        const double x = ((double)i - 15.5) / 4;

        assert_near(values[i], expected(x), 1e-6);
        assert_near(slopes[i], (expected(x + 1e-6) - expected(x - 1e-6)) / 2e-6, 1e-6);
    }
    values[3] = NAN; /* a divergence must reach the loss */
    activate(values, NULL, 32);
    assert_true(isnan(values[3]));
}

static void activations_match_their_definitions(void **state)
{
    (void)state;
    for (size_t k = 0; kernels_at(k); k++) {
        check_activation(kernels_at(k)->relu, relu);
        check_activation(kernels_at(k)->leaky, leaky);
        check_activation(kernels_at(k)->smooth, smooth);
    }
}

static void idle_moments_reach_zero_without_turning_subnormal(void **state)
{
    (void)state;
    const sw_adamw_step step = {1, 1e-3F, 1e-8F, 0.9F, 0.9F, 0.1F, 0.1F};

    for (size_t k = 0; kernels_at(k); k++) {
        float gradient[16] = {0}, weights[16] = {0}, means[16] = {-1}, squares[16] = {1};

        for (int i = 0; i < 1000; i++) {
            kernels_at(k)->adamw(&step, gradient, 16, weights, means, squares);
            assert_true(fpclassify(*means) != FP_SUBNORMAL && fpclassify(*squares) != FP_SUBNORMAL);
        }
        assert_true(*means == 0 && *squares == 0 && *weights > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_plain_loops),
        cmocka_unit_test(activations_match_their_definitions),
        cmocka_unit_test(idle_moments_reach_zero_without_turning_subnormal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
