/* A game scores coalitions, and knows nothing of estimators. */
#ifndef SW_CORE_GAME_H
#define SW_CORE_GAME_H

#include "base/pool.h"
#include "core/scale.h"

#define SW_ENDLESS_DRAWS UINT64_MAX

typedef struct {
    size_t count;
    const uint8_t *masks;  /* [count][n_players]; 1 is a player who is present */
    const uint64_t *draws; /* [count], each below n_draws; NULL for a deterministic game */
} sw_coalitions;

/* A game may score in reduced precision, except for none and all. Zero if it never tried to. */
typedef struct {
    uint64_t calls;  /* spent on checks, out of the budget */
    size_t n_checks; /* 0 if it does not round */
    const double
        *errors; /* [n_checks][n_outputs]: some coalitions' raw scores, less the true ones */
} sw_rounding;

/* Each walk adds all players, one by one, with one draw. */
typedef struct {
    size_t count;
    const size_t *ranks;   /* [count][n_players]: each player's place in the order */
    const uint64_t *draws; /* [count]; all 0 for a deterministic game */
} sw_game_walks;

/* A deterministic game of one output and no link, whose first `n_first` players and the others act
 * only through a vector each. Embedding is dear, and joining cheap. Zero for any other game. */
typedef struct {
    size_t n_first, width;

    /* Fills vectors[count][width] for masks[count][the side's players], which open with none and
     * all. One thread calls it. */
    shapwise_status (*embed)(void *context, size_t side, const uint8_t *masks, size_t count,
                             const sw_work *work, double *vectors, shapwise_error *error);

    /* The score. Any thread may call it. */
    double (*join)(const void *context, const double *first, const double *second);
} sw_sides;

typedef struct {
    size_t n_players, n_outputs;
    sw_link link;

    /* A draw picks a donor text, a fill or a background row. A coalition's worth is the mean, over
     * equally likely draws, of its score on the scale explained. 0 for a deterministic game;
     * SW_ENDLESS_DRAWS if every number is a fresh draw. The full coalition ignores its draw. */
    uint64_t n_draws;

    /* NULL, or [n_draws], with a mean of 1: each draw's weight in that mean. */
    const double *draw_weights;

    /* Fills raw[count][n_outputs]. A coalition and draw always get the same scores, whatever else
     * is in the batch. Any count will do; large batches are the fastest. One thread calls it. */
    shapwise_status (*score)(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error);
    void *context;

    /* NULL, or a faster way to the scores along walks, from the empty coalition to the full one:
     * raw[count][n_players + 1][n_outputs]. */
    shapwise_status (*walk)(void *context, const sw_game_walks *walks, double *raw,
                            shapwise_error *error);

    /* For the parts of a text, and otherwise NULL: what a call costs, in any unit, by size
     * [n_players + 1]. It never falls with size. */
    const double *costs;
    sw_rounding rounding;
    sw_sides sides;
} sw_game;

#endif
