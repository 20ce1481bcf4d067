/* What the leaves of one split give a row, against a background.
 *
 * A mix of the row and a background row reaches a leaf if it takes from the row each player that
 * the background row fails (the set R), and from the background row each that the row fails (X).
 * If the two overlap it never does. Otherwise, with p = |R|, q = |X| and the weight
 * W(p, q) = (p-1)! q! / (p+q)!, a player gains the leaf times W(p, q) if in R, and -W(q, p) if in
 * X. A pair gains W(p-1, q) in R, W(q-1, p) in X, and -W(p, q-1) across. */
#include <math.h>
#include <string.h>

#include "trees/exact/background.h"

/* One of some patterns. */
typedef struct {
    const uint32_t *words; /* its first, then the others `stride` apart */
    size_t stride;
    size_t size; /* how many players it fails */
    unsigned side;
    bool failed_own; /* whether the split's own player is among them */
} pattern;

/* What the two leaves are worth to a row and a background pattern. Each of these fails the split's
 * own player at the leaf that it does not take. So a mix of them reaches just one leaf, unless
 * that player decides between the two: then it joins R at the row's leaf, and X at the other. */
typedef struct {
    bool own_decides;
    double value, other_value; /* the second is 0 unless it decides */
} meeting;

typedef struct {
    uint32_t *places;
    size_t size;
} place_set;

const sw_shapley_weights *sw_shapley_weights_make(size_t n_places, sw_arena *arena)
{
    sw_shapley_weights *weights =
        sw_arena_alloc(arena, 1, sizeof *weights + (n_places + 2) * sizeof(double));

    for (size_t n = 1; weights && n < n_places + 2; n++)
        weights->log_factorials[n] = weights->log_factorials[n - 1] + log((double)n);
    for (size_t p = 1; weights && p < SW_TABULATED_WEIGHTS; p++) {
        weights->small[p][0] = 1 / (double)p;
        for (size_t q = 1; q < SW_TABULATED_WEIGHTS; q++)
            weights->small[p][q] = weights->small[p][q - 1] * (double)q / (double)(p + q);
    }
    return weights;
}

sw_leaf_game sw_leaf_game_make(const sw_background *background, bool pairs, sw_arena *arena)
{
    const sw_forest_plan *plan = background->base.plan;
    sw_leaf_game game = {.kernels = plan->kernels, .weights = background->weights, .pairs = pairs};

    game.found = sw_arena_alloc(arena, background->rows.n_rows, sizeof *game.found);
    game.row_places = sw_arena_alloc(arena, plan->n_places, sizeof *game.row_places);
    game.background_places = sw_arena_alloc(arena, plan->n_places, sizeof *game.background_places);
    game.terms = sw_arena_alloc(arena, sw_term_count(plan->n_places, pairs), sizeof *game.terms);
    return game;
}

static double large_weight(const double *logs, size_t p, size_t q)
{
    return p == 0 ? 0 : exp(logs[p - 1] + logs[q] - logs[p + q]);
}

static inline double weight(const sw_leaf_game *game, size_t p, size_t q)
{
    return game->background.n_words == 1 || (p | q) < SW_TABULATED_WEIGHTS
               ? game->weights->small[p][q]
               : large_weight(game->weights->log_factorials, p, q);
}

/* The compiler's own would be a call, on a processor that it must assume has no such instruction.
 */
static inline uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24;
}

static inline uint32_t failures(pattern of, size_t word)
{
    return of.words[word * of.stride] & (word == 0 ? ~1U : ~0U);
}

static inline uint32_t first_place(size_t word, uint32_t bits)
{
    return (uint32_t)(32 * word) + (uint32_t)__builtin_ctz(bits) - 1;
}

static inline pattern pattern_at(const sw_patterns *patterns, size_t number, const sw_split *split)
{
    const size_t own_bit = split->place + 1;
    pattern made = {patterns->words + number, patterns->stride, 0, patterns->words[number] & 1,
                    false};

    for (size_t word = 0; word < patterns->n_words; word++)
        made.size += count_bits(failures(made, word));
    made.failed_own = split->earlier && failures(made, own_bit / 32) >> own_bit % 32 & 1;
    return made;
}

static inline bool overlap_after_first_word(pattern a, pattern b, size_t n_words)
{
    for (size_t word = 1; word < n_words; word++)
        if (failures(a, word) & failures(b, word))
            return true;
    return false;
}

static inline meeting meet(const sw_leaf_game *game, pattern r, pattern x, double count)
{
    const bool decides = !(x.failed_own | r.failed_own) & (x.side != r.side);

    return (meeting){decides, count * game->leaves[x.failed_own ? r.side : x.side],
                     count * game->leaves[r.side] * decides};
}

static inline void add_to_players(const sw_leaf_game *game, pattern to, double gain)
{
    for (size_t word = 0; word < game->background.n_words; word++)
        for (uint32_t bits = failures(to, word); bits; bits &= bits - 1)
            game->terms[first_place(word, bits)] += gain;
}

/* Returns what each player of X gains, for the caller to add once. */
static inline double add_values(const sw_leaf_game *game, pattern r, pattern x, meeting leaves)
{
    const size_t p = r.size, q = x.size, joined = p + leaves.own_decides;
    const double in_r = leaves.value * weight(game, joined, q);
    const double in_x = -leaves.other_value * weight(game, q + 1, p);

    add_to_players(game, r, in_r + leaves.other_value * weight(game, p, q + 1));
    game->terms[game->split->place] += in_r * leaves.own_decides + in_x;
    return in_x - leaves.value * weight(game, q, joined);
}

static void add_across(const sw_leaf_game *game, place_set one, place_set other, double gain)
{
    const size_t n_places = sw_split_places(game->split);

    for (size_t i = 0; i < one.size; i++)
        for (size_t j = 0; j < other.size; j++)
            game->terms[sw_pair_term(n_places, one.places[i], other.places[j])] += gain;
}

static void add_within(const sw_leaf_game *game, place_set set, double gain)
{
    for (size_t i = 1; i < set.size; i++)
        add_across(game, (place_set){set.places + i, 1}, (place_set){set.places, i}, gain);
}

static void add_leaf_pairs(const sw_leaf_game *game, double value, place_set r, place_set x)
{
    if (value == 0)
        return;
    if (r.size > 1)
        add_within(game, r, value * weight(game, r.size - 1, x.size));
    if (x.size > 1)
        add_within(game, x, value * weight(game, x.size - 1, r.size));
    if (r.size > 0 && x.size > 0)
        add_across(game, r, x, -value * weight(game, r.size, x.size - 1));
}

static place_set list_places(const sw_leaf_game *game, pattern of, bool with_own, uint32_t *places)
{
    place_set set = {places, 0};

    for (size_t word = 0; word < game->background.n_words; word++)
        for (uint32_t bits = failures(of, word); bits; bits &= bits - 1)
            places[set.size++] = first_place(word, bits);
    if (with_own)
        places[set.size++] = game->split->place;
    return set;
}

static void add_pairs(const sw_leaf_game *game, pattern r, pattern x, meeting leaves)
{
    const place_set in_r = list_places(game, r, leaves.own_decides, game->background_places);
    const place_set in_x = list_places(game, x, leaves.own_decides, game->row_places);

    add_leaf_pairs(game, leaves.value, in_r, (place_set){in_x.places, x.size});
    add_leaf_pairs(game, leaves.other_value, (place_set){in_r.places, r.size}, in_x);
}

static inline __attribute__((always_inline)) void
add_meetings(const sw_leaf_game *game, const sw_patterns *rows, size_t number, size_t n_found)
{
    const sw_patterns *background = &game->background;
    const size_t n_terms = sw_term_count(sw_split_places(game->split), game->pairs);
    const pattern x = pattern_at(rows, number, game->split);
    double in_x = 0;

    memset(game->terms, 0, n_terms * sizeof *game->terms);
    for (const uint32_t *found = game->found; found < game->found + n_found; found++) {
        const pattern r = pattern_at(background, *found, game->split);

        if (overlap_after_first_word(r, x, background->n_words))
            continue;

        const meeting leaves = meet(game, r, x, background->counts[*found]);

        in_x += add_values(game, r, x, leaves);
        if (game->pairs)
            add_pairs(game, r, x, leaves);
    }
    add_to_players(game, x, in_x);
}

bool sw_leaf_game_solve(const sw_leaf_game *game, const sw_patterns *rows, size_t number)
{
    const size_t n_found = game->kernels->find_disjoint(
        game->background.words, game->background.count, rows->words[number] & ~1U, game->found);

    if (n_found > 0 && (game->pairs || rows->n_words > 1)) {
        add_meetings(game, rows, number, n_found);
    } else if (n_found > 0) { /* the usual case, with constants that the compiler can use */
        const sw_split split = *game->split;
        sw_leaf_game plain = *game;

        plain.split = &split;
        plain.pairs = false;
        plain.background.n_words = 1;
        add_meetings(&plain, &(sw_patterns){1, 1, 1, rows->words + number, NULL}, 0, n_found);
    }
    return n_found > 0;
}
