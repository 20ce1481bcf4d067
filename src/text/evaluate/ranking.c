#include "text/evaluate/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    double score;
    size_t word;
} scored_word;

size_t sw_top_count(size_t percent, size_t count)
{
    return sw_max_size(1, percent * count / 100);
}

static int compare_words(const void *a, const void *b)
{
    const scored_word *first = a, *second = b;

    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return (first->word > second->word) - (first->word < second->word);
}

size_t *sw_rank_order(const double *scores, size_t count, sw_arena *arena)
{
    scored_word *words = sw_arena_alloc(arena, count, sizeof *words);
    size_t *order = sw_arena_alloc(arena, count, sizeof *order);

    if (!words || !order)
        return NULL;
    for (size_t i = 0; i < count; i++)
        words[i] = (scored_word){scores[i], i};
    qsort(words, count, sizeof *words, compare_words);
    for (size_t i = 0; i < count; i++)
        order[i] = words[i].word;
    return order;
}

sw_rank *sw_ranks(const double *scores, size_t count, sw_arena *arena)
{
    const size_t *order = sw_rank_order(scores, count, arena);
    sw_rank *ranks = order ? sw_arena_alloc(arena, count, sizeof *ranks) : NULL;

    for (size_t first = 0, end = 1; ranks && first < count; first = end++) {
        while (end < count && scores[order[end]] == scores[order[first]])
            end++;
        for (size_t place = first; place < end; place++)
            ranks[order[place]] = (sw_rank){first, end - first};
    }
    return ranks;
}

/* A word's mean rank, less the mean of all ranks. */
static double centred(sw_rank rank, size_t count)
{
    return (double)rank.first + ((double)rank.count - (double)count) / 2;
}

double sw_spearman(const sw_rank *a, const sw_rank *b, size_t count)
{
    double products = 0, a_squares = 0, b_squares = 0;

    for (size_t i = 0; i < count; i++) {
        const double x = centred(a[i], count), y = centred(b[i], count);

        products += x * y;
        a_squares += x * x;
        b_squares += y * y;
    }
    return a_squares > 0 && b_squares > 0 ? products / sqrt(a_squares * b_squares) : NAN;
}

static double chance_of_top(sw_rank rank, size_t top)
{
    return rank.first < top ? fmin(1, (double)(top - rank.first) / (double)rank.count) : 0;
}

double sw_top_overlap(const sw_rank *ranks, const sw_rank *reference, size_t count, size_t top)
{
    double shared = 0;

    if (count == 0 || reference[0].count == count)
        return NAN;
    for (size_t i = 0; i < count; i++)
        shared += chance_of_top(ranks[i], top) * chance_of_top(reference[i], top);
    return shared / (double)top;
}
