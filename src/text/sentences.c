/* Cutting a text into sentences, between its words. The stops and their closing marks are those of
 * Unicode's UAX #29, which knows nothing of abbreviations or of wrapped lines. Unlike there, a
 * sentence may begin in lower case, as in reviews and chats it does. */
#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "text/players.h"
#include "tokenizer/characters.h"

/* Prose is wrapped between these columns, and a wider text is taken to be wrapped at the usual. */
enum { NARROWEST_WRAP = 60, USUAL_WRAP = 72, WIDEST_WRAP = 132 };

/* Lines that were wrapped in a proportional font differ in their characters. */
static const double FULL_LINE = 0.85;

/* No space need follow the wide stops: the ideographic and full-width ones. */
static const char wide_stops[] = "\u3002\uFF01\uFF1F\uFF61";
static const char stops[] = ".!?\u2026\u203C\u203D\u2047\u2048\u2049\u061F\u06D4\u0964\u0965\u0589"
                            "\u104A\u104B\u1362\u1367\u166E\u17D4\u1803\uFF0E";
static const char line_ends[] = "\n\r\v\f\xC2\x85\u2028\u2029";

typedef struct {
    const char *text;
    const sw_player *words;
    size_t count;
    size_t wrap; /* the column at which its prose would be wrapped */
} page;

static sw_span word_at(const page *read, size_t i)
{
    const sw_player *word = &read->words[i];

    return (sw_span){read->text + word->byte_start, word->byte_end - word->byte_start};
}

static int32_t first_of(const page *read, size_t i)
{
    return sw_char_next(word_at(read, i).bytes, &(size_t){0});
}

static bool touches_previous(const page *read, size_t i)
{
    return i > 0 && i < read->count && read->words[i].byte_start == read->words[i - 1].byte_end;
}

static size_t count_breaks_before(const page *read, size_t i)
{
    size_t count = 0;

    for (size_t at = read->words[i - 1].byte_end; at < read->words[i].byte_start;) {
        const int32_t code = sw_char_next(read->text, &at);

        count += sw_char_is_among(code, line_ends) && !(code == '\r' && read->text[at] == '\n');
    }
    return count;
}

/* The columns from the start of one word to the end of another. */
static size_t columns(const page *read, size_t first, size_t last)
{
    size_t count = 0;

    for (size_t at = read->words[first].byte_start; at < read->words[last].byte_end;)
        count += (size_t)utf8proc_charwidth(sw_char_next(read->text, &at));
    return count;
}

static size_t find_wrap(const page *read)
{
    size_t widest = NARROWEST_WRAP;

    for (size_t i = 1, line = 0; i < read->count; i++)
        if (count_breaks_before(read, i)) {
            widest = sw_max_size(widest, columns(read, line, i - 1));
            line = i;
        }
    return sw_min_size(widest, USUAL_WRAP);
}

/* Whether the word can number an item: "12", "b". */
static bool is_ordinal(const page *read, size_t i)
{
    const sw_span word = word_at(read, i);

    return word.size <= 2 && (strspn(word.bytes, "0123456789") == word.size ||
                              (word.size == 1 && sw_char_is(word.bytes[0], SW_CHAR_LETTER)));
}

/* Whether a line opens with a bullet, an item's number, a time in brackets or a speaker's name. */
static bool opens_item(const page *read, size_t i)
{
    const size_t number = i + (first_of(read, i) == '(' && i + 1 < read->count);
    const bool capital = utf8proc_category(first_of(read, i)) == UTF8PROC_CATEGORY_LU;

    if (sw_char_is_among(first_of(read, i), "-*+#|[\u2013\u2022\u2023\u25AA\u25CF\u25E6\u00B7"))
        return true;
    if (is_ordinal(read, number) && touches_previous(read, number + 1) &&
        sw_char_is_among(first_of(read, number + 1), ".)"))
        return true;
    for (size_t k = i + 1; k <= i + 1 + capital; k++)
        if (touches_previous(read, k) && sw_char_is_among(first_of(read, k), ":\uFF1A"))
            return true;
    return false;
}

/* Whether the line from word `line` may have ended only because word `next` did not fit on it. */
static bool is_full(const page *read, size_t line, size_t next)
{
    const size_t width = columns(read, line, next - 1);

    return width <= WIDEST_WRAP && !opens_item(read, next) &&
           (double)(width + 1 + columns(read, next, next)) >= FULL_LINE * (double)read->wrap;
}

static bool is_stop(const page *read, size_t i)
{
    return sw_char_is_among(first_of(read, i), stops) ||
           sw_char_is_among(first_of(read, i), wide_stops);
}

/* Wrapped prose runs on, by full lines, to a stop. Returns the word at which the lines from word
 * `line` on, which first break before word `next`, have a stop or end without one. */
static size_t follow_lines(const page *read, size_t line, size_t next)
{
    for (; next < read->count; next++) {
        const size_t n_breaks = count_breaks_before(read, next);

        if (n_breaks > 1 || (n_breaks && !is_full(read, line, next)))
            return next - 1;
        if (is_stop(read, next))
            return next;
        line = n_breaks ? next : line;
    }
    return next - 1;
}

static bool is_capital(const page *read, size_t i)
{
    return i < read->count && utf8proc_category(first_of(read, i)) == UTF8PROC_CATEGORY_LU;
}

/* "The" and "I", but not "NET" or "the". */
static bool is_capitalised(const page *read, size_t i)
{
    const sw_span word = word_at(read, i);
    size_t at = 0;
    const int32_t first = sw_char_next(word.bytes, &at);

    if (at == word.size || word.bytes[at] == '\'')
        return first == 'I';
    return is_capital(read, i) &&
           utf8proc_category(sw_char_next(word.bytes, &at)) == UTF8PROC_CATEGORY_LL;
}

/* Whether the word is a capital one that is seldom a name, and so opens a sentence. */
static bool opens_sentence(const page *read, size_t i)
{
    static const char *const openers[] = {"i",   "it",   "it's",  "he",  "she",   "we", "they",
                                          "the", "this", "there", "but", "never", "my", NULL};

    return is_capital(read, i) && sw_span_is_among(word_at(read, i), openers);
}

/* The size of the HTML line break that starts at the word, or 0. Scraped reviews are full of them.
 */
static size_t break_tag_at(const page *read, size_t i)
{
    static const char *const tags[] = {"<br>", "<br/>", "<br />"};

    for (size_t k = 0; k < SW_LENGTH(tags); k++)
        if (strncmp(word_at(read, i).bytes, tags[k], strlen(tags[k])) == 0)
            return strlen(tags[k]);
    return 0;
}

/* Whether the full stop that is word `i` follows an initial, or the number that opens an item. */
static bool is_no_stop(const page *read, size_t i, size_t opening)
{
    if (first_of(read, i) != '.' || !touches_previous(read, i))
        return false;

    size_t size = 0;
    const sw_span before = word_at(read, i - 1);
    const int32_t code = sw_char_next(before.bytes, &size);

    /* Longer letters are syllables and ideographs. */
    if (sw_char_is(code, SW_CHAR_LETTER) && size == before.size && size <= 2)
        return code != 'I' && !opens_sentence(read, i + 1);
    return opening == i - 1 && is_ordinal(read, i - 1);
}

/* An abbreviation holds its own full stop. Those that follow what they qualify end a sentence
 * before any capital. */
static bool abbreviation_stops(const page *read, size_t i)
{
    static const char *const closing[] = {"etc.", "a.m.",  "p.m.", "inc.", "ltd.", "corp.",
                                          "ave.", "blvd.", "lb.",  "lbs.", "oz.",  NULL};
    static const char *const leading[] = {"e.g.", "i.e.", "vs.", "cf.", NULL};
    const sw_span word = word_at(read, i);

    if (word.size < 2 || word.bytes[word.size - 1] != '.' || sw_span_is_among(word, leading))
        return false;
    return sw_span_is_among(word, closing) ? is_capital(read, i + 1) : opens_sentence(read, i + 1);
}

/* French leaves a space before a closing mark, and German opens with one that touches its word. */
static bool is_closer(const page *read, size_t i)
{
    const int32_t code = first_of(read, i);
    const utf8proc_category_t category = utf8proc_category(code);

    if (category != UTF8PROC_CATEGORY_PE && category != UTF8PROC_CATEGORY_PF)
        return touches_previous(read, i) && sw_char_is_among(code, "\"'");
    return touches_previous(read, i) || !touches_previous(read, i + 1) ||
           !sw_char_is(first_of(read, i + 1), SW_CHAR_LETTER);
}

/* A stop in quotes or brackets does not end the sentence around them, if that goes on in lower
 * case. */
static bool runs_on(const page *read, size_t i)
{
    return i > 0 && is_closer(read, i - 1) &&
           utf8proc_category(first_of(read, i)) == UTF8PROC_CATEGORY_LL;
}

static void add_sentences(const page *read, uint8_t side, sw_units *units)
{
    enum { OPEN, STOPPED, STOPPED_WIDE } state = OPEN;
    size_t opening = 0, line = 0, run_end = 0, tag_end = 0;

    for (size_t i = 0; i < read->count; i++) {
        const int32_t code = first_of(read, i);
        const size_t n_breaks = i ? count_breaks_before(read, i) : 0;
        const bool touches = touches_previous(read, i);
        const bool stop = sw_char_is_among(code, stops), wide = sw_char_is_among(code, wide_stops);

        if (code == '<')
            tag_end = read->words[i].byte_start + break_tag_at(read, i);
        if (n_breaks && run_end < i)
            run_end = follow_lines(read, line, i);

        const bool in_tag = read->words[i].byte_start < tag_end;
        const bool trails = stop || wide || in_tag || is_closer(read, i);
        const bool apart = touches ? is_capitalised(read, i) : !runs_on(read, i);

        if ((n_breaks && (run_end < i || !is_stop(read, run_end))) ||
            (!trails && (state == STOPPED_WIDE || (state == STOPPED && apart)))) {
            sw_units_add(units, side, read->words[opening].byte_start, read->words[i - 1].byte_end);
            opening = i;
        }
        line = n_breaks ? i : line;
        if (wide || in_tag)
            state = STOPPED_WIDE;
        else if ((stop && !is_no_stop(read, i, opening)) || abbreviation_stops(read, i))
            state = STOPPED;
        else if (stop || !trails)
            state = OPEN;
    }
    if (read->count)
        sw_units_add(units, side, read->words[opening].byte_start,
                     read->words[read->count - 1].byte_end);
}

void sw_units_add_sentences(sw_units *units, uint8_t side, const char *text)
{
    sw_units words = {0};

    sw_units_add_words(&words, side, text);

    page read = {.text = text, .words = words.items, .count = words.count};

    read.wrap = find_wrap(&read);
    add_sentences(&read, side, units);
    units->failed |= words.failed;
    sw_free(words.items);
}
