#include "digest.h"

#include <string.h>
#include <unistd.h>

static void add(digest *sum, const void *bytes, size_t size)
{
    if (!sum->state && !sum->failed) {
        sum->state = EVP_MD_CTX_new();
        sum->failed = !sum->state || !EVP_DigestInit(sum->state, EVP_sha256());
    }
    sum->failed = sum->failed || !EVP_DigestUpdate(sum->state, bytes, size);
}

void digest_add_text(digest *sum, const char *text)
{
    add(sum, text, strlen(text) + 1);
}

void digest_add_file(digest *sum, int descriptor, uint64_t from, uint64_t to)
{
    char piece[1 << 16];

    while (from < to && !sum->failed) {
        const size_t wanted = to - from < sizeof piece ? (size_t)(to - from) : sizeof piece;
        const ssize_t got = pread(descriptor, piece, wanted, (off_t)from);

        sum->failed = got <= 0;
        add(sum, piece, (size_t)got);
        from += (uint64_t)got;
    }
}

uint64_t digest_value(digest *sum)
{
    unsigned char bytes[EVP_MAX_MD_SIZE] = {0};
    EVP_MD_CTX *copy = EVP_MD_CTX_new();
    uint64_t value = 0;

    add(sum, "", 0);
    sum->failed = sum->failed || !copy || !EVP_MD_CTX_copy(copy, sum->state) ||
                  !EVP_DigestFinal(copy, bytes, NULL);
    EVP_MD_CTX_free(copy);
    for (size_t i = 0; i < sizeof value; i++)
        value = value << 8 | bytes[i];
    return value;
}

void digest_free(digest *sum)
{
    EVP_MD_CTX_free(sum->state);
    *sum = (digest){0};
}
