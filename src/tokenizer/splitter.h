/* The pre-tokenizer: it cuts normalised text into the words that the subword model sees. */
#ifndef SW_TOKENIZER_SPLITTER_H
#define SW_TOKENIZER_SPLITTER_H

#include "tokenizer/subword.h"

typedef struct {
    /* The first stage, if any. */
    bool at_spaces, at_punctuation;

    /* The second, for each part that the first leaves. */
    enum { SW_SPLIT_NO_FURTHER, SW_SPLIT_BYTE_LEVEL, SW_SPLIT_METASPACE } second;
    enum { SW_PREFIX_NEVER, SW_PREFIX_ALWAYS, SW_PREFIX_FIRST } prefix; /* a space before it */
    bool whole;    /* it marks the part, but does not cut it */
    void *pattern; /* the byte-level pattern, compiled */
} sw_splitter;

/* Free the splitter also on failure. */
shapwise_status sw_splitter_read(const sw_recipe *recipe, sw_splitter *splitter,
                                 shapwise_error *error);
void sw_splitter_free(sw_splitter *splitter);

/* Splits `text`, and has `model` add each word's tokens. */
void sw_splitter_encode(const sw_splitter *splitter, const sw_subword_model *model,
                        const void *state, sw_slice text, sw_token_list *tokens);

#endif
