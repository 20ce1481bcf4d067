/* Chooses among the kernels of rounded products. */
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/dense/quantized.h"

enum { TRIAL_SIZE = SW_MOST_PANEL_WIDTH, TRIAL_RESULTS = SW_ROUNDED_ROWS * TRIAL_SIZE };

/* 32 inputs make one block at either precision. */
static void run_trial(const sw_quantized_kernels *kernels, float y[TRIAL_RESULTS])
{
    float numbers[TRIAL_SIZE * TRIAL_SIZE];
    uint32_t panels[(1 + SW_PANEL_BLOCK_LINES) * TRIAL_SIZE], scratch[SW_TILE_BLOCK_WORDS];
    const sw_rounded_linear linear = {kernels, TRIAL_SIZE, TRIAL_SIZE, panels, numbers, numbers};
    sw_random random = {0};

    for (size_t i = 0; i < SW_LENGTH(numbers); i++)
        numbers[i] = (float)sw_random_below(&random, 255) / 128 - 1; /* squares add exactly */
    sw_rounded_pack(&linear, 0, TRIAL_SIZE, numbers, numbers);
    sw_rounded_run(
        &linear,
        (sw_linear_pass){
            .n_rows = SW_ROUNDED_ROWS, .x = numbers, .x_stride = TRIAL_SIZE, .y = {y, TRIAL_SIZE}},
        scratch);
}

bool sw_rounded_kernels_agree(const sw_quantized_kernels *one, const sw_quantized_kernels *other)
{
    float first[TRIAL_RESULTS], second[TRIAL_RESULTS];

    run_trial(one, first);
    run_trial(other, second);
    for (size_t i = 0; i < TRIAL_RESULTS; i++)
        if (!(fabsf(first[i] - second[i]) < 1e-4F))
            return false;
    return true;
}

const sw_quantized_kernels *sw_quantized_kernels_for(sw_isa isa, sw_precision precision)
{
    if (precision == SW_PRECISION_F32)
        return NULL;

    const bool int8 = precision == SW_PRECISION_INT8;
    const sw_quantized_kernels *portable = int8 ? &sw_int8_scalar : &sw_bf16_scalar;

#if SW_BUILD_X86
    const sw_quantized_kernels *widest =
        int8 ? (__builtin_cpu_supports("avx512vnni") ? &sw_int8_vnni : &sw_int8_avx512)
             : (__builtin_cpu_supports("avx512bf16") ? &sw_bf16_native : &sw_bf16_avx512);

    if (isa == SW_ISA_AVX512 && sw_rounded_kernels_agree(widest, portable))
        return widest;
    if (isa != SW_ISA_SCALAR)
        return int8 ? &sw_int8_avx2 : &sw_bf16_avx2;
#else
    (void)isa;
#endif
    return portable;
}
