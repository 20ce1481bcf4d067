/* A text's part in an audit: rough values of all its words, or of those that spell a term. Either
 * way the game is the usual one, in which every word is a player. */
#ifndef SW_TEXT_AUDIT_H
#define SW_TEXT_AUDIT_H

#include "core/method.h"
#include "formats/terms.h"
#include "text/game.h"

/* Refuses options that an audit cannot honour, and reads its terms into `arena`. */
shapwise_status sw_audit_prepare(const shapwise_options *options, const sw_classifier *classifier,
                                 sw_arena *arena, sw_terms *terms, shapwise_error *error);

typedef struct {
    sw_estimate estimate; /* without a term, nothing is scored: the base and prediction are NaN */
    bool of_terms;
    sw_mentions mentions;
    bool *wanted;  /* [n_players] */
    size_t sample; /* a random other word, which shows what an average one does; or SW_NO_PLAYER */
} sw_audit;

/* `words` is a record of the game's players. All lives in `arena`. */
shapwise_status sw_audit_text(const sw_terms *terms, const shapwise_record *words,
                              const sw_game *game, const sw_request *request, sw_arena *arena,
                              sw_audit *audit, shapwise_error *error);

/* As sw_estimate_to_record. With terms, only their words stay, and one more feature holds the sum
 * of the rest. */
void sw_audit_to_record(const sw_audit *audit, size_t target, shapwise_results *results,
                        shapwise_record *record);

#endif
