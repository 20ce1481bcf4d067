/* The two sides of a text's game, where the model embeds each alone. */
#include <string.h>

#include "text/game.h"
#include "text/tasks/embedding.h"

/* Embeds a side of coalitions[count] in which all of the other side is absent. */
static shapwise_status embed_some(sw_text_game *game, sw_scorer *scorer, size_t side,
                                  const uint8_t *masks, size_t count, const sw_work *work,
                                  double *vectors, shapwise_error *error)
{
    const size_t n = game->game.n_players, n_first = game->game.sides.n_first;
    const size_t n_own = side ? n - n_first : n_first;
    sw_arena arena = {0};
    uint8_t *whole = sw_arena_alloc(&arena, count, n);
    sw_stand_in *stand_ins = NULL;
    sw_token_batch batch = {0};

    for (size_t k = 0; whole && k < count; k++)
        memcpy(whole + k * n + side * n_first, masks + k * n_own, n_own);

    shapwise_status status =
        whole ? sw_text_game_play(game, &(sw_coalitions){count, whole, NULL},
                                  &(sw_work){.threads = 1}, &arena, &stand_ins, NULL, error)
              : sw_no_memory(error);

    for (size_t k = 0; status == SHAPWISE_OK && k < count; k++)
        sw_text_assemble(game->proposer.text, whole + k * n, stand_ins + k * n,
                         game->proposer.rules->baseline->keeps_positions, &batch);

    const sw_sequences sequences = sw_token_batch_view(&batch);

    if (status == SHAPWISE_OK)
        status = batch.tokens.failed ? sw_no_memory(error)
                                     : sw_towers_embed(scorer->classifier, &sequences,
                                                       (uint8_t)side, work, vectors, error);
    scorer->n_scored += count;
    sw_token_batch_free(&batch);
    sw_arena_free(&arena);
    return status;
}

/* None and all, which come first, stay in f32. */
static shapwise_status embed(void *context, size_t side, const uint8_t *masks, size_t count,
                             const sw_work *work, double *vectors, shapwise_error *error)
{
    sw_text_game *game = context;
    const sw_sides *sides = &game->game.sides;
    const size_t n_own = side ? game->game.n_players - sides->n_first : sides->n_first;
    shapwise_status status = SHAPWISE_OK;

    for (size_t done = 0, step; status == SHAPWISE_OK && done < count; done += step) {
        step = sw_min_size(done ? sw_text_game_chunk(game) : 2, count - done);

        const sw_work part = sw_work_slice(work, (double)done / (double)count,
                                           (double)(done + step) / (double)count);

        status =
            embed_some(game, done && game->reduces ? &game->reduced : &game->scorer, side,
                       masks + done * n_own, step, &part, vectors + done * sides->width, error);
    }
    return status;
}

static double join(const void *context, const double *first, const double *second)
{
    const sw_text_game *game = context;

    return game->scorer.classifier->towers->compare(first, second, game->game.sides.width);
}

void sw_text_game_find_sides(sw_text_game *game)
{
    const sw_classifier *classifier = game->scorer.classifier;
    const sw_players *players = &game->proposer.text->players;
    size_t n_first = 0;

    while (n_first < players->count && players->items[n_first].side == 0)
        n_first++;

    /* A drawn stand-in may depend on both texts. */
    if (classifier->towers && !game->game.n_draws && n_first && n_first < players->count)
        game->game.sides = (sw_sides){n_first, classifier->inner->n_outputs, embed, join};
}
