/* Ranking words by their scores, and how far two rankings agree. */
#ifndef SW_TEXT_EVALUATE_RANKING_H
#define SW_TEXT_EVALUATE_RANKING_H

#include "base/memory.h"

/* How many of `count` words are the top `percent`: max(1, floor(percent * count / 100)). */
size_t sw_top_count(size_t percent, size_t count);

/* The words by signed score, highest first, and the earlier among equals. NULL if the arena fails.
 */
size_t *sw_rank_order(const double *scores, size_t count, sw_arena *arena);

/* A word shares the places `first` .. `first + count`, from 0, with those of equal score. */
typedef struct {
    size_t first, count;
} sw_rank;

/* Each word's rank. NULL if the arena fails. */
sw_rank *sw_ranks(const double *scores, size_t count, sw_arena *arena);

/* Spearman's rho, with mean ranks for ties. NaN if either ranking is all ties. */
double sw_spearman(const sw_rank *a, const sw_rank *b, size_t count);

/* The share of one ranking's `top` words that are among the other's, averaged over all ways of
 * breaking ties, so that word order decides nothing. NaN if `reference` is all ties. */
double sw_top_overlap(const sw_rank *ranks, const sw_rank *reference, size_t count, size_t top);

#endif
