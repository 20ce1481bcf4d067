#include "text/outline.h"

#include <string.h>

#include "tokenizer/characters.h"

static sw_gap gap_within_sentence(const sw_player *before)
{
    const int32_t code = sw_char_next(before->name, &(size_t){0});

    return sw_char_is_among(code, ",;:\u2013\u2014\u060C\u3001\uFF0C\uFF1B") ? SW_GAP_CLAUSE
                                                                             : SW_GAP_WORD;
}

static sw_gap gap_between_sentences(const char *text, const sw_player *before,
                                    const sw_player *word)
{
    return memchr(text + before->byte_end, '\n', word->byte_start - before->byte_end)
               ? SW_GAP_LINE
               : SW_GAP_SENTENCE;
}

sw_outline sw_outline_make(const sw_text *text, sw_arena *arena)
{
    const char *const texts[2] = {text->row->text, text->row->text_pair};
    const size_t n = text->players.count;
    const sw_outline outline = {text->row, text->players, sw_arena_alloc(arena, n + 1, 1)};
    sw_units sentences = {0};

    for (uint8_t side = 0; side < 2 && texts[side]; side++)
        sw_units_add_sentences(&sentences, side, texts[side]);
    arena->failed |= sentences.failed;
    if (!arena->failed)
        memset(outline.gaps, SW_GAP_LINE, n + 1);
    for (size_t i = 1, next = 0; !arena->failed && i < n; i++) {
        const sw_player *word = &text->players.items[i], *before = word - 1;
        bool ends = false;

        for (; next < sentences.count; next++) {
            const sw_player *sentence = &sentences.items[next];

            if (sentence->side > word->side ||
                (sentence->side == word->side && sentence->byte_end > word->byte_start))
                break;
            ends |= sentence->side == before->side && sentence->byte_end > before->byte_start;
        }
        if (before->side == word->side)
            outline.gaps[i] = ends ? gap_between_sentences(texts[word->side], before, word)
                                   : gap_within_sentence(before);
    }
    sw_free(sentences.items);
    return outline;
}

static size_t count_sentences(const sw_outline *outline, size_t first, size_t end)
{
    size_t count = 1;

    for (size_t i = first + 1; i < end; i++)
        count += outline->gaps[i] >= SW_GAP_SENTENCE;
    return count;
}

size_t sw_outline_count_sentences(const sw_outline *outline)
{
    return count_sentences(outline, 0, outline->words.count);
}

const char *sw_outline_unit(const sw_outline *outline, size_t first, size_t end)
{
    if (count_sentences(outline, first, end) > 1)
        return "paragraph";
    return outline->gaps[first] >= SW_GAP_SENTENCE && outline->gaps[end] >= SW_GAP_SENTENCE
               ? "sentence"
               : "span";
}

void sw_parts_cut(sw_parts *parts, size_t word)
{
    parts->count += !parts->starts[word];
    parts->starts[word] = true;
}

size_t sw_parts_end(const sw_parts *parts, size_t first)
{
    while (!parts->starts[++first])
        ;
    return first;
}

sw_parts sw_outline_whole(const sw_outline *outline, sw_arena *arena)
{
    const sw_player *words = outline->words.items;
    const size_t n = outline->words.count;
    sw_parts parts = {.starts = sw_arena_alloc(arena, n + 1, sizeof(bool))};

    for (size_t i = 0; parts.starts && i < n; i++)
        if (i == 0 || words[i].side != words[i - 1].side ||
            words[i].first_token != words[i - 1].first_token + words[i - 1].n_tokens)
            sw_parts_cut(&parts, i);
    if (parts.starts)
        parts.starts[n] = true;
    return parts;
}

/* Between sentences if there are several. A stronger gap may lie further from the middle. */
static size_t best_cut(const sw_outline *outline, size_t first, size_t end)
{
    const sw_gap weakest = count_sentences(outline, first, end) > 1 ? SW_GAP_SENTENCE : SW_GAP_WORD;
    size_t best = 0, highest = 0;

    for (size_t i = first + 1; i < end; i++) {
        const size_t merit = sw_min_size(i - first, end - i) * (outline->gaps[i] > weakest ? 4 : 1);

        if (outline->gaps[i] >= weakest && merit > highest) {
            highest = merit;
            best = i;
        }
    }
    return best;
}

void sw_outline_divide(const sw_outline *outline, size_t most, size_t longest, sw_parts *parts)
{
    const size_t n = outline->words.count;
    size_t by_sentence = 0;

    for (size_t i = 0; i < n; i++)
        by_sentence += parts->starts[i] || outline->gaps[i] >= SW_GAP_SENTENCE;
    for (size_t i = 0; by_sentence <= most && i < n; i++)
        if (outline->gaps[i] >= SW_GAP_SENTENCE)
            sw_parts_cut(parts, i);
    while (parts->count < most) {
        size_t chosen = 0, size = 0;

        for (size_t first = 0, end; first < n; first = end) {
            end = sw_parts_end(parts, first);
            if (end - first > size &&
                (end - first > longest || count_sentences(outline, first, end) > 1)) {
                chosen = first;
                size = end - first;
            }
        }
        if (size < 2)
            break;
        sw_parts_cut(parts, best_cut(outline, chosen, chosen + size));
    }
}

shapwise_status sw_outline_players(const sw_outline *outline, const sw_parts *parts,
                                   sw_arena *arena, sw_players *players, shapwise_error *error)
{
    const sw_players *words = &outline->words;

    *players = (sw_players){.count = parts->count,
                            .items = sw_arena_alloc(arena, parts->count, sizeof(sw_player)),
                            .n_tokens = words->n_tokens};
    if (arena->failed)
        return sw_no_memory(error);
    for (size_t i = 0, first = 0, end; i < parts->count; i++, first = end) {
        sw_player *player = &players->items[i];

        end = sw_parts_end(parts, first);

        const sw_player *last = &words->items[end - 1];

        *player = words->items[first];
        player->byte_end = last->byte_end;
        player->n_tokens = last->first_token + last->n_tokens - player->first_token;
        player->unit = end - first > 1 ? sw_outline_unit(outline, first, end) : NULL;
    }
    return sw_players_complete(outline->row, true, arena, players, error);
}
