#include "kernels/precision.h"

#include <string.h>

const char *sw_precision_name(sw_precision precision)
{
    static const char *const names[SW_PRECISION_COUNT] = {"f32", "bf16", "int8"};

    return precision < SW_PRECISION_COUNT ? names[precision] : NULL;
}

sw_precision sw_precision_named(const char *name)
{
    for (sw_precision precision = 0; name && precision < SW_PRECISION_COUNT; precision++)
        if (strcmp(name, sw_precision_name(precision)) == 0)
            return precision;
    return SW_PRECISION_F32;
}
