#include "tokenizer/precompiled.h"

#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "tokenizer/characters.h"
#include "tokenizer/faults.h"

/* The tokenizers library looks up a whole grapheme only if it has fewer bytes than this. */
enum { GRAPHEME_LIMIT = 6, WORD = 4 };

/* Unicode's longest is 33 bytes, for U+FDFA. */
enum { LONGEST_REPLACEMENT = 64 };

static uint32_t read_word(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* Returns the number of bytes, or 0 if `text` is not base64. */
static size_t decode_base64(const char *text, uint8_t *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const size_t length = strspn(text, digits);
    size_t size = 0;
    uint32_t bits = 0;

    for (size_t i = 0; i < length; i++) {
        bits = bits << 6 | (uint32_t)(strchr(digits, text[i]) - digits);
        if (i % 4)
            bytes[size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return text[length + strspn(text + length, "=")] ? 0 : size;
}

shapwise_status sw_precompiled_read(const char *base64, sw_arena *arena, sw_precompiled *rules,
                                    shapwise_error *error)
{
    const size_t length = strlen(base64);
    uint8_t *bytes = sw_arena_alloc(arena, length + 1, 1); /* so a NUL follows what is decoded */

    if (!bytes)
        return sw_no_memory(error);

    const size_t size = decode_base64(base64, bytes);
    const size_t trie_size = size >= WORD ? read_word(bytes) : 0;

    if (trie_size == 0 || trie_size % WORD != 0 || trie_size > size - WORD)
        return sw_damaged(error, "its precompiled normaliser is cut off");
    *rules = (sw_precompiled){bytes + WORD, (const char *)bytes + WORD + trie_size,
                              trie_size / WORD, size - WORD - trie_size};
    if (sw_utf8_valid_size(rules->replacements, rules->replacements_size) <
        rules->replacements_size)
        return sw_damaged(error, "its precompiled normaliser holds invalid UTF-8");
    for (size_t at = 0, run; at < rules->replacements_size; at += run + 1)
        if ((run = strlen(rules->replacements + at)) > LONGEST_REPLACEMENT)
            return sw_damaged(error, "its precompiled normaliser has a far too long replacement");
    return SHAPWISE_OK;
}

/* A unit beyond the trie matches no byte of a text. */
static uint32_t unit_at(const sw_precompiled *rules, size_t place)
{
    return place < rules->n_units ? read_word(rules->units + place * WORD) : 0;
}

static size_t children_of(uint32_t unit)
{
    return (size_t)(unit >> 10) << ((unit & 0x200) >> 6);
}

/* The replacement for the shortest prefix that has one, as in the tokenizers library; or NULL. */
static const char *look_up(const sw_precompiled *rules, sw_slice key)
{
    const uint32_t leaf_bit = 1U << 31, has_leaf_bit = 0x100;
    size_t place = children_of(unit_at(rules, 0));

    for (size_t at = 0; at < key.size; at++) {
        const uint8_t byte = (uint8_t)key.bytes[at];
        const uint32_t unit = unit_at(rules, place ^ byte);

        if ((unit & (leaf_bit | 0xFF)) != byte)
            return NULL;
        place ^= byte ^ children_of(unit);
        if (unit & has_leaf_bit) {
            const size_t start = unit_at(rules, place) & ~leaf_bit;
            const bool sound =
                start < rules->replacements_size && !sw_utf8_continues(rules->replacements[start]);

            return sound ? rules->replacements + start : NULL;
        }
    }
    return NULL;
}

/* Each new character takes the place of an old one; any more share the last one's. */
static bool replace(const sw_precompiled *rules, sw_slice old, sw_traced *out)
{
    const char *replacement = look_up(rules, old);

    for (size_t at = 0, old_at = 0; replacement && replacement[at];) {
        if (old_at < old.size)
            sw_char_next(old.bytes, &old_at);
        sw_traced_add_char(out, sw_char_next(replacement, &at), old.origins[old_at - 1]);
    }
    return replacement != NULL;
}

static void apply_to_grapheme(const sw_precompiled *rules, sw_slice grapheme, sw_traced *out)
{
    if (grapheme.size < GRAPHEME_LIMIT && replace(rules, grapheme, out))
        return;
    for (size_t start = 0, end = 0; start < grapheme.size; start = end) {
        sw_char_next(grapheme.bytes, &end);

        const sw_slice character = sw_slice_part(grapheme, start, end);

        if (!replace(rules, character, out))
            sw_traced_add_slice(out, character);
    }
}

void sw_precompiled_apply(const sw_precompiled *rules, sw_slice text, sw_traced *out)
{
    int32_t previous = 0, state = 0;
    size_t start = 0;

    for (size_t at = 0, end = 0; at < text.size; at = end) {
        const int32_t code = sw_char_next(text.bytes, &end);

        if (at > 0 && utf8proc_grapheme_break_stateful(previous, code, &state)) {
            apply_to_grapheme(rules, sw_slice_part(text, start, at), out);
            start = at;
            state = 0;
        }
        previous = code;
    }
    apply_to_grapheme(rules, sw_slice_part(text, start, text.size), out);
}
