/* Path-dependent values of one tree, for every vector width.
 *
 * Let each player be present with probability t. A Shapley value is the integral over t of the
 * expected prediction's derivative in that player's t (Owen, "Multilinear Extensions of Games",
 * 1972). The integrand is a polynomial, so Gauss-Legendre points give it exactly.
 *
 * This form of the walk is ours. At a split, with r the share of side 0, a row has the *pull*
 * e = 1 - r if it takes side 0, -r if it takes side 1, and 0 if it has already failed a test of
 * the same player. Side 0 is then reached with probability p = r + e t / u. Going down, the
 * *reach* C is divided as p C and (1 - p) C. Coming up, the *worth* is B = B1 + p (B0 - B1), and
 * the split's player gains C (B0 - B1) dp/dt, where dp/dt = e z / u^2. Nothing is divided, and
 * every factor is a probability, so depth does no harm. A split's worth overwrites its reach. */
#ifndef SW_KERNELS_TREES_QUADRATURE_H
#define SW_KERNELS_TREES_QUADRATURE_H

#include "kernels/trees/splits.h"

#if SW_BUILD_X86
#include <xmmintrin.h>
#endif

typedef vec_u line[VECTORS]; /* one number for each row of a block */

/* `width` and `pairs` are constants wherever a walk is inlined. */
typedef struct {
    sw_integral in;
    size_t frame_lines;
    size_t width; /* the vectors of a line that hold rows */
    bool pairs;
} walk;

/* Each level's frame holds the pull; a reach or worth for each side; and, for pairs only, the
 * split's gain at each point, and the slopes of the edge below it. Level 0 is above the root. */
SW_INLINE line *pull_at(const walk *w, size_t level)
{
    return (line *)w->in.frames + level * w->frame_lines;
}

SW_INLINE line *side_at(const walk *w, size_t level, size_t side)
{
    return pull_at(w, level) + 1 + side * w->in.n_points;
}

SW_INLINE line *gains_at(const walk *w, size_t level)
{
    return side_at(w, level, 2);
}

SW_INLINE float *slopes_at(const walk *w, size_t level)
{
    return (float *)side_at(w, level, 3);
}

/* The path holds the split of each level, and then the last split so far on each place. */
SW_INLINE const sw_split **split_at(const walk *w, size_t level)
{
    return &w->in.path[2 * level];
}

SW_INLINE const sw_split **last_at(const walk *w, size_t place)
{
    return &w->in.path[2 * place + 1];
}

SW_INLINE const float *factors_of(const walk *w, const sw_split *split)
{
    return w->in.factors + (size_t)(split - w->in.splits) * 2 * w->in.n_points;
}

SW_INLINE const float *leaves_of(const walk *w, const sw_split *split)
{
    return w->in.leaves + (size_t)(split - w->in.splits) * 2;
}

/* Shares are never 0, so a pull's sign tells which side a row took. */
SW_INLINE vec_bits_u took_side(vec_u pull, uint32_t side)
{
    return (vec_bits_u)((vec_words_u)pull ^ (side << 31)) > 0;
}

SW_INLINE void find_pull(const walk *w, const sw_split *split, line pull)
{
    const float pulls[2] = {split->shares[1], -split->shares[0]};
    const vec_u if_right = vec_of(pulls[split->right_side]);
    const vec_u if_left = vec_of(pulls[!split->right_side]);
    const vec_u *earlier = *pull_at(w, split->earlier);
    vec_bits_u right[VECTORS];

    test_keys(split, w->in.sets, w->in.keys + (size_t)split->column * BLOCK, w->width, right);
    for (size_t v = 0; v < w->width; v++)
        pull[v] = (vec_u)((vec_bits_u)vec_choose(right[v], if_right, if_left) &
                          took_side(earlier[v], split->earlier_side));
}

/* A pair gains the split's gain times the other player's slope: the derivative of log C in its t.
 * That is (1 - z) / u for a row that passes its tests, and -1 / (1 - t) for any other. */
static void note_slopes(const walk *w, const sw_split *split)
{
    const sw_split *parent = *split_at(w, split->level - 1);
    const float passing = parent->passing * parent->shares[split->side];
    float *slopes = slopes_at(w, parent->level);

    *last_at(w, parent->place) = parent;
    for (size_t q = 0; q < w->in.n_points; q++)
        slopes[q] = (1 - passing) / (passing + w->in.points[q] * (1 - passing));
}

SW_INLINE void weigh_gains(const walk *w, const sw_split *split, const float *slopes, line sum)
{
    line *gains = gains_at(w, split->level);

    for (size_t v = 0; v < w->width; v++)
        sum[v] = vec_of(0);
    for (size_t q = 0; q < w->in.n_points; q++)
        for (size_t v = 0; v < w->width; v++)
            sum[v] = vec_fma(gains[q][v], vec_of(slopes[q]), sum[v]);
}

SW_INLINE void add_pairs(const walk *w, const sw_split *split, const line factor)
{
    line failed, passed;

    weigh_gains(w, split, slopes_at(w, 0), failed);
    if (split->earlier)
        *last_at(w, split->place) = *split_at(w, split->earlier);
    for (size_t place = 0; place < split->n_above; place++) {
        if (place == split->place)
            continue;

        const sw_split *other = *last_at(w, place);
        const vec_u *pull = *pull_at(w, other->level);
        const uint32_t side = (*split_at(w, other->level + 1))->side;
        vec_u *sums = ((line *)w->in.sums)[sw_pair_term(w->in.n_slots, split->slot, other->slot)];

        weigh_gains(w, split, slopes_at(w, other->level), passed);
        for (size_t v = 0; v < w->width; v++)
            sums[v] = vec_fma(vec_choose(took_side(pull[v], side), passed[v], failed[v]), factor[v],
                              sums[v]);
    }
}

SW_INLINE void credit(const walk *w, const sw_split *split, const line gain, const line factor)
{
    vec_u *sums = ((line *)w->in.sums)[split->slot];

    for (size_t v = 0; v < w->width; v++)
        sums[v] = vec_fma(gain[v], factor[v], sums[v]);
    if (w->pairs)
        add_pairs(w, split, factor);
}

SW_INLINE void go_down(const walk *w, const sw_split *split, const line pull, bool both_sides)
{
    const float *factors = factors_of(w, split);
    const vec_u share = vec_of(split->shares[0]);
    line *reach = side_at(w, split->level - 1, split->side);
    line *first = side_at(w, split->level, 0), *second = side_at(w, split->level, 1);

    for (size_t q = 0; q < w->in.n_points; q++) {
        const vec_u presence = vec_of(factors[2 * q]);

        for (size_t v = 0; v < w->width; v++) {
            const vec_u whole = reach[q][v], part = whole * vec_fma(pull[v], presence, share);

            first[q][v] = part;
            if (both_sides)
                second[q][v] = whole - part;
        }
    }
}

SW_INLINE void come_up(const walk *w, const sw_split *split, bool both_sides)
{
    const float *factors = factors_of(w, split);
    const vec_u share = vec_of(split->shares[0]), leaf = vec_of(leaves_of(w, split)[1]);
    line *own = side_at(w, split->level - 1, split->side), *gains = gains_at(w, split->level);
    line *first = side_at(w, split->level, 0), *second = side_at(w, split->level, 1);
    line pull, gain = {{0}};

    for (size_t v = 0; v < w->width; v++)
        pull[v] = (*pull_at(w, split->level))[v];
    for (size_t q = 0; q < w->in.n_points; q++) {
        const vec_u presence = vec_of(factors[2 * q]), weight = vec_of(factors[2 * q + 1]);

        for (size_t v = 0; v < w->width; v++) {
            const vec_u other = both_sides ? second[q][v] : leaf;
            const vec_u step = first[q][v] - other, stake = own[q][v] * step;

            gain[v] = vec_fma(stake, weight, gain[v]);
            if (w->pairs)
                gains[q][v] = stake * weight;
            own[q][v] = vec_fma(vec_fma(pull[v], presence, share), step, other);
        }
    }
    credit(w, split, gain, pull);
}

/* Both steps at once for a split of two leaves, where B0 - B1 is a constant. */
SW_INLINE void turn_round(const walk *w, const sw_split *split, const line pull)
{
    const float *factors = factors_of(w, split), *leaves = leaves_of(w, split);
    const float step = leaves[0] - leaves[1];
    const vec_u mean = vec_of(leaves[1] + split->shares[0] * step);
    line *own = side_at(w, split->level - 1, split->side), *gains = gains_at(w, split->level);
    line lift, gain = {{0}};

    for (size_t v = 0; v < w->width; v++)
        lift[v] = pull[v] * step;
    for (size_t q = 0; q < w->in.n_points; q++) {
        const vec_u presence = vec_of(factors[2 * q]), weight = vec_of(factors[2 * q + 1]);

        for (size_t v = 0; v < w->width; v++) {
            gain[v] = vec_fma(own[q][v], weight, gain[v]);
            if (w->pairs)
                gains[q][v] = own[q][v] * weight;
            own[q][v] = vec_fma(lift[v], presence, mean);
        }
    }
    credit(w, split, gain, lift);
}

SW_INLINE void visit(const walk *w, const sw_split *split)
{
    line pull;

    *split_at(w, split->level) = split;
    find_pull(w, split, pull);
    if (w->pairs && split->level > 1)
        note_slopes(w, split);
    if (split->n_inner == 0) {
        turn_round(w, split, pull);
        return;
    }
    for (size_t v = 0; v < w->width; v++)
        (*pull_at(w, split->level))[v] = pull[v];
    if (split->n_inner == 2)
        go_down(w, split, pull, true);
    else
        go_down(w, split, pull, false);
}

SW_INLINE void walk_tree(const sw_integral *integral, size_t width, bool pairs)
{
    const walk w = {*integral, sw_frame_rows(integral->n_points), width, pairs};

    for (size_t i = 0; i <= w.in.n_points; i++) /* level 0's pull, and the root's reach */
        for (size_t v = 0; v < width; v++)
            pull_at(&w, 0)[i][v] = vec_of(1);
    for (size_t q = 0; pairs && q < w.in.n_points; q++)
        slopes_at(&w, 0)[q] = -1 / (1 - w.in.points[q]);
    for (const sw_split *split = w.in.splits; split < w.in.splits + w.in.n_splits; split++) {
        visit(&w, split);
        for (uint32_t up = 1; up <= split->closes; up++) {
            const sw_split *above = *split_at(&w, split->level - up);

            if (above->n_inner == 2)
                come_up(&w, above, true);
            else
                come_up(&w, above, false);
        }
    }
}

static void integrate(const sw_integral *integral)
{
#if SW_BUILD_X86
    /* Far down a tree the reach underflows, and many x86 processors crawl on subnormal numbers. */
    const unsigned mode = _mm_getcsr();

    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON);
#endif
    if (integral->pairs && integral->n_rows <= SW_LANES)
        walk_tree(integral, 1, true);
    else if (integral->pairs)
        walk_tree(integral, VECTORS, true);
    else if (integral->n_rows <= SW_LANES)
        walk_tree(integral, 1, false);
    else
        walk_tree(integral, VECTORS, false);
#if SW_BUILD_X86
    _mm_setcsr(mode);
#endif
}

#endif
