/* Prints the operations a second that the processor can do at most, two for each multiply-add:
 * bench_limit THREADS [f32|int8]. It runs nothing but independent multiply-adds, by the
 * instructions that the encoder's kernels use. Prints 0 without AVX2. */
#include <stdio.h>
#include <stdlib.h>

#include "base/pool.h"
#include "base/system/process.h"
#include "kernels/dense/dense.h"

enum { ROUNDS = 1000 * 1000, CHAINS = 12, TASKS_A_THREAD = 100 };

typedef enum { NONE, F32_AVX2, F32_AVX512, INT8_AVX2, INT8_AVX512, INT8_VNNI } instructions;

static const double multiply_adds[] = {
    [F32_AVX2] = 8, [F32_AVX512] = 16, [INT8_AVX2] = 32, [INT8_AVX512] = 64, [INT8_VNNI] = 64};

#define EACH_CHAIN(steps) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" steps "\n.endr\n"
#define ONE_STEP(name, v) EACH_CHAIN(name " %%" v "12, %%" v "12, %%" v "\\i")
#define SHORT_SUMS(v)                                                                              \
    EACH_CHAIN("vpmaddubsw %%" v "12, %%" v "12, %%" v "13\nvpaddw %%" v "13, %%" v "\\i, %%" v    \
               "\\i")

#define SPIN(steps, rounds)                                                                        \
    __asm__ volatile("vzeroall\n.p2align 6\n1:\n" steps "dec %0\njnz 1b\nvzeroupper"               \
                     : "+r"(rounds)                                                                \
                     :                                                                             \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",       \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

static shapwise_status spin(void *context, size_t task, size_t lane, shapwise_error *error)
{
    (void)context, (void)task, (void)lane, (void)error;
#if SW_BUILD_X86
    const instructions which = *(const instructions *)context;
    size_t rounds = ROUNDS;

    if (which == F32_AVX2)
        SPIN(ONE_STEP("vfmadd231ps", "ymm"), rounds);
    if (which == F32_AVX512)
        SPIN(ONE_STEP("vfmadd231ps", "zmm"), rounds);
    if (which == INT8_AVX2)
        SPIN(SHORT_SUMS("ymm"), rounds);
    if (which == INT8_AVX512)
        SPIN(SHORT_SUMS("zmm"), rounds);
    if (which == INT8_VNNI)
        SPIN(ONE_STEP("vpdpbusd", "zmm"), rounds);
#endif
    return SHAPWISE_OK;
}

static instructions choose(sw_isa isa, sw_precision precision)
{
    if (isa == SW_ISA_SCALAR || precision == SW_PRECISION_BF16)
        return NONE;
    if (precision == SW_PRECISION_F32)
        return isa == SW_ISA_AVX2 ? F32_AVX2 : F32_AVX512;
#if SW_BUILD_X86
    const sw_matmul_kernels *kernels = sw_matmul_kernels_for(isa, precision);

    if (kernels != &sw_int8_avx2)
        return kernels == &sw_int8_vnni ? INT8_VNNI : INT8_AVX512;
#endif
    return INT8_AVX2;
}

int main(int n_arguments, char **arguments)
{
    const sw_work work = {.threads = n_arguments > 1 ? strtoul(arguments[1], NULL, 10) : 1};
    const size_t n_tasks = work.threads * TASKS_A_THREAD;
    shapwise_error error;
    sw_isa isa = SW_ISA_SCALAR;
    const shapwise_status status = sw_isa_choose(&isa, &error);
    instructions which = choose(isa, sw_precision_named(n_arguments > 2 ? arguments[2] : NULL));
    const double start = sw_seconds_now();

    if (status || sw_pool_run(&work, n_tasks, spin, &which, &error)) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("%g\n", 2 * multiply_adds[which] * CHAINS * ROUNDS * (double)n_tasks /
                       (sw_seconds_now() - start));
    return 0;
}
