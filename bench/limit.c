/* Prints the floating-point operations a second that the processor can do at most, by running
 * nothing but independent multiply-adds: bench_limit THREADS. Prints 0 without AVX2. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/pool.h"
#include "kernels/isa.h"

enum { ROUNDS = 1000 * 1000, CHAINS = 12, TASKS_A_THREAD = 100 };

#define EACH_CHAIN(instruction) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr\n"
#define CLEAR EACH_CHAIN("vxorps %%xmm\\i, %%xmm\\i, %%xmm\\i") "vxorps %%xmm12, %%xmm12, %%xmm12\n"
#define SPIN(vector, rounds)                                                                       \
    __asm__ volatile(CLEAR "1:\n" EACH_CHAIN("vfmadd231ps %%" vector "12, %%" vector               \
                                             "12, %%" vector "\\i") "dec %0\njnz 1b\nvzeroupper"   \
                     : "+r"(rounds)                                                                \
                     :                                                                             \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",       \
                       "xmm8", "xmm9", "xmm10", "xmm11", "xmm12")

static shapwise_status spin(void *context, size_t task, size_t lane, shapwise_error *error)
{
    (void)context, (void)task, (void)lane, (void)error;
#if SW_BUILD_X86
    const sw_isa isa = *(const sw_isa *)context;
    size_t rounds = ROUNDS;

    if (isa == SW_ISA_AVX512)
        SPIN("zmm", rounds);
    if (isa == SW_ISA_AVX2)
        SPIN("ymm", rounds);
#endif
    return SHAPWISE_OK;
}

int main(int n_arguments, char **arguments)
{
    static const double lanes[SW_ISA_COUNT] = {[SW_ISA_AVX2] = 8, [SW_ISA_AVX512] = 16};
    const sw_work work = {.threads = n_arguments > 1 ? strtoul(arguments[1], NULL, 10) : 1};
    const size_t n_tasks = work.threads * TASKS_A_THREAD;
    struct timespec start, end;
    shapwise_error error;
    sw_isa isa;

    clock_gettime(CLOCK_MONOTONIC, &start);
    if (sw_isa_choose(&isa, &error) || sw_pool_run(&work, n_tasks, spin, &isa, &error)) {
        (void)fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%g\n", 2 * lanes[isa] * CHAINS * ROUNDS * (double)n_tasks /
                       ((double)(end.tv_sec - start.tv_sec) +
                        1e-9 * (double)(end.tv_nsec - start.tv_nsec)));
    return 0;
}
