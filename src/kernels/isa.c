/* What this processor can run. */
#include "kernels/isa.h"

#include <stdlib.h>
#include <string.h>

const char *sw_isa_name(sw_isa isa)
{
    static const char *const names[] = {"scalar", "avx2", "avx512"};

    return names[isa];
}

bool sw_isa_runs(sw_isa isa)
{
#if SW_BUILD_X86
    /* Every processor with AVX2 has F16C, which not every compiler can ask about. */
    if (isa == SW_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == SW_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
#endif
    return isa == SW_ISA_SCALAR;
}

shapwise_status sw_isa_choose(sw_isa *isa, shapwise_error *error)
{
    const char *forced = getenv("SHAPWISE_ISA");

    for (int i = SW_ISA_COUNT - 1; i >= 0; i--) {
        if (sw_isa_runs((sw_isa)i) &&
            (!forced || !*forced || strcmp(forced, sw_isa_name((sw_isa)i)) == 0)) {
            *isa = (sw_isa)i;
            return SHAPWISE_OK;
        }
    }
    return sw_fail(error, SHAPWISE_USAGE,
                   "SHAPWISE_ISA is \"%s\"; unset it, or choose one of scalar, avx2 and avx512 "
                   "that this processor has",
                   forced);
}
