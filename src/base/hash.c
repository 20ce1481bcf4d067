#include "base/hash.h"

#include <string.h>

#include "base/memory.h"
#include "base/sha256.h"

uint64_t sw_hash(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = sw_mix(seed + 0x9E3779B97F4A7C15U * (size + 1));

    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + at, sw_min_size(size - at, sizeof word));
        hash = sw_mix(hash ^ word) + 0x9E3779B97F4A7C15U;
    }
    return hash;
}

shapwise_status sw_digest(const void *bytes, size_t size, char digest[SW_DIGEST_SIZE],
                          shapwise_error *error)
{
    sw_sha256 sum = {0};

    sw_sha256_add(&sum, bytes, size);
    return sw_sha256_finish(&sum, digest, error);
}
