#include "text/replacements.h"

#include <math.h>

#include "base/memory.h"
#include "text/plan.h"
#include "text/walks.h"

typedef struct {
    size_t player;
    sw_replacement replacement;
} count_entry;

static bool count_stand_in(sw_memo *counts, size_t player, sw_stand_in stand_in, sw_arena *arena)
{
    sw_memo_key key = sw_memo_hash(stand_in.ids, stand_in.count * sizeof *stand_in.ids);
    bool is_new;

    if (!sw_memo_reserve(counts, 1))
        return false;
    key.words[0] = sw_mix(key.words[0] + player);

    count_entry *entry = sw_memo_value(counts, sw_memo_entry(counts, key, &is_new));

    if (is_new) {
        stand_in.ids = sw_arena_copy(arena, stand_in.ids, stand_in.count, sizeof *stand_in.ids);
        *entry = (count_entry){player, {stand_in, 0}};
    }
    entry->replacement.count++;
    return !arena->failed;
}

static shapwise_status count_walks(sw_walker *walker, uint64_t wanted, const sw_work *work,
                                   sw_arena *arena, sw_memo *counts, shapwise_error *error)
{
    sw_arena scratch = {0};
    sw_walks walks;
    shapwise_status status = sw_walks_take(walker, wanted, work, &scratch, &walks, error);

    for (size_t i = 0; status == SHAPWISE_OK && i < walks.count * walker->game->game.n_players; i++)
        if (!count_stand_in(counts, walks.players[i], walks.stand_ins[i], arena))
            status = sw_no_memory(error);
    sw_arena_free(&scratch);
    return status;
}

static void keep_if_common(sw_replacements *kept, sw_replacement offered)
{
    size_t at = kept->count;

    kept->count = sw_min_size(kept->count + 1, SW_MOST_REPLACEMENTS);
    for (; at > 0 && kept->items[at - 1].count < offered.count; at--)
        if (at < SW_MOST_REPLACEMENTS)
            kept->items[at] = kept->items[at - 1];
    if (at < SW_MOST_REPLACEMENTS)
        kept->items[at] = offered;
}

/* Donors cost nothing to count: where they are few enough, each is taken once. A language model or
 * a choice among candidates may take a third of the default arithmetic. */
static uint64_t default_walks(sw_walker *walker)
{
    enum { FEWEST = 8, MOST_COSTLY = 64, MOST_FREE = 2000 };
    const sw_proposer *proposer = &walker->game->proposer;
    const double walk_cost = sw_text_stand_in_cost(proposer->rules, proposer->text) *
                             (double)proposer->text->players.count;

    if (!proposer->rules->language_model && proposer->n_draws <= MOST_FREE) {
        walker->in_turn = true;
        return proposer->n_draws ? proposer->n_draws : 1;
    }
    if (walk_cost == 0)
        return MOST_FREE;
    return (uint64_t)fmax(fmin(SW_DEFAULT_ARITHMETIC / 3 / walk_cost, MOST_COSTLY), FEWEST);
}

shapwise_status sw_replacements_count(sw_text_game *game, uint64_t seed, const sw_work *work,
                                      sw_arena *arena, uint64_t *n_walks,
                                      sw_replacements **replacements, shapwise_error *error)
{
    sw_walker walker = {.game = game, .random = {seed}};
    const uint64_t total = !game->game.n_players ? 0 : *n_walks ? *n_walks : default_walks(&walker);
    sw_memo counts = {.value_size = sizeof(count_entry), .max_bytes = SIZE_MAX};
    sw_replacements *kept = sw_arena_alloc(arena, game->game.n_players, sizeof *kept);
    shapwise_status status = kept ? SHAPWISE_OK : sw_no_memory(error);

    while (status == SHAPWISE_OK && walker.done < total) {
        const sw_work rest = sw_work_slice(work, (double)walker.done / (double)total, 1);

        status = count_walks(&walker, total - walker.done, &rest, arena, &counts, error);
    }
    for (size_t i = 0; status == SHAPWISE_OK && i < counts.count; i++) {
        const count_entry *entry = sw_memo_value(&counts, i);

        keep_if_common(&kept[entry->player], entry->replacement);
    }
    sw_memo_forget(&counts);
    *n_walks = total;
    *replacements = kept;
    return status;
}
