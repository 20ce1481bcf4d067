#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/json_read.h"
#include "base/random.h"
#include "base/system/files.h"
#include "base/utf8.h"
#include "support/check.h"
#include "tokenizer/tokenizer.h"

#define FOLDER FIXTURES "/tokenizer/"

static const char *const layouts[] = {"bert",        "bert-cased",     "bert-vocab-txt",
                                      "roberta",     "roberta-prefix", "roberta-merges-txt",
                                      "xlm-roberta", "unigram",        "modernbert",
                                      "deberta",     "mpnet",          "deberta-no-rules",
                                      "nfkc"};

static sw_arena arena;

static sw_tokenizer *load(const char *layout)
{
    sw_tokenizer *tokenizer = NULL;

    assert_ok(
        sw_tokenizer_load(sw_arena_printf(&arena, FOLDER "%s", layout), &tokenizer, &test_error));
    return tokenizer;
}

static sw_tokens encode(const sw_tokenizer *tokenizer, const char *text, const char *pair,
                        size_t limit)
{
    sw_tokens tokens;

    assert_ok(sw_tokenizer_encode(tokenizer, text, pair, limit, &arena, &tokens, &test_error));
    return tokens;
}

static const char *text_at(const json_object *texts, int64_t place)
{
    return place < 0 ? NULL
                     : json_object_get_string(json_object_array_get_idx(texts, (size_t)place));
}

static void check_case(const char *layout, const sw_tokenizer *tokenizer, const json_object *texts,
                       const json_object *expected)
{
    const char *text = text_at(texts, sw_json_get_integer(expected, "text", -1));
    const char *pair = text_at(texts, sw_json_get_integer(expected, "pair", -1));
    const sw_tokens tokens =
        encode(tokenizer, text, pair, (size_t)sw_json_get_integer(expected, "limit", 0));
    const json_object *numbers = sw_json_get(expected, "tokens");

    for (size_t at = 0; at < 4 * tokens.count && at < sw_json_length(numbers); at++) {
        const sw_token *token = &tokens.items[at / 4];
        const int64_t ours[] = {token->id, token->type, (int64_t)token->start, (int64_t)token->end};
        const int64_t theirs = json_object_get_int64(json_object_array_get_idx(numbers, at));

        if (ours[at % 4] != theirs)
            fail_msg("%s, \"%s\": field %zu of token %zu is %d, not %d", layout, text, at % 4,
                     at / 4, (int)ours[at % 4], (int)theirs);
    }
    assert_int_equal(4 * tokens.count, sw_json_length(numbers));
}

static void tokens_equal_the_library_s_in_every_layout(void **state)
{
    json_object *texts = NULL;

    (void)state;
    assert_ok(sw_json_load(FOLDER "texts.json", &texts, &test_error));
    for (size_t i = 0; i < SW_LENGTH(layouts); i++) {
        sw_tokenizer *tokenizer = load(layouts[i]);
        json_object *cases = NULL;

        assert_ok(sw_json_load(sw_arena_printf(&arena, FOLDER "%s/expected.json", layouts[i]),
                               &cases, &test_error));
        assert_true(sw_json_length(cases) > sw_json_length(texts));
        for (size_t k = 0; k < sw_json_length(cases); k++)
            check_case(layouts[i], tokenizer, texts, json_object_array_get_idx(cases, k));
        json_object_put(cases);
        sw_tokenizer_free(tokenizer);
    }
    json_object_put(texts);
}

static void truncation_says_where_reading_stopped(void **state)
{
    sw_tokenizer *tokenizer = load("bert");
    sw_tokens tokens = encode(tokenizer, "café is fun", NULL, 4);

    (void)state;
    assert_int_equal(tokens.truncated_at[0], 7);
    assert_int_equal(tokens.truncated_at[1], -1);
    assert_int_equal(encode(tokenizer, "café is fun  ", NULL, 5).truncated_at[0], -1);
    tokens = encode(tokenizer, "fun", "the plot is", 6);
    assert_int_equal(tokens.truncated_at[0], -1);
    assert_int_equal(tokens.truncated_at[1], 8);
    assert_true(tokens.items[3].side == 1 && !tokens.items[3].inserted && tokens.items[5].inserted);
    assert_fails(sw_tokenizer_encode(tokenizer, "a", "b", 4, &arena, &tokens, &test_error),
                 SHAPWISE_INVALID, "at least 5");
    assert_fails(sw_tokenizer_encode(tokenizer, "a\xE2", NULL, 9, &arena, &tokens, &test_error),
                 SHAPWISE_INVALID, "UTF-8");
    tokens = encode(tokenizer, "the [SEP] is", NULL, 4);
    assert_true(tokens.count == 4 && tokens.items[2].id == 3 && !tokens.items[2].inserted);
    assert_int_equal(tokens.truncated_at[0], 9);
    sw_tokenizer_free(tokenizer);
}

static void facts_follow_the_files(void **state)
{
    sw_tokenizer *tokenizers[] = {load("bert"), load("bert-cased"), load("bert-vocab-txt"),
                                  load("roberta")};
    const sw_tokenizer_facts *facts[SW_LENGTH(tokenizers)];

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(tokenizers); i++) {
        facts[i] = sw_tokenizer_describe(tokenizers[i]);
        assert_int_equal(facts[i]->mask_id, 4);
        for (int32_t id = -1; id <= (int32_t)facts[i]->vocabulary_size; id++)
            assert_int_equal(sw_tokenizer_is_special(tokenizers[i], id),
                             id <= 4 || id == (int32_t)facts[i]->vocabulary_size);
    }
    assert_true(facts[0]->fingerprint == facts[1]->fingerprint);
    assert_true(facts[0]->fingerprint != facts[2]->fingerprint);
    assert_int_equal(facts[0]->vocabulary_size, facts[2]->vocabulary_size + 1);
    assert_true(facts[1]->model_max_length == SIZE_MAX && facts[2]->model_max_length == 77);
    assert_true(facts[0]->n_types == 2 && facts[3]->n_types == 1);
    assert_string_equal(facts[3]->kind, "BPE");
    for (size_t i = 0; i < SW_LENGTH(tokenizers); i++)
        sw_tokenizer_free(tokenizers[i]);
}

/* Encodes `text`, and decodes its tokens from number `first` on. */
static const char *round_trip(const char *layout, const char *text, size_t first)
{
    sw_tokenizer *tokenizer = load(layout);
    const sw_tokens tokens = encode(tokenizer, text, NULL, SIZE_MAX);
    sw_buffer decoded = {0};
    int32_t ids[64];

    for (size_t i = 0; i < tokens.count; i++)
        ids[i] = tokens.items[i].id;
    sw_tokenizer_decode(tokenizer, ids + 1 + first, tokens.count - 2 - first, &decoded);
    sw_tokenizer_free(tokenizer);
    return sw_buffer_move(&decoded, &arena);
}

static void ids_decode_to_valid_text(void **state)
{
    (void)state;
    assert_string_equal(round_trip("bert", "The funny plot", 0), "the funny plot");
    assert_string_equal(round_trip("bert", "funing", 1), "##ing");
    assert_string_equal(round_trip("roberta", " Café\n語 is", 0), "Café\n語 is");
    assert_string_equal(round_trip("roberta", "語a", 1), "\uFFFDa");
    assert_string_equal(round_trip("xlm-roberta", "the ﬁne  plot", 0), "the fine plot");
}

/* A quadratic step would take hours over these. */
static void very_long_texts_are_read_whole(void **state)
{
    static const char *const repeated[] = {"a", " ", "a ", "\u0301", "\U0001D165\u1B44", "<mask"};
    enum { REPEATS = 100000 };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(layouts); i += 3) {
        sw_tokenizer *tokenizer = load(layouts[i]);

        for (size_t k = 0; k < SW_LENGTH(repeated); k++) {
            sw_buffer text = {0};

            for (size_t n = 0; n < REPEATS; n++)
                sw_buffer_add_text(&text, repeated[k]);
            sw_buffer_add_text(&text, " fun");

            const sw_tokens tokens = encode(tokenizer, text.bytes, NULL, SIZE_MAX);

            assert_int_equal(tokens.items[tokens.count - 2].end,
                             sw_utf8_count(text.bytes, text.size));
            sw_buffer_free(&text);
            sw_arena_free(&arena);
        }
        sw_tokenizer_free(tokenizer);
    }
}

/* Loads a folder that holds only this tokenizer.json, and uses the tokenizer if there is one. */
static shapwise_status try_file(const char *bytes, size_t size)
{
    sw_tokenizer *tokenizer = NULL;
    sw_tokens tokens;

    scratch_file("tokenizer.json", bytes, size);

    shapwise_status status = sw_tokenizer_load(scratch_path("."), &tokenizer, &test_error);

    if (status == SHAPWISE_OK)
        status = sw_tokenizer_encode(tokenizer, "The ﬁne <mask> cafe\u0301 [SEP] 中", "aaa\t", 9,
                                     &arena, &tokens, &test_error);
    for (size_t i = 0; status == SHAPWISE_OK && i < tokens.count; i++)
        assert_in_range(tokens.items[i].id, 0,
                        sw_tokenizer_describe(tokenizer)->vocabulary_size - 1);
    sw_tokenizer_free(tokenizer);
    return status;
}

static sw_buffer read_pipeline(const char *layout)
{
    sw_buffer file = {0};

    assert_ok(sw_file_read(sw_arena_printf(&arena, FOLDER "%s/tokenizer.json", layout), &file,
                           &test_error));
    return file;
}

static void what_cannot_be_followed_is_refused(void **state)
{
    static const struct {
        const char *layout, *old, *new, *message;
    } edits[] = {
        {"bert", "BertNormalizer", "Nmt", "normaliser \"Nmt\" is not supported"},
        {"bert", "BertPreTokenizer", "Digits", "pre-tokenizer \"Digits\""},
        {"bert", "\"WordPiece\"", "\"WordLevel\"", "model \"WordLevel\""},
        {"bert", "BertProcessing", "ByteLevel", "post-processor"},
        {"bert", "[\"[SEP]\",3]", "[\"[SEP]\",9999]", "post-processor"},
        {"bert", "\"[UNK]\":1", "\"[UNK]\":-1", "wrong id"},
        {"bert", "\"[UNK]\":1", "\"other\":1", "lacks the unknown token"},
        {"roberta", "\"dropout\":null", "\"dropout\":0.1", "dropout"},
        {"roberta", "\"ignore_merges\":false", "\"ignore_merges\":true", "ignore_merges"},
        {"roberta", "\"end_of_word_suffix\":null", "\"end_of_word_suffix\":\"</w>\"", "suffix"},
        {"roberta", "\"ByteLevel\"", "\"WhitespaceSplit\"", "character-level model"},
        {"roberta", "\"merges\":[", "\"merges\":[\"no such\",", "a merge is not"},
        {"unigram", "\"byte_fallback\":false", "\"byte_fallback\":true", "byte_fallback"},
        {"unigram", "\"unk_id\":3", "\"unk_id\":9999", "unknown token"},
        {"unigram", " {2,}", "a+", "normaliser \"Replace\""},
        {"unigram", "charsmap\":\"", "charsmap\":\"////", "cut off"},
        {"unigram", "{\"id\":\"B\"", "{\"id\":\"A\"", "takes no pairs"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(edits); i++) {
        sw_buffer file = read_pipeline(edits[i].layout);
        const char *place = strstr(file.bytes, edits[i].old);

        assert_non_null(place);

        const char *edited =
            sw_arena_printf(&arena, "%.*s%s%s", (int)(place - file.bytes), file.bytes, edits[i].new,
                            place + strlen(edits[i].old));

        assert_fails(try_file(edited, strlen(edited)), SHAPWISE_INVALID, edits[i].message);
        sw_buffer_free(&file);
    }
}

/* A tokenizer of five pieces, with these members in its config. */
static sw_tokenizer *load_with(const char *members)
{
    sw_tokenizer *tokenizer = NULL;

    scratch_text("stated/vocab.txt", "[UNK]\n[CLS]\n[SEP]\na\nb\n");
    scratch_text("stated/tokenizer_config.json", sw_arena_printf(&arena, "{%s}", members));
    assert_ok(sw_tokenizer_load(scratch_path("stated"), &tokenizer, &test_error));
    return tokenizer;
}

static void a_long_text_can_lose_its_start(void **state)
{
    sw_tokenizer *tokenizer = load_with("\"truncation_side\": \"left\"");
    const sw_tokens tokens = encode(tokenizer, "a a b zz", NULL, 4);

    (void)state;
    assert_int_equal(tokens.count, 4);
    assert_true(tokens.items[1].id == 4 && !tokens.items[1].unknown && tokens.items[2].unknown);
    assert_true(tokens.read_from[0] == 4 && tokens.truncated_at[0] == -1);
    sw_tokenizer_free(tokenizer);
}

static void new_special_tokens_get_the_next_ids(void **state)
{
    sw_tokenizer *tokenizer = load_with("\"additional_special_tokens\": [\"<x>\", \"<y>\"]");
    const sw_tokens tokens = encode(tokenizer, "a<y><x>", NULL, 9);

    (void)state;
    assert_true(tokens.count == 5 && tokens.items[2].id == 6 && tokens.items[3].id == 5);
    sw_tokenizer_free(tokenizer);
}

static void the_input_names_decide_on_token_types(void **state)
{
    static const struct {
        const char *members;
        sw_type_use types;
    } cases[] = {{"", SW_TYPES_GIVEN},
                 {"\"model_input_names\": [\"input_ids\"]", SW_TYPES_OMITTED},
                 {"\"tokenizer_class\": \"DistilBertTokenizerFast\"", SW_TYPES_OMITTED}};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        sw_tokenizer *tokenizer = load_with(cases[i].members);

        assert_int_equal(sw_tokenizer_describe(tokenizer)->types, cases[i].types);
        sw_tokenizer_free(tokenizer);
    }
}

static void older_files_need_a_known_class(void **state)
{
    const char *folder = scratch_path("older");
    sw_tokenizer *tokenizer = NULL;

    (void)state;
    assert_true(sw_make_folder(folder));
    assert_fails(sw_tokenizer_load(folder, &tokenizer, &test_error), SHAPWISE_INVALID,
                 "has no tokenizer.json");
    scratch_text("older/vocab.txt", "[UNK]\r\n[CLS]\r\na\r\n");
    assert_fails(sw_tokenizer_load(folder, &tokenizer, &test_error), SHAPWISE_INVALID,
                 "open and close");
    scratch_text("older/vocab.txt", "[UNK]\r\n[CLS]\r\n\r\na\r\n[SEP]");
    assert_ok(sw_tokenizer_load(folder, &tokenizer, &test_error));
    assert_int_equal(encode(tokenizer, "A", NULL, 9).items[1].id, 3);
    assert_int_equal(sw_tokenizer_describe(tokenizer)->mask_id, SW_NO_TOKEN);
    sw_tokenizer_free(tokenizer);
    scratch_text("older/tokenizer_config.json", "{\"tokenizer_class\": \"BertJapaneseTokenizer\"}");
    assert_fails(sw_tokenizer_load(folder, &tokenizer, &test_error), SHAPWISE_INVALID,
                 "BertJapaneseTokenizer");
}

static void damaged_files_load_or_are_refused(void **state)
{
    static const char symbols[] = "0123456789-AQgw/\" ";
    sw_random random = {1};

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(layouts); i += 3) {
        sw_buffer file = read_pipeline(layouts[i]);

        for (size_t trial = 0; trial < 150; trial++) {
            char *byte = &file.bytes[sw_random_below(&random, file.size)];
            const char old = *byte;

            *byte = symbols[sw_random_below(&random, sizeof symbols - 1)];

            const shapwise_status status = try_file(file.bytes, file.size);

            assert_true(status == SHAPWISE_OK || status == SHAPWISE_INVALID);
            *byte = old;
        }
        sw_buffer_free(&file);
    }
}

static shapwise_status load_and_encode(void *folder)
{
    sw_tokenizer *tokenizer = NULL;
    sw_arena scratch = {0};
    sw_tokens tokens;
    shapwise_status status = sw_tokenizer_load(folder, &tokenizer, &test_error);

    if (status == SHAPWISE_OK)
        status = sw_tokenizer_encode(tokenizer, "Thé a\u1B44 <mask> 中", "fun", 99, &scratch,
                                     &tokens, &test_error);
    if (status == SHAPWISE_OK)
        assert_true(tokens.count >= 9 && tokens.items[tokens.count - 2].end == 3);
    sw_arena_free(&scratch);
    sw_tokenizer_free(tokenizer);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    (void)state;
    for (size_t i = 0; i < SW_LENGTH(layouts); i++)
        assert_survives_allocation_failures(load_and_encode,
                                            sw_arena_printf(&arena, FOLDER "%s", layouts[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens_equal_the_library_s_in_every_layout),
        cmocka_unit_test(truncation_says_where_reading_stopped),
        cmocka_unit_test(facts_follow_the_files),
        cmocka_unit_test(ids_decode_to_valid_text),
        cmocka_unit_test(very_long_texts_are_read_whole),
        cmocka_unit_test(what_cannot_be_followed_is_refused),
        cmocka_unit_test(older_files_need_a_known_class),
        cmocka_unit_test(a_long_text_can_lose_its_start),
        cmocka_unit_test(new_special_tokens_get_the_next_ids),
        cmocka_unit_test(the_input_names_decide_on_token_types),
        cmocka_unit_test(damaged_files_load_or_are_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);

    sw_arena_free(&arena);
    return failures;
}
