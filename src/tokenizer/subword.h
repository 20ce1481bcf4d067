/* A subword model cuts one word into tokens. */
#ifndef SW_TOKENIZER_SUBWORD_H
#define SW_TOKENIZER_SUBWORD_H

#include "tokenizer/recipe.h"
#include "tokenizer/traced.h"
#include "tokenizer/vocabulary.h"

typedef enum {
    SW_ROLE_CLS,
    SW_ROLE_SEP,
    SW_ROLE_MASK,
    SW_ROLE_UNK,
    SW_ROLE_PAD,
    SW_N_ROLES
} sw_token_role;

typedef struct {
    const char *name;
    const char *usual[SW_N_ROLES]; /* the special tokens, where the files name none */

    /* The state lives in `arena`, and borrows `vocabulary`. */
    shapwise_status (*load)(const sw_recipe *recipe, const sw_vocabulary *vocabulary,
                            sw_arena *arena, const void **state, shapwise_error *error);

    /* `word` is not empty. */
    void (*encode)(const void *state, sw_slice word, sw_token_list *tokens);

    /* Appends the bytes that a piece stands for, with the space before it if it starts a word. */
    void (*decode)(const void *state, const char *piece, sw_buffer *text);
} sw_subword_model;

extern const sw_subword_model sw_wordpiece, sw_byte_pairs, sw_unigram;

#endif
