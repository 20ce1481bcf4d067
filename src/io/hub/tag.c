#include "io/hub/tag.h"

#include <openssl/evp.h>
#include <string.h>

#include "base/file.h"

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, PIECE_SIZE = 1 << 16 };

bool sw_is_hash(const char *text, size_t length)
{
    return text && strlen(text) == length && strspn(text, "0123456789abcdef") == length;
}

static shapwise_status add_file(EVP_MD_CTX *digest, FILE *file, const char *path, bool as_git,
                                const sw_work *work, shapwise_error *error)
{
    const off_t size = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    shapwise_status status = SHAPWISE_OK;
    char piece[PIECE_SIZE];

    if (size < 0 || fseeko(file, 0, SEEK_SET) != 0)
        return sw_fail_io(error, "read", path);
    if (as_git)
        EVP_DigestUpdate(digest, piece,
                         (size_t)snprintf(piece, sizeof piece, "blob %lld", (long long)size) + 1);
    for (off_t done = 0; done < size && status == SHAPWISE_OK; done += PIECE_SIZE) {
        const size_t wanted = size - done < PIECE_SIZE ? (size_t)(size - done) : PIECE_SIZE;

        if (fread(piece, 1, wanted, file) != wanted)
            return sw_fail_io(error, "read", path);
        EVP_DigestUpdate(digest, piece, wanted);
        status = sw_work_report(work, (double)done / (double)size, error);
    }
    return status;
}

shapwise_status sw_hub_check_tag(FILE *file, const char *path, const char *tag, const sw_work *work,
                                 bool *matches, shapwise_error *error)
{
    const bool git = sw_is_hash(tag, SHA1_DIGITS);
    const sw_work checking = sw_work_stage(work, "Checking the download");
    unsigned char sum[EVP_MAX_MD_SIZE];
    char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    unsigned length = 0;

    *matches = !git && !sw_is_hash(tag, SHA256_DIGITS);
    if (*matches)
        return SHAPWISE_OK;

    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    const shapwise_status status =
        digest && EVP_DigestInit_ex(digest, git ? EVP_sha1() : EVP_sha256(), NULL)
            ? add_file(digest, file, path, git, &checking, error)
            : sw_no_memory(error);

    if (status == SHAPWISE_OK)
        EVP_DigestFinal_ex(digest, sum, &length);
    EVP_MD_CTX_free(digest);
    for (size_t i = 0; i < length; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", sum[i]);
    *matches = strcmp(hex, tag) == 0;
    return status;
}
