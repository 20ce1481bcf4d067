/* Added tokens, such as [SEP]: they are found in the text before it is split into words. */
#ifndef SW_TOKENIZER_ADDED_H
#define SW_TOKENIZER_ADDED_H

#include "tokenizer/normalizer.h"
#include "tokenizer/subword.h"

enum { SW_MAX_ADDED_TOKENS = 1 << 18 };

typedef struct {
    const char *content;
    const char *pattern; /* what is looked for: the content, normalised if `normalized` */
    size_t size;         /* of the pattern */
    int32_t id;
    bool special, normalized, single_word, lstrip, rstrip;
} sw_added_token;

typedef struct {
    size_t count;
    sw_added_token *items;
    size_t by_first_byte[UINT8_MAX + 2]; /* where the patterns with each start, longest first */
    int32_t roles[SW_N_ROLES];           /* ids, or -1 */
    bool split_special;                  /* special tokens' text is ordinary text */
} sw_added_tokens;

shapwise_status sw_added_read(const sw_recipe *recipe, const sw_subword_model *model,
                              const sw_vocabulary *vocabulary, const sw_normalizer *normalizer,
                              sw_arena *arena, sw_added_tokens *added, shapwise_error *error);

typedef struct {
    int32_t id;
    size_t start, end; /* bytes, with the white space that the token swallows */
} sw_added_match;

/* The leftmost and then longest token from byte `from` on, among those that are `normalized` or
 * those that are not. Without one, an id of -1 at the end of the text. */
sw_added_match sw_added_find(const sw_added_tokens *added, bool normalized, sw_slice text,
                             size_t from);

#endif
