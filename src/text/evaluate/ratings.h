/* What a file of explanations or ratings holds: its texts, and its scores for stretches of each.
 * Tools and people cut words differently, so they meet by offsets. */
#ifndef SW_TEXT_EVALUATE_RATINGS_H
#define SW_TEXT_EVALUATE_RATINGS_H

#include "core/results.h"
#include "text/players.h"

/* Explanations of one text, in the order of their set. */
typedef struct {
    size_t count;
    const shapwise_record *const *items;
} sw_explanations;

/* A set of explanations, looked up by their texts. */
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

typedef struct {
    size_t count;
    sw_extent *extents; /* in order, none empty, none overlapping */
    double *scores;     /* finite */
} sw_ratings;

/* Reads an explanation of a text. Words without offsets are looked for in it, and blank ones are
 * passed over. A feature with a "unit" becomes its words. SHAPWISE_INVALID condemns this record
 * alone. */
shapwise_status sw_ratings_read(const shapwise_record *record, sw_arena *arena, sw_ratings *ratings,
                                shapwise_error *error);

/* Rates each player with the sum of the scores that it overlaps. Check the arena afterwards. */
sw_ratings sw_ratings_for_players(const sw_ratings *ratings, const sw_players *players,
                                  sw_arena *arena);

/* Two ratings of the same words. */
typedef struct {
    size_t count;
    double *scores, *reference;
} sw_aligned_ratings;

/* Stretches that overlap become one word. Its score is their sum, since contributions add up, and
 * its reference is their mean, since ratings do not. A word that only one side has is left out.
 * Check the arena afterwards. */
sw_aligned_ratings sw_ratings_align(const sw_ratings *ratings, const sw_ratings *reference,
                                    sw_arena *arena);

#endif
