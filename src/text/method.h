/* The parts of the text method, in the order in which a row meets them: setup.c reads the options,
 * plan.c chooses the players and the budget, method.c plays, and records.c writes the outcome. */
#ifndef SW_TEXT_METHOD_H
#define SW_TEXT_METHOD_H

#include "text/audit.h"
#include "text/diagnosis/diagnosis.h"
#include "text/levels.h"
#include "text/model.h"
#include "text/tasks/task.h"

typedef struct {
    const shapwise_model *model;
    const shapwise_options *options;
    sw_text_rules rules;
    sw_scale scale;
    bool by_entropy; /* the reweighted walk takes the estimator's place */
    bool is_member;  /* of an ensemble, whose members must agree on the players */
    sw_terms terms;  /* of an audit */

    /* The start of each record's "method": all that rows share. */
    const shapwise_value *method;

    sw_arena arena;
    sw_shared_scorer probes;
    sw_language_model language_model;
} sw_text_setup;

/* Refuses options that do not go together, then loads what the baseline needs. */
shapwise_status sw_text_setup_create(const sw_setup *given, void **setup, shapwise_error *error);
void sw_text_setup_free(void *state);

typedef struct {
    sw_text text;
    const char *unit; /* "word", "token", "sentence", "span", "given" or "levels" */
    sw_levels levels;
    size_t n_words;    /* how many words gave way to longer players; else 0 */
    uint64_t calls;    /* the most that the game may make by default, in f32 */
    size_t fewest;     /* the calls a word below which words give way to longer players */
    size_t side_limit; /* where a pair's texts are read apart, the most tokens of each; else 0 */
} sw_text_plan;

/* Finds a question's players as the options "unit" and "budget" say, in `arena`. Close the plan's
 * levels afterwards, also on failure. */
shapwise_status sw_text_plan_make(const sw_text_setup *setup, shapwise_task task,
                                  const sw_question *question, const sw_work *work, sw_arena *arena,
                                  sw_text_plan *plan, shapwise_error *error);

/* Adds a record with the text's players and their marks, and with where it was cut or coarsened.
 * NULL if memory ran out. After it and the following, check `results->arena.failed`. */
shapwise_record *sw_text_record_add(const sw_text_plan *plan, shapwise_record_kind kind,
                                    shapwise_results *results);

/* Adds the sections and, unless it is NULL, the same target's estimate in `log_odds`. */
void sw_text_record_add_levels(const sw_text_plan *plan, const sw_target_estimate *own,
                               const sw_target_estimate *log_odds, shapwise_results *results,
                               shapwise_record *record);

/* Says that the values are a ranking score, and puts the `plain` ones in `feature_details`. */
void sw_text_record_mark_reweighted(const sw_series *plain, shapwise_results *results,
                                    shapwise_record *record);

/* A word's value is its own bias; its `feature_details` hold "importance" and "replacements". */
void sw_diagnosis_to_record(const sw_diagnosis *diagnosis, const sw_classifier *classifier,
                            size_t target, shapwise_results *results, shapwise_record *record);

#endif
