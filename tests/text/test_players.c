#include <string.h>

#include "base/random.h"
#include "base/utf8.h"
#include "support/check.h"
#include "text/outline.h"
#include "tokenizer/tokenizer.h"

enum { BERT, ROBERTA, XLM_ROBERTA, STRINGS };

static sw_tokenizer *tokenizers[STRINGS];
static sw_arena arena;

typedef struct {
    sw_tokens tokens;
    sw_players players;
} reading;

/* Names and offsets point into the original text, in order, and tokens have their owners. */
static void check_players(const sw_row *row, const reading *read, bool covers_all)
{
    const sw_players *players = &read->players;
    const char *rest[2] = {row->text, row->text_pair};
    size_t passed[2] = {0, 0}, n_owned = 0;

    for (size_t i = 0; i < players->count; i++) {
        const sw_player *player = &players->items[i];
        const size_t side = player->side, size = strlen(player->name);

        assert_true(passed[side] <= player->start && player->start < player->end);
        rest[side] += sw_utf8_skip(rest[side], player->start - passed[side]);
        assert_ptr_equal(rest[side], (side ? row->text_pair : row->text) + player->byte_start);
        assert_memory_equal(rest[side], player->name, size);
        assert_int_equal(sw_utf8_count(player->name, size), player->end - player->start);
        assert_int_equal(player->byte_end - player->byte_start, size);
        assert_int_equal(player->n_tokens > 0, players->owners != NULL);
        for (size_t k = player->first_token;
             players->owners && k < player->first_token + player->n_tokens; k++) {
            assert_int_equal(players->owners[k], i);
            assert_true(!read->tokens.items[k].inserted && read->tokens.items[k].side == side);
        }
        rest[side] += size;
        passed[side] = player->end;
        n_owned += player->n_tokens;
    }
    for (size_t k = 0; players->owners && k < players->n_tokens; k++) {
        const sw_token *token = &read->tokens.items[k];

        n_owned -= players->owners[k] != SW_NO_PLAYER;
        if (covers_all && !token->inserted && passed[token->side] > 0)
            assert_true(players->owners[k] != SW_NO_PLAYER);
    }
    assert_int_equal(n_owned, 0);
}

static reading read_row(const sw_row *row, size_t model, sw_unit unit, size_t limit)
{
    reading read = {0};

    if (model != STRINGS)
        assert_ok(sw_tokenizer_encode(tokenizers[model], row->text, row->text_pair, limit, &arena,
                                      &read.tokens, &test_error));
    assert_ok(sw_players_find(row, model != STRINGS ? &read.tokens : NULL, unit, &arena,
                              &read.players, &test_error));
    check_players(row, &read, unit != SW_UNIT_GIVEN);
    return read;
}

/* The names between bars; "2:" marks those of the second text. */
static const char *list(sw_players players)
{
    sw_buffer names = {0};

    for (size_t i = 0; i < players.count; i++)
        sw_buffer_printf(&names, "%s%s%s", i ? "|" : "", players.items[i].side ? "2:" : "",
                         players.items[i].name);
    return sw_buffer_move(&names, &arena);
}

static const char *split(const char *text, size_t model, sw_unit unit)
{
    return list(read_row(&(sw_row){.text = text}, model, unit, SIZE_MAX).players);
}

static void words_end_at_spaces_and_punctuation(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {" \t\n\u00A0", ""},
        {"word", "word"},
        {"?!...", "?|!|.|.|."},
        {"It's so-so, 'tis rock\u2019n\u2019roll--no",
         "It's|so-so|,|'|tis|rock\u2019n\u2019roll|-|-|no"},
        {"$3.50 B2B x-1 dogs'", "$3.50|B2B|x|-|1|dogs|'"},
        {"1,200.5€, 15% at 9:30pm on 1/2/24. v1.2 $ 5.",
         "1,200.5€|,|15%|at|9:30pm|on|1/2/24|.|v1.2|$|5|."},
        {"(see https://a.org/x_y?q=1&r=2), www.é.fr. Yelp.com/biz/x!",
         "(|see|https://a.org/x_y?q=1&r=2|)|,|www.é.fr|.|Yelp.com/biz/x|!"},
        {"to j.doe+x@mail.co.uk. @you 见http://a.cn/b了",
         "to|j.doe+x@mail.co.uk|.|@|you|见|http://a.cn/b|了"},
        {"Dr. X, e.g. U.S.A or Ph.D. etc... good.Bad a.I'm",
         "Dr.|X|,|e.g.|U.S.A|or|Ph.D.|etc|.|.|.|good|.|Bad|a|.|I'm"},
        {"cafe\u0301-au \u0301x", "cafe\u0301-au|\u0301x"},
        {"我爱it。かな漢字 한국어", "我|爱|it|。|かな|漢|字|한국어"},
        {"שלום, עולם مرحبا؟ हिन्दी", "שלום|,|עולם|مرحبا|؟|हिन्दी"},
        {"ok👍🏽👨\u200D👩\u200D👧🇫🇷🇩🇪❤\uFE0F",
         "ok|👍🏽|👨\u200D👩\u200D👧|🇫🇷|🇩🇪|❤\uFE0F"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_string_equal(split(cases[i][0], STRINGS, SW_UNIT_WORD), cases[i][1]);
}

static void sentences_end_at_stops_and_line_breaks(void **state)
{
    static const char *const cases[][2] = {
        {" ", ""},
        {"Fun. But why?! no stop", "Fun.|But why?!|no stop"},
        {"it is fun . so is this .", "it is fun .|so is this ."},
        {"Dr. J. Doe paid 3.50, e.g. at x.com. \"Fine.\" (Yes.) End",
         "Dr. J. Doe paid 3.50, e.g. at x.com.|\"Fine.\"|(Yes.)|End"},
        {"Pens, ink etc. are in at 5 p.m. So am I. See U.S. Steel",
         "Pens, ink etc. are in at 5 p.m.|So am I.|See U.S. Steel"},
        {"Title\r\n\r\nmilk\r\neggs\u2028tea", "Title|milk|eggs|tea"},
        {"1. Call us\n2. Wait for 2. Go", "1. Call us|2. Wait for 2.|Go"},
        {"The tenant shall pay the rent on the first day of each month to\n"
         "Acme, or to such other person as the landlord may name in\r\n"
         "writing. Late rent\nbears interest",
         "The tenant shall pay the rent on the first day of each month to\n"
         "Acme, or to such other person as the landlord may name in\r\n"
         "writing.|Late rent|bears interest"},
        {"Ann: my order never came and nobody answers the phone there\n"
         "Bob Lee: sorry about that, here is what you can try for now\n"
         "- look behind the gate, since the driver often leaves it there\n"
         "(b) wait",
         "Ann: my order never came and nobody answers the phone there|"
         "Bob Lee: sorry about that, here is what you can try for now|"
         "- look behind the gate, since the driver often leaves it there|(b) wait"},
        {"hey my order of the second of May has still not arrived here\n"
         "i already paid for it and for the fast delivery two weeks ago\nthanks",
         "hey my order of the second of May has still not arrived here|"
         "i already paid for it and for the fast delivery two weeks ago|thanks"},
        {"Pros\nThe battery lasts for more than two days\nBright.",
         "Pros|The battery lasts for more than two days|Bright."},
        {"It was good.The ASP.NET was bad!I left", "It was good.|The ASP.NET was bad!|I left"},
        {"good.<br /><br />bad film<br>Ok <b>", "good.<br /><br />|bad film<br>|Ok <b>"},
        {"We had plan B. It was in the U.S. We ate, e.g. The Dish",
         "We had plan B.|It was in the U.S.|We ate, e.g. The Dish"},
        {"See No. 5 on Jan. 3, 5 lbs. of it. I said no. Go",
         "See No. 5 on Jan. 3, 5 lbs. of it.|I said no.|Go"},
        {"She cried \"Stop!\" and left (why?) at once. \"Go.\" He went",
         "She cried \"Stop!\" and left (why?) at once.|\"Go.\"|He went"},
        {"« Viens ! » dit-il. « Non. » Elle part. »Gut«",
         "« Viens ! » dit-il.|« Non. »|Elle part.|»Gut«"},
        {"很好。「真的！」对", "很好。|「真的！」|对"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++)
        assert_string_equal(split(cases[i][0], STRINGS, SW_UNIT_SENTENCE), cases[i][1]);
}

static void tokens_merge_and_drop_words(void **state)
{
    (void)state;
    assert_string_equal(split("a [SEP] b", BERT, SW_UNIT_WORD), "a|[SEP]|b");
    assert_string_equal(split("a <mask>b", ROBERTA, SW_UNIT_WORD), "a|<mask>|b");
    assert_string_equal(split("fun👍 it", BERT, SW_UNIT_WORD), "fun👍|it");
    assert_string_equal(split("fun👍 it", ROBERTA, SW_UNIT_WORD), "fun|👍|it");
    assert_string_equal(split("a \u200B b", BERT, SW_UNIT_WORD), "a|b");
    assert_string_equal(split("Funing plot", BERT, SW_UNIT_TOKEN), "Fun|ing|plot");
    assert_string_equal(split("is  語 fun", ROBERTA, SW_UNIT_TOKEN), "is|語|fun");
    assert_string_equal(split("  \n", ROBERTA, SW_UNIT_WORD), "");
}

static void white_space_joins_the_next_word(void **state)
{
    const reading read = read_row(&(sw_row){.text = "a\tb\t"}, ROBERTA, SW_UNIT_WORD, SIZE_MAX);
    const size_t owners[] = {SW_NO_PLAYER, 0, 1, 1, 1, SW_NO_PLAYER};

    (void)state;
    assert_int_equal(read.tokens.count, SW_LENGTH(owners));
    assert_memory_equal(read.players.owners, owners, sizeof owners);
}

static void unread_text_has_no_players(void **state)
{
    const sw_row row = {.text = "the funing plot", .text_pair = "it is fun. said"};

    (void)state;
    assert_string_equal(list(read_row(&row, BERT, SW_UNIT_WORD, 7).players), "the|fun|2:it|2:is");
    assert_string_equal(list(read_row(&row, BERT, SW_UNIT_SENTENCE, 7).players), "the fun|2:it is");
}

static void a_row_brings_its_own_words(void **state)
{
    static const struct {
        const char *words[5], *expected;
    } cases[] = {
        {{"there is", " the plot ", "it", "fun"}, "there is|the plot|2:it|2:fun"},
        {{"the", "is"}, "the|2:is"},
        {{"ere", "pl", "ot"}, "ere|plot"},
        {{"the", "re", "is", "the"}, "the|re|is|the"},
    };
    sw_row row = {.text = "there is the plot", .text_pair = "it is fun"};
    sw_players players;

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        row.words = cases[i].words;
        for (row.n_words = 0; row.words[row.n_words];)
            row.n_words++;
        assert_string_equal(list(read_row(&row, BERT, SW_UNIT_GIVEN, SIZE_MAX).players),
                            cases[i].expected);
    }
    row.words = (const char *[]){"fun", "plot"};
    row.n_words = 2;
    assert_fails(sw_players_find(&row, NULL, SW_UNIT_GIVEN, &arena, &players, &test_error),
                 SHAPWISE_INVALID, "word 2, \"plot\"");
    assert_fails(sw_players_find(&row, NULL, SW_UNIT_TOKEN, &arena, &players, &test_error),
                 SHAPWISE_USAGE, "another unit");
}

static void words_that_fit_either_text_are_settled_or_refused(void **state)
{
    static const struct {
        const char *text, *pair, *words[5], *expected;
    } cases[] = {
        {"the plot", "the fun", {"the", "fun"}, "2:the|2:fun"},
        {"the plot", "the fun", {"the", "plot"}, "the|plot"},
        {"the plot", "the fun", {"the", "the", "fun"}, "the|2:the|2:fun"},
        {"the plot", "plot is", {"the", "plot"}, "the|plot"},
        {"it is", "it is fun", {"it", "is", "fun"}, "2:it|2:is|2:fun"},
        {"it is", "it is", {"it", "is", "it", "is"}, "it|is|2:it|2:is"},
        {"it is", "it is", {"it", "is"}, NULL},
        {"the plot", "the fun", {"the"}, NULL},
    };
    sw_players players;

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        sw_row row = {.text = cases[i].text, .text_pair = cases[i].pair, .words = cases[i].words};

        while (row.words[row.n_words])
            row.n_words++;
        if (cases[i].expected)
            assert_string_equal(list(read_row(&row, BERT, SW_UNIT_GIVEN, SIZE_MAX).players),
                                cases[i].expected);
        else
            assert_fails(sw_players_find(&row, NULL, SW_UNIT_GIVEN, &arena, &players, &test_error),
                         SHAPWISE_INVALID, "either text");
    }
}

static sw_players divide(const sw_row *row, const reading *words, size_t most, size_t longest)
{
    const sw_text text = {.row = row, .tokens = words->tokens, .players = words->players};
    const sw_outline outline = sw_outline_make(&text, &arena);
    sw_parts parts = sw_outline_whole(&outline, &arena);
    reading made = *words;

    sw_outline_divide(&outline, most, longest, &parts);
    assert_ok(sw_outline_players(&outline, &parts, &arena, &made.players, &test_error));
    check_players(row, &made, true);
    return made.players;
}

static void parts_are_whole_sentences_or_lie_within_one(void **state)
{
    const sw_row row = {.text = "a b, c d e f go. ho. i jo.\nk lo.", .text_pair = "m n"};
    const reading words = read_row(&row, ROBERTA, SW_UNIT_WORD, SIZE_MAX);
    static const struct {
        size_t most, longest;
        const char *expected, *first_unit;
    } cases[] = {
        {1, 1, "a b, c d e f go. ho. i jo.\nk lo.|2:m n", "paragraph"},
        {3, 1, "a b, c d e f go. ho. i jo.|k lo.|2:m n", "paragraph"},
        {9, 9, "a b, c d e f go.|ho.|i jo.|k lo.|2:m n", "sentence"},
        {9, 8, "a b,|c d e f go.|ho.|i jo.|k lo.|2:m n", "span"},
        {7, 1, "a b,|c d e|f go.|ho.|i jo.|k lo.|2:m n", "span"},
    };

    (void)state;
    for (size_t i = 0; i < SW_LENGTH(cases); i++) {
        const sw_players parts = divide(&row, &words, cases[i].most, cases[i].longest);

        assert_string_equal(list(parts), cases[i].expected);
        assert_string_equal(parts.items[0].unit, cases[i].first_unit);
    }
}

static const char *random_text(sw_random *random)
{
    static const char *const parts[] = {
        "fun",    "é",      " ",    " ",     "\n",     ".", "'",      "-",      "中", "👍",
        "\u0301", "\u200D", "\x01", "[SEP]", "<mask>", "ﬁ", "\u00A0", "\u0600", "。", "7"};
    sw_buffer text = {0};

    for (uint64_t left = sw_random_below(random, 14); left > 0; left--)
        sw_buffer_add_text(&text, parts[sw_random_below(random, SW_LENGTH(parts))]);
    return sw_buffer_move(&text, &arena);
}

static void every_token_of_any_text_has_one_player(void **state)
{
    sw_random random = {3};

    (void)state;
    for (size_t trial = 0; trial < 12000; trial++) {
        sw_row row = {.text = random_text(&random)};
        const size_t model = trial % 3;

        row.text_pair = trial % 2 ? random_text(&random) : NULL;

        const sw_unit unit = (sw_unit)sw_random_below(&random, SW_UNIT_GIVEN);
        const reading read = read_row(&row, model, unit, 6 + sw_random_below(&random, 40));

        if (read.players.count)
            divide(&row, &read, 1 + trial % 7, 1);
        sw_arena_free(&arena);
    }
}

static void long_texts_and_words_are_whole(void **state)
{
    enum { N_WORDS = 100000, LONG_WORD = 200 };
    sw_buffer text = {0};

    (void)state;
    for (size_t i = 0; i < LONG_WORD; i++)
        sw_buffer_add_text(&text, "é");
    for (size_t i = 1; i < N_WORDS; i++)
        sw_buffer_add_text(&text, " fun");
    for (size_t model = 0; model <= STRINGS; model++) {
        const sw_players players =
            read_row(&(sw_row){.text = text.bytes}, model, SW_UNIT_WORD, SIZE_MAX).players;

        assert_int_equal(players.count, N_WORDS);
        assert_int_equal(players.items[0].end, LONG_WORD);
        sw_arena_free(&arena);
    }
    sw_buffer_free(&text);
}

static shapwise_status find_words(void *context)
{
    const sw_row row = {.text = "the plot is fun"};
    sw_arena scratch = {0};
    sw_players players;
    const shapwise_status status =
        sw_players_find(&row, context, SW_UNIT_WORD, &scratch, &players, &test_error);

    if (status == SHAPWISE_OK)
        assert_string_equal(players.items[1].name, "plot");
    sw_arena_free(&scratch);
    return status;
}

static void any_allocation_may_fail(void **state)
{
    reading read = read_row(&(sw_row){.text = "the plot is fun"}, BERT, SW_UNIT_WORD, SIZE_MAX);

    (void)state;
    assert_survives_allocation_failures(find_words, &read.tokens);
}

static int set_up(void **state)
{
    (void)state;
    return sw_tokenizer_load(FIXTURES "/tokenizer/bert", &tokenizers[BERT], NULL) ||
           sw_tokenizer_load(FIXTURES "/tokenizer/roberta", &tokenizers[ROBERTA], NULL) ||
           sw_tokenizer_load(FIXTURES "/tokenizer/xlm-roberta", &tokenizers[XLM_ROBERTA], NULL);
}

static int tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < STRINGS; i++)
        sw_tokenizer_free(tokenizers[i]);
    sw_arena_free(&arena);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_end_at_spaces_and_punctuation),
        cmocka_unit_test(sentences_end_at_stops_and_line_breaks),
        cmocka_unit_test(tokens_merge_and_drop_words),
        cmocka_unit_test(white_space_joins_the_next_word),
        cmocka_unit_test(unread_text_has_no_players),
        cmocka_unit_test(a_row_brings_its_own_words),
        cmocka_unit_test(words_that_fit_either_text_are_settled_or_refused),
        cmocka_unit_test(parts_are_whole_sentences_or_lie_within_one),
        cmocka_unit_test(every_token_of_any_text_has_one_player),
        cmocka_unit_test(long_texts_and_words_are_whole),
        cmocka_unit_test(any_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
