/* The table of baselines, and the three that draw nothing. */
#include "text/baselines/baseline.h"

#include <string.h>

/* An absent word is invisible, and the others keep their positions: what an attention mask does,
 * without computing the hidden tokens. */
const sw_baseline sw_baseline_pad = {.name = "pad", .keeps_positions = true};

/* An absent word is gone, and later words move up. */
const sw_baseline sw_baseline_delete = {.name = "delete"};

static shapwise_status mask_propose(sw_proposer *proposer, const sw_coalitions *coalitions,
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

/* An absent word becomes the mask token, once for each of its tokens. */
const sw_baseline sw_baseline_mask = {.name = "mask", .needs_mask = true, .propose = mask_propose};

static const sw_baseline *const baselines[] = {&sw_baseline_pad, &sw_baseline_delete,
                                               &sw_baseline_mask, &sw_baseline_random,
                                               &sw_baseline_conditional};

const char *sw_baseline_choice(size_t number)
{
    return number < SW_LENGTH(baselines) ? baselines[number]->name : NULL;
}

const sw_baseline *sw_baseline_usual(const sw_classifier *classifier)
{
    return classifier->reads_positions ? &sw_baseline_pad : &sw_baseline_delete;
}

/* NULL if the classifier is fit for the baseline. */
static const char *lack_of(const sw_classifier *classifier, const sw_baseline *baseline)
{
    const bool masks = classifier->mask_id != SW_NO_TOKEN;

    if (baseline->keeps_positions && !classifier->reads_positions)
        return "a way to hide tokens from attention";
    if (baseline->needs_language_model && !(masks && classifier->tokenizer))
        return "a mask token and a vocabulary that a language model can share";
    return baseline->needs_mask && !masks ? "a mask token" : NULL;
}

shapwise_status sw_baseline_find(const char *name, const sw_classifier *classifier,
                                 const sw_baseline **baseline, shapwise_error *error)
{
    const char *usual = sw_baseline_usual(classifier)->name;

    for (size_t i = 0; i < SW_LENGTH(baselines); i++) {
        if (strcmp(name ? name : usual, baselines[i]->name) != 0)
            continue;

        const char *lack = lack_of(classifier, baselines[i]);

        if (lack)
            return sw_fail(error, SHAPWISE_USAGE,
                           "the %s baseline needs %s, which this model lacks; use %s instead", name,
                           lack, usual);
        *baseline = baselines[i];
        return SHAPWISE_OK;
    }
    return sw_fail(error, SHAPWISE_USAGE, "there is no baseline \"%s\"; try %s", name, usual);
}
