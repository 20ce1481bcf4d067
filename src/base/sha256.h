/* SHA-256, piece by piece: OpenSSL's, which uses the processor's instructions, or a plain one. */
#ifndef SW_BASE_SHA256_H
#define SW_BASE_SHA256_H

#include <stdbool.h>

#include "base/hash.h"

/* Start from `{0}`. A failure is remembered, so that many additions need one check. */
typedef struct {
    void *openssl;
    bool failed;
    uint32_t state[8];
    uint8_t block[64];
    uint64_t size;
} sw_sha256;

void sw_sha256_add(sw_sha256 *sum, const void *bytes, size_t size);
shapwise_status sw_sha256_add_file(sw_sha256 *sum, const char *path, shapwise_error *error);

/* Writes the digest as sw_digest does, and frees `sum`: call it also after a failure. */
shapwise_status sw_sha256_finish(sw_sha256 *sum, char digest[SW_DIGEST_SIZE],
                                 shapwise_error *error);

#endif
