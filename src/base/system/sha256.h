/* SHA-256's rounds by the processor's own instructions, which keep up with a disk. */
#ifndef SW_BASE_SYSTEM_SHA256_H
#define SW_BASE_SYSTEM_SHA256_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Adds `count` blocks of 64 bytes to `state`. `k` is the standard's table of constants. False, with
 * nothing done, if the processor lacks the instructions. */
bool sw_sha256_by_processor(uint32_t state[8], const uint8_t *blocks, size_t count,
                            const uint32_t k[64]);

#endif
