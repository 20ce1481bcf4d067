/* Games for the estimators' tests, and their indices straight from the definitions. */
#ifndef TESTS_ESTIMATORS_GAMES_H
#define TESTS_ESTIMATORS_GAMES_H

#include "estimators/estimate.h"

/* A game of at most 20 players, as a table. Bit i of a coalition is player i. It must not move. */
typedef struct {
    sw_game game;
    double *raw; /* [draw][coalition][output] */
    uint64_t calls;
    uint64_t *uses; /* by draw: the calls that it got */
} table_game;

/* All scores are 0. */
void table_game_open(table_game *table, size_t n_players, size_t n_outputs, uint64_t n_draws,
                     sw_link link);

/* A small random network with a softmax over three classes. A draw is a background row. */
void network_game_open(table_game *table, size_t n_players, uint64_t n_draws, uint64_t seed);

/* A game of tests/fixtures/games, such as "sst2-01". */
void recorded_game_open(table_game *table, const char *name);
void table_game_free(table_game *table);

/* The output of highest score for the full coalition. */
size_t table_game_top(const table_game *table);

/* worths[coalition]: the mean over draws or, for log-probabilities, its logarithm. Free it. */
double *table_game_worths(const table_game *table, sw_scale scale, size_t output);

double brute_shapley(const double *worths, size_t n, size_t player);
double brute_interaction(const double *worths, size_t n, size_t i, size_t j);
double brute_asymmetric(const double *worths, size_t n, size_t from, size_t to);
double brute_influence(const double *worths, size_t n, size_t player);

/* For a game's `costs`: a word's worth of work for each player present, and two more. */
enum { MOST_COSTED_PLAYERS = 100 };
const double *costs_by_words(void);

/* A request for the top output's probability, with 95% intervals, on one thread. */
sw_request test_request(const char *estimator, uint64_t budget, uint64_t seed);

/* How well many estimates did. Start from `{0}`. */
typedef struct {
    double runs, errors, values, covered, largest_covered, calls;
} scorecard;

void scorecard_add(scorecard *card, const sw_series *series, const double *truth, size_t count,
                   uint64_t calls);

/* The mean L2 error over the truth's norm; the share of all values, and of each run's largest in
 * size, that the intervals cover. */
double scorecard_error(const scorecard *card);
double scorecard_coverage(const scorecard *card);
double scorecard_largest_coverage(const scorecard *card);
void scorecard_print(const scorecard *card, const char *label);

#endif
