/* The game of one text under one baseline. It scores no token sequence twice. One thread uses it.
 *
 *     sw_text_rules rules = {.classifier = classifier};
 *
 *     sw_baseline_find("pad", classifier, &rules.baseline, error);
 *     sw_text_read(classifier, row, SW_UNIT_WORD, &arena, &text, error);
 *     sw_text_game_create(&rules, &text, sw_text_seed(row, seed), &game, error);
 */
#ifndef SW_TEXT_GAME_H
#define SW_TEXT_GAME_H

#include "text/baselines/baseline.h"
#include "text/scorer.h"

typedef struct {
    sw_game game;      /* for estimators */
    sw_scorer scorer;  /* always in f32 */
    sw_scorer rounded; /* in the classifier's own precision */
    bool rounds;       /* `rounded` scores all but none and all; see precision.h */
    sw_proposer proposer;
} sw_text_game;

/* `rules` and `text` must outlive the game. SHAPWISE_INVALID, here or from scoring, condemns this
 * text alone. */
shapwise_status sw_text_game_create(const sw_text_rules *rules, const sw_text *text, uint64_t seed,
                                    sw_text_game **game, shapwise_error *error);
void sw_text_game_free(sw_text_game *game);

/* The name of the precision that scores its coalitions. */
const char *sw_text_game_precision(const sw_text_game *game);

/* How many coalitions to take at a time, for bounded memory. */
size_t sw_text_game_chunk(const sw_text_game *game);

/* Scoring in its two steps, for callers that look at the stand-ins. The first gives
 * stand_ins[count][n_players] in `arena`, with empty entries for the players present. */
shapwise_status sw_text_game_stand_ins(sw_text_game *game, const sw_coalitions *coalitions,
                                       const sw_work *work, sw_arena *arena,
                                       sw_stand_in **stand_ins, shapwise_error *error);
shapwise_status sw_text_game_score_with(sw_text_game *game, const sw_coalitions *coalitions,
                                        const sw_stand_in *stand_ins, const sw_work *work,
                                        double *raw, shapwise_error *error);

/* Fills raw[n_outputs] for the text as it stands. */
shapwise_status sw_text_game_predict(sw_text_game *game, const sw_work *work, double *raw,
                                     shapwise_error *error);

/* Adds the sequence for one mask[n_players]. `stand_ins` is [n_players], or NULL for none. */
void sw_text_assemble(const sw_text *text, const uint8_t *mask, const sw_stand_in *stand_ins,
                      bool keep_positions, sw_batch *batch);

/* The arithmetic that an average coalition takes: finding its stand-ins, and then all of it. */
double sw_text_stand_in_cost(const sw_text_rules *rules, const sw_text *text);
double sw_text_call_cost(const sw_text_rules *rules, const sw_text *text);

/* The first as a share of the second, for reporting progress. */
double sw_text_game_stand_in_share(const sw_text_game *game);

#endif
