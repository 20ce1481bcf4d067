#include "text/players.h"

#include <string.h>

#include "base/hash.h"
#include "base/utf8.h"
#include "tokenizer/characters.h"

/* Players are worked out in bytes, and get their code-point offsets and names last. */
typedef struct {
    size_t start, end;
} byte_range;

static const char *text_of(const sw_row *row, size_t side)
{
    const char *text = side ? row->text_pair : row->text;

    return text ? text : "";
}

/* A place in a text, in both measures. Tokens come in order, so it seldom moves far. */
typedef struct {
    const char *text;
    size_t code_point, byte;
} cursor;

static size_t seek(cursor *place, size_t code_point)
{
    for (; place->code_point < code_point && place->text[place->byte]; place->code_point++)
        sw_char_next(place->text, &place->byte);
    for (; place->code_point > code_point; place->code_point--)
        sw_char_previous(place->text, &place->byte);
    return place->byte;
}

/* Each token's bytes, without white space at their ends; so a token of white space has none. */
static byte_range *find_ranges(const sw_row *row, const sw_tokens *tokens)
{
    byte_range *ranges = sw_calloc(tokens->count, sizeof *ranges);
    cursor places[2] = {{.text = text_of(row, 0)}, {.text = text_of(row, 1)}};

    for (size_t i = 0; ranges && i < tokens->count; i++) {
        const sw_token *token = &tokens->items[i];
        cursor *place = &places[token->side != 0];

        if (token->inserted || token->end <= token->start)
            continue;

        const size_t start = seek(place, token->start), end = seek(place, token->end);

        ranges[i].start = sw_skip_spaces(place->text, start, end);
        ranges[i].end = sw_skip_spaces_back(place->text, ranges[i].start, end);
    }
    return ranges;
}

static void add_token_units(sw_units *units, const sw_tokens *tokens, const byte_range *ranges)
{
    for (size_t i = 0; i < tokens->count; i++) {
        sw_player *last = units->count ? &units->items[units->count - 1] : NULL;
        const uint8_t side = tokens->items[i].side;

        if (ranges[i].start == ranges[i].end)
            continue;
        if (last && last->side == side && ranges[i].start < last->byte_end)
            last->byte_end = sw_max_size(last->byte_end, ranges[i].end);
        else
            sw_units_add(units, side, ranges[i].start, ranges[i].end);
    }
}

/* Leaves of each unit what lies outside the held tokens, which may cut it in several. */
static void leave_out_held(sw_units *units, const sw_row *row, const sw_tokens *tokens,
                           byte_range *ranges)
{
    sw_units left = {.failed = units->failed};
    size_t next = 0;

    for (size_t u = 0; u < units->count; u++) {
        const sw_player *unit = &units->items[u];
        const char *text = text_of(row, unit->side);
        size_t start = unit->byte_start;

        for (; next < tokens->count; next++) {
            const sw_token *token = &tokens->items[next];
            const byte_range held = ranges[next];

            if (!token->held || held.start == held.end || token->side < unit->side)
                continue;
            if (token->side > unit->side || held.start >= unit->byte_end)
                break;
            if (held.start > start)
                sw_units_add(&left, unit->side, start,
                             sw_skip_spaces_back(text, start, held.start));
            if (held.end > start)
                start = sw_skip_spaces(text, sw_min_size(held.end, unit->byte_end), unit->byte_end);
        }
        if (start < unit->byte_end)
            sw_units_add(&left, unit->side, start, unit->byte_end);
    }
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->items[i].held)
            ranges[i].end = ranges[i].start;
    sw_free(units->items);
    *units = left;
}

static bool ends_before(const sw_player *unit, uint8_t side, size_t byte)
{
    return unit->side < side || (unit->side == side && unit->byte_end <= byte);
}

static bool starts_before(const sw_player *unit, uint8_t side, size_t byte)
{
    return unit->side == side && unit->byte_start < byte;
}

/* Keeps, in place, the units that tokens overlap, and merges those that share one. */
static void give_tokens(sw_units *units, const sw_tokens *tokens, const byte_range *ranges)
{
    sw_player *items = units->items;
    size_t kept = 0, next = 0;

    for (size_t i = 0; i < tokens->count; i++) {
        const uint8_t side = tokens->items[i].side;

        if (ranges[i].start == ranges[i].end)
            continue;
        if (kept == 0 || ends_before(&items[kept - 1], side, ranges[i].start)) {
            while (next < units->count && ends_before(&items[next], side, ranges[i].start))
                next++;
            if (next == units->count || !starts_before(&items[next], side, ranges[i].end))
                continue;
            items[kept] = items[next++];
            items[kept++].first_token = i;
        }

        sw_player *player = &items[kept - 1];

        while (next < units->count && starts_before(&items[next], side, ranges[i].end))
            player->byte_end = items[next++].byte_end;
        player->n_tokens = i + 1 - player->first_token;
    }
    units->count = kept;
}

static bool is_blank(const sw_tokens *tokens, const byte_range *ranges, size_t i, uint8_t side)
{
    return !tokens->items[i].inserted && !tokens->items[i].held && tokens->items[i].side == side &&
           ranges[i].start == ranges[i].end;
}

/* From the last player back, so that white space goes first to the player after it. */
static void give_blank_tokens(sw_units *units, const sw_tokens *tokens, const byte_range *ranges)
{
    size_t taken_from = tokens->count;

    for (size_t i = units->count; i-- > 0;) {
        sw_player *player = &units->items[i];
        size_t first = player->first_token, end = first + player->n_tokens;

        while (first > 0 && is_blank(tokens, ranges, first - 1, player->side))
            first--;
        while (end < taken_from && is_blank(tokens, ranges, end, player->side))
            end++;
        player->first_token = taken_from = first;
        player->n_tokens = end - first;
    }
}

static void end_at_cuts(sw_units *units, const sw_row *row, const sw_tokens *tokens)
{
    byte_range read[2] = {{0, SIZE_MAX}, {0, SIZE_MAX}};

    for (size_t side = 0; side < 2; side++) {
        read[side].start = sw_utf8_skip(text_of(row, side), tokens->read_from[side]);
        if (tokens->truncated_at[side] >= 0)
            read[side].end = sw_utf8_skip(text_of(row, side), (size_t)tokens->truncated_at[side]);
    }
    for (sw_player *unit = units->items; unit && unit < units->items + units->count; unit++) {
        const char *text = text_of(row, unit->side);
        const size_t start = read[unit->side].start, end = read[unit->side].end;

        if (unit->byte_start < start && start < unit->byte_end)
            unit->byte_start = sw_skip_spaces(text, start, unit->byte_end);
        if (unit->byte_start < end && end < unit->byte_end)
            unit->byte_end = sw_skip_spaces_back(text, unit->byte_start, end);
    }
}

shapwise_status sw_players_complete(const sw_row *row, bool has_tokens, sw_arena *arena,
                                    sw_players *players, shapwise_error *error)
{
    size_t bytes[2] = {0, 0}, code_points[2] = {0, 0};

    players->owners = has_tokens ? sw_arena_alloc(arena, players->n_tokens, sizeof(size_t)) : NULL;
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0; has_tokens && i < players->n_tokens; i++)
        players->owners[i] = SW_NO_PLAYER;
    for (size_t i = 0; i < players->count; i++) {
        sw_player *player = &players->items[i];
        const size_t side = player->side, size = player->byte_end - player->byte_start;
        const char *text = text_of(row, side);

        player->start =
            code_points[side] + sw_utf8_count(text + bytes[side], player->byte_start - bytes[side]);
        player->end = code_points[side] =
            player->start + sw_utf8_count(text + player->byte_start, size);
        player->name = sw_arena_strndup(arena, text + player->byte_start, size);
        bytes[side] = player->byte_end;
        for (size_t k = 0; has_tokens && k < player->n_tokens; k++)
            players->owners[player->first_token + k] = i;
    }
    return arena->failed ? sw_no_memory(error) : SHAPWISE_OK;
}

/* Frees the units. `by_token` first adds one for each token. */
static shapwise_status make_players(const sw_row *row, const sw_tokens *tokens, bool by_token,
                                    sw_units *units, sw_arena *arena, sw_players *players,
                                    shapwise_error *error)
{
    byte_range *ranges = tokens ? find_ranges(row, tokens) : NULL;

    if (ranges) {
        if (by_token)
            add_token_units(units, tokens, ranges);
        leave_out_held(units, row, tokens, ranges);
        give_tokens(units, tokens, ranges);
        give_blank_tokens(units, tokens, ranges);
        end_at_cuts(units, row, tokens);
    }

    *players =
        (sw_players){.count = units->count,
                     .items = sw_arena_copy(arena, units->items, units->count, sizeof(sw_player)),
                     .n_tokens = tokens ? tokens->count : 0};

    const shapwise_status status =
        units->failed || (tokens && !ranges)
            ? sw_no_memory(error)
            : sw_players_complete(row, tokens != NULL, arena, players, error);

    sw_free(units->items);
    sw_free(ranges);
    return status;
}

shapwise_status sw_players_find(const sw_row *row, const sw_tokens *tokens, sw_unit unit,
                                sw_arena *arena, sw_players *players, shapwise_error *error)
{
    sw_units units = {0};

    if (unit == SW_UNIT_TOKEN && !tokens)
        return sw_fail(error, SHAPWISE_USAGE,
                       "this model takes strings, so its tokens are unknown; choose another unit");
    if (unit == SW_UNIT_GIVEN && sw_units_add_given(&units, row, error) != SHAPWISE_OK) {
        sw_free(units.items);
        return SHAPWISE_INVALID;
    }
    for (uint8_t side = 0; side < 2; side++) {
        if (unit == SW_UNIT_WORD)
            sw_units_add_words(&units, side, text_of(row, side));
        if (unit == SW_UNIT_SENTENCE)
            sw_units_add_sentences(&units, side, text_of(row, side));
    }
    return make_players(row, tokens, unit == SW_UNIT_TOKEN, &units, arena, players, error);
}

shapwise_status sw_players_place(const sw_row *row, const sw_tokens *tokens,
                                 const sw_extent *extents, size_t n_extents, sw_arena *arena,
                                 sw_players *players, shapwise_error *error)
{
    cursor places[2] = {{.text = text_of(row, 0)}, {.text = text_of(row, 1)}};
    sw_units units = {0};

    for (size_t i = 0; i < n_extents; i++) {
        cursor *place = &places[extents[i].side != 0];
        const size_t start = seek(place, extents[i].start), end = seek(place, extents[i].end);

        if (start < end)
            sw_units_add(&units, extents[i].side, start, end);
    }
    return make_players(row, tokens, false, &units, arena, players, error);
}

shapwise_status sw_text_read(const sw_classifier *classifier, const sw_row *row, sw_unit unit,
                             sw_arena *arena, sw_text *text, shapwise_error *error)
{
    *text = (sw_text){.row = row, .unit = unit};

    const shapwise_status status = classifier->kind->encode(classifier, row->text, row->text_pair,
                                                            arena, &text->tokens, error);

    if (status != SHAPWISE_OK)
        return status;
    return sw_players_find(row, &text->tokens, unit, arena, &text->players, error);
}

uint64_t sw_text_seed(const sw_row *row, uint64_t seed)
{
    seed = sw_hash(seed, row->text, strlen(row->text));
    return row->text_pair ? sw_hash(seed, row->text_pair, strlen(row->text_pair)) : seed;
}
