/* The steps that rewrite a text before it is split. */
#ifndef SW_TOKENIZER_NORMALIZER_H
#define SW_TOKENIZER_NORMALIZER_H

#include "tokenizer/precompiled.h"
#include "tokenizer/recipe.h"

enum { SW_MAX_NORMALIZER_STEPS = 8 };

typedef struct sw_normalizer_step sw_normalizer_step;

struct sw_normalizer_step {
    void (*apply)(const sw_normalizer_step *step, sw_slice text, sw_traced *out);
    sw_precompiled rules;    /* Precompiled */
    const char *replacement; /* Replace: for each run of spaces */
    bool left, right;        /* Strip */
};

typedef struct {
    size_t count;
    sw_normalizer_step steps[SW_MAX_NORMALIZER_STEPS];
} sw_normalizer;

shapwise_status sw_normalizer_read(const sw_recipe *recipe, sw_arena *arena,
                                   sw_normalizer *normalizer, shapwise_error *error);

/* The result is `text` or lies in `spare`, whose `text.failed` flags tell of a lack of memory. */
sw_slice sw_normalizer_apply(const sw_normalizer *normalizer, sw_slice text, sw_traced spare[2]);

#endif
