#include "base/hash.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/system/sha256.h"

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

/* ---- SHA-256 ---- */

/* OpenSSL's is quick on any processor. A build without it still needs models' ids. */
#ifndef SW_WITHOUT_HUB
#include <openssl/evp.h>

static void add_bytes(sw_sha256 *sum, const void *bytes, size_t size)
{
    if (!sum->openssl && !sum->failed) {
        sum->openssl = EVP_MD_CTX_new();
        sum->failed = !sum->openssl || !EVP_DigestInit(sum->openssl, EVP_sha256());
    }
    sum->failed = sum->failed || !EVP_DigestUpdate(sum->openssl, bytes, size);
}

static void finish(sw_sha256 *sum, uint8_t bytes[32])
{
    sum->failed = sum->failed || !EVP_DigestFinal(sum->openssl, bytes, NULL);
    EVP_MD_CTX_free(sum->openssl);
}

#else /* FIPS 180-4, section 6.2 */

static const uint32_t k[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, int bits)
{
    return word >> bits | word << (32 - bits);
}

static void compress_plainly(sw_sha256 *sum, const uint8_t *block)
{
    uint32_t w[64], v[8];

    for (size_t t = 0; t < 16; t++) {
        const uint8_t *at = block + 4 * t;

        w[t] = (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
    }
    for (size_t t = 16; t < 64; t++)
        w[t] = w[t - 16] + (rotate(w[t - 15], 7) ^ rotate(w[t - 15], 18) ^ w[t - 15] >> 3) +
               w[t - 7] + (rotate(w[t - 2], 17) ^ rotate(w[t - 2], 19) ^ w[t - 2] >> 10);
    memcpy(v, sum->state, sizeof v);
    for (size_t t = 0; t < 64; t++) {
        const uint32_t a = v[0], e = v[4];
        const uint32_t t1 = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                            ((e & v[5]) ^ (~e & v[6])) + k[t] + w[t];
        const uint32_t t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) +
                            ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));

        memcpy(v, (uint32_t[]){t1 + t2, a, v[1], v[2], v[3] + t1, e, v[5], v[6]}, sizeof v);
    }
    for (size_t i = 0; i < 8; i++)
        sum->state[i] += v[i];
}

static void compress(sw_sha256 *sum, const uint8_t *blocks, size_t count)
{
    if (!sw_sha256_by_processor(sum->state, blocks, count, k))
        for (size_t i = 0; i < count; i++)
            compress_plainly(sum, blocks + 64 * i);
}

static void add_bytes(sw_sha256 *sum, const void *bytes, size_t size)
{
    static const uint32_t initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                        0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

    if (sum->size == 0)
        memcpy(sum->state, initial, sizeof initial);
    for (size_t done = 0, piece; done < size; done += piece, sum->size += piece) {
        const uint8_t *rest = (const uint8_t *)bytes + done;
        const size_t held = sum->size % 64, n_whole = held ? 0 : (size - done) / 64;

        piece = n_whole ? 64 * n_whole : sw_min_size(size - done, 64 - held);
        if (!n_whole)
            memcpy(sum->block + held, rest, piece);
        if (held + piece >= 64)
            compress(sum, n_whole ? rest : sum->block, (held + piece) / 64);
    }
}

static void finish(sw_sha256 *sum, uint8_t bytes[32])
{
    const uint64_t bits = 8 * sum->size;

    add_bytes(sum, "\x80", 1);
    while (sum->size % 64 != 56)
        add_bytes(sum, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        add_bytes(sum, &(uint8_t){(uint8_t)(bits >> shift)}, 1);
    for (size_t i = 0; i < 32; i++)
        bytes[i] = (uint8_t)(sum->state[i / 4] >> (24 - 8 * (i % 4)));
}
#endif

shapwise_status sw_sha256_add_file(sw_sha256 *sum, const char *path, shapwise_error *error)
{
    char piece[1 << 15];
    FILE *file = sw_open_stream(path, SW_OPEN_READ);

    if (!file)
        return sw_fail_io(error, "read", path);
    while (!feof(file) && !ferror(file))
        add_bytes(sum, piece, fread(piece, 1, sizeof piece, file));

    const shapwise_status status = ferror(file) ? sw_fail_io(error, "read", path) : SHAPWISE_OK;

    (void)fclose(file);
    return status;
}

shapwise_status sw_sha256_finish(sw_sha256 *sum, char digest[SW_DIGEST_SIZE], shapwise_error *error)
{
    uint8_t bytes[32] = {0};

    add_bytes(sum, "", 0);
    finish(sum, bytes);
    digest += snprintf(digest, SW_DIGEST_SIZE, "sha256:");
    for (size_t i = 0; i < sizeof bytes; i++)
        digest += snprintf(digest, 3, "%02x", bytes[i]);
    return sum->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

shapwise_status sw_digest(const void *bytes, size_t size, char digest[SW_DIGEST_SIZE],
                          shapwise_error *error)
{
    sw_sha256 sum = {0};

    add_bytes(&sum, bytes, size);
    return sw_sha256_finish(&sum, digest, error);
}
