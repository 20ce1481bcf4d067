#include "base/system/processor.h"

#include <stdatomic.h>

#if defined(__x86_64__)
#include <cpuid.h>

typedef struct {
    unsigned a, b, c, d;
} answer;

/* Zeros, for a leaf that the processor lacks. */
static answer ask(unsigned leaf, unsigned subleaf)
{
    answer own = {0};

    (void)__get_cpuid_count(leaf, subleaf, &own.a, &own.b, &own.c, &own.d);
    return own;
}

static bool has_all(unsigned bits, unsigned wanted)
{
    return (bits & wanted) == wanted;
}

/* Intel's Software Developer's Manual, volume 1, "Detection of Intel AVX Instructions". */
static bool detect(sw_feature feature)
{
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 }; /* the registers that the system saves */
    unsigned saved, unused;

    if (feature == SW_FEATURE_SHA256)
        return ask(7, 0).b & bit_SHA && ask(1, 0).c & bit_SSSE3;
    if (!has_all(ask(1, 0).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
        return false;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));

    const answer wide = ask(7, 0);
    const bool avx2 = has_all(saved, YMM_STATE) && wide.b & bit_AVX2;
    const bool avx512 = avx2 && has_all(saved, ZMM_STATE) &&
                        has_all(wide.b, bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ);

    switch (feature) {
    case SW_FEATURE_AVX2:
        return avx2;
    case SW_FEATURE_AVX512:
        return avx512;
    case SW_FEATURE_AVX512_VNNI:
        return avx512 && wide.c & bit_AVX512VNNI;
    case SW_FEATURE_AVX512_BF16:
        return avx512 && wide.a >= 1 && ask(7, 1).a & bit_AVX512BF16;
    default:
        return false;
    }
}

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

static bool detect(sw_feature feature)
{
    return (feature == SW_FEATURE_DOTPROD && getauxval(AT_HWCAP) & HWCAP_ASIMDDP) ||
           (feature == SW_FEATURE_SHA256 && getauxval(AT_HWCAP) & HWCAP_SHA2);
}

#elif defined(__aarch64__) && defined(__APPLE__)

/* Every Mac with an Arm processor has both. */
static bool detect(sw_feature feature)
{
    return feature == SW_FEATURE_DOTPROD || feature == SW_FEATURE_SHA256;
}

#else

static bool detect(sw_feature feature)
{
    (void)feature;
    return false;
}

#endif

/* A virtual machine traps each cpuid, so an answer is kept. */
bool sw_processor_has(sw_feature feature)
{
    enum { UNASKED, ABSENT, PRESENT };
    static atomic_int known[SW_FEATURE_COUNT];

    if (known[feature] == UNASKED)
        known[feature] = detect(feature) ? PRESENT : ABSENT;
    return known[feature] == PRESENT;
}
