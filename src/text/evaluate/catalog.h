/* A set of explanations, looked up by their texts. */
#ifndef SW_TEXT_EVALUATE_CATALOG_H
#define SW_TEXT_EVALUATE_CATALOG_H

#include "core/results.h"

/* Explanations of one text, in the order of their set. */
typedef struct {
    size_t count;
    const shapwise_record *const *items;
} sw_explanations;

typedef struct {
    const char *name;
    const shapwise_results *results;
    sw_explanations by_text; /* all of them, sorted */
    size_t n_texts;          /* distinct ones */
} sw_catalog;

/* Borrows `name` and `results`. Fails if they hold no explanation of a text. */
shapwise_status sw_catalog_make(const char *name, const shapwise_results *results, sw_arena *arena,
                                sw_catalog *catalog, shapwise_error *error);

/* Those of the same text and pair as `record`; none if that explains no text. */
sw_explanations sw_catalog_find(const sw_catalog *catalog, const shapwise_record *record);

#endif
