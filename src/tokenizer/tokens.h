/* A text, or a pair of texts, as a model reads it. Any tokenizer can fill these in. */
#ifndef SW_TOKENIZER_TOKENS_H
#define SW_TOKENIZER_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int32_t id;
    uint8_t type;  /* the token type that the model gets */
    uint8_t side;  /* 1 for a token of the pair's second text */
    bool inserted; /* [CLS] and its like, around the texts; never one that stands in a text */
    bool unknown;  /* it stands for text that is outside the vocabulary */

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

#endif
