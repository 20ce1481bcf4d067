/* A tree's leaves along many walks at once, with a walk in each byte of a vector.
 *
 * A walk goes from a background row to the row, and takes one player's cells from the row at each
 * step. A split sends it the row's way from its *turn* on: the step that takes the split's player,
 * or 0 if both rows go the same way. So a walk is at a node for one interval of steps, which the
 * turns cut down from the root, and at the end of a leaf's it moves to its next leaf. */
#ifndef SW_KERNELS_TREES_TURNS_H
#define SW_KERNELS_TREES_TURNS_H

#include "kernels/trees/splits.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

/* A bit for each of SW_WALK_GROUP walks whose interval is not empty. */
SW_INLINE uint64_t present_walks(const uint8_t *first, const uint8_t *end)
{
    uint64_t absent = 0;

#if SW_LANES == 16 && defined(__AVX512BW__)
    absent = _mm512_cmple_epu8_mask(_mm512_loadu_si512(end), _mm512_loadu_si512(first));
#elif SW_LANES >= 8 && defined(__AVX2__)
    for (size_t at = 0; at < SW_WALK_GROUP; at += sizeof(__m256i)) {
        const __m256i length = _mm256_subs_epu8(_mm256_loadu_si256((const void *)(end + at)),
                                                _mm256_loadu_si256((const void *)(first + at)));
        const __m256i empty = _mm256_cmpeq_epi8(length, _mm256_setzero_si256());

        absent |= (uint64_t)(uint32_t)_mm256_movemask_epi8(empty) << at;
    }
#elif defined(__SSE2__)
    for (size_t at = 0; at < SW_WALK_GROUP; at += sizeof(__m128i)) {
        const __m128i length = _mm_subs_epu8(_mm_loadu_si128((const void *)(end + at)),
                                             _mm_loadu_si128((const void *)(first + at)));

        absent |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(length, _mm_setzero_si128())) << at;
    }
#else
    for (size_t at = 0; at < SW_WALK_GROUP; at++)
        absent |= (uint64_t)(end[at] <= first[at]) << at;
#endif
    return ~absent;
}

/* A node, with each walk's interval there. */
typedef struct {
    const sw_node *node;
    const uint8_t *first, *end;
} interval_visit;

/* `later` holds the value of each walk's next leaf, as a place among the forest's. */
SW_INLINE void add_changes(const sw_turning *in, interval_visit at, uint32_t *later, size_t width,
                           size_t n_scores)
{
    const uint32_t place = at.node->value;
    const double *values = in->values + place, lone = *values;

    SW_UNROLLED
    for (size_t group = 0; group < SW_WALKS; group += SW_WALK_GROUP) {
        for (uint64_t bits = present_walks(at.first + group, at.end + group); bits;
             bits &= bits - 1) {
            const size_t lane = group + (unsigned)__builtin_ctzll(bits);
            const double *next = in->values + later[lane];
            double *changes = in->changes + lane * in->walk_size + at.end[lane] * n_scores;

            later[lane] = place;
            for (size_t k = 0; k < width; k++)
                changes[k] += next[k] - (width == 1 ? lone : values[k]);
        }
    }
}

SW_INLINE void cut_intervals(const uint8_t *restrict turns, const uint8_t *restrict first,
                             const uint8_t *restrict end, uint8_t *restrict later_first,
                             uint8_t *restrict earlier_end)
{
    for (size_t lane = 0; lane < SW_WALKS; lane++) {
        later_first[lane] = first[lane] > turns[lane] ? first[lane] : turns[lane];
        earlier_end[lane] = end[lane] < turns[lane] ? end[lane] : turns[lane];
    }
}

/* The row's way is taken first, so each walk meets its leaves from the last to the first. */
static void add_turns(const sw_turning *turning)
{
    const sw_turning in = *turning;
    struct {
        interval_visit visit;
        uint8_t *frame;
    } waiting[SW_MOST_WALKED_DEPTH];
    interval_visit at = {in.nodes + in.root, in.frames, in.frames + SW_WALKS};
    uint8_t *frame = in.frames;
    uint32_t later[SW_WALKS];
    bool is_own = true;

    for (size_t n_waiting = 0;;) {
        while (at.node->kind != SW_NODE_LEAF) {
            const uint32_t test = in.tests[at.node - in.nodes];
            const sw_node *children = in.nodes + at.node->left;

            frame += 2 * (size_t)SW_WALKS;
            cut_intervals(in.turns + (size_t)test * SW_WALKS, at.first, at.end, frame,
                          frame + SW_WALKS);
            waiting[n_waiting].visit =
                (interval_visit){children + !in.right[test], at.first, frame + SW_WALKS};
            waiting[n_waiting++].frame = frame;
            at = (interval_visit){children + in.right[test], frame, at.end};
        }
        if (is_own)
            for (size_t lane = 0; lane < SW_WALKS; lane++)
                later[lane] = at.node->value;
        else if (in.n_scores == 1)
            add_changes(&in, at, later, 1, 1);
        else if (in.width == 1)
            add_changes(&in, at, later, 1, in.n_scores);
        else
            add_changes(&in, at, later, in.width, in.n_scores);
        is_own = false;

        for (uint64_t any = 0; !any;) {
            if (n_waiting-- == 0)
                return;
            at = waiting[n_waiting].visit;
            frame = waiting[n_waiting].frame;
            any = at.node->kind == SW_NODE_LEAF;
            for (size_t group = 0; at.node->kind != SW_NODE_LEAF && group < SW_WALKS;
                 group += SW_WALK_GROUP)
                any |= present_walks(at.first + group, at.end + group);
        }
    }
}

static void find_turns(const sw_node *test, const uint32_t *sets, const int32_t *restrict keys,
                       const uint8_t *restrict steps, bool right, uint8_t *restrict turns)
{
    const sw_node own = *test;
    const uint8_t keep_if_left = right ? UINT8_MAX : 0;

    for (size_t lane = 0; own.kind == SW_NODE_NUMBER && lane < SW_WALKS; lane++) {
        const uint8_t goes_right =
            (int32_t)((uint32_t)keys[lane] + own.missing_left) > own.threshold;

        turns[lane] = steps[lane] & (keep_if_left ^ (uint8_t)-goes_right);
    }
    for (size_t lane = 0; own.kind == SW_NODE_SET && lane < SW_WALKS; lane++) {
        const uint32_t key = (uint32_t)keys[lane];

        turns[lane] =
            steps[lane] & (keep_if_left ^ (uint8_t) - (sets[own.set + key / 32] >> key % 32 & 1));
    }
}

#endif
