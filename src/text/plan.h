/* How much work a text gets, and what its players are. Budgets count arithmetic, never the clock,
 * so that results repeat. */
#ifndef SW_TEXT_PLAN_H
#define SW_TEXT_PLAN_H

#include "core/options.h"
#include "text/baselines/baseline.h"

/* About a minute on two cores. */
#define SW_DEFAULT_ARITHMETIC 3.6e12

typedef struct {
    shapwise_task task;
    sw_text text;
    const char *unit;    /* "word", "token", "sentence", "span" or "given" */
    size_t n_words;      /* how many words gave way to longer players; else 0 */
    uint64_t affordable; /* the calls that the default arithmetic pays for */
} sw_text_plan;

/* Reads a good row as the options "unit" and "budget" say, into `arena`. */
shapwise_status sw_text_plan_make(const sw_text_rules *rules, const shapwise_options *options,
                                  shapwise_task task, const sw_row *row, sw_arena *arena,
                                  sw_text_plan *plan, shapwise_error *error);

/* The calls a word below which words give way to longer players. */
size_t sw_text_fewest_calls(shapwise_task task);

#endif
