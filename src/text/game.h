/* The game of one text under one baseline. It scores no token sequence twice. One thread uses it.
 *
 *     const sw_text_rules rules = {.classifier = classifier, .baseline = &sw_baseline_pad};
 *
 *     sw_text_read(classifier, row, SW_UNIT_WORD, &arena, &text, error);
 *     sw_text_game_open(&rules, &text, sw_text_seed(row, seed), &game, error);
 */
#ifndef SW_TEXT_GAME_H
#define SW_TEXT_GAME_H

#include "estimators/estimate.h"
#include "text/baselines/baseline.h"

/* What a text may cost by default: about a minute on two cores. Budgets count arithmetic, never the
 * clock, so that results repeat. */
#define SW_DEFAULT_ARITHMETIC 3.6e12

typedef struct {
    sw_game game;      /* for estimators */
    sw_scorer scorer;  /* always in f32 */
    sw_scorer reduced; /* in the classifier's own precision */
    bool reduces;      /* `reduced` scores all but none and all */
    sw_proposer proposer;
} sw_text_game;

/* `rules` and `text` must outlive the game, which must not move. Close it also after a failure.
 * SHAPWISE_INVALID, here or from scoring, condemns this text alone. */
shapwise_status sw_text_game_open(const sw_text_rules *rules, const sw_text *text, uint64_t seed,
                                  sw_text_game *game, shapwise_error *error);
void sw_text_game_close(sw_text_game *game);

/* How many coalitions to take at a time, for bounded memory. */
size_t sw_text_game_chunk(const sw_text_game *game);

/* Scores a chunk, for callers that look at its stand_ins[count][n_players]. Those live in `arena`,
 * and are empty for the players present. With a NULL `raw`, it only finds them. */
shapwise_status sw_text_game_play(sw_text_game *game, const sw_coalitions *coalitions,
                                  const sw_work *work, sw_arena *arena, sw_stand_in **stand_ins,
                                  double *raw, shapwise_error *error);

/* Adds the sequence for one mask[n_players]. `stand_ins` is [n_players], or NULL for none. */
void sw_text_assemble(const sw_text *text, const uint8_t *mask, const sw_stand_in *stand_ins,
                      bool keep_positions, sw_token_batch *batch);

/* The arithmetic that an average coalition takes: finding its stand-ins, and then all of it. */
double sw_text_stand_in_cost(const sw_text_rules *rules, const sw_text *text);
double sw_text_call_cost(const sw_text_rules *rules, const sw_text *text);

/* The first as a share of the second, for reporting progress. */
double sw_text_game_stand_in_share(const sw_text_game *game);

/* precision.c. Lets a new game use reduced precision, if the user asked for that, or else if
 * sampling will err more than rounding. Scores a few coalitions both ways, for the game's
 * `rounding`. Unless the user asked, a model that fails these checks stays in f32. So does every
 * diagnosis. */
shapwise_status sw_text_choose_precision(sw_text_game *game, const sw_request *request,
                                         shapwise_task task, shapwise_error *error);

/* The name of the precision that scores its coalitions. */
const char *sw_text_game_precision(const sw_text_game *game);

/* sides.c. Tells a new game of its two sides, if it has them. */
void sw_text_game_find_sides(sw_text_game *game);

/* probe.c. Scores each stand-in as a whole single text, for merits[count]: the entropy of its
 * classes or, given a prior[n_outputs], how near it comes to that. Requires a softmax. */
shapwise_status sw_probe(sw_text_game *game, const sw_stand_in *stand_ins, size_t count,
                         const double *prior, const sw_work *work, double *merits,
                         shapwise_error *error);

#endif
