/* SentencePiece's normalisation rules, compiled to a double-array trie (Aoe, 1989). */
#ifndef SW_TOKENIZER_PRECOMPILED_H
#define SW_TOKENIZER_PRECOMPILED_H

#include "tokenizer/traced.h"

typedef struct {
    const uint8_t *units;     /* [n_units] little-endian words */
    const char *replacements; /* valid UTF-8, each ended by a NUL */
    size_t n_units, replacements_size;
} sw_precompiled;

shapwise_status sw_precompiled_read(const char *base64, sw_arena *arena, sw_precompiled *rules,
                                    shapwise_error *error);
void sw_precompiled_apply(const sw_precompiled *rules, sw_slice text, sw_traced *out);

#endif
