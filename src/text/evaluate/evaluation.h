/* Evaluating sets of explanations on the texts that all of them explain, each text once:
 * setup.c makes the plan, trial.c measures a text, and evaluation.c adds up the texts. */
#ifndef SW_TEXT_EVALUATE_EVALUATION_H
#define SW_TEXT_EVALUATE_EVALUATION_H

#include "core/method.h"
#include "text/baselines/baseline.h"
#include "text/evaluate/metrics.h"
#include "text/evaluate/ratings.h"

typedef struct {
    const shapwise_model *model;
    const sw_classifier *classifier; /* in f32 */
    const sw_signature *signature;
    const shapwise_options *options;
    size_t n_sets, n_removals, n_tops; /* each at least 1 */
    const sw_catalog *sets;
    const sw_text_rules *removals;
    const size_t *percents;
    const sw_catalog *reference;  /* or NULL */
    const sw_corpus *corpus;      /* NULL, or the donors of a random removal, */
    size_t samples;               /* and how many it takes */
    const shapwise_value *method; /* for every record */
} sw_trial_plan;

enum { SW_FLOOR, SW_CEILING, SW_N_YARDSTICKS }; /* counted from `n_sets` */

/* All the metrics of one text: for each kind of removal, share of top words, and entry. The
 * entries are the sets of explanations, then the random floor, then any greedy ceiling. */
typedef struct {
    size_t output;
    sw_metrics *lines; /* [n_removals][n_tops][n_entries]; NULL if a set has no word to rank */
} sw_trial;

static inline size_t sw_trial_entries(const sw_trial_plan *plan)
{
    return plan->n_sets + SW_CEILING + plan->options->ceiling;
}

static inline size_t sw_trial_lines(const sw_trial_plan *plan)
{
    return plan->n_removals * plan->n_tops * sw_trial_entries(plan);
}

/* `record` gives the text, which every set must explain. The output is the predicted one if the
 * first set explains that, and otherwise the first that it does. SHAPWISE_INVALID condemns this
 * text alone. */
shapwise_status sw_trial_run(const sw_trial_plan *plan, const shapwise_record *record,
                             const sw_work *work, sw_arena *arena, sw_trial *trial,
                             shapwise_error *error);

/* Adds an error record for each bad line of a set and each text that cannot be evaluated, and the
 * evaluation records. Fails if no text is left, or if the reference has a bad line or shares no
 * text. Check the results' arena afterwards. */
shapwise_status sw_trials_run(const sw_trial_plan *plan, sw_arena *arena, shapwise_results *results,
                              shapwise_error *error);

/* The same, with the plan that the options ask for. `ratings` is NULL, or the reference's lines. */
shapwise_status sw_evaluate(const sw_setup *setup, const shapwise_results *const *sets,
                            const char *const *names, size_t n_sets,
                            const shapwise_results *ratings, shapwise_results *results,
                            shapwise_error *error);

#endif
