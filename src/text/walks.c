#include "text/walks.h"

static uint64_t next_draw(sw_walker *walker)
{
    const uint64_t n_draws = walker->game->game.n_draws, number = walker->done++;

    if (n_draws == 0)
        return 0;
    return walker->in_turn ? number % n_draws : sw_random_below(&walker->random, n_draws);
}

static uint8_t *step_masks(const sw_walks *walks, size_t n, size_t first, size_t count,
                           sw_arena *arena)
{
    uint8_t *masks = sw_arena_alloc(arena, count, n);

    for (size_t i = 0; masks && i < count; i++) {
        const size_t step = first + i;

        for (size_t earlier = step - step % n; earlier < step; earlier++)
            masks[i * n + walks->players[earlier]] = 1;
    }
    return masks;
}

/* Plays `count` steps, numbered through all the walks. */
static shapwise_status play_steps(const sw_walker *walker, const uint64_t *draws, size_t first,
                                  size_t count, const sw_work *work, sw_arena *arena,
                                  sw_walks *walks, shapwise_error *error)
{
    sw_text_game *game = walker->game;
    const size_t n = game->game.n_players;
    sw_arena scratch = {0};
    const sw_coalitions steps = {count, step_masks(walks, n, first, count, &scratch),
                                 game->game.n_draws ? draws + first : NULL};
    sw_stand_in *all = NULL;
    double *raw = walker->scored ? walks->raw + first * game->game.n_outputs : NULL;
    const shapwise_status status =
        steps.masks ? sw_text_game_play(game, &steps, work, &scratch, &all, raw, error)
                    : sw_no_memory(error);

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        const sw_stand_in own = all[i * n + walks->players[first + i]];

        walks->stand_ins[first + i] =
            (sw_stand_in){sw_arena_copy(arena, own.ids, own.count, sizeof *own.ids), own.count};
    }
    sw_arena_free(&scratch);
    return status == SHAPWISE_OK && arena->failed ? sw_no_memory(error) : status;
}

shapwise_status sw_walks_take(sw_walker *walker, uint64_t wanted, const sw_work *work,
                              sw_arena *arena, sw_walks *walks, shapwise_error *error)
{
    const sw_game *game = &walker->game->game;
    const size_t n = game->n_players, chunk = sw_text_game_chunk(walker->game);
    const size_t count = sw_max_size(wanted < chunk / n ? (size_t)wanted : chunk / n, 1);
    const size_t n_steps = count * n;
    const double all_steps = (double)wanted * (double)n;
    uint64_t *draws = sw_arena_alloc(arena, n_steps, sizeof *draws);
    shapwise_status status = SHAPWISE_OK;

    *walks = (sw_walks){count, sw_arena_alloc(arena, n_steps, sizeof *walks->players),
                        sw_arena_alloc(arena, n_steps, sizeof *walks->stand_ins),
                        sw_arena_alloc(arena, n_steps, game->n_outputs * sizeof *walks->raw)};
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < n_steps; i++) {
        if (i % n == 0)
            sw_random_order(&walker->random, n, walks->players + i);
        draws[i] = i % n == 0 ? next_draw(walker) : draws[i - 1];
    }
    for (size_t first = 0; status == SHAPWISE_OK && first < n_steps; first += chunk) {
        const size_t size = sw_min_size(chunk, n_steps - first);
        const sw_work part =
            sw_work_slice(work, (double)first / all_steps, (double)(first + size) / all_steps);

        status = play_steps(walker, draws, first, size, &part, arena, walks, error);
    }
    return status;
}
