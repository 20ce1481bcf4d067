/* All the metrics of one text: for each kind of removal, share of top words, and entry. The
 * entries are the sets of explanations, then the random floor, then any greedy ceiling. */
#ifndef SW_TEXT_EVALUATE_TRIAL_H
#define SW_TEXT_EVALUATE_TRIAL_H

#include "core/signature.h"
#include "text/baselines/baseline.h"
#include "text/evaluate/catalog.h"

typedef struct {
    const sw_classifier *classifier; /* one that does not round */
    const sw_signature *signature;
    size_t n_sets, n_removals, n_tops; /* each at least 1 */
    const sw_catalog *sets;
    const sw_text_rules *removals;
    const size_t *percents;
    const sw_catalog *reference; /* or NULL */
    size_t samples;              /* the donors of a random removal */
    uint64_t seed;
    bool ceiling;
    const char *const *warnings; /* [n_sets]: a note on each set, or NULL */
} sw_trial_plan;

typedef enum {
    SW_LOG_ODDS,
    SW_COMPREHENSIVENESS,
    SW_SUFFICIENCY,
    SW_SPEARMAN, /* from here on, they need a reference */
    SW_OVERLAP,
    SW_N_METRICS
} sw_metric;

enum { SW_FLOOR, SW_CEILING, SW_N_YARDSTICKS }; /* counted from `n_sets` */

typedef struct {
    size_t n_words;
    double metrics[SW_N_METRICS]; /* NaN where undefined */
} sw_trial_line;

typedef struct {
    size_t output;
    sw_trial_line *lines; /* [n_removals][n_tops][n_entries]; NULL if a set has no word to rank */
} sw_trial;

static inline size_t sw_trial_entries(const sw_trial_plan *plan)
{
    return plan->n_sets + SW_CEILING + plan->ceiling;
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

#endif
