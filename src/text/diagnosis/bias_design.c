#include "text/diagnosis/bias_design.h"

#include <math.h>
#include <string.h>

/* Bounds a design's memory. */
enum { MOST_MASK_BYTES = 1 << 22 };

typedef struct {
    const sw_bias_question *question;
    size_t m;           /* the other players */
    double *weights[2]; /* [with the player][others present]: of all such coalitions together */
    double *log_counts; /* [others present]: how many such coalitions there are */
    sw_bias_design *design;
} designer;

/* The weight of h(U) = g(U + j) - g(U) in the second term of j's asymmetric interactions, for
 * |U| = size, times exp(log_count): (2^size - 2^(m - size) - 1) / (3^m - 2^(m + 1) + 1). */
static double second_term(size_t m, size_t size, double log_count)
{
    const double log_2 = log(2), all = (double)m, scale = log_count - all * log(3);

    if (m < 2 || size == 0 || size > m)
        return 0;
    return (exp(scale + (double)size * log_2) - exp(scale + (double)(m - size) * log_2) -
            exp(scale)) /
           (1 - 2 * pow(2.0 / 3, all) + pow(3, -all));
}

static void weigh(designer *d)
{
    const size_t m = d->m;

    for (size_t s = 0; s <= m; s++) {
        const double in = (double)s, out = (double)(m - s);
        const double log_count = s ? d->log_counts[s - 1] + log((out + 1) / in) : 0;

        /* The importance, and the first term: the mean second difference with each other player. */
        const double gain = (s == 0) + 2 * (in - out) * exp(log_count - (double)m * log(2));

        d->log_counts[s] = log_count;
        d->weights[1][s] =
            gain - in * second_term(m, s, log_count) + out * second_term(m, s + 1, log_count);
        d->weights[0][s] = -gain - (s ? in * second_term(m, s - 1, log_count) : 0) +
                           out * second_term(m, s, log_count);
    }
}

/* The new mask's first m entries are for the others; `place_player` then makes room among them. */
static uint8_t *add_coalition(const designer *d, double weight, size_t stratum)
{
    sw_bias_design *design = d->design;

    design->weights[design->count] = weight;
    design->strata[design->count] = (uint8_t)stratum;
    return design->masks + design->count++ * d->question->n_players;
}

static void place_player(const designer *d, uint8_t *mask, size_t with)
{
    mask[d->m] = mask[d->question->player];
    mask[d->question->player] = (uint8_t)with;
}

static void add_all(const designer *d, size_t with)
{
    for (uint64_t set = 0; set >> d->m == 0; set++) {
        const size_t size = (size_t)__builtin_popcountll(set);
        uint8_t *mask =
            add_coalition(d, d->weights[with][size] / exp(d->log_counts[size]), SW_BIAS_CERTAIN);

        for (size_t i = 0; i < d->m; i++)
            mask[i] = set >> i & 1;
        place_player(d, mask, with);
    }
}

/* None of the others, and all of them. */
static void add_ends(const designer *d, size_t with)
{
    for (size_t full = 0; full < 2; full++) {
        uint8_t *mask = add_coalition(d, d->weights[with][full * d->m], SW_BIAS_CERTAIN);

        memset(mask, (int)full, d->m);
        place_player(d, mask, with);
    }
}

/* Strata are numbered 2 * (with the player) + (positive). */
static double mass(const designer *d, size_t stratum, size_t size)
{
    const double weight = d->weights[stratum / 2][size];

    return fmax(stratum % 2 ? weight : -weight, 0);
}

static double total_mass(const designer *d, size_t stratum)
{
    double total = 0;

    for (size_t size = 1; size < d->m && (stratum / 2 || !d->question->only_with); size++)
        total += mass(d, stratum, size);
    return total;
}

static void add_drawn(const designer *d, size_t stratum, size_t count, sw_random *random)
{
    const double total = total_mass(d, stratum);

    for (size_t i = 0; total > 0 && i < count; i++) {
        uint8_t *mask = add_coalition(d, stratum % 2 ? total : -total, stratum);
        double left = sw_random_uniform(random) * total;
        size_t size = 1;

        while (size + 1 < d->m && (left -= mass(d, stratum, size)) >= 0)
            size++;
        sw_random_subset(random, d->m, size, mask);
        place_player(d, mask, stratum / 2);
    }
}

/* Each stratum gets its least, and a share of the rest by its weight. */
static void add_sample(const designer *d, size_t most, sw_random *random)
{
    const size_t least = (SW_BIAS_FEWEST - 4) / SW_BIAS_STRATA;
    double total = 0;

    for (size_t with = d->question->only_with; with < 2; with++)
        add_ends(d, with);

    size_t spare = most - d->design->count;

    for (size_t stratum = 0; stratum < SW_BIAS_STRATA; stratum++) {
        total += total_mass(d, stratum);
        spare -= total_mass(d, stratum) > 0 ? least : 0;
    }
    for (size_t stratum = 0; total > 0 && stratum < SW_BIAS_STRATA; stratum++)
        add_drawn(d, stratum, least + (size_t)((double)spare * total_mass(d, stratum) / total),
                  random);
}

void sw_bias_design_make(const sw_bias_question *question, sw_random *random, sw_arena *arena,
                         sw_bias_design *design)
{
    const size_t n = question->n_players, bits = n - question->only_with;
    const size_t allowed =
        question->most < MOST_MASK_BYTES / n ? (size_t)question->most : MOST_MASK_BYTES / n;
    const bool exact = bits < 32 && allowed >> bits > 0;
    const size_t most = exact ? (size_t)1 << bits : allowed;
    designer d = {.question = question,
                  .m = n - 1,
                  .weights = {sw_arena_alloc(arena, n, sizeof(double)),
                              sw_arena_alloc(arena, n, sizeof(double))},
                  .log_counts = sw_arena_alloc(arena, n, sizeof(double)),
                  .design = design};

    *design = (sw_bias_design){.masks = sw_arena_alloc(arena, most, n),
                               .weights = sw_arena_alloc(arena, most, sizeof(double)),
                               .strata = sw_arena_alloc(arena, most, 1)};
    if (arena->failed)
        return;
    weigh(&d);
    if (!exact)
        add_sample(&d, most, random);
    for (size_t with = question->only_with; exact && with < 2; with++)
        add_all(&d, with);
}
