/* A list of words and phrases, and where they stand among a text's words. */
#ifndef SW_FORMATS_TERMS_H
#define SW_FORMATS_TERMS_H

#include "base/map.h"
#include "core/options.h"
#include "core/results.h"

/* Letter case, Unicode form and the width of spaces do not tell terms apart. */
typedef struct {
    size_t count; /* 0 without a list */
    const char **names;
    sw_map numbers; /* by key */
    size_t longest; /* of the keys */
} sw_terms;

/* Takes each line of `texts` but blank ones, repeats and "# " comments, into `arena`. */
shapwise_status sw_terms_read(const sw_strings *texts, sw_arena *arena, sw_terms *terms,
                              shapwise_error *error);

/* Lets a term be found under one more spelling, unless that is another term. Check the arena. */
void sw_terms_respell(sw_terms *terms, size_t term, const char *spelling, sw_arena *arena);

/* The term's number, or -1. */
int32_t sw_terms_number(const sw_terms *terms, const char *text, sw_arena *scratch);

/* A run of a record's features. */
typedef struct {
    const char *name;
    size_t first, count;
} sw_mention;

typedef struct {
    size_t count;
    sw_mention *items;
} sw_mentions;

/* Every run of words that holds a term, as written or as the tokenizer normalises it. A hyphen or
 * an apostrophe counts as a space. They may overlap. Check the arena. */
sw_mentions sw_terms_find(const sw_terms *terms, const shapwise_record *record, sw_arena *arena);

#endif
