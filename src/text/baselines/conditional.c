/* An absent word becomes a masked language model's proposal, given the words present ("Suboptimal
 * Shapley Value Explanations", Algorithm 2). All absent tokens are masked together and filled from
 * one pass, each drawn from its k likeliest ids. To choose among, a word's j-th candidate is the
 * j-th likeliest id at each of its tokens. */
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "text/baselines/baseline.h"
#include "text/batch.h"
#include "text/memo.h"

enum { MEMO_BYTES = 32 << 20 };

/* A memo entry holds a masked token's k ids, then their k probabilities. */
typedef struct {
    sw_memo memo;
    sw_batch unseen;
    size_t *places; /* the masked tokens of `unseen`, one for each new entry */
    size_t n_places;
} filler;

static const char *lack(const sw_classifier *classifier)
{
    return classifier->mask_id == SW_NO_TOKEN || !classifier->vocabulary
               ? "a mask token and a vocabulary that a language model can share"
               : NULL;
}

static shapwise_status open_conditional(sw_proposer *proposer, shapwise_error *error)
{
    const sw_text_rules *rules = proposer->rules;
    const size_t limit = sw_encoder_describe(rules->language_model->encoder)->max_tokens;
    filler *fills = sw_arena_alloc(&proposer->arena, 1, sizeof *fills);

    if (!fills)
        return sw_no_memory(error);
    fills->memo = (sw_memo){.value_size = rules->n_candidates * (sizeof(uint32_t) + sizeof(float)),
                            .max_bytes = MEMO_BYTES};
    proposer->state = fills;
    if (rules->choice != SW_CHOOSE_ANY)
        proposer->n_proposals = rules->n_candidates;
    else if (rules->n_candidates > 1)
        proposer->n_draws = SW_ENDLESS_DRAWS;
    if (proposer->text->tokens.count > limit)
        return sw_fail(error, SHAPWISE_INVALID,
                       "the text has %zu tokens, too many for the language model; "
                       "use --max-length %zu",
                       proposer->text->tokens.count, limit);
    return SHAPWISE_OK;
}

static bool is_masked(const sw_text *text, const uint8_t *mask, size_t token)
{
    return text->players.owners[token] != SW_NO_PLAYER && !mask[text->players.owners[token]];
}

static void add_masked_text(const sw_proposer *proposer, const uint8_t *mask, sw_batch *batch)
{
    const sw_text *text = proposer->text;
    const sw_text_rules *rules = proposer->rules;
    const size_t n_types = sw_encoder_describe(rules->language_model->encoder)->n_types;

    for (size_t i = 0; i < text->tokens.count; i++) {
        const sw_token *token = &text->tokens.items[i];

        sw_batch_add(batch, is_masked(text, mask, i) ? rules->classifier->mask_id : token->id,
                     token->type < n_types ? token->type : 0);
    }
    sw_batch_close(batch);
}

/* Fills the masked tokens' entries[n_tokens]. A coalition's entries are all new, or none is. */
static void look_up(const sw_proposer *proposer, const uint8_t *mask, size_t *entries)
{
    filler *fills = proposer->state;
    const sw_text *text = proposer->text;
    const sw_memo_key coalition = sw_memo_hash(mask, text->players.count);
    bool is_new = false;

    for (size_t i = 0; i < text->tokens.count; i++) {
        if (!is_masked(text, mask, i))
            continue;

        const sw_memo_key key = {{sw_mix(coalition.words[0] + i), coalition.words[1]}};

        entries[i] = sw_memo_entry(&fills->memo, key, &is_new);
        if (is_new)
            fills->places[fills->n_places++] = fills->unseen.n_tokens + i;
    }
    if (is_new)
        add_masked_text(proposer, mask, &fills->unseen);
}

static shapwise_status fill_unseen(const sw_proposer *proposer, const sw_work *work,
                                   sw_arena *arena, shapwise_error *error)
{
    const sw_language_model *model = proposer->rules->language_model;
    const filler *fills = proposer->state;
    const size_t k = proposer->rules->n_candidates, count = fills->n_places;
    const sw_sequences unseen = sw_batch_view(&fills->unseen);
    const sw_fill_request request = {.n_places = count,
                                     .places = fills->places,
                                     .n_excluded = model->n_excluded,
                                     .excluded = model->excluded,
                                     .top_k = k,
                                     .ids = sw_arena_alloc(arena, count, k * sizeof(uint32_t)),
                                     .probabilities =
                                         sw_arena_alloc(arena, count, k * sizeof(float))};

    if (arena->failed || fills->unseen.failed)
        return sw_no_memory(error);

    const shapwise_status status =
        count ? sw_encoder_fill(model->encoder, &unseen, &request, work, error) : SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        uint32_t *value = sw_memo_value(&fills->memo, fills->memo.count - count + i);

        memcpy(value, request.ids + i * k, k * sizeof *value);
        memcpy(value + k, request.probabilities + i * k, k * sizeof(float));
    }
    return status;
}

/* A draw gives a token the same quantile in every coalition. Each fill keeps its distribution, and
 * differences between coalitions are less noisy. */
static size_t draw_rank(const sw_proposer *proposer, uint64_t draw, size_t token,
                        const float *probabilities)
{
    const size_t k = proposer->rules->n_candidates;
    const uint64_t place[] = {draw, token};
    sw_random random = {sw_hash(proposer->seed, place, sizeof place)};
    double total = 0;
    size_t rank = 0;

    for (size_t i = 0; i < k; i++)
        total += probabilities[i];

    double left = sw_random_uniform(&random) * total;

    while (rank + 1 < k && (left -= probabilities[rank]) >= 0)
        rank++;
    return rank;
}

/* Fills one player's proposals[n_proposals], from its coalition's entries[n_tokens]. */
static void fill_player(const sw_proposer *proposer, const sw_player *player, uint64_t draw,
                        const size_t *entries, sw_arena *arena, sw_stand_in *proposals)
{
    const filler *fills = proposer->state;
    int32_t *ids = sw_arena_alloc(arena, proposer->n_proposals, player->n_tokens * sizeof *ids);

    for (size_t k = 0; ids && k < proposer->n_proposals; k++) {
        proposals[k] = (sw_stand_in){ids, player->n_tokens};
        for (size_t i = player->first_token; i < player->first_token + player->n_tokens; i++) {
            const uint32_t *likeliest = sw_memo_value(&fills->memo, entries[i]);
            const float *probabilities = (const float *)(likeliest + proposer->rules->n_candidates);

            *ids++ = (int32_t)
                likeliest[proposer->n_draws ? draw_rank(proposer, draw, i, probabilities) : k];
        }
    }
}

static shapwise_status propose(sw_proposer *proposer, const sw_coalitions *coalitions,
                               const sw_work *work, sw_arena *arena, sw_stand_in *proposals,
                               shapwise_error *error)
{
    filler *fills = proposer->state;
    const sw_players *players = &proposer->text->players;
    const size_t n = players->count, most = coalitions->count * players->n_tokens;
    size_t *entries = sw_arena_alloc(arena, most, sizeof *entries);

    fills->places = sw_arena_alloc(arena, most, sizeof *fills->places);
    fills->n_places = 0;
    sw_batch_clear(&fills->unseen);
    if (arena->failed || !sw_memo_reserve(&fills->memo, most))
        return sw_no_memory(error);
    for (size_t i = 0; i < coalitions->count; i++)
        look_up(proposer, coalitions->masks + i * n, entries + i * players->n_tokens);

    const shapwise_status status = fill_unseen(proposer, work, arena, error);

    if (status != SHAPWISE_OK) {
        sw_memo_forget(&fills->memo);
        return status;
    }
    for (size_t i = 0; i < coalitions->count * n; i++)
        if (!coalitions->masks[i])
            fill_player(
                proposer, &players->items[i % n], coalitions->draws ? coalitions->draws[i / n] : 0,
                entries + i / n * players->n_tokens, arena, proposals + i * proposer->n_proposals);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

static void close_conditional(sw_proposer *proposer)
{
    filler *fills = proposer->state;

    if (!fills)
        return;
    sw_memo_forget(&fills->memo);
    sw_batch_free(&fills->unseen);
}

const sw_baseline sw_baseline_conditional = {.name = "conditional",
                                             .needs_language_model = true,
                                             .lack = lack,
                                             .open = open_conditional,
                                             .propose = propose,
                                             .close = close_conditional};
