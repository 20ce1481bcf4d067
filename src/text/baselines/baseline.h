/* A baseline says what stands in for an absent player. baseline.c lists them. */
#ifndef SW_TEXT_BASELINES_BASELINE_H
#define SW_TEXT_BASELINES_BASELINE_H

#include "core/game.h"
#include "text/corpus.h"
#include "text/language_model.h"
#include "text/scorer.h"

typedef struct sw_baseline sw_baseline;

typedef enum {
    SW_CHOOSE_ANY,    /* as the baseline draws them */
    SW_CHOOSE_GREEDY, /* the candidate of highest entropy */
    SW_CHOOSE_PRIOR   /* the candidate whose prediction is nearest `prior` */
} sw_choice;

/* All that defines a text's game, besides the text. Zero what the baseline does not need. */
typedef struct {
    const sw_classifier *classifier;
    const sw_baseline *baseline;
    const sw_corpus *corpus;
    const sw_language_model *language_model;
    size_t n_candidates; /* the donors to choose among, or the language model's top k */
    sw_choice choice;
    const double *prior;      /* [n_outputs] probabilities */
    sw_shared_scorer *probes; /* in f32, for stand-ins alone; it changes no result */
} sw_text_rules;

/* A baseline at work on one text. */
typedef struct {
    const sw_text_rules *rules;
    const sw_text *text;
    uint64_t seed;
    sw_arena arena;

    /* The baseline's `open` may change these. */
    void *state;
    uint64_t n_draws;   /* as for a game; at first 0 */
    size_t n_proposals; /* for each absent player; at first 1, and more only to choose among */
} sw_proposer;

/* Any function may be NULL. */
struct sw_baseline {
    const char *name;
    bool keeps_positions; /* an absent player leaves a gap; only without stand-ins */
    bool needs_corpus, needs_language_model;

    /* What a classifier lacks for this baseline, or NULL if it is fit. */
    const char *(*lack)(const sw_classifier *classifier);

    shapwise_status (*open)(sw_proposer *proposer, shapwise_error *error);

    /* Fills the absent players' entries of proposals[count][n_players][n_proposals], with ids that
     * last as long as `arena`. Without it, absent players are left out. */
    shapwise_status (*propose)(sw_proposer *proposer, const sw_coalitions *coalitions,
                               const sw_work *work, sw_arena *arena, sw_stand_in *proposals,
                               shapwise_error *error);

    /* Called whether or not `open` succeeded. */
    void (*close)(sw_proposer *proposer);
};

extern const sw_baseline sw_baseline_pad, sw_baseline_delete, sw_baseline_mask, sw_baseline_random,
    sw_baseline_conditional;

/* Lists the names, ending with NULL. */
const char *sw_baseline_choice(size_t number);

/* Finds a baseline that the classifier allows; for a NULL name, its default. */
shapwise_status sw_baseline_find(const char *name, const sw_classifier *classifier,
                                 const sw_baseline **baseline, shapwise_error *error);

/* Whether the baseline draws its stand-ins, so that there is something to sample or to choose. */
static inline bool sw_baseline_draws(const sw_baseline *baseline)
{
    return baseline->needs_corpus || baseline->needs_language_model;
}

#endif
