/* The instructions that this processor has, and that its system lets a program use. */
#ifndef SW_BASE_SYSTEM_PROCESSOR_H
#define SW_BASE_SYSTEM_PROCESSOR_H

#include <stdbool.h>

typedef enum {
    SW_FEATURE_AVX2,   /* with FMA and F16C */
    SW_FEATURE_AVX512, /* those, and F, VL, BW and DQ */
    SW_FEATURE_AVX512_VNNI,
    SW_FEATURE_AVX512_BF16,
    SW_FEATURE_DOTPROD, /* Arm's */
    SW_FEATURE_SHA256,
    SW_FEATURE_COUNT
} sw_feature;

bool sw_processor_has(sw_feature feature);

#endif
