/* CityHash is by Geoff Pike and Jyrki Alakuijala (2011). Later versions give other numbers. */
#include "core/label_hash.h"

#include <string.h>

static const uint64_t k0 = 0xC3A5C85C97CB3127U, k1 = 0xB492B66FBE98F273U, k2 = 0x9AE16A3B2F90404FU,
                      k3 = 0xC949D7C7509E6557U;

typedef struct {
    uint64_t first, second;
} word_pair;

static uint64_t load(const char *bytes, size_t size)
{
    uint64_t word = 0;

    memcpy(&word, bytes, size);
    return word;
}

static uint64_t rotate(uint64_t word, size_t bits)
{
    return word >> bits | word << (64 - bits);
}

static uint64_t fold(uint64_t word)
{
    return word ^ word >> 47;
}

static uint64_t join(uint64_t low, uint64_t high)
{
    const uint64_t factor = 0x9DDFEA08EB382D69U;

    return fold((high ^ fold((low ^ high) * factor)) * factor) * factor;
}

static uint64_t hash_to_16(const char *text, size_t size)
{
    if (size > 8) {
        const uint64_t last = load(text + size - 8, 8);

        return join(load(text, 8), rotate(last + size, size)) ^ last;
    }
    if (size >= 4)
        return join(size + (load(text, 4) << 3), load(text + size - 4, 4));
    if (size == 0)
        return k2;

    const uint64_t front = load(text, 1) + (load(text + size / 2, 1) << 8);

    return fold(front * k2 ^ (size + (load(text + size - 1, 1) << 2)) * k3) * k2;
}

static uint64_t hash_to_32(const char *text, size_t size)
{
    const uint64_t a = load(text, 8) * k1, b = load(text + 8, 8);
    const uint64_t c = load(text + size - 8, 8) * k2, d = load(text + size - 16, 8) * k0;

    return join(rotate(a - b, 43) + rotate(c, 30) + d, a + rotate(b ^ k3, 20) - c + size);
}

/* Stirs the 16 bytes at `text` into `sum`. */
static word_pair stir_half(const char *text, uint64_t sum, uint64_t other)
{
    const uint64_t middle = sum + load(text, 8), whole = middle + load(text + 8, 8);

    return (word_pair){whole + other, rotate(sum + other, 52) + rotate(whole, 31) +
                                          rotate(sum, 37) + rotate(middle, 7)};
}

static uint64_t hash_to_64(const char *text, size_t size)
{
    const char *end = text + size;
    const word_pair v =
        stir_half(text + 8, load(text, 8) + (size + load(end - 16, 8)) * k0, load(text + 24, 8));
    const word_pair w =
        stir_half(end - 24, load(text + 16, 8) + load(end - 32, 8), load(end - 8, 8));
    const uint64_t mixed = fold((v.first + w.second) * k2 + (w.first + v.second) * k0);

    return fold(mixed * k0 + v.second) * k2;
}

/* Stirs the 32 bytes at `text` into two seeds. */
static word_pair stir(const char *text, uint64_t a, uint64_t b)
{
    const uint64_t start = a + load(text, 8), last = load(text + 24, 8);
    const uint64_t sum = start + load(text + 8, 8) + load(text + 16, 8);

    return (word_pair){sum + last, rotate(b + start + last, 21) + rotate(sum, 44) + start};
}

static uint64_t hash_long(const char *text, size_t size)
{
    const char *end = text + size;
    uint64_t y = load(end - 16, 8) ^ k1;
    word_pair v = stir(end - 64, size, y), w = stir(end - 32, size * k1, k0);
    uint64_t z = (load(end - 56, 8) ^ k0) + fold(v.second) * k1;
    uint64_t x = rotate(z + load(text, 8), 39) * k1;

    y = rotate(y, 33) * k1;
    for (; end - text > 64; text += 64) {
        const uint64_t next_z = rotate(x + y + v.first + load(text + 16, 8), 37) * k1 ^ w.second;

        y = rotate(y + v.second + load(text + 48, 8), 42) * k1 ^ v.first;
        x = rotate(z ^ w.first, 33);
        z = next_z;
        v = stir(text, v.second * k1, z + w.first);
        w = stir(text + 32, x + w.second, y);
    }
    return join(join(v.first, w.first) + fold(y) * k1 + z, join(v.second, w.second) + x);
}

double sw_label_hash(sw_span label)
{
    return (int32_t)(label.size <= 16   ? hash_to_16
                     : label.size <= 32 ? hash_to_32
                     : label.size <= 64 ? hash_to_64
                                        : hash_long)(label.bytes, label.size);
}

bool sw_label_hash_is_known(const sw_column *column, double cell)
{
    size_t first = 0;

    for (size_t count = column->n_hashes; count > 1; count -= count / 2)
        first += column->hashes[first + count / 2] <= cell ? count / 2 : 0;
    return column->n_hashes > 0 && column->hashes[first] == cell;
}
