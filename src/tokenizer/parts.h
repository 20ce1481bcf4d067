/* A tokenizer's parts, in the order in which a text meets them. */
#ifndef SW_TOKENIZER_PARTS_H
#define SW_TOKENIZER_PARTS_H

#include "tokenizer/frame.h"
#include "tokenizer/splitter.h"
#include "tokenizer/tokenizer.h"

struct sw_tokenizer {
    sw_arena arena;
    sw_tokenizer_facts facts;
    sw_added_tokens added;
    sw_normalizer normalizer;
    sw_splitter splitter;
    sw_vocabulary vocabulary;
    const sw_subword_model *model;
    const void *state; /* the model's */
    sw_frame frames[2];
    bool cuts_start;    /* transformers would keep the end of a long text */
    int32_t unknown_id; /* or SW_NO_TOKEN */

    const sw_added_token **added_by_id; /* [vocabulary_size]; NULL for the model's own pieces */
};

#endif
