/* A long text on two levels. Its sections are its sentences, or runs of them. Its game is played by
 * the words of the sentences that matter most, and by what remains of each section; a section's
 * value is the sum of its players'.
 *
 * A probe of fixed coalitions finds those sentences. It draws nothing, so the game is settled
 * before any sampling, and the choice cannot bias an estimate or its interval. */
#ifndef SW_TEXT_LEVELS_H
#define SW_TEXT_LEVELS_H

#include "text/game.h"
#include "text/tasks/task.h"

typedef struct {
    size_t first, count; /* its players */
    const char *unit;
} sw_section;

/* Start from `{0}`, which is a text without levels. Close it also after a failure. */
typedef struct {
    size_t n_sections;
    sw_section *sections;

    uint64_t calls;   /* the probe's */
    sw_scorer scorer; /* what the probe learnt, in f32 */
} sw_levels;

/* Replaces the text's words by at most `most` players, for the question's targets. The probe makes
 * at most `most_calls`. All lives in `arena`. */
shapwise_status sw_levels_open(const sw_question *question, size_t most, uint64_t most_calls,
                               const sw_work *work, sw_arena *arena, sw_text *text,
                               sw_levels *levels, shapwise_error *error);
void sw_levels_close(sw_levels *levels);

/* Makes the game of those players use what the probe learnt, and favour small coalitions. */
void sw_levels_prepare(sw_levels *levels, sw_text_game *game);

/* The log-odds that come beside a probability's values, with their errors corrected for a sample
 * that was not drawn for them. Check the arena. */
sw_series sw_levels_widen(const sw_players *players, const sw_series *log_odds, sw_arena *arena);

/* The sections' sums of `players`, with their errors. Check the arena. */
sw_series sw_levels_sum(const sw_levels *levels, const sw_series *players, sw_arena *arena);

#endif
