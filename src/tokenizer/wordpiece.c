/* WordPiece: the longest piece first (Devlin et al., 2019). */
#include <string.h>

#include "base/utf8.h"
#include "tokenizer/parts.h"

enum { USUAL_MAX_CHARACTERS = 100 };

typedef struct {
    const sw_vocabulary *vocabulary;
    sw_map continuations; /* the pieces that begin with the prefix, without it */
    const char *prefix;
    size_t max_characters;
    int32_t unknown;
} wordpiece;

static bool load(sw_tokenizer_loader *loader, const json_object *settings)
{
    const sw_vocabulary *vocabulary = &loader->tokenizer->vocabulary;
    const char *unknown = sw_token_content(sw_role_setting(loader, "unk_token"), "[UNK]");
    const char *prefix = sw_arena_strdup(
        loader->arena, sw_json_get_string(settings, "continuing_subword_prefix", "##"));
    wordpiece *model = sw_arena_alloc(loader->arena, 1, sizeof *model);

    if (!model || !prefix || !sw_map_create(&model->continuations, vocabulary->size, loader->arena))
        return sw_out_of_memory(loader);
    model->vocabulary = vocabulary;
    model->prefix = prefix;
    model->max_characters =
        (size_t)sw_json_get_integer(settings, "max_input_chars_per_word", USUAL_MAX_CHARACTERS);
    model->unknown =
        sw_vocabulary_find(vocabulary, sw_json_get_string(settings, "unk_token", unknown));
    if (model->unknown < 0)
        return sw_damaged(loader, "its vocabulary lacks the unknown token");

    const size_t skip = strlen(prefix);

    for (size_t id = 0; id < vocabulary->size; id++) {
        const char *piece = vocabulary->pieces[id];

        if (piece && strncmp(piece, prefix, skip) == 0)
            sw_map_set(&model->continuations, piece + skip, strlen(piece + skip), (int32_t)id);
    }
    loader->tokenizer->state = model;
    return true;
}

/* The id of the longest piece at `start`, and its end; or -1. */
static int32_t longest_piece(const wordpiece *model, sw_slice word, size_t start, size_t *end)
{
    const sw_map *map = start ? &model->continuations : &model->vocabulary->ids;

    /* Pieces are whole characters, so an end inside a character finds none. */
    for (*end = sw_min_size(word.size, start + model->vocabulary->longest); *end > start; --*end) {
        const int32_t id = sw_map_get(map, word.bytes + start, *end - start);

        if (id >= 0)
            return id;
    }
    return -1;
}

static void encode(const void *state, sw_slice word, sw_token_list *tokens)
{
    const wordpiece *model = state;
    const size_t before = tokens->count;
    bool known = sw_utf8_count(word.bytes, word.size) <= model->max_characters;

    for (size_t start = 0, end = 0; known && start < word.size; start = end) {
        const int32_t id = longest_piece(model, word, start, &end);

        known = id >= 0;
        if (known)
            sw_token_list_add(tokens, id, word, start, end);
    }
    if (!known) {
        tokens->count = before;
        sw_token_list_add(tokens, model->unknown, word, 0, word.size);
    }
}

static void decode(const void *state, const char *piece, sw_buffer *text)
{
    const wordpiece *model = state;
    const size_t skip = strlen(model->prefix);

    if (text->size > 0 && strncmp(piece, model->prefix, skip) == 0)
        piece += skip;
    else
        sw_buffer_add_char(text, ' ');
    sw_buffer_add_text(text, piece);
}

const sw_subword_model sw_wordpiece = {
    "WordPiece", {"[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"}, load, encode, decode};
