/* A layer whose weights stay in the checkpoint, against the same layer packed. */
#include <string.h>

#include "base/random.h"
#include "support/check.h"
#include "transformer/linear.h"

enum { ROWS = 5, OUT = 401, IN = 72 };

static void threads_share_out_the_stored_weights_for_the_same_bits(void **state)
{
    static float weights[OUT * IN], packed[ROWS * OUT], stored[ROWS * OUT];
    const sw_tensor_source source = {"weight", SW_DTYPE_F32, 2, {OUT, IN}, weights};
    sw_random random = {0};
    sw_buffer bytes = {0};
    sw_safetensors *file;
    sw_isa isa;

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(weights); i++)
        weights[i] = (float)sw_random_uniform(&random) - 0.5F;
    assert_ok(sw_isa_choose(&isa, &test_error));
    assert_ok(sw_safetensors_write(&source, 1, NULL, 0, &bytes, &test_error));
    assert_ok(sw_safetensors_parse("layer", bytes.bytes, bytes.size, &file, &test_error));

    const sw_linear_layer layer = {OUT,
                                   IN,
                                   {file, sw_safetensors_find(file, "weight")},
                                   .bias = weights,
                                   .f32_kernels = sw_matmul_kernels_for(isa, SW_PRECISION_F32)};
    sw_linear linear = {layer.f32_kernels, OUT, IN, .bias = layer.bias};
    sw_linear_pass pass = {ROWS, weights, IN, {packed, OUT}, .activation = SW_ACTIVATION_GELU};

    linear.panels = sw_calloc(sw_linear_size(&linear), sizeof(float));
    sw_linear_pack(&linear, 0, OUT, weights, NULL);
    sw_linear_run(&linear, pass);
    pass.y.data = stored;
    for (size_t threads = 1; threads <= 6; threads++) {
        memset(stored, 0xFF, sizeof stored);
        assert_ok(
            sw_linear_layer_run(&layer, true, pass, &(sw_work){.threads = threads}, &test_error));
        assert_memory_equal(stored, packed, sizeof packed);
    }
    sw_free(linear.panels);
    sw_safetensors_free(file);
    sw_buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_out_the_stored_weights_for_the_same_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
