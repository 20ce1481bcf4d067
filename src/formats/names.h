/* Finding columns by their names, as people spell them. */
#ifndef SW_FORMATS_NAMES_H
#define SW_FORMATS_NAMES_H

#include "base/memory.h"
#include "base/utf8.h"
#include "core/signature.h"

typedef struct {
    const char *key;
    size_t position;
} sw_name_entry;

typedef struct {
    size_t count;
    const char *const *names;
    const sw_name_entry *exact, *loose; /* sorted by key */
} sw_names;

typedef struct {
    size_t count;    /* of the names that match equally well, up to 2 */
    size_t position; /* of the first */
    bool exact;
} sw_match;

/* `names` must outlive the index. Check `arena->failed` afterwards. */
sw_names sw_names_index(const char *const *names, size_t count, sw_arena *arena);

/* What is left of a name without its letter case, its Unicode form and its stray spaces, which
 * LightGBM writes as underscores. Never NULL; a failure fails `arena`. */
const char *sw_name_key(sw_span name, sw_arena *arena);

sw_match sw_names_find_exact(const sw_names *names, sw_span name);

/* The exact matches or, without any, those of the same key. */
sw_match sw_names_find(const sw_names *names, sw_span name, sw_arena *scratch);

/* The first few, for a message: "a", "b" and 3 more. Never NULL. */
const char *sw_names_list(const char *const *names, size_t count, sw_arena *arena);

/* An index of the model's column names. Check `arena->failed` afterwards. */
sw_names sw_columns_index(const sw_signature *signature, sw_arena *arena);

/* Fills positions[n_columns]. A model without names takes the columns in order, if they are as
 * many, leaving out an unnamed index and those marked in `spare`, which may be NULL. */
shapwise_status sw_columns_find(const sw_signature *signature, const sw_names *table,
                                const bool *spare, size_t *positions, shapwise_error *error);

#endif
