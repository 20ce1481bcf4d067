/* A tokenizer's files, and a text for it to encode and split into players. */
#include <string.h>

#include "base/utf8.h"
#include "fuzz/harness.h"
#include "text/players.h"
#include "tokenizer/tokenizer.h"

static const char *const files[] = {
    "tokenizer.json", "tokenizer_config.json",   "config.json",       "vocab.txt", "vocab.json",
    "merges.txt",     "special_tokens_map.json", "added_tokens.json", NULL};

void fuzz_add_seeds(void)
{
    static const char *const folders[] = {
        "tokenizer/bert",           "tokenizer/bert-cased", "tokenizer/bert-vocab-txt",
        "tokenizer/roberta-prefix", "tokenizer/unigram",    "tokenizer/roberta-merges-txt",
        "tokenizer/xlm-roberta"};
    sw_buffer seed = {0};

    for (size_t i = 0; i < SW_LENGTH(folders); i++) {
        fuzz_pack_text(
            &seed, "text",
            "It's so-so. Dr. É\u0301 ﬁne 我爱👍🏽 [SEP]  <mask> x\n\nשלום!");
        for (const char *const *name = files; *name; name++)
            fuzz_pack(&seed, folders[i], *name, 0);
        fuzz_add_seed(&seed);
    }
}

static void check_players(const sw_row *row, const sw_tokens *tokens, sw_unit unit, sw_arena *arena)
{
    const char *rest[2] = {row->text, row->text_pair ? row->text_pair : ""};
    size_t passed[2] = {0, 0};
    sw_players players;

    fuzz_require(!sw_players_find(row, tokens, unit, arena, &players, &fuzz_error));
    for (size_t i = 0; i < players.count; i++) {
        const sw_player *player = &players.items[i];
        const size_t side = player->side, size = strlen(player->name);

        fuzz_require(passed[side] <= player->start && player->start < player->end);
        rest[side] += sw_utf8_skip(rest[side], player->start - passed[side]);
        fuzz_require(sw_utf8_skip(rest[side], player->end - player->start) == size);
        fuzz_require(memcmp(rest[side], player->name, size) == 0);
        fuzz_require(player->first_token + player->n_tokens <= tokens->count);
        fuzz_require(i == 0 || player[-1].side <= side);
        rest[side] += size;
        passed[side] = player->end;
    }
}

static void encode(const sw_tokenizer *tokenizer, const sw_row *row, size_t max_tokens,
                   sw_arena *arena)
{
    const sw_tokenizer_facts *facts = sw_tokenizer_describe(tokenizer);
    sw_tokens tokens;
    sw_buffer shown = {0};

    if (!fuzz_accepted(sw_tokenizer_encode(tokenizer, row->text, row->text_pair, max_tokens, arena,
                                           &tokens, &fuzz_error)))
        return;
    fuzz_require(tokens.count <= max_tokens);
    for (size_t i = 0; i < tokens.count; i++) {
        fuzz_require((size_t)tokens.items[i].id < facts->vocabulary_size);
        fuzz_require(tokens.items[i].type < facts->n_types);
        sw_tokenizer_decode(tokenizer, &tokens.items[i].id, 1, &shown);
    }
    fuzz_require(sw_utf8_valid_size(sw_buffer_text(&shown), shown.size) == shown.size);
    sw_buffer_free(&shown);
    for (sw_unit unit = SW_UNIT_WORD; unit < SW_UNIT_GIVEN; unit++)
        check_players(row, &tokens, unit, arena);
}

void fuzz_run(sw_span input)
{
    const sw_span part = fuzz_part(input, "text");
    sw_tokenizer *tokenizer = NULL;
    sw_arena arena = {0};

    if (!fuzz_accepted(sw_tokenizer_load(fuzz_unpack(input, files), &tokenizer, &fuzz_error)))
        return;
    if (part.bytes) {
        const char *text =
            sw_arena_strndup(&arena, part.bytes, sw_utf8_valid_size(part.bytes, part.size));

        encode(tokenizer, &(sw_row){.text = text}, SIZE_MAX, &arena);
        encode(tokenizer, &(sw_row){.text = "plot is fun", .text_pair = text}, 16, &arena);
    }
    sw_arena_free(&arena);
    sw_tokenizer_free(tokenizer);
}
