/* Cutting a row's texts into words or its own phrases, before tokens are considered. */
#include <string.h>
#include <utf8proc.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/system/process.h"
#include "base/utf8.h"
#include "text/players.h"
#include "tokenizer/characters.h"

/* What a grapheme, which is a character with its marks or a whole emoji, does in a word. */
typedef enum { SPACE, LETTER, OTHER_PART, JOINER, ALONE } grapheme_kind;

void sw_units_add(sw_units *units, uint8_t side, size_t byte_start, size_t byte_end)
{
    sw_player *items = sw_grow(units->items, &units->capacity, units->count + 1, sizeof *items);

    if (!items) {
        units->failed = true;
        return;
    }
    units->items = items;
    items[units->count++] =
        (sw_player){.side = side, .byte_start = byte_start, .byte_end = byte_end};
}

bool sw_char_is_among(int32_t code, const char *list)
{
    for (size_t at = 0; list[at];)
        if (sw_char_next(list, &at) == code)
            return true;
    return false;
}

static grapheme_kind kind_of(int32_t code)
{
    const int32_t later_ideographs = 0x20000, their_end = 0x40000;
    const int32_t pictures = 0x1F000, pictures_end = 0x1FB00;
    const utf8proc_category_t category = utf8proc_category(code);

    if (sw_char_is(code, SW_CHAR_SPACE))
        return SPACE;
    /* By block, so that ideographs and emoji newer than the system's tables count too. */
    if (sw_char_is(code, SW_CHAR_CHINESE) || (code >= later_ideographs && code < their_end) ||
        (code >= pictures && code < pictures_end))
        return ALONE;
    if (sw_char_is(code, SW_CHAR_LETTER))
        return LETTER;
    if (sw_char_is_among(code, "'-\u2019\u2010\u2011"))
        return JOINER;
    return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_SO ? ALONE
                                                                                : OTHER_PART;
}

/* Steps past the grapheme at `*at`. White space never joins one, and the text's end is SPACE. */
static grapheme_kind next_grapheme(const char *text, size_t *at)
{
    if (!text[*at])
        return SPACE;

    int32_t previous = sw_char_next(text, at), state = 0;
    const grapheme_kind kind = kind_of(previous);

    for (size_t end = *at; kind != SPACE && text[end]; *at = end) {
        const int32_t code = sw_char_next(text, &end);

        if (utf8proc_grapheme_break_stateful(previous, code, &state) ||
            sw_char_is(code, SW_CHAR_SPACE))
            break;
        previous = code;
    }
    return kind;
}

/* Steps over the rest of a word, whose `last` grapheme ends at `*end`. */
static void finish_word(const char *text, grapheme_kind last, size_t *end)
{
    for (size_t at = *end; last == LETTER || last == OTHER_PART; *end = at) {
        grapheme_kind kind = next_grapheme(text, &at);

        if (kind == JOINER && last == LETTER && next_grapheme(text, &at) == LETTER)
            kind = LETTER;
        if (kind != LETTER && kind != OTHER_PART)
            break;
        last = kind;
    }
}

/* What stays whole in spite of its punctuation. A repeat that can fail is bounded, so that the time
 * is linear. */
#define PATH "(?:[!#-;=?-~\\p{Latin}]{0,2000}[\\p{Latin}\\d/=])"
#define LABEL "[\\p{Latin}\\d-]{1,63}+"
static const char compounds[] =
    "(?:[a-z]{2,9}://|www\\.)" PATH                                      /* a URL */
    "|[\\p{Latin}\\d._%+-]{1,64}+@" LABEL "(?:\\." LABEL "){1,8}"        /* an e-mail address */
    "|(?:" LABEL "\\.){1,8}(?:com|org|net|edu|gov|io)\\b(?:/" PATH ")?"  /* a bare domain */
    "|(?:\\p{Sc}|v)?\\p{Nd}++(?:[.,:/]\\p{Nd}++){0,8}[%\\p{Sc}]?"        /* $3.50, 9:30, 15% */
    "|(?:ph\\.|(?:\\p{L&}\\.){1,8})\\p{L&}(?![\\p{L}\\p{N}'\u2019])\\.?" /* e.g., U.S. */
    "|(?:mrs?|ms|dr|prof|st|jr|sr|mt|vs|cf|etc|inc|ltd|corp|dept|approx|ave|blvd|lbs?|oz)\\.(?!\\.)"
    "|(?:no|fig|sec|vol|pp|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\\.(?= \\d)"; /* No. 5 */

typedef struct {
    pcre2_code *pattern;
    pcre2_match_data *match;
} matcher;

/* Where the compound that begins at `start` ends; `start` if there is none. Sets `failed`. */
static size_t end_of_compound(matcher *found, sw_span text, size_t start, bool *failed)
{
    if (!found->pattern) {
        found->pattern = pcre2_compile((PCRE2_SPTR)compounds, PCRE2_ZERO_TERMINATED,
                                       PCRE2_UTF | PCRE2_CASELESS | PCRE2_ANCHORED, &(int){0},
                                       &(PCRE2_SIZE){0}, NULL);
        found->match = pcre2_match_data_create(1, NULL);
    }

    const int outcome = pcre2_match(found->pattern, (PCRE2_SPTR)text.bytes, text.size, start,
                                    PCRE2_NO_UTF_CHECK, found->match, NULL);

    *failed |= outcome < PCRE2_ERROR_NOMATCH;
    return outcome < 0 ? start : pcre2_get_ovector_pointer(found->match)[1];
}

void sw_units_add_words(sw_units *units, uint8_t side, const char *text)
{
    const sw_span whole = {text, strlen(text)};
    matcher found = {0};

    for (size_t start = 0, end = 0; text[start] && !units->failed; start = end) {
        grapheme_kind last = next_grapheme(text, &end);

        if (last == SPACE)
            continue;
        finish_word(text, last, &end);

        /* Only a word that touches the next can be the start of a compound. */
        size_t after = end;
        const size_t compound = next_grapheme(text, &after) == SPACE
                                    ? start
                                    : end_of_compound(&found, whole, start, &units->failed);

        if (compound > end) {
            while (end < compound)
                last = next_grapheme(text, &end);
            finish_word(text, last, &end); /* as in 3.5mm */
        }
        sw_units_add(units, side, start, end);
    }
    pcre2_match_data_free(found.match);
    pcre2_code_free(found.pattern);
}

/* A word that is not whole costs a search to the text's end. This keeps their sum linear. */
enum { MOST_PASSES = 16, FREE_SEARCH = 1 << 24 };

/* A word of the row's own, without the white space around it. */
static sw_span given_word(const sw_row *row, size_t number)
{
    const char *word = number < row->n_words ? row->words[number] : "";
    const size_t size = strlen(word), start = sw_skip_spaces(word, 0, size);

    return (sw_span){word + start, sw_skip_spaces_back(word, start, size) - start};
}

static bool is_inside_word(const char *text, size_t at)
{
    size_t before = at;

    if (at == 0 || !text[at])
        return false;

    const grapheme_kind left = kind_of(sw_char_previous(text, &before));
    const grapheme_kind right = kind_of(sw_char_next(text, &at));

    return (left == LETTER || left == OTHER_PART) && (right == LETTER || right == OTHER_PART);
}

/* Where `word` first stands from byte `from` on, or SIZE_MAX. With `whole`, it must not start or
 * end inside a word of the text, except where it touches the given word before or after it. */
static size_t find_phrase(const char *text, size_t size, size_t from, sw_span word, sw_span next,
                          bool whole)
{
    for (size_t at = from; at < size; at++) {
        const char *found = sw_find_bytes(text + at, size - at, word.bytes, word.size);

        if (!found)
            break;
        at = (size_t)(found - text);

        const bool starts = at == from || !is_inside_word(text, at);
        const bool ends = !is_inside_word(text, at + word.size) ||
                          (next.size > 0 && strncmp(found + word.size, next.bytes, next.size) == 0);

        if (!whole || (starts && ends))
            return at;
    }
    return SIZE_MAX;
}

/* Places the words from number `first` on, each at the first place after the one before. It starts
 * in the text `side`. */
static shapwise_status place_words(sw_units *units, const sw_row *row, size_t first, size_t side,
                                   bool only_whole, shapwise_error *error)
{
    const char *const texts[2] = {row->text, row->text_pair ? row->text_pair : ""};
    const size_t sizes[2] = {strlen(texts[0]), strlen(texts[1])};
    const size_t most_searched = MOST_PASSES * (sizes[0] + sizes[1]) + FREE_SEARCH;
    const size_t n_attempts = only_whole ? 2 : 4;
    size_t from = 0, searched = 0;

    for (size_t i = first; i < row->n_words; i++) {
        const sw_span word = given_word(row, i), next = given_word(row, i + 1);
        size_t start = SIZE_MAX, found_in = side;

        /* As whole words in either text; failing that, anywhere. */
        for (size_t attempt = 0; word.size > 0 && start == SIZE_MAX && attempt < n_attempts;
             attempt++) {
            found_in = attempt % 2;
            if (found_in < side)
                continue;

            const size_t begin = found_in == side ? from : 0;

            start = find_phrase(texts[found_in], sizes[found_in], begin, word, next, attempt < 2);
            searched += sw_min_size(start, sizes[found_in]) - begin;
        }
        if (searched > most_searched)
            return sw_fail(error, SHAPWISE_INVALID,
                           "too many of its words stand only inside longer words of this long "
                           "text; give whole words, or all of their pieces");
        if (start == SIZE_MAX)
            return sw_fail(error, SHAPWISE_INVALID,
                           "word %zu, \"%s\", is not in the text after the words before it; give "
                           "the words in order, exactly as they stand there",
                           i + 1, row->words[i]);
        side = found_in;
        from = start + word.size;
        sw_units_add(units, (uint8_t)side, start, from);
    }
    return SHAPWISE_OK;
}

static size_t count_visible(const char *text)
{
    size_t count = 0;

    for (size_t at = 0; text[at];) {
        const size_t before = at;

        sw_char_next(text, &at);
        count += sw_skip_spaces(text, before, at) == before;
    }
    return count;
}

static bool fit_second_text(const sw_row *row, size_t first)
{
    sw_units tried = {0};
    const shapwise_status status = place_words(&tried, row, first, 1, true, NULL);

    sw_free(tried.items);
    return status == SHAPWISE_OK;
}

/* How many texts the words spell only in part, if the first `n_first` are in the first text. */
static size_t count_partial_texts(const sw_row *row, size_t n_first)
{
    const size_t whole[2] = {count_visible(row->text), count_visible(row->text_pair)};
    size_t spelled[2] = {0, 0}, count = 0;

    for (size_t i = 0; i < row->n_words; i++)
        spelled[i >= n_first] += count_visible(row->words[i]);
    for (size_t side = 0; side < 2; side++)
        count += spelled[side] != 0 && spelled[side] != whole[side];
    return count;
}

/* Where the words that are as long as the second text begin; `n_words` if there are none. */
static size_t start_of_second_text(const sw_row *row)
{
    const size_t whole = count_visible(row->text_pair);
    size_t first = row->n_words, spelled = 0;

    while (first > 0 && spelled < whole)
        spelled += count_visible(row->words[--first]);
    return spelled == whole ? first : row->n_words;
}

/* The first `n_first` words were placed in the first text, but the last of them could begin the
 * second. Words that spell a whole text settle it. */
static shapwise_status settle_sides(sw_units *units, const sw_row *row, size_t n_first,
                                    shapwise_error *error)
{
    const size_t other = start_of_second_text(row);
    const size_t partial = count_partial_texts(row, n_first);
    size_t spelled = 0;

    for (size_t i = 0; i < n_first; i++)
        spelled += count_visible(row->words[i]);

    const bool spells_first = spelled == count_visible(row->text);
    const bool spells_second = other < n_first && fit_second_text(row, other);

    if (spells_second && (!spells_first || count_partial_texts(row, other) < partial)) {
        units->count = other;
        return place_words(units, row, other, 1, true, error);
    }
    if (spells_first && (!spells_second || partial < count_partial_texts(row, other)))
        return SHAPWISE_OK;
    return sw_fail(error, SHAPWISE_INVALID,
                   "word %zu, \"%s\", could lie in either text of the pair; give the words of both "
                   "texts in full",
                   n_first, row->words[n_first - 1]);
}

shapwise_status sw_units_add_given(sw_units *units, const sw_row *row, shapwise_error *error)
{
    const shapwise_status status = place_words(units, row, 0, 0, false, error);
    size_t n_first = 0;

    if (status != SHAPWISE_OK || units->failed || !row->text_pair)
        return status;
    while (n_first < units->count && units->items[n_first].side == 0)
        n_first++;
    return n_first && fit_second_text(row, n_first - 1) ? settle_sides(units, row, n_first, error)
                                                        : SHAPWISE_OK;
}
