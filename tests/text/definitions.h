/* Brute force, straight from the definitions. A set of players is a number's bits, and a game is
 * an array of its sets' worths. Nothing here uses the text game or an estimator. */
#ifndef TESTS_TEXT_DEFINITIONS_H
#define TESTS_TEXT_DEFINITIONS_H

#include "text/baselines/baseline.h"
#include "text/text_runs.h"

enum { MOST_WORDS = 10, MOST_SETS = 1 << MOST_WORDS, MOST_OUTPUTS = 4, MOST_FILLS = 256 };

/* A text as its words; those from `pair_at` on, unless that is 0, are its pair. */
typedef struct {
    size_t count, pair_at;
    const char *words[MOST_WORDS];
} word_list;

/* The words, joined by spaces, with a tab before the pair. NULL words are left out. The string
 * lasts until the next call. */
const char *spelled(const word_list *text);

/* `text` with the words of `others` outside `set`. */
word_list mixed(const word_list *text, const word_list *others, unsigned set);

/* Fills p[n_outputs] with the model's prediction for a string, in which a tab begins the pair. */
void predict_string(const shapwise_model *model, const char *text, double *p);

/* The probability of `output` when only the words of `set` can be attended to. */
double padded_worth(const shapwise_model *model, const word_list *text, unsigned set,
                    size_t output);

double normalised_entropy(const double *p, size_t n_outputs);

/* One way to fill a set's absent words, for a single text and a WordPiece model. */
typedef struct {
    double chance;
    size_t ranks[MOST_WORDS]; /* the rank that all of a word's tokens have, or SIZE_MAX */
    double whole[MOST_OUTPUTS], alone[MOST_WORDS][MOST_OUTPUTS]; /* probabilities */
} language_fill;

/* Lists all fills from each masked token's top k, and returns how many there are. */
size_t list_fills(const shapwise_model *model, const sw_language_model *language_model,
                  const word_list *text, unsigned set, size_t k, language_fill fills[MOST_FILLS]);
sw_language_model *load_tiny_language_model(const char *name, const shapwise_model *model,
                                            sw_arena *arena);

/* The mean over orders of with[S + i] - without[S], where S is the set before i. */
double mean_marginal(size_t n, size_t i, const double *with, const double *without);
double shapley_interaction(size_t n, size_t i, size_t j, const double *v);
double asymmetric_interaction(size_t n, size_t from, size_t to, const double *g);
double directional_bias(size_t n, size_t i, const double *g);

/* The record's values, base and prediction are those of the game `v`. */
void assert_explains(const shapwise_record *record, size_t n, const double *v);

/* Each value is within 4.5 of its own standard errors of `exact`, and those are below `most_se`. */
void assert_estimates(const shapwise_record *record, size_t n, const double *exact, double most_se);

#endif
