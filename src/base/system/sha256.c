/* Each step takes four rounds, and `w` holds the schedule's last sixteen words. */
#include "base/system/sha256.h"

#include "base/system/processor.h"

#if defined(__x86_64__)
#include <immintrin.h>

/* The instructions want the state as the words ABEF and CDGH, highest first. */
__attribute__((target("sha,ssse3"))) static void rounds(uint32_t state[8], const uint8_t *blocks,
                                                        size_t count, const uint32_t k[64])
{
    const __m128i big_endian = _mm_setr_epi8(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
    const size_t order[8] = {5, 4, 1, 0, 7, 6, 3, 2};
    uint32_t words[8];

    for (size_t i = 0; i < 8; i++)
        words[i] = state[order[i]];

    __m128i abef = _mm_loadu_si128((void *)words), cdgh = _mm_loadu_si128((void *)(words + 4));

    for (; count; count--, blocks += 64) {
        const __m128i old_abef = abef, old_cdgh = cdgh;
        __m128i w[4];

        for (size_t i = 0; i < 4; i++)
            w[i] = _mm_shuffle_epi8(_mm_loadu_si128((const void *)(blocks + 16 * i)), big_endian);
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++) {
            const __m128i sum = _mm_add_epi32(w[i % 4], _mm_loadu_si128((const void *)(k + 4 * i)));
            const __m128i last = w[(i + 3) % 4], middle = _mm_alignr_epi8(last, w[(i + 2) % 4], 4);

            cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sum);
            abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_srli_si128(sum, 8));
            w[i % 4] = _mm_sha256msg2_epu32(
                _mm_add_epi32(_mm_sha256msg1_epu32(w[i % 4], w[(i + 1) % 4]), middle), last);
        }
        abef = _mm_add_epi32(abef, old_abef);
        cdgh = _mm_add_epi32(cdgh, old_cdgh);
    }
    _mm_storeu_si128((void *)words, abef);
    _mm_storeu_si128((void *)(words + 4), cdgh);
    for (size_t i = 0; i < 8; i++)
        state[order[i]] = words[i];
}

#elif defined(__aarch64__) && (defined(__ARM_FEATURE_SHA2) || !defined(__clang__))
#include <arm_neon.h>

#ifndef __ARM_FEATURE_SHA2
__attribute__((target("+crypto")))
#endif
static void
rounds(uint32_t state[8], const uint8_t *blocks, size_t count, const uint32_t k[64])
{
    uint32x4_t abcd = vld1q_u32(state), efgh = vld1q_u32(state + 4);

    for (; count; count--, blocks += 64) {
        const uint32x4_t old_abcd = abcd, old_efgh = efgh;
        uint32x4_t w[4];

        for (size_t i = 0; i < 4; i++)
            w[i] = vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(blocks + 16 * i)));
#pragma GCC unroll 16
        for (size_t i = 0; i < 16; i++) {
            const uint32x4_t sum = vaddq_u32(w[i % 4], vld1q_u32(k + 4 * i)), before = abcd;

            abcd = vsha256hq_u32(abcd, efgh, sum);
            efgh = vsha256h2q_u32(efgh, before, sum);
            w[i % 4] = vsha256su1q_u32(vsha256su0q_u32(w[i % 4], w[(i + 1) % 4]), w[(i + 2) % 4],
                                       w[(i + 3) % 4]);
        }
        abcd = vaddq_u32(abcd, old_abcd);
        efgh = vaddq_u32(efgh, old_efgh);
    }
    vst1q_u32(state, abcd);
    vst1q_u32(state + 4, efgh);
}

#else
static void (*const rounds)(uint32_t *, const uint8_t *, size_t, const uint32_t *) = NULL;
#endif

bool sw_sha256_by_processor(uint32_t state[8], const uint8_t *blocks, size_t count,
                            const uint32_t k[64])
{
    void (*const run)(uint32_t *, const uint8_t *, size_t, const uint32_t *) = rounds;

    if (!run || !sw_processor_has(SW_FEATURE_SHA256))
        return false;
    run(state, blocks, count, k);
    return true;
}
