/* The arithmetic of an encoder's large products. */
#ifndef SW_KERNELS_PRECISION_H
#define SW_KERNELS_PRECISION_H

typedef enum {
    SW_PRECISION_F32,
    SW_PRECISION_BF16,
    SW_PRECISION_INT8,
    SW_PRECISION_COUNT
} sw_precision;

/* NULL beyond the last. */
const char *sw_precision_name(sw_precision precision);

/* F32 for NULL, or for a name that is none of theirs. */
sw_precision sw_precision_named(const char *name);

#endif
