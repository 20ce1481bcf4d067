/* Hashes: a quick one for seeds and tables, and SHA-256 for identities. */
#ifndef SW_BASE_HASH_H
#define SW_BASE_HASH_H

#include <stdbool.h>

#include "base/error.h"

/* Scrambles one word (the finaliser of SplitMix64; Steele, Lea and Flood, 2014). */
static inline uint64_t sw_mix(uint64_t word)
{
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
    return word ^ (word >> 31);
}

/* Chain calls by passing one's result as the next one's `seed`. Seeded results depend on it. */
uint64_t sw_hash(uint64_t seed, const void *bytes, size_t size);

enum { SW_DIGEST_SIZE = sizeof "sha256:" + 64 };

/* Writes "sha256:" and the digest in hexadecimal, as sha256sum gives it. */
shapwise_status sw_digest(const void *bytes, size_t size, char digest[SW_DIGEST_SIZE],
                          shapwise_error *error);

/* The same, for several files. Start from `{0}`. A failure is remembered, so that many additions
 * need one check. */
typedef struct {
    void *openssl;
    bool failed;
    uint32_t state[8];
    uint8_t block[64];
    uint64_t size;
} sw_sha256;

shapwise_status sw_sha256_add_file(sw_sha256 *sum, const char *path, shapwise_error *error);

/* Writes the digest as sw_digest does, and frees `sum`: call it also after a failure. */
shapwise_status sw_sha256_finish(sw_sha256 *sum, char digest[SW_DIGEST_SIZE],
                                 shapwise_error *error);

#endif
