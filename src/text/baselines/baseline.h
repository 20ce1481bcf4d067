/* A baseline says what stands in for an absent player. baseline.c lists them. */
#ifndef SW_TEXT_BASELINES_BASELINE_H
#define SW_TEXT_BASELINES_BASELINE_H

#include <stdatomic.h>

#include "base/hash.h"
#include "core/game.h"
#include "text/players.h"
#include "text/scorer.h"

typedef struct sw_baseline sw_baseline;

/* The tokens that take a player's place; none, if it is simply left out. */
typedef struct {
    const int32_t *ids;
    size_t count;
} sw_stand_in;

/* A corpus's texts, tokenised once. */
typedef struct {
    const int32_t *ids;
    const uint32_t *word_starts; /* [n_words + 1], in `ids` */
    size_t n_words;              /* at least 1 */

    /* The first word as it reads after another text: some tokenizers mark the space before it. */
    sw_stand_in opening;
} sw_donor;

typedef struct {
    size_t count;
    sw_donor *items; /* in the corpus's order, without its blank texts */
} sw_donors;

typedef struct {
    /* "rows", and the "hash" of a line for each: its text, then a tab and its pair. */
    const shapwise_value *identity;

    /* For each side of a pair. Without second texts, the first texts serve both. */
    sw_donors sides[2];
} sw_corpus;

/* `rows` are all good. Fails if none has a word. The corpus lives in `arena`. */
shapwise_status sw_corpus_read(const sw_classifier *classifier, const shapwise_rows *rows,
                               const sw_work *work, sw_arena *arena, const sw_corpus **corpus,
                               shapwise_error *error);

/* Adds the rows' mean probabilities to prior[n_outputs]; of many, it takes evenly spaced ones.
 */
shapwise_status sw_corpus_prior(const sw_classifier *classifier, const shapwise_rows *corpus,
                                const sw_work *work, double *prior, shapwise_error *error);

/* A masked language model that proposes tokens for a classifier. */
typedef struct {
    const char *name, *id;
    sw_encoder *encoder;
    size_t n_excluded;
    uint32_t *excluded; /* the special tokens, which it never proposes */
} sw_language_model;

/* The hub name of the base model that should share the classifier's vocabulary, or NULL. */
const char *sw_language_model_default(const sw_classifier *classifier);

/* pretrained.c. Refuses a checkpoint whose vocabulary is not the classifier's. Free the `encoder`
 * of the zeroed `model` afterwards, also on failure; the rest lives in `arena`. */
shapwise_status sw_language_model_load(const char *name, const sw_classifier *classifier,
                                       const sw_work *work, sw_arena *arena,
                                       sw_language_model *model, shapwise_error *error);

/* Remembers from text to text, for a classifier whose scores are the same bits whenever they are
 * asked for. Threads may share it: one that finds it busy does without. */
typedef struct {
    atomic_bool busy;
    sw_scorer scorer;
} sw_shared_scorer;

/* All that defines a text's game, besides the text. Zero what the baseline does not need. None
 * of it changes once made, so threads may share it. */
typedef struct {
    const sw_classifier *classifier;
    const sw_baseline *baseline;
    const sw_corpus *corpus;
    const sw_language_model *language_model;
    size_t n_candidates; /* the donors to choose among, or the language model's top k */
    bool chooses;        /* it takes the candidate of highest entropy, or the one nearest `prior` */
    const double *prior; /* NULL, or [n_outputs] probabilities */
    sw_shared_scorer *probes; /* in f32, for stand-ins alone; it changes no result */
} sw_text_rules;

/* A baseline at work on one text. */
typedef struct {
    const sw_text_rules *rules;
    const sw_text *text;
    uint64_t seed;
    sw_arena arena;

    /* The baseline's `open` may change these. */
    void *state;        /* in `arena` */
    sw_memo memo;       /* freed with the game */
    uint64_t n_draws;   /* as for a game; at first 0 */
    size_t n_proposals; /* for each absent player; at first 1, and more only to choose among */
} sw_proposer;

/* Either function may be NULL. */
struct sw_baseline {
    const char *name;
    bool keeps_positions; /* an absent player leaves a gap; only without stand-ins */
    bool needs_mask, needs_corpus, needs_language_model;

    shapwise_status (*open)(sw_proposer *proposer, shapwise_error *error);

    /* Fills the absent players' entries of proposals[count][n_players][n_proposals], with ids that
     * last as long as `arena`. Without it, absent players are left out. */
    shapwise_status (*propose)(sw_proposer *proposer, const sw_coalitions *coalitions,
                               const sw_work *work, sw_arena *arena, sw_stand_in *proposals,
                               shapwise_error *error);
};

extern const sw_baseline sw_baseline_pad, sw_baseline_delete, sw_baseline_mask, sw_baseline_random,
    sw_baseline_conditional;

/* Lists the names, ending with NULL. */
const char *sw_baseline_choice(size_t number);

/* The default: pad, if the classifier can hide tokens, and otherwise delete. */
const sw_baseline *sw_baseline_usual(const sw_classifier *classifier);

/* Finds a baseline that the classifier allows; for a NULL name, the default. */
shapwise_status sw_baseline_find(const char *name, const sw_classifier *classifier,
                                 const sw_baseline **baseline, shapwise_error *error);

/* Whether the baseline draws its stand-ins, so that there is something to sample or to choose. */
static inline bool sw_baseline_draws(const sw_baseline *baseline)
{
    return baseline->needs_corpus || baseline->needs_language_model;
}

#endif
