#include "text/game.h"

#include <string.h>

enum { TOKENS_A_CHUNK = 1 << 18 };

void sw_text_assemble(const sw_text *text, const uint8_t *mask, const sw_stand_in *stand_ins,
                      bool keep_positions, sw_token_batch *batch)
{
    for (size_t i = 0; i < text->tokens.count; i++) {
        const sw_token *token = &text->tokens.items[i];
        const size_t owner = text->players.owners[i];

        if (owner != SW_NO_PLAYER && !mask[owner]) {
            if (stand_ins && i == text->players.items[owner].first_token)
                for (size_t k = 0; k < stand_ins[owner].count; k++)
                    sw_token_batch_add_like(batch, stand_ins[owner].ids[k], token, batch->length);
        } else {
            sw_token_batch_add_like(batch, token->id, token, keep_positions ? i : batch->length);
        }
    }
    sw_token_batch_close(batch);
}

/* Stand-ins may have more tokens than their players. Where the model has no room for that, the
 * last of them lose their excess: the words present are never cut. */
static void fit(const sw_text *text, const uint8_t *mask, size_t max_tokens, sw_stand_in *stand_ins)
{
    const sw_players *players = &text->players;
    size_t length = text->tokens.count;

    for (size_t i = 0; i < players->count; i++)
        if (!mask[i])
            length = length + stand_ins[i].count - players->items[i].n_tokens;
    for (size_t i = players->count; length > max_tokens && i-- > 0;) {
        const size_t own = sw_min_size(players->items[i].n_tokens, stand_ins[i].count);
        const size_t cut = sw_min_size(stand_ins[i].count - own, length - max_tokens);

        stand_ins[i].count -= cut;
        length -= cut;
    }
}

/* Turns proposals[count][n_players][n_proposals] into stand_ins[count][n_players], in place. It
 * takes the candidate of most merit (Eq. 20 and 21); the first, among equals. */
static shapwise_status choose(sw_text_game *game, const sw_coalitions *coalitions,
                              const sw_work *work, sw_arena *arena, sw_stand_in *proposals,
                              shapwise_error *error)
{
    const size_t total = coalitions->count * game->game.n_players, k = game->proposer.n_proposals;
    sw_stand_in *offered = sw_arena_alloc(arena, total, k * sizeof *offered);
    double *merits = sw_arena_alloc(arena, total, k * sizeof *merits);
    size_t count = 0;

    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < total * k; i++)
        if (!coalitions->masks[i / k])
            offered[count++] = proposals[i];

    const shapwise_status status =
        sw_probe(game, offered, count, game->proposer.rules->prior, work, merits, error);

    for (size_t i = 0, next = 0; i < total; next += coalitions->masks[i++] ? 0 : k)
        proposals[i] = coalitions->masks[i] ? (sw_stand_in){0}
                                            : offered[next + sw_top_output(merits + next, k)];
    return status;
}

static shapwise_status find_stand_ins(sw_text_game *game, const sw_coalitions *coalitions,
                                      const sw_work *work, sw_arena *arena, sw_stand_in **stand_ins,
                                      shapwise_error *error)
{
    sw_proposer *proposer = &game->proposer;
    const sw_text_rules *rules = proposer->rules;
    const size_t n = game->game.n_players;
    const double middle = !rules->language_model ? 0 : proposer->n_proposals > 1 ? 0.5 : 1;
    const sw_work proposing = sw_work_slice(work, 0, middle);
    const sw_work choosing = sw_work_slice(work, middle, 1);
    sw_stand_in *made =
        sw_arena_alloc(arena, coalitions->count, n * proposer->n_proposals * sizeof *made);
    shapwise_status status = made ? SHAPWISE_OK : sw_no_memory(error);

    if (status == SHAPWISE_OK && rules->baseline->propose)
        status = rules->baseline->propose(proposer, coalitions, &proposing, arena, made, error);
    if (status == SHAPWISE_OK && proposer->n_proposals > 1)
        status = choose(game, coalitions, &choosing, arena, made, error);
    for (size_t i = 0; status == SHAPWISE_OK && i < coalitions->count; i++)
        fit(proposer->text, coalitions->masks + i * n, rules->classifier->max_tokens, made + i * n);
    *stand_ins = made;
    return status;
}

/* None and all stay in f32, so that the values add up to the true prediction. */
static sw_scorer *scorer_of(sw_text_game *game, const uint8_t *mask)
{
    const size_t n = game->game.n_players;

    return game->reduces && memchr(mask, 0, n) && memchr(mask, 1, n) ? &game->reduced
                                                                     : &game->scorer;
}

/* Fills the rows of `raw` whose coalitions are this scorer's. */
static shapwise_status score_by(sw_text_game *game, sw_scorer *scorer,
                                const sw_coalitions *coalitions, const sw_stand_in *stand_ins,
                                const sw_work *work, sw_arena *arena, double *raw,
                                shapwise_error *error)
{
    const size_t n = game->game.n_players, k = game->game.n_outputs;
    sw_token_batch batch = {0};

    for (size_t i = 0; i < coalitions->count; i++)
        if (scorer_of(game, coalitions->masks + i * n) == scorer)
            sw_text_assemble(game->proposer.text, coalitions->masks + i * n, stand_ins + i * n,
                             game->proposer.rules->baseline->keeps_positions, &batch);

    double *own = sw_arena_alloc(arena, batch.count, k * sizeof *own);
    const shapwise_status status =
        own ? sw_scorer_score(scorer, &batch, work, own, error) : sw_no_memory(error);

    for (size_t i = 0, next = 0; status == SHAPWISE_OK && i < coalitions->count; i++)
        if (scorer_of(game, coalitions->masks + i * n) == scorer)
            memcpy(raw + i * k, own + next++ * k, k * sizeof *raw);
    sw_token_batch_free(&batch);
    return status;
}

shapwise_status sw_text_game_play(sw_text_game *game, const sw_coalitions *coalitions,
                                  const sw_work *work, sw_arena *arena, sw_stand_in **stand_ins,
                                  double *raw, shapwise_error *error)
{
    const double middle = raw ? sw_text_game_stand_in_share(game) : 1;
    const sw_work finding = sw_work_slice(work, 0, middle);
    const sw_work in_f32 = sw_work_slice(work, middle, game->reduces ? middle : 1);
    const sw_work reduced = sw_work_slice(work, middle, 1);
    shapwise_status status = find_stand_ins(game, coalitions, &finding, arena, stand_ins, error);

    if (status == SHAPWISE_OK && raw)
        status = score_by(game, &game->scorer, coalitions, *stand_ins, &in_f32, arena, raw, error);
    if (status == SHAPWISE_OK && raw && game->reduces)
        status =
            score_by(game, &game->reduced, coalitions, *stand_ins, &reduced, arena, raw, error);
    return status;
}

static shapwise_status score(void *context, const sw_coalitions *coalitions, const sw_work *work,
                             double *raw, shapwise_error *error)
{
    sw_text_game *game = context;
    const size_t step = sw_text_game_chunk(game), count = coalitions->count;
    shapwise_status status = SHAPWISE_OK;

    for (size_t done = 0; status == SHAPWISE_OK && done < count; done += step) {
        const sw_coalitions chunk = {sw_min_size(step, count - done),
                                     coalitions->masks + done * game->game.n_players,
                                     coalitions->draws ? coalitions->draws + done : NULL};
        const sw_work part = sw_work_slice(work, (double)done / (double)count,
                                           (double)(done + chunk.count) / (double)count);
        sw_arena arena = {0};
        sw_stand_in *stand_ins = NULL;

        status = sw_text_game_play(game, &chunk, &part, &arena, &stand_ins,
                                   raw + done * game->game.n_outputs, error);
        sw_arena_free(&arena);
    }
    return status;
}

const char *sw_text_game_precision(const sw_text_game *game)
{
    return (game->reduces ? &game->reduced : &game->scorer)->classifier->precision;
}

size_t sw_text_game_chunk(const sw_text_game *game)
{
    const sw_proposer *proposer = &game->proposer;
    const size_t weight = sw_max_size(proposer->rules->n_candidates, 1) *
                          sw_max_size(proposer->text->tokens.count, game->game.n_outputs);

    return sw_max_size(TOKENS_A_CHUNK / weight, 1);
}

double sw_text_stand_in_cost(const sw_text_rules *rules, const sw_text *text)
{
    const sw_classifier *classifier = rules->classifier;
    const size_t n_tokens = text->tokens.count;
    double cost = 0;

    if (rules->language_model) {
        const sw_encoder *encoder = rules->language_model->encoder;
        const sw_encoder_facts *facts = sw_encoder_describe(encoder);

        /* Half of the tokens are projected to the vocabulary, at two operations a weight. */
        cost += sw_encoder_cost(encoder, n_tokens) +
                (double)n_tokens * (double)facts->width * (double)facts->vocabulary_size;
    }

    /* Most candidates recur, and are remembered. Judging the rest takes about one more call. */
    if (rules->chooses)
        cost += classifier->kind->cost(classifier, n_tokens);
    return cost;
}

static size_t count_played_tokens(const sw_text *text)
{
    size_t count = 0;

    for (size_t i = 0; i < text->players.count; i++)
        count += text->players.items[i].n_tokens;
    return count;
}

double sw_text_call_cost(const sw_text_rules *rules, const sw_text *text)
{
    const sw_classifier *classifier = rules->classifier;
    const size_t n_tokens =
        text->tokens.count - (rules->baseline->propose ? 0 : count_played_tokens(text) / 2);

    return sw_text_stand_in_cost(rules, text) + classifier->kind->cost(classifier, n_tokens);
}

double sw_text_game_stand_in_share(const sw_text_game *game)
{
    const sw_proposer *proposer = &game->proposer;
    const double part = sw_text_stand_in_cost(proposer->rules, proposer->text);

    return part > 0 ? part / sw_text_call_cost(proposer->rules, proposer->text) : 0;
}

/* A call costs by the tokens that remain, which under a stand-in are all. Those are the same on
 * every route, and so is the sample. */
static const double *find_costs(sw_proposer *proposer)
{
    const sw_text *text = proposer->text;
    const size_t n = text->players.count;
    const size_t n_left_out = proposer->rules->baseline->propose ? 0 : count_played_tokens(text);

    if (n == 0)
        return NULL;

    double *costs = sw_arena_alloc(&proposer->arena, n + 1, sizeof *costs);

    for (size_t size = 0; costs && size <= n; size++) {
        const size_t n_tokens = text->tokens.count - n_left_out * (n - size) / n;

        costs[size] = (double)sw_max_size(n_tokens, 1);
    }
    return costs;
}

shapwise_status sw_text_game_open(const sw_text_rules *rules, const sw_text *text, uint64_t seed,
                                  sw_text_game *game, shapwise_error *error)
{
    const sw_classifier *classifier = rules->classifier;

    *game =
        (sw_text_game){.game = {.n_players = text->players.count,
                                .n_outputs = classifier->n_outputs,
                                .link = classifier->link,
                                .score = score,
                                .context = game},
                       .scorer = sw_scorer_make(sw_classifier_in_f32(classifier)),
                       .reduced = sw_scorer_make(classifier),
                       .proposer = {.rules = rules, .text = text, .seed = seed, .n_proposals = 1}};
    game->game.costs = find_costs(&game->proposer);

    const shapwise_status status =
        rules->baseline->open ? rules->baseline->open(&game->proposer, error) : SHAPWISE_OK;

    game->game.n_draws = game->proposer.n_draws;
    sw_text_game_find_sides(game);
    return game->proposer.arena.failed ? sw_no_memory(error) : status;
}

void sw_text_game_close(sw_text_game *game)
{
    sw_memo_forget(&game->proposer.memo);
    sw_arena_free(&game->proposer.arena);
    sw_memo_forget(&game->scorer.memo);
    sw_memo_forget(&game->reduced.memo);
}
