/* A running SHA-256, to notice changes by. */
#ifndef CLI_DIGEST_H
#define CLI_DIGEST_H

#include <openssl/evp.h>
#include <stdbool.h>
#include <stdint.h>

/* Start from `{0}`. A failure is remembered, so that many additions need one check. */
typedef struct {
    EVP_MD_CTX *state;
    bool failed;
} digest;

/* Adds the text with its end, so that two texts never look like one. */
void digest_add_text(digest *sum, const char *text);

/* Adds the file's bytes between two offsets. A shorter file is a failure. */
void digest_add_file(digest *sum, int descriptor, uint64_t from, uint64_t to);

/* The first 64 bits of the hash so far. */
uint64_t digest_value(digest *sum);

/* Leaves it empty and usable. */
void digest_free(digest *sum);

#endif
