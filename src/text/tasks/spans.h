/* What the tasks share whose outputs are about a span of the row: entities and answers. */
#ifndef SW_TEXT_TASKS_SPANS_H
#define SW_TEXT_TASKS_SPANS_H

#include "text/players.h"
#include "text/scorer.h"
#include "text/tasks/task.h"

/* Neighbouring tokens of one text. */
typedef struct {
    size_t first, end;
} sw_token_run;

typedef struct {
    size_t count;
    sw_token_run *items;
} sw_token_runs;

/* Finds the span that the row names, or else the `option`, in the text of that side. A span that is
 * named by its text may stand in several places. With none named, there are no runs. */
shapwise_status sw_spans_find(const sw_question *question, const char *option, uint8_t side,
                              sw_arena *arena, sw_token_runs *runs, shapwise_error *error);

/* Where a run stands in its text, without white space at its ends. */
sw_text_span sw_span_of_run(const sw_question *question, sw_token_run run);

/* Holds the runs' tokens, and the rest of the words that they touch. */
shapwise_status sw_spans_hold(sw_question *question, const sw_token_runs *runs, sw_arena *arena,
                              shapwise_error *error);

/* Gives logits[n_tokens][n_outputs] of the whole row, in f32 and in `arena`. */
shapwise_status sw_spans_score_tokens(const sw_question *question, const sw_work *work,
                                      sw_arena *arena, double **logits, shapwise_error *error);

/* Turns the logits of a sequence's marked tokens into its raw scores. */
typedef void (*sw_span_scoring)(const sw_classifier *self, const sw_encoder_token *tokens,
                                size_t count, const double *logits, double *raw);

/* The `score` of a wrapper. */
shapwise_status sw_spans_score(const sw_classifier *self, sw_span_scoring scoring,
                               const sw_sequences *sequences, const sw_work *work, double *raw,
                               shapwise_error *error);

/* Gives the question a classifier of its own, around the one that scores tokens. Check the arena.
 */
void sw_spans_pose(sw_question *question, const void *state, size_t n_outputs, sw_arena *arena);

/* log(yes / no), which stays finite where either is 0. */
double sw_log_odds_of(double yes, double no);

#endif
