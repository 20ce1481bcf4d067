/* Byte-level byte-pair encoding (Sennrich et al., 2016; Radford et al., 2019). A word starts as
 * its bytes, and the pair of lowest rank merges first, leftmost among equals. O(n log n). */
#include <string.h>
#include <utf8proc.h>

#include "tokenizer/parts.h"

enum { N_BYTES = 256, N_GLYPHS = N_BYTES + 68, GONE = -1 };

typedef struct {
    int32_t pair[2], merged;
} merge;

typedef struct {
    int32_t byte_ids[N_BYTES];     /* -1 for a byte that is dropped */
    uint8_t glyph_bytes[N_GLYPHS]; /* the vocabulary spells each byte as a visible character */
    merge *merges;                 /* by rank */
    sw_map ranks;                  /* by pair */
} byte_pairs;

static bool check_settings(sw_tokenizer_loader *loader, const json_object *settings)
{
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    static const char *const switches[] = {"byte_fallback", "ignore_merges", "fuse_unk"};

    for (size_t i = 0; i < SW_LENGTH(affixes); i++)
        if (*sw_json_get_string(settings, affixes[i], ""))
            return sw_unsupported(loader, "setting", affixes[i]);
    for (size_t i = 0; i < SW_LENGTH(switches); i++)
        if (sw_json_get_bool(settings, switches[i], false))
            return sw_unsupported(loader, "setting", switches[i]);
    if (sw_json_get_number(settings, "dropout", 0) != 0)
        return sw_unsupported(loader, "setting", "dropout");
    return true;
}

static void find_bytes(byte_pairs *model, const sw_vocabulary *vocabulary, int32_t unknown)
{
    int32_t spare = N_BYTES;

    for (int32_t byte = 0; byte < N_BYTES; byte++) {
        const bool visible = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
        const int32_t glyph = visible ? byte : spare++;
        uint8_t piece[4];
        const int32_t id =
            sw_map_get(&vocabulary->ids, piece, (size_t)utf8proc_encode_char(glyph, piece));

        model->glyph_bytes[glyph] = (uint8_t)byte;
        model->byte_ids[byte] = id >= 0 ? id : unknown;
    }
}

/* Joins the two halves of "a b" or ["a", "b"] in `joined`, and gives the size of the first. */
static size_t join_halves(json_object *entry, sw_buffer *joined)
{
    sw_buffer_truncate(joined, 0);
    if (sw_json_length(entry) == 2) {
        sw_buffer_add_text(joined, sw_token_content(json_object_array_get_idx(entry, 0), ""));

        const size_t size = joined->size;

        sw_buffer_add_text(joined, sw_token_content(json_object_array_get_idx(entry, 1), ""));
        return size;
    }

    const char *text = sw_token_content(entry, "");
    const size_t size = strcspn(text, " ");

    sw_buffer_add(joined, text, size);
    sw_buffer_add_text(joined, text + size + (text[size] != '\0'));
    return size;
}

static bool read_merges(sw_tokenizer_loader *loader, byte_pairs *model)
{
    const sw_map *ids = &loader->tokenizer->vocabulary.ids;
    sw_buffer joined = {0};
    bool sound = true;

    for (size_t rank = 0; sound && rank < sw_json_length(loader->merges); rank++) {
        const size_t half = join_halves(json_object_array_get_idx(loader->merges, rank), &joined);
        const char *text = sw_buffer_text(&joined);
        merge *rule = &model->merges[rank];

        if (joined.failed) {
            sound = sw_out_of_memory(loader);
            break;
        }
        *rule =
            (merge){{sw_map_get(ids, text, half), sw_map_get(ids, text + half, joined.size - half)},
                    sw_map_get(ids, text, joined.size)};
        if (rule->pair[0] < 0 || rule->pair[1] < 0 || rule->merged < 0)
            sound = sw_damaged(loader, "a merge is not two pieces of its vocabulary");
        sw_map_set(&model->ranks, rule->pair, sizeof rule->pair, (int32_t)rank);
    }
    sw_buffer_free(&joined);
    return sound;
}

static bool load(sw_tokenizer_loader *loader, const json_object *settings)
{
    const sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;
    const size_t n_merges = sw_json_length(loader->merges);

    if (!check_settings(loader, settings))
        return false;
    if (!json_object_is_type(loader->merges, json_type_array) || n_merges > SW_MAX_VOCABULARY)
        return sw_damaged(loader, "its merges are missing, or far too many");

    byte_pairs *model = sw_arena_alloc(loader->arena, 1, sizeof *model);
    merge *merges = sw_arena_alloc(loader->arena, n_merges, sizeof *merges);

    if (!model || !merges || !sw_map_create(&model->ranks, n_merges, loader->arena))
        return sw_out_of_memory(loader);
    model->merges = merges;
    find_bytes(model, vocabulary,
               sw_vocabulary_find(vocabulary, sw_json_get_string(settings, "unk_token", NULL)));
    loader->tokenizer->state = model;
    return read_merges(loader, model);
}

/* A link of the word's chain. A merge keeps its left symbol, and leaves the right one GONE. */
typedef struct {
    int32_t id;
    size_t previous, next, start, end;
} symbol;

typedef struct {
    int32_t rank;
    size_t left;
} candidate;

typedef struct {
    const byte_pairs *model;
    symbol *symbols;
    candidate *heap; /* each merge offers two more, so three for each symbol are enough */
    size_t n_symbols, n_candidates;
} merger;

static bool comes_first(candidate a, candidate b)
{
    return a.rank != b.rank ? a.rank < b.rank : a.left < b.left;
}

/* The rank of merging a symbol with the next, or -1. */
static int32_t rank_at(const merger *word, size_t left)
{
    if (left >= word->n_symbols || word->symbols[left].next >= word->n_symbols)
        return -1;

    const int32_t pair[2] = {word->symbols[left].id, word->symbols[word->symbols[left].next].id};

    return sw_map_get(&word->model->ranks, pair, sizeof pair);
}

static void offer(merger *word, size_t left)
{
    const candidate offered = {rank_at(word, left), left};

    if (offered.rank < 0)
        return;

    size_t at = word->n_candidates++;

    for (; at > 0 && comes_first(offered, word->heap[(at - 1) / 2]); at = (at - 1) / 2)
        word->heap[at] = word->heap[(at - 1) / 2];
    word->heap[at] = offered;
}

static candidate take_best(merger *word)
{
    candidate *heap = word->heap;
    const candidate best = heap[0], last = heap[--word->n_candidates];
    size_t at = 0;

    for (size_t child = 1; child < word->n_candidates; child = 2 * at + 1) {
        child += child + 1 < word->n_candidates && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], last))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return best;
}

static void merge_all(merger *word)
{
    for (size_t left = 0; left < word->n_symbols; left++)
        offer(word, left);
    while (word->n_candidates > 0) {
        const candidate best = take_best(word);

        if (rank_at(word, best.left) != best.rank)
            continue; /* a neighbour merged first */

        symbol *left = &word->symbols[best.left], *right = &word->symbols[left->next];

        left->id = word->model->merges[best.rank].merged;
        left->end = right->end;
        left->next = right->next;
        right->id = GONE;
        if (left->next < word->n_symbols)
            word->symbols[left->next].previous = best.left;
        offer(word, left->previous);
        offer(word, best.left);
    }
}

static void encode(const void *state, sw_slice word, sw_token_list *tokens)
{
    symbol *symbols = sw_calloc(word.size, sizeof(symbol) + 3 * sizeof(candidate));

    tokens->failed |= !symbols;
    if (!symbols)
        return;

    merger chain = {state, symbols, (candidate *)(symbols + word.size), 0, 0};

    for (size_t at = 0; at < word.size; at++) {
        const int32_t id = chain.model->byte_ids[(uint8_t)word.bytes[at]];
        const size_t number = chain.n_symbols;

        if (id >= 0)
            symbols[chain.n_symbols++] = (symbol){id, number - 1, number + 1, at, at + 1};
    }
    merge_all(&chain);
    for (size_t at = 0; at < chain.n_symbols; at = symbols[at].next)
        sw_token_list_add(tokens, symbols[at].id, word, symbols[at].start, symbols[at].end);
    sw_free(symbols);
}

static void decode(const void *state, const char *piece, sw_buffer *text)
{
    const byte_pairs *model = state;

    for (size_t at = 0, start = 0; piece[at]; start = at) {
        const int32_t glyph = sw_char_next(piece, &at);

        if (glyph < N_GLYPHS && model->glyph_bytes[glyph])
            sw_buffer_add_char(text, (char)model->glyph_bytes[glyph]);
        else
            sw_buffer_add(text, piece + start, at - start);
    }
}

const sw_subword_model sw_bpe = {
    "BPE", {"<unk>", "</s>", "<pad>", "<s>", "<mask>"}, load, encode, decode};
