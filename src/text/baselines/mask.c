/* An absent word becomes the mask token, once for each of its tokens. */
#include "text/baselines/baseline.h"

static const char *lack(const sw_classifier *classifier)
{
    return classifier->mask_id == SW_NO_TOKEN ? "a mask token" : NULL;
}

static shapwise_status propose(sw_proposer *proposer, const sw_coalitions *coalitions,
                               const sw_work *work, sw_arena *arena, sw_stand_in *proposals,
                               shapwise_error *error)
{
    const sw_players *players = &proposer->text->players;
    int32_t *ids = sw_arena_alloc(arena, players->n_tokens, sizeof *ids);

    (void)work;
    if (!ids)
        return sw_no_memory(error);
    for (size_t i = 0; i < players->n_tokens; i++)
        ids[i] = proposer->rules->classifier->mask_id;
    for (size_t i = 0; i < coalitions->count * players->count; i++)
        if (!coalitions->masks[i])
            proposals[i] = (sw_stand_in){ids, players->items[i % players->count].n_tokens};
    return SHAPWISE_OK;
}

const sw_baseline sw_baseline_mask = {.name = "mask", .lack = lack, .propose = propose};
