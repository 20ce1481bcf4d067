/* What a checkpoint's files say about its tokenizer, in the terms of tokenizer.json. */
#ifndef SW_TOKENIZER_RECIPE_H
#define SW_TOKENIZER_RECIPE_H

#include "base/json_read.h"
#include "tokenizer/tokenizer.h"

/* The class that transformers would load, which decides what tokenizer_config.json overrides. */
typedef enum {
    SW_FAMILY_OTHER,
    SW_FAMILY_BERT,
    SW_FAMILY_ROBERTA,
    SW_FAMILY_XLM_ROBERTA
} sw_tokenizer_family;

/* It holds a reference to each value. Those of absent files are NULL. */
typedef struct {
    sw_tokenizer_family family;
    sw_type_use types;
    json_object *pipeline;                /* tokenizer.json, or what the older files imply */
    json_object *vocab, *merges;          /* the model's */
    json_object *config;                  /* tokenizer_config.json */
    json_object *special_map, *added_ids; /* the two files that a newer config replaces */
} sw_recipe;

/* Free the recipe also on failure. */
shapwise_status sw_recipe_read(const char *folder, sw_recipe *recipe, shapwise_error *error);
void sw_recipe_free(sw_recipe *recipe);

/* The setting for a role such as "mask_token": a string, an object with "content", or NULL. */
json_object *sw_recipe_role(const sw_recipe *recipe, const char *role);

/* The text of such a setting, or `fallback`. */
const char *sw_token_content(json_object *token, const char *fallback);

/* Whether a part of the pipeline has this "type". */
bool sw_part_is(const json_object *part, const char *type);

#endif
