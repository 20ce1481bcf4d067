/* An absent word becomes a masked language model's proposal, given the words present ("Suboptimal
 * Shapley Value Explanations", Algorithm 2). All absent tokens are masked together and filled from
 * one pass, each drawn from its k likeliest ids. To choose among, a word's j-th candidate is the
 * j-th likeliest id at each of its tokens. */
#include <string.h>

#include "base/random.h"
#include "text/baselines/baseline.h"

enum { MEMO_BYTES = 32 << 20 };

/* The vocabulary's size picks among a family's models without downloading them all. */
static const struct {
    const char *family;
    size_t vocabulary_size;
    const char *name;
} base_models[] = {
    {"bert", 30522, "google-bert/bert-base-uncased"},
    {"bert", 28996, "google-bert/bert-base-cased"},
    {"bert", 105879, "google-bert/bert-base-multilingual-uncased"},
    {"bert", 119547, "google-bert/bert-base-multilingual-cased"},
    {"bert", 21128, "google-bert/bert-base-chinese"},
    {"distilbert", 30522, "distilbert/distilbert-base-uncased"},
    {"distilbert", 28996, "distilbert/distilbert-base-cased"},
    {"distilbert", 119547, "distilbert/distilbert-base-multilingual-cased"},
    {"electra", 30522, "google-bert/bert-base-uncased"},
    {"modernbert", 50368, "answerdotai/ModernBERT-base"},
    {"roberta", 50265, "FacebookAI/roberta-base"},
    {"xlm-roberta", 250002, "FacebookAI/xlm-roberta-base"},
};

const char *sw_language_model_default(const sw_classifier *classifier)
{
    for (size_t i = 0; classifier->encoder && i < SW_LENGTH(base_models); i++)
        if (strcmp(sw_encoder_describe(classifier->encoder)->family, base_models[i].family) == 0 &&
            sw_tokenizer_describe(classifier->tokenizer)->vocabulary_size ==
                base_models[i].vocabulary_size)
            return base_models[i].name;
    return NULL;
}

/* The masked texts that are new to the memo. An entry there holds a masked token's k ids, then
 * their k probabilities. */
typedef struct {
    sw_token_batch texts;
    size_t *places; /* their masked tokens, one for each new entry */
    size_t n_places;
} unseen_texts;

static shapwise_status open_conditional(sw_proposer *proposer, shapwise_error *error)
{
    const sw_text_rules *rules = proposer->rules;
    const size_t limit = sw_encoder_describe(rules->language_model->encoder)->max_tokens;

    proposer->memo =
        (sw_memo){.value_size = rules->n_candidates * (sizeof(uint32_t) + sizeof(float)),
                  .max_bytes = MEMO_BYTES};
    if (rules->chooses)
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

static void add_masked_text(const sw_proposer *proposer, const uint8_t *mask, sw_token_batch *batch)
{
    const sw_text *text = proposer->text;
    const sw_text_rules *rules = proposer->rules;
    const size_t n_types = sw_encoder_describe(rules->language_model->encoder)->n_types;

    for (size_t i = 0; i < text->tokens.count; i++) {
        const sw_token *token = &text->tokens.items[i];

        sw_token_batch_add(batch, is_masked(text, mask, i) ? rules->classifier->mask_id : token->id,
                           token->type < n_types ? token->type : 0);
    }
    sw_token_batch_close(batch);
}

/* Fills the masked tokens' entries[n_tokens]. A coalition's entries are all new, or none is. */
static void look_up(sw_proposer *proposer, const uint8_t *mask, size_t *entries,
                    unseen_texts *unseen)
{
    const sw_text *text = proposer->text;
    const sw_memo_key coalition = sw_memo_hash(mask, text->players.count);
    bool is_new = false;

    for (size_t i = 0; i < text->tokens.count; i++) {
        if (!is_masked(text, mask, i))
            continue;

        const sw_memo_key key = {{sw_mix(coalition.words[0] + i), coalition.words[1]}};

        entries[i] = sw_memo_entry(&proposer->memo, key, &is_new);
        if (is_new)
            unseen->places[unseen->n_places++] =
                unseen->texts.tokens.size / sizeof(sw_encoder_token) + i;
    }
    if (is_new)
        add_masked_text(proposer, mask, &unseen->texts);
}

static shapwise_status fill_unseen(const sw_proposer *proposer, const unseen_texts *unseen,
                                   const sw_work *work, sw_arena *arena, shapwise_error *error)
{
    const sw_language_model *model = proposer->rules->language_model;
    const size_t k = proposer->rules->n_candidates, count = unseen->n_places;
    const sw_sequences texts = sw_token_batch_view(&unseen->texts);
    const sw_fill_request request = {.n_places = count,
                                     .places = unseen->places,
                                     .n_excluded = model->n_excluded,
                                     .excluded = model->excluded,
                                     .top_k = k,
                                     .ids = sw_arena_alloc(arena, count, k * sizeof(uint32_t)),
                                     .probabilities =
                                         sw_arena_alloc(arena, count, k * sizeof(float))};

    if (arena->failed || unseen->texts.tokens.failed)
        return sw_no_memory(error);

    const shapwise_status status =
        count ? sw_encoder_fill(model->encoder, &texts, &request, work, error) : SHAPWISE_OK;

    for (size_t i = 0; status == SHAPWISE_OK && i < count; i++) {
        uint32_t *value = sw_memo_value(&proposer->memo, proposer->memo.count - count + i);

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
    int32_t *ids = sw_arena_alloc(arena, proposer->n_proposals, player->n_tokens * sizeof *ids);

    for (size_t k = 0; ids && k < proposer->n_proposals; k++) {
        proposals[k] = (sw_stand_in){ids, player->n_tokens};
        for (size_t i = player->first_token; i < player->first_token + player->n_tokens; i++) {
            const uint32_t *likeliest = sw_memo_value(&proposer->memo, entries[i]);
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
    const sw_players *players = &proposer->text->players;
    const size_t n = players->count, most = coalitions->count * players->n_tokens;
    size_t *entries = sw_arena_alloc(arena, most, sizeof *entries);
    unseen_texts unseen = {.places = sw_arena_alloc(arena, most, sizeof *unseen.places)};

    if (arena->failed || !sw_memo_reserve(&proposer->memo, most))
        return sw_no_memory(error);
    for (size_t i = 0; i < coalitions->count; i++)
        look_up(proposer, coalitions->masks + i * n, entries + i * players->n_tokens, &unseen);

    const shapwise_status status = fill_unseen(proposer, &unseen, work, arena, error);

    sw_token_batch_free(&unseen.texts);
    if (status != SHAPWISE_OK) {
        sw_memo_forget(&proposer->memo);
        return status;
    }
    for (size_t i = 0; i < coalitions->count * n; i++)
        if (!coalitions->masks[i])
            fill_player(
                proposer, &players->items[i % n], coalitions->draws ? coalitions->draws[i / n] : 0,
                entries + i / n * players->n_tokens, arena, proposals + i * proposer->n_proposals);
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

const sw_baseline sw_baseline_conditional = {.name = "conditional",
                                             .needs_language_model = true,
                                             .open = open_conditional,
                                             .propose = propose};
