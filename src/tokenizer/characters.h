/* Characters as the tokenizers library classes them. Its parts follow Unicode versions from 8 to
 * 17, so the system's tables would give other ids, and different ones on each system. */
#ifndef SW_TOKENIZER_CHARACTERS_H
#define SW_TOKENIZER_CHARACTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* U+2581, which SentencePiece writes for a space. */
#define SW_METASPACE "\xE2\x96\x81"

typedef enum {
    SW_CHAR_SPACE = 1 << 0,
    SW_CHAR_LETTER = 1 << 1,      /* \p{L} in the byte-level pattern */
    SW_CHAR_NUMBER = 1 << 2,      /* \p{N} there */
    SW_CHAR_WORD = 1 << 3,        /* may not touch an added token that is a "single_word" */
    SW_CHAR_PUNCTUATION = 1 << 4, /* BERT splits here */
    SW_CHAR_CONTROL = 1 << 5,     /* BERT drops it */
    SW_CHAR_ACCENT = 1 << 6,      /* BERT strips it */
    SW_CHAR_CHINESE = 1 << 7,     /* BERT puts spaces around it */
    SW_CHAR_NORMALIZED = 1 << 8   /* NFKD takes it apart, or orders it among other marks */
} sw_character_class;

bool sw_char_is(int32_t code, sw_character_class class_);

/* The one-character lower case. */
int32_t sw_char_lower(int32_t code);

/* Reads the character at `*at` of valid UTF-8, and steps past it. */
int32_t sw_char_next(const char *bytes, size_t *at);

/* Steps back over the character that ends at `*at`, and gives it. Requires *at > 0. */
int32_t sw_char_previous(const char *bytes, size_t *at);

/* Where the white space that begins, or ends, the bytes `start` .. `end` gives way to the rest. */
size_t sw_skip_spaces(const char *bytes, size_t start, size_t end);
size_t sw_skip_spaces_back(const char *bytes, size_t start, size_t end);

#endif
