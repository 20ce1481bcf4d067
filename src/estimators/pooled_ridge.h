/* Kernel ridge regression on coalitions of words, shaped after a model that pools them.
 *
 * A coalition is a vector with an entry for each word, one for each two neighbours, and a constant.
 * The kernel is a power series in the cosine of two such vectors, so a word moves a small coalition
 * further than a large one. */
#ifndef SW_ESTIMATORS_POOLED_RIDGE_H
#define SW_ESTIMATORS_POOLED_RIDGE_H

#include "base/memory.h"
#include "base/pool.h"

typedef struct {
    size_t n_players, count;
    size_t stride; /* `count`, padded to whole vectors */

    /* [2 * n_players]: the entries' squares. Player i's is at 2i + 1, its link to the one before at
     * 2i, and the constant at 0. */
    double *squares;
    float *steps; /* [2 * n_players][stride]: what an entry adds to the product with each fitted */
    float *coefficients; /* [stride] */
    double mean;
    double *left_out; /* [count]: what a fit without the coalition predicts for it */
} sw_pooled_ridge;

/* Fits targets[count] at masks[count][n_players], in 2/3 count^3 steps. The mean of `relevance`
 * is 1. */
shapwise_status sw_pooled_ridge_fit(const uint8_t *masks, const double *targets, size_t count,
                                    size_t n_players, const double *relevance, const sw_work *work,
                                    sw_arena *arena, sw_pooled_ridge *model, shapwise_error *error);

/* A coalition that changes one player at a time, each in `count` steps. */
typedef struct {
    const sw_pooled_ridge *model;
    uint8_t *mask;
    float *products; /* [stride] */
    double square;   /* of its length */
} sw_pooled_point;

/* Check the arena, then call sw_pooled_point_clear. */
sw_pooled_point sw_pooled_point_open(const sw_pooled_ridge *model, sw_arena *arena);
void sw_pooled_point_clear(sw_pooled_point *point);
void sw_pooled_point_flip(sw_pooled_point *point, size_t player);
void sw_pooled_point_set(sw_pooled_point *point, const uint8_t *mask);
double sw_pooled_point_predict(const sw_pooled_point *point);

#endif
