/* How a stand-in changes a player's directional bias (Eq. 12): the player's importance plus the
 * asymmetric interactions of all others on it. That is a weighted sum of g(S) over all coalitions,
 * and a weight depends only on whether S holds the player, and on how many others it holds.
 *
 * The two texts differ in one player, so the difference of their games is small, and far fewer
 * calls measure it than would either game. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/stats.h"
#include "text/diagnosis/diagnosis.h"

enum {
    STRATA = 4,       /* coalitions are drawn with and without the player, by the weights' sign */
    CERTAIN = STRATA, /* the stratum of a coalition that was not drawn by chance */
    MOST_MASK_BYTES = 1 << 22
};

/* Which coalitions to score. The bias is the sum of weight * g over the certain ones, plus its mean
 * in each stratum. */
typedef struct {
    size_t player, m;   /* m counts the other players */
    bool only_with;     /* g is known to be 0 without the player */
    double *totals[2];  /* [with the player][others present]: the weight of all such coalitions */
    double *log_counts; /* [others present]: how many such coalitions there are */

    size_t count;
    uint8_t *masks; /* [count][m + 1] */
    double *weights;
    uint8_t *strata;
} bias_design;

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

static void weigh(bias_design *d)
{
    const size_t m = d->m;

    for (size_t s = 0; s <= m; s++) {
        const double in = (double)s, out = (double)(m - s);
        const double log_count = s ? d->log_counts[s - 1] + log((out + 1) / in) : 0;

        /* The importance, and the first term: the mean second difference with each other player. */
        const double gain = (s == 0) + 2 * (in - out) * exp(log_count - (double)m * log(2));

        d->log_counts[s] = log_count;
        d->totals[1][s] =
            gain - in * second_term(m, s, log_count) + out * second_term(m, s + 1, log_count);
        d->totals[0][s] = -gain - (s ? in * second_term(m, s - 1, log_count) : 0) +
                          out * second_term(m, s, log_count);
    }
}

/* The new mask's first m entries are for the others; `place_player` then makes room among them. */
static uint8_t *add_coalition(bias_design *d, double weight, size_t stratum)
{
    d->weights[d->count] = weight;
    d->strata[d->count] = (uint8_t)stratum;
    return d->masks + d->count++ * (d->m + 1);
}

static void place_player(const bias_design *d, uint8_t *mask, size_t with)
{
    mask[d->m] = mask[d->player];
    mask[d->player] = (uint8_t)with;
}

static void add_all(bias_design *d, size_t with)
{
    for (uint64_t set = 0; set >> d->m == 0; set++) {
        const size_t size = (size_t)__builtin_popcountll(set);
        uint8_t *mask = add_coalition(d, d->totals[with][size] / exp(d->log_counts[size]), CERTAIN);

        for (size_t i = 0; i < d->m; i++)
            mask[i] = set >> i & 1;
        place_player(d, mask, with);
    }
}

/* None of the others, and all of them. */
static void add_ends(bias_design *d, size_t with)
{
    for (size_t full = 0; full < 2; full++) {
        uint8_t *mask = add_coalition(d, d->totals[with][full * d->m], CERTAIN);

        memset(mask, (int)full, d->m);
        place_player(d, mask, with);
    }
}

/* Strata are numbered 2 * (with the player) + (positive). */
static double mass(const bias_design *d, size_t stratum, size_t size)
{
    const double weight = d->totals[stratum / 2][size];

    return fmax(stratum % 2 ? weight : -weight, 0);
}

static double total_mass(const bias_design *d, size_t stratum)
{
    double total = 0;

    for (size_t size = 1; size < d->m && (stratum / 2 || !d->only_with); size++)
        total += mass(d, stratum, size);
    return total;
}

static void add_drawn(bias_design *d, size_t stratum, size_t count, sw_random *random)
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
static void add_sample(bias_design *d, size_t most, sw_random *random)
{
    const size_t least = (SW_BIAS_FEWEST - 4) / STRATA;
    double total = 0;

    for (size_t with = d->only_with; with < 2; with++)
        add_ends(d, with);

    size_t spare = most - d->count;

    for (size_t stratum = 0; stratum < STRATA; stratum++) {
        total += total_mass(d, stratum);
        spare -= total_mass(d, stratum) > 0 ? least : 0;
    }
    for (size_t stratum = 0; total > 0 && stratum < STRATA; stratum++)
        add_drawn(d, stratum, least + (size_t)((double)spare * total_mass(d, stratum) / total),
                  random);
}

/* Takes every coalition if the request's budget allows. Check the arena afterwards. */
static void design(bias_design *d, const sw_request *request, sw_arena *arena)
{
    const size_t n = d->m + 1, bits = n - d->only_with;
    const size_t allowed = sw_min_size(request->budget, MOST_MASK_BYTES / n);
    const bool exact = bits < 32 && allowed >> bits > 0;
    const size_t most = exact ? (size_t)1 << bits : allowed;

    d->totals[0] = sw_arena_alloc(arena, n, sizeof(double));
    d->totals[1] = sw_arena_alloc(arena, n, sizeof(double));
    d->log_counts = sw_arena_alloc(arena, n, sizeof(double));
    d->masks = sw_arena_alloc(arena, most, n);
    d->weights = sw_arena_alloc(arena, most, sizeof(double));
    d->strata = sw_arena_alloc(arena, most, 1);
    if (arena->failed)
        return;
    weigh(d);
    if (!exact)
        add_sample(d, most, &(sw_random){request->seed});
    for (size_t with = d->only_with; exact && with < 2; with++)
        add_all(d, with);
}

/* The strata's variances add, with Welch and Satterthwaite's degrees of freedom. */
static sw_bias add_up(const bias_design *design, const double *before, const double *after,
                      size_t stride, double level)
{
    sw_moments strata[STRATA] = {0};
    double bias = 0, variance = 0, unsteadiness = 0;

    for (size_t i = 0; i < design->count; i++) {
        const double term = design->weights[i] * (after[i * stride] - before[i * stride]);

        if (design->strata[i] == CERTAIN)
            bias += term;
        else
            sw_moments_add(&strata[design->strata[i]], term);
    }
    for (size_t i = 0; i < STRATA; i++) {
        if (strata[i].count == 0)
            continue;

        const double own = pow(sw_moments_se(&strata[i]), 2);

        bias += strata[i].mean;
        variance += own;
        unsteadiness += own * own / (strata[i].count - 1);
    }

    const double se = sqrt(variance);

    return (sw_bias){bias, se,
                     unsteadiness > 0
                         ? se * sw_t_critical(level, fmax(variance * variance / unsteadiness, 1))
                         : 0};
}

/* The text in which the stand-in has taken the player's place, cut to fit the model. It has only
 * what sw_text_assemble reads. */
static sw_text substitute(const sw_text_game *game, const sw_finding *change, sw_arena *arena)
{
    const sw_text *text = game->proposer.text;
    const sw_player *player = &text->players.items[change->player];
    const size_t first = player->first_token, others = text->tokens.count - player->n_tokens;
    const size_t length =
        sw_min_size(change->stand_in.count, game->scorer.classifier->max_tokens - others);
    sw_text made = {.tokens = {.count = others + length,
                               .items = sw_arena_alloc(arena, others + length, sizeof(sw_token))},
                    .players = {.owners = sw_arena_alloc(arena, others + length, sizeof(size_t))}};

    for (size_t i = 0; !arena->failed && i < made.tokens.count; i++) {
        const bool is_new = i >= first && i < first + length;
        const size_t source = i < first ? i : is_new ? first : i - length + player->n_tokens;

        made.tokens.items[i] = text->tokens.items[source];
        made.players.owners[i] = text->players.owners[source];
        if (is_new)
            made.tokens.items[i].id = change->stand_in.ids[i - first];
    }
    return made;
}

/* Gives g[count][n_targets], in `arena`. */
static shapwise_status log_probabilities(sw_text_game *game, const sw_text *text,
                                         const sw_coalitions *coalitions, const sw_request *request,
                                         const sw_work *work, sw_arena *arena, double **g,
                                         shapwise_error *error)
{
    const size_t k = game->game.n_outputs, n_targets = request->n_targets;
    double *raw = sw_arena_alloc(arena, coalitions->count, k * sizeof *raw);
    sw_token_batch batch = {0};

    *g = sw_arena_alloc(arena, coalitions->count, n_targets * sizeof **g);
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < coalitions->count; i++)
        sw_text_assemble(text, coalitions->masks + i * game->game.n_players, NULL,
                         game->proposer.rules->baseline->keeps_positions, &batch);

    const shapwise_status status = sw_scorer_score(&game->scorer, &batch, work, raw, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < coalitions->count * n_targets; i++)
        (*g)[i] = sw_scale_score(game->game.link, SW_SCALE_LOG_PROBABILITY, raw + i / n_targets * k,
                                 k, request->outputs[i % n_targets]);
    sw_token_batch_free(&batch);
    return status;
}

static shapwise_status compare(sw_text_game *game, const sw_text *changed,
                               const sw_finding *finding, const sw_request *request,
                               sw_arena *arena, shapwise_error *error)
{
    const sw_text *texts[] = {game->proposer.text, changed};
    const bool moves_others = game->proposer.rules->baseline->keeps_positions &&
                              changed->tokens.count != texts[0]->tokens.count;
    bias_design d = {
        .player = finding->player, .m = game->game.n_players - 1, .only_with = !moves_others};
    double *g[2] = {NULL, NULL};
    shapwise_status status = SHAPWISE_OK;

    design(&d, request, arena);
    for (size_t i = 0; status == SHAPWISE_OK && i < 2; i++) {
        const sw_work half = sw_work_part(&request->work, i, 2);

        status = log_probabilities(game, texts[i], &(sw_coalitions){d.count, d.masks, NULL},
                                   request, &half, arena, &g[i], error);
    }
    for (size_t t = 0; status == SHAPWISE_OK && t < request->n_targets; t++)
        finding->biases[t] = add_up(&d, g[0] + t, g[1] + t, request->n_targets, request->level);
    return status;
}

shapwise_status sw_bias_measure(sw_text_game *game, const sw_finding *finding,
                                const sw_request *request, shapwise_error *error)
{
    const size_t n = game->game.n_players;
    const sw_work last = sw_work_slice(&request->work, 1, 1);
    sw_arena arena = {0};
    const sw_text changed = substitute(game, finding, &arena);
    uint8_t *none_then_alone = sw_arena_alloc(&arena, 2, n);
    double *g = NULL;
    shapwise_status status = arena.failed ? sw_no_memory(error) : SHAPWISE_OK;

    if (status == SHAPWISE_OK && finding->biases)
        status = compare(game, &changed, finding, request, &arena, error);
    if (status == SHAPWISE_OK) {
        none_then_alone[n + finding->player] = 1;
        status = log_probabilities(game, &changed, &(sw_coalitions){2, none_then_alone, NULL},
                                   request, &last, &arena, &g, error);
    }
    for (size_t t = 0; status == SHAPWISE_OK && t < request->n_targets; t++)
        finding->importances[t] = g[request->n_targets + t] - g[t];
    sw_arena_free(&arena);
    return status;
}
