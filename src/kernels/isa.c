/* What this processor can run. */
#include "kernels/isa.h"

#include <stdlib.h>
#include <string.h>

#include "base/system/processor.h"

const char *sw_isa_name(sw_isa isa)
{
    static const char *const names[] = {"scalar", "dotprod", "avx2", "avx512"};

    return names[isa];
}

bool sw_isa_runs(sw_isa isa)
{
    if (isa == SW_ISA_DOTPROD)
        return SW_BUILD_ARM && sw_processor_has(SW_FEATURE_DOTPROD);
    if (isa == SW_ISA_AVX2)
        return SW_BUILD_X86 && sw_processor_has(SW_FEATURE_AVX2);
    if (isa == SW_ISA_AVX512)
        return SW_BUILD_X86 && sw_processor_has(SW_FEATURE_AVX512);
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
                   "SHAPWISE_ISA is \"%s\"; unset it, or choose one of scalar, dotprod, avx2 and "
                   "avx512 that this processor has",
                   forced);
}
