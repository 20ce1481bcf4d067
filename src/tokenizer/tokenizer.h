/* A checkpoint's tokenizer: WordPiece, byte-level BPE or Unigram. It gives the ids of Hugging
 * Face's tokenizers library, and refuses files that it cannot follow exactly. It never changes
 * once loaded, so threads may share it. */
#ifndef SW_TOKENIZER_TOKENIZER_H
#define SW_TOKENIZER_TOKENIZER_H

#include "base/memory.h"

/* A text, or a pair of texts, as a model reads it. Any tokenizer can fill these in. */
typedef struct {
    int32_t id;
    uint8_t type;  /* the token type that the model gets */
    uint8_t side;  /* 1 for a token of the pair's second text */
    bool inserted; /* [CLS] and its like, around the texts; never one that stands in a text */
    bool unknown;  /* it stands for text that is outside the vocabulary */
    bool held;     /* a task keeps it present, so it has no player */
    uint8_t mark;  /* a task's own, which follows the token and its stand-ins to the scoring */

    /* Code points of the side's original text. They may take in white space, and neighbours may
     * overlap, as the bytes of one character do. */
    size_t start, end;
} sw_token;

typedef struct {
    size_t count;
    sw_token *items;         /* the first text's come before the second's, each in text order */
    int64_t truncated_at[2]; /* by side: where reading stopped, in code points, or -1 */
    size_t read_from[2];     /* by side: where reading began, if a long text loses its start */
} sw_tokens;

typedef struct sw_tokenizer sw_tokenizer;

enum { SW_NO_TOKEN = -1 };

/* Whether transformers would hand the token types to the model. Without them, all are 0. */
typedef enum { SW_TYPES_GIVEN, SW_TYPES_OMITTED, SW_TYPES_UNSURE } sw_type_use;

typedef struct {
    const char *kind;        /* "WordPiece", "BPE" or "Unigram" */
    size_t vocabulary_size;  /* one more than the largest id */
    uint64_t fingerprint;    /* equal where every id stands for the same piece */
    int32_t mask_id;         /* or SW_NO_TOKEN */
    size_t model_max_length; /* SIZE_MAX if the files set none; cap it by the position table */
    size_t n_types;          /* one more than the largest token type that it gives */
    sw_type_use types;
    bool cuts_start; /* transformers would keep the end of a long text */
} sw_tokenizer_facts;

/* Reads tokenizer.json, or else vocab.txt, or else vocab.json with merges.txt; and, where they
 * exist, tokenizer_config.json, special_tokens_map.json, added_tokens.json and config.json. */
shapwise_status sw_tokenizer_load(const char *folder, sw_tokenizer **tokenizer,
                                  shapwise_error *error);
void sw_tokenizer_free(sw_tokenizer *tokenizer);

/* sentence-transformers' "do_lower_case". Call it before the tokenizer is shared. */
void sw_tokenizer_lower_first(sw_tokenizer *tokenizer);

const sw_tokenizer_facts *sw_tokenizer_describe(const sw_tokenizer *tokenizer);

/* Encodes valid UTF-8, with the inserted tokens. `pair` may be NULL. More than `max_tokens` in all
 * (SIZE_MAX for no limit) are cut from the longer text first, on the side that the files name.
 * Fails with SHAPWISE_INVALID if the limit leaves no room for a token of each text.
 * The tokens live in `arena`. */
shapwise_status sw_tokenizer_encode(const sw_tokenizer *tokenizer, const char *text,
                                    const char *pair, size_t max_tokens, sw_arena *arena,
                                    sw_tokens *tokens, shapwise_error *error);

/* Appends valid UTF-8 as the tokenizer normalises it, without white space at its ends. */
void sw_tokenizer_spell(const sw_tokenizer *tokenizer, const char *word, sw_buffer *spelling);

/* Whether `id` is a special token, such as [SEP], [MASK] or [UNK], or stands for no piece. */
bool sw_tokenizer_is_special(const sw_tokenizer *tokenizer, int32_t id);

/* Appends the ids' text, as valid UTF-8 without white space at its ends. For display only: case
 * and accents may be lost, a leading "##" stays, and part of a character becomes U+FFFD. */
void sw_tokenizer_decode(const sw_tokenizer *tokenizer, const int32_t *ids, size_t count,
                         sw_buffer *text);

#endif
