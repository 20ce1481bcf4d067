#include "text/evaluate/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"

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

sw_removal sw_removal_make(const sw_game *game, size_t output, size_t samples, uint64_t seed,
                           sw_arena *arena)
{
    if (game->n_draws == 0)
        return (sw_removal){game, output, 1, NULL};

    const bool all = game->n_draws <= samples;
    const size_t count = all ? (size_t)game->n_draws : samples;
    uint64_t *draws = sw_arena_alloc(arena, count, sizeof *draws);
    sw_random random = {seed};

    for (size_t i = 0; draws && i < count; i++)
        draws[i] = all ? i : sw_random_below(&random, game->n_draws);
    return (sw_removal){game, output, count, draws};
}

/* Adds to responses[count], for masks[count][n_players]. */
static shapwise_status respond(const sw_removal *removal, const uint8_t *masks, size_t count,
                               const sw_work *work, sw_arena *arena, double *responses,
                               shapwise_error *error)
{
    const sw_game *game = removal->game;
    double *raw = sw_arena_alloc(arena, count, game->n_outputs * sizeof *raw);
    uint64_t *draws = sw_arena_alloc(arena, count, sizeof *draws);
    const sw_coalitions coalitions = {count, masks, removal->draws ? draws : NULL};
    shapwise_status status = raw && draws ? SHAPWISE_OK : sw_no_memory(error);

    for (size_t draw = 0; status == SHAPWISE_OK && draw < removal->n_draws; draw++) {
        const sw_work part = sw_work_part(work, draw, removal->n_draws);

        for (size_t i = 0; removal->draws && i < count; i++)
            draws[i] = removal->draws[draw];
        status = game->score(game->context, &coalitions, &part, raw, error);
        for (size_t i = 0; status == SHAPWISE_OK && i < count; i++)
            responses[i] +=
                sw_scale_score(game->link, SW_SCALE_PROBABILITY, raw + i * game->n_outputs,
                               game->n_outputs, removal->output) /
                (double)removal->n_draws;
    }
    return status;
}

/* Sets the first `count` players of `order` to `value`, and the others to its opposite. */
static void mark_first(const size_t *order, size_t count, uint8_t value, size_t n, uint8_t *mask)
{
    memset(mask, !value, n);
    for (size_t i = 0; i < count; i++)
        mask[order[i]] = value;
}

shapwise_status sw_removal_measure(const sw_removal *removal, sw_orders orders,
                                   const size_t *percents, size_t n_tops, const sw_work *work,
                                   sw_arena *arena, sw_metrics *measured, shapwise_error *error)
{
    const size_t n = removal->game->n_players, whole = 2 * n_tops;
    const bool has_logarithm = sw_link_gives_probability(removal->game->link);
    uint8_t *masks = sw_arena_alloc(arena, whole + 1, n); /* without and only each top; then all */
    double *f = sw_arena_alloc(arena, whole + 1, sizeof *f);

    if (arena->failed)
        return sw_no_memory(error);
    for (size_t k = 0; k < n_tops; k++) {
        mark_first(orders.removed, sw_top_count(percents[k], n), 0, n, masks + 2 * k * n);
        mark_first(orders.kept, sw_top_count(percents[k], n), 1, n, masks + (2 * k + 1) * n);
    }
    memset(masks + whole * n, 1, n);

    const shapwise_status status = respond(removal, masks, whole + 1, work, arena, f, error);

    for (size_t k = 0; status == SHAPWISE_OK && k < n_tops; k++)
        measured[k] = (sw_metrics){n,
                                   {[SW_LOG_ODDS] = has_logarithm ? log(f[2 * k] / f[whole]) : NAN,
                                    [SW_COMPREHENSIVENESS] = f[whole] - f[2 * k],
                                    [SW_SUFFICIENCY] = f[whole] - f[2 * k + 1],
                                    [SW_SPEARMAN] = NAN,
                                    [SW_OVERLAP] = NAN}};
    return status;
}

/* Scores each change of one more player to `value`, and adds the `step` best to `order`. */
static shapwise_status search_round(const sw_removal *removal, uint8_t value, size_t found,
                                    size_t step, const sw_work *work, size_t *order,
                                    shapwise_error *error)
{
    const size_t n = removal->game->n_players, n_left = n - found;
    sw_arena arena = {0};
    uint8_t *so_far = sw_arena_alloc(&arena, n, 1), *masks = sw_arena_alloc(&arena, n_left, n);
    size_t *left = sw_arena_alloc(&arena, n_left, sizeof *left);
    double *gains = sw_arena_alloc(&arena, n_left, sizeof *gains);
    const size_t *best = NULL;
    shapwise_status status = SHAPWISE_OK;

    if (so_far && masks && left && gains) {
        mark_first(order, found, value, n, so_far);
        for (size_t player = 0, i = 0; player < n; player++) {
            if (so_far[player] == value)
                continue;
            memcpy(masks + i * n, so_far, n);
            masks[i * n + player] = value;
            left[i++] = player;
        }
        status = respond(removal, masks, n_left, work, &arena, gains, error);
        for (size_t i = 0; !value && i < n_left; i++)
            gains[i] = -gains[i];
        best = sw_rank_order(gains, n_left, &arena);
    }
    for (size_t i = 0; best && i < sw_min_size(step, n_left); i++)
        order[found + i] = left[best[i]];
    sw_arena_free(&arena);
    return status == SHAPWISE_OK && !best ? sw_no_memory(error) : status;
}

shapwise_status sw_removal_search(const sw_removal *removal, size_t count, const sw_work *work,
                                  sw_arena *arena, sw_orders *orders, shapwise_error *error)
{
    const size_t n = removal->game->n_players;
    const size_t step = sw_pieces(n, SW_GREEDY_ROUNDS), n_rounds = sw_pieces(count, step);
    size_t *both = sw_arena_alloc(arena, 2 * n, sizeof *both); /* the removed, then the kept */
    shapwise_status status = both ? SHAPWISE_OK : sw_no_memory(error);
    sw_removal rough = *removal;

    rough.n_draws = sw_min_size(removal->n_draws, SW_GREEDY_DRAWS);
    for (size_t turn = 0; status == SHAPWISE_OK && turn < 2 * n_rounds; turn++) {
        const sw_work part = sw_work_part(work, turn, 2 * n_rounds);
        const uint8_t value = turn % 2;

        status = search_round(&rough, value, turn / 2 * step, step, &part, both + value * n, error);
    }
    if (status == SHAPWISE_OK)
        *orders = (sw_orders){both, both + n};
    return status;
}
