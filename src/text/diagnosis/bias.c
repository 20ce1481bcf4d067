#include "text/diagnosis/bias.h"

#include <math.h>

#include "base/memory.h"
#include "base/stats.h"
#include "text/diagnosis/bias_design.h"

/* The text in which the stand-in has taken the player's place, cut to fit the model. It has only
 * what sw_text_assemble reads. */
static sw_text substitute(const sw_substitution *change, sw_arena *arena)
{
    const sw_text *text = change->game->proposer.text;
    const sw_player *player = &text->players.items[change->player];
    const size_t first = player->first_token, others = text->tokens.count - player->n_tokens;
    const size_t length =
        sw_min_size(change->stand_in.count, change->game->scorer.classifier->max_tokens - others);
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
                                         sw_arena *arena, double **g, shapwise_error *error)
{
    const size_t k = game->game.n_outputs, n_targets = request->n_targets;
    double *raw = sw_arena_alloc(arena, coalitions->count, k * sizeof *raw);
    sw_batch batch = {0};

    *g = sw_arena_alloc(arena, coalitions->count, n_targets * sizeof **g);
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < coalitions->count; i++)
        sw_text_assemble(text, coalitions->masks + i * game->game.n_players, NULL,
                         game->proposer.rules->baseline->keeps_positions, &batch);

    const shapwise_status status =
        sw_scorer_score(&game->scorer, &batch, &request->work, raw, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < coalitions->count * n_targets; i++)
        (*g)[i] = sw_scale_score(game->game.link, SW_SCALE_LOG_PROBABILITY, raw + i / n_targets * k,
                                 k, request->outputs[i % n_targets]);
    sw_batch_free(&batch);
    return status;
}

/* The strata's variances add, with Welch and Satterthwaite's degrees of freedom. */
static sw_bias_change add_up(const sw_bias_design *design, const double *before,
                             const double *after, size_t stride, double level)
{
    sw_moments strata[SW_BIAS_STRATA] = {0};
    double bias = 0, variance = 0, unsteadiness = 0;

    for (size_t i = 0; i < design->count; i++) {
        const double term = design->weights[i] * (after[i * stride] - before[i * stride]);

        if (design->strata[i] == SW_BIAS_CERTAIN)
            bias += term;
        else
            sw_moments_add(&strata[design->strata[i]], term);
    }
    for (size_t i = 0; i < SW_BIAS_STRATA; i++) {
        if (strata[i].count == 0)
            continue;

        const double own = pow(sw_moments_se(&strata[i]), 2);

        bias += strata[i].mean;
        variance += own;
        unsteadiness += own * own / (strata[i].count - 1);
    }

    const double se = sqrt(variance);

    return (sw_bias_change){
        bias, se,
        unsteadiness > 0 ? se * sw_t_critical(level, fmax(variance * variance / unsteadiness, 1))
                         : 0};
}

static shapwise_status compare(const sw_substitution *change, const sw_text *changed,
                               const sw_bias_design *design, const sw_request *request,
                               sw_arena *arena, sw_bias_change *changes, shapwise_error *error)
{
    const sw_text *texts[] = {change->game->proposer.text, changed};
    const sw_coalitions coalitions = {.count = design->count, .masks = design->masks};
    double *g[2] = {NULL, NULL};
    shapwise_status status = SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < 2; i++) {
        sw_request half = *request;

        half.work = sw_work_part(&request->work, i, 2);
        status = log_probabilities(change->game, texts[i], &coalitions, &half, arena, &g[i], error);
    }
    for (size_t t = 0; status == SHAPWISE_OK && t < request->n_targets; t++)
        changes[t] = add_up(design, g[0] + t, g[1] + t, request->n_targets, request->level);
    return status;
}

shapwise_status sw_bias_change_measure(const sw_substitution *substitution,
                                       const sw_request *request, sw_bias_change *changes,
                                       shapwise_error *error)
{
    const sw_proposer *proposer = &substitution->game->proposer;
    sw_arena arena = {0};
    const sw_text changed = substitute(substitution, &arena);
    const bool moves_others = proposer->rules->baseline->keeps_positions &&
                              changed.tokens.count != proposer->text->tokens.count;
    const sw_bias_question question = {.n_players = proposer->text->players.count,
                                       .player = substitution->player,
                                       .only_with = !moves_others,
                                       .most = request->budget};
    sw_random random = {request->seed};
    sw_bias_design design;

    sw_bias_design_make(&question, &random, &arena, &design);

    const shapwise_status status =
        arena.failed ? sw_no_memory(error)
                     : compare(substitution, &changed, &design, request, &arena, changes, error);

    sw_arena_free(&arena);
    return status;
}

shapwise_status sw_bias_importance(const sw_substitution *substitution, const sw_request *request,
                                   double *importances, shapwise_error *error)
{
    const size_t n = substitution->game->game.n_players;
    sw_arena arena = {0};
    const sw_text changed = substitute(substitution, &arena);
    uint8_t *masks = sw_arena_alloc(&arena, 2, n);
    const sw_coalitions none_then_alone = {.count = 2, .masks = masks};
    double *g = NULL;

    if (masks)
        masks[n + substitution->player] = 1;

    const shapwise_status status = log_probabilities(substitution->game, &changed, &none_then_alone,
                                                     request, &arena, &g, error);

    for (size_t t = 0; status == SHAPWISE_OK && t < request->n_targets; t++)
        importances[t] = g[request->n_targets + t] - g[t];
    sw_arena_free(&arena);
    return status;
}
