/* An absent word becomes the word at the same position in a donor text ("Suboptimal Shapley Value
 * Explanations", Algorithm 1). A longer player takes as many words as it has; a token, a token.
 * Words and tokens are both called pieces here. */
#include "base/random.h"
#include "text/baselines/baseline.h"

/* With fewer texts than this that are long enough, each text is a donor, and runs on into those
 * after it. */
enum { FEWEST_WHOLE_DONORS = 16 };

/* The pieces of its side that a player covers. */
typedef struct {
    size_t first, count;
} place;

typedef struct {
    bool by_token;
    place *places; /* [n_players] */

    /* By side: the corpus's texts that can begin a donor. */
    size_t n_donors[2];
    size_t *donors[2];

    uint64_t *picks; /* [n_proposals]: scratch */
} donation;

/* Reads a donor piece by piece. */
typedef struct {
    const sw_donors *donors;
    bool by_token, ran_on;
    size_t text, piece;
    size_t n_read;
} cursor;

static size_t count_pieces(const sw_donor *donor, bool by_token)
{
    return by_token ? donor->word_starts[donor->n_words] : donor->n_words;
}

static sw_stand_in next_piece(cursor *at)
{
    if (at->piece == count_pieces(&at->donors->items[at->text], at->by_token)) {
        at->text = (at->text + 1) % at->donors->count;
        at->piece = 0;
        at->ran_on = true;
    }

    const sw_donor *donor = &at->donors->items[at->text];
    const size_t piece = at->piece++;

    at->n_read++;
    if (at->by_token)
        return (sw_stand_in){donor->ids + piece, 1};
    if (piece == 0 && at->ran_on)
        return donor->opening;
    return (sw_stand_in){donor->ids + donor->word_starts[piece],
                         donor->word_starts[piece + 1] - donor->word_starts[piece]};
}

/* Requires `where` to lie at or after the cursor. */
static sw_stand_in take_pieces(cursor *at, place where, sw_arena *arena)
{
    while (at->n_read < where.first)
        next_piece(at);
    if (where.count == 1)
        return next_piece(at);

    cursor ahead = *at;
    size_t count = 0;

    for (size_t i = 0; i < where.count; i++)
        count += next_piece(&ahead).count;

    int32_t *ids = sw_arena_alloc(arena, count, sizeof *ids);

    for (size_t done = 0; ids && done < count;) {
        const sw_stand_in piece = next_piece(at);

        for (size_t i = 0; i < piece.count; i++)
            ids[done++] = piece.ids[i];
    }
    return (sw_stand_in){ids, count};
}

/* Numbers each token's piece within its side. */
static size_t *number_pieces(const sw_text *text, const sw_players *words, sw_arena *arena)
{
    size_t *pieces = sw_arena_alloc(arena, text->tokens.count, sizeof *pieces);
    size_t seen[2] = {0, 0};

    for (size_t i = 0; pieces && i < text->tokens.count; i++) {
        const sw_token *token = &text->tokens.items[i];

        if (token->inserted)
            continue;
        if (!words || !seen[token->side] || words->owners[i] != words->owners[i - 1])
            seen[token->side]++;
        pieces[i] = seen[token->side] - 1;
    }
    return pieces;
}

/* Also finds how many pieces each side's donor must have. */
static shapwise_status find_places(sw_proposer *proposer, donation *plan, size_t lengths[2],
                                   shapwise_error *error)
{
    const sw_text *text = proposer->text;
    sw_tokens all = text->tokens;
    sw_players words;

    /* A held word has its place too. */
    all.items = sw_arena_copy(&proposer->arena, all.items, all.count, sizeof *all.items);
    if (proposer->arena.failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < all.count; i++)
        all.items[i].held = false;

    const shapwise_status status =
        sw_players_find(text->row, &all, SW_UNIT_WORD, &proposer->arena, &words, error);

    if (status != SHAPWISE_OK)
        return status;

    const size_t *pieces = number_pieces(text, plan->by_token ? NULL : &words, &proposer->arena);

    plan->places = sw_arena_alloc(&proposer->arena, text->players.count, sizeof *plan->places);
    if (proposer->arena.failed)
        return sw_no_memory(error);
    for (size_t i = 0; i < text->players.count; i++) {
        const sw_player *player = &text->players.items[i];

        /* Players that split one word take a donor's word each. */
        const size_t first = sw_max_size(pieces[player->first_token], lengths[player->side]);
        const size_t last = sw_max_size(pieces[player->first_token + player->n_tokens - 1], first);

        plan->places[i] = (place){first, last - first + 1};
        lengths[player->side] = last + 1;
    }
    return SHAPWISE_OK;
}

static void find_donors(const sw_donors *all, size_t side, size_t length, sw_arena *arena,
                        donation *plan)
{
    const size_t offered = length ? all->count : 1;
    size_t *donors = sw_arena_alloc(arena, offered, sizeof *donors);
    size_t count = 0;

    for (size_t i = 0; donors && i < offered; i++)
        if (count_pieces(&all->items[i], plan->by_token) >= length)
            donors[count++] = i;
    if (donors && count < FEWEST_WHOLE_DONORS)
        for (count = 0; count < offered; count++)
            donors[count] = count;
    plan->donors[side] = donors;
    plan->n_donors[side] = count;
}

static shapwise_status open_random(sw_proposer *proposer, shapwise_error *error)
{
    const sw_text_rules *rules = proposer->rules;
    donation *plan = sw_arena_alloc(&proposer->arena, 1, sizeof *plan);
    size_t lengths[2] = {0, 0};

    if (!plan)
        return sw_no_memory(error);
    proposer->state = plan;
    plan->by_token = proposer->text->unit == SW_UNIT_TOKEN;

    const shapwise_status status = find_places(proposer, plan, lengths, error);

    if (status != SHAPWISE_OK)
        return status;
    for (size_t side = 0; side < 2; side++)
        find_donors(&rules->corpus->sides[side], side, lengths[side], &proposer->arena, plan);
    if (!rules->chooses) {
        proposer->n_draws = (uint64_t)plan->n_donors[0] * plan->n_donors[1];
    } else {
        const size_t most = sw_max_size(plan->n_donors[0], plan->n_donors[1]);

        proposer->n_proposals = sw_min_size(rules->n_candidates, most);
        proposer->n_draws = most > rules->n_candidates ? SW_ENDLESS_DRAWS : 0;
    }
    plan->picks = sw_arena_alloc(&proposer->arena, proposer->n_proposals, sizeof *plan->picks);
    return proposer->arena.failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Draws distinct numbers below `bound` (Floyd's algorithm); all of them, if there are too few. */
static void pick_distinct(sw_random *random, size_t bound, size_t count, uint64_t *picks)
{
    for (size_t i = 0; i < count; i++) {
        const size_t top = bound - count + i;

        picks[i] = bound > count ? sw_random_below(random, top + 1) : i % bound;
        for (size_t k = 0; bound > count && k < i; k++)
            if (picks[k] == picks[i])
                picks[i] = top;
    }
}

static void pick_donors(const sw_proposer *proposer, uint64_t draw, size_t side)
{
    const donation *plan = proposer->state;
    sw_random random = {sw_hash(proposer->seed + side, &draw, sizeof draw)};

    if (!proposer->rules->chooses)
        plan->picks[0] = side ? draw / plan->n_donors[0] : draw % plan->n_donors[0];
    else
        pick_distinct(&random, plan->n_donors[side], proposer->n_proposals, plan->picks);
}

/* Fills one side's entries of proposals[n_players][n_proposals]. */
static void donate(const sw_proposer *proposer, const uint8_t *mask, size_t side, sw_arena *arena,
                   sw_stand_in *proposals)
{
    const donation *plan = proposer->state;
    const sw_players *players = &proposer->text->players;

    for (size_t k = 0; k < proposer->n_proposals; k++) {
        cursor at = {.donors = &proposer->rules->corpus->sides[side],
                     .by_token = plan->by_token,
                     .text = plan->donors[side][plan->picks[k]]};

        for (size_t i = 0; i < players->count; i++)
            if (!mask[i] && players->items[i].side == side)
                proposals[i * proposer->n_proposals + k] = take_pieces(&at, plan->places[i], arena);
    }
}

static shapwise_status propose(sw_proposer *proposer, const sw_coalitions *coalitions,
                               const sw_work *work, sw_arena *arena, sw_stand_in *proposals,
                               shapwise_error *error)
{
    const size_t n = proposer->text->players.count;

    (void)work;
    for (size_t i = 0; i < coalitions->count; i++)
        for (size_t side = 0; side < 2; side++) {
            pick_donors(proposer, coalitions->draws ? coalitions->draws[i] : 0, side);
            donate(proposer, coalitions->masks + i * n, side, arena,
                   proposals + i * n * proposer->n_proposals);
        }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

const sw_baseline sw_baseline_random = {
    .name = "random", .needs_corpus = true, .open = open_random, .propose = propose};
