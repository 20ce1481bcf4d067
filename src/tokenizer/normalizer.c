/* The steps that rewrite a text before it is split: SentencePiece's rules, BERT's, and Unicode's
 * normal forms. */
#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "tokenizer/parts.h"

/* SentencePiece's normalisation rules, compiled to a double-array trie (Aoe, 1989). */
typedef struct {
    const uint8_t *units;     /* [n_units] little-endian words */
    const char *replacements; /* valid UTF-8, each ended by a NUL */
    size_t n_units, replacements_size;
} charsmap;

enum { MAX_STEPS = 8 };

typedef struct normalizer_step normalizer_step;

struct normalizer_step {
    void (*apply)(const normalizer_step *step, sw_slice text, sw_traced *out);
    charsmap rules; /* Precompiled */
    sw_normal_form form;
    const char *replacement; /* Replace: for each run of spaces */
    bool any_space;   /* Replace: also for runs of other white space, and a lone \t, \n or \r */
    bool left, right; /* Strip */
    bool cleans, spaces_chinese, lowers;
};

struct sw_normalizer {
    size_t count;
    normalizer_step steps[MAX_STEPS + 1]; /* with room for sw_tokenizer_lower_first */
};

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

static bool read_rules(sw_tokenizer_loader *loader, const char *base64, charsmap *rules)
{
    const size_t length = strlen(base64);
    uint8_t *bytes =
        sw_arena_alloc(loader->arena, length + 1, 1); /* so a NUL follows what is decoded */

    if (!bytes)
        return sw_out_of_memory(loader);

    const size_t size = decode_base64(base64, bytes);
    const size_t trie_size = size >= WORD ? read_word(bytes) : 0;

    if (trie_size == 0 || trie_size % WORD != 0 || trie_size > size - WORD)
        return sw_damaged(loader, "its precompiled normaliser is cut off");
    *rules = (charsmap){bytes + WORD, (const char *)bytes + WORD + trie_size, trie_size / WORD,
                        size - WORD - trie_size};
    if (sw_utf8_valid_size(rules->replacements, rules->replacements_size) <
        rules->replacements_size)
        return sw_damaged(loader, "its precompiled normaliser holds invalid UTF-8");
    for (size_t at = 0, run; at < rules->replacements_size; at += run + 1)
        if ((run = strlen(rules->replacements + at)) > LONGEST_REPLACEMENT)
            return sw_damaged(loader, "its precompiled normaliser has a far too long replacement");
    return true;
}

/* A unit beyond the trie matches no byte of a text. */
static uint32_t unit_at(const charsmap *rules, size_t place)
{
    return place < rules->n_units ? read_word(rules->units + place * WORD) : 0;
}

static size_t children_of(uint32_t unit)
{
    return (size_t)(unit >> 10) << ((unit & 0x200) >> 6);
}

/* The replacement for the shortest prefix that has one, as in the tokenizers library; or NULL. */
static const char *look_up(const charsmap *rules, sw_slice key)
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
static bool replace(const charsmap *rules, sw_slice old, sw_traced *out)
{
    const char *replacement = look_up(rules, old);

    for (size_t at = 0, old_at = 0; replacement && replacement[at];) {
        if (old_at < old.size)
            sw_char_next(old.bytes, &old_at);
        sw_traced_add_char(out, sw_char_next(replacement, &at), old.origins[old_at - 1]);
    }
    return replacement != NULL;
}

static void apply_to_grapheme(const charsmap *rules, sw_slice grapheme, sw_traced *out)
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

static void apply_rules(const normalizer_step *step, sw_slice text, sw_traced *out)
{
    int32_t previous = 0, state = 0;
    size_t start = 0;

    for (size_t at = 0, end = 0; at < text.size; at = end) {
        const int32_t code = sw_char_next(text.bytes, &end);

        if (at > 0 && utf8proc_grapheme_break_stateful(previous, code, &state)) {
            apply_to_grapheme(&step->rules, sw_slice_part(text, start, at), out);
            start = at;
            state = 0;
        }
        previous = code;
    }
    apply_to_grapheme(&step->rules, sw_slice_part(text, start, text.size), out);
}

/* The steps that rewrite each character by itself. */
static void map_characters(const normalizer_step *step, sw_slice text, sw_traced *out)
{
    const int32_t dotted_capital_i = 0x130, dot_above = 0x307;

    for (size_t at = 0; at < text.size;) {
        int32_t code = sw_char_next(text.bytes, &at);
        const size_t origin = text.origins[at - 1];
        const bool spaced = step->spaces_chinese && sw_char_is(code, SW_CHAR_CHINESE);

        if (step->cleans && sw_char_is(code, SW_CHAR_CONTROL))
            continue;
        if (step->cleans && sw_char_is(code, SW_CHAR_SPACE))
            code = ' ';
        sw_traced_add(out, " ", spaced, origin);
        sw_traced_add_char(out, step->lowers ? sw_char_lower(code) : code, origin);
        if (step->lowers && code == dotted_capital_i)
            sw_traced_add_char(out, dot_above, origin);
        sw_traced_add(out, " ", spaced, origin);
    }
}

static void apply_form(const normalizer_step *step, sw_slice text, sw_traced *out)
{
    sw_put_in_form(step->form, text, out);
}

static void replace_spaces(const normalizer_step *step, sw_slice text, sw_traced *out)
{
    for (size_t start = 0, end = 0; start < text.size; start = end) {
        const int32_t first = sw_char_next(text.bytes, &end);
        const size_t alone = end;

        if (step->any_space && sw_char_is(first, SW_CHAR_SPACE))
            end = sw_skip_spaces(text.bytes, end, text.size);
        while (first == ' ' && end < text.size && text.bytes[end] == ' ')
            end++;
        if (end > alone || (step->any_space && (first == '\t' || first == '\n' || first == '\r')))
            sw_traced_add(out, step->replacement, strlen(step->replacement), text.origins[end - 1]);
        else
            sw_traced_add_slice(out, sw_slice_part(text, start, end));
    }
}

static void strip_ends(const normalizer_step *step, sw_slice text, sw_traced *out)
{
    const size_t start = step->left ? sw_skip_spaces(text.bytes, 0, text.size) : 0;
    const size_t end = step->right ? sw_skip_spaces_back(text.bytes, start, text.size) : text.size;

    sw_traced_add_slice(out, sw_slice_part(text, start, end));
}

/* The count runs on past the room, so that the caller need check only once. */
static void add_step(sw_normalizer *normalizer, bool wanted, normalizer_step step)
{
    if (wanted && normalizer->count < MAX_STEPS)
        normalizer->steps[normalizer->count] = step;
    normalizer->count += wanted;
}

/* transformers sets BERT's switches from tokenizer_config.json, whatever tokenizer.json says. */
static void read_bert(sw_tokenizer_loader *loader, const json_object *part,
                      sw_normalizer *normalizer)
{
    const bool overridden = loader->family == SW_FAMILY_BERT || loader->family == SW_FAMILY_MPNET;
    const json_object *source = overridden ? loader->config : part;
    const bool lower = sw_json_get_bool(source, overridden ? "do_lower_case" : "lowercase", true);
    const bool chinese = sw_json_get_bool(
        source, overridden ? "tokenize_chinese_chars" : "handle_chinese_chars", true);

    add_step(normalizer, true,
             (normalizer_step){map_characters, .spaces_chinese = chinese,
                               .cleans = sw_json_get_bool(part, "clean_text", true)});
    add_step(normalizer, sw_json_get_bool(source, "strip_accents", lower),
             (normalizer_step){apply_form, .form = {.drops_accents = true}});
    add_step(normalizer, lower, (normalizer_step){map_characters, .lowers = true});
}

static bool read_part(sw_tokenizer_loader *loader, const json_object *part)
{
    sw_normalizer *normalizer = loader->tokenizer->normalizer;
    const json_object *parts = sw_json_get(part, "normalizers");
    const char *pattern = sw_json_get_string(sw_json_get(part, "pattern"), "Regex", "");
    const bool any_space = strcmp(pattern, "\\s{2,}|[\\n\\r\\t]") == 0;
    const sw_normal_form form = {.compatible = sw_part_is(part, "NFKC") || sw_part_is(part, "NFKD"),
                                 .composes = sw_part_is(part, "NFKC") || sw_part_is(part, "NFC")};
    normalizer_step step = {0};

    if (sw_part_is(part, "Sequence")) {
        for (size_t i = 0; i < sw_json_length(parts); i++)
            if (!read_part(loader, json_object_array_get_idx(parts, i)))
                return false;
    } else if (sw_part_is(part, "BertNormalizer")) {
        read_bert(loader, part, normalizer);
    } else if (sw_part_is(part, "Lowercase")) {
        step = (normalizer_step){map_characters, .lowers = true};
    } else if (form.compatible || form.composes || sw_part_is(part, "NFD")) {
        step = (normalizer_step){apply_form, .form = form};
    } else if (sw_part_is(part, "Strip")) {
        step = (normalizer_step){strip_ends, .left = sw_json_get_bool(part, "strip_left", true),
                                 .right = sw_json_get_bool(part, "strip_right", true)};
    } else if (sw_part_is(part, "Replace") && (any_space || strcmp(pattern, " {2,}") == 0)) {
        const char *content = sw_json_get_string(part, "content", "");

        if (strcmp(content, " ") != 0 && strcmp(content, SW_METASPACE) != 0)
            return sw_unsupported(loader, "replacement", content);
        step =
            (normalizer_step){replace_spaces, .replacement = *content == ' ' ? " " : SW_METASPACE,
                              .any_space = any_space};
    } else if (sw_part_is(part, "Precompiled")) {
        step.apply = apply_rules;
        if (!read_rules(loader, sw_json_get_string(part, "precompiled_charsmap", ""), &step.rules))
            return false;
    } else if (part) {
        return sw_unsupported(loader, "normaliser", sw_json_get_string(part, "type", ""));
    }
    add_step(normalizer, step.apply != NULL, step);
    return true;
}

/* transformers builds DeBERTa's steps itself, and takes only SentencePiece's rules from the file.
 */
static bool read_deberta(sw_tokenizer_loader *loader, const json_object *part)
{
    sw_normalizer *normalizer = loader->tokenizer->normalizer;
    const json_object *parts = sw_json_get(part, "normalizers");

    for (size_t i = 0; i < sw_json_length(parts) && !sw_part_is(part, "Precompiled"); i++)
        part = json_object_array_get_idx(parts, i);

    const bool has_rules = sw_part_is(part, "Precompiled");

    add_step(normalizer, sw_json_get_bool(loader->config, "do_lower_case", false),
             (normalizer_step){map_characters, .lowers = true});
    if (has_rules && !read_part(loader, part))
        return false;
    add_step(normalizer, !has_rules,
             (normalizer_step){replace_spaces, .replacement = " ", .any_space = true});
    add_step(normalizer, !has_rules, (normalizer_step){apply_form, .form = {.composes = true}});
    add_step(normalizer, true, (normalizer_step){strip_ends, .right = true});
    add_step(normalizer, has_rules, (normalizer_step){replace_spaces, .replacement = " "});
    return true;
}

bool sw_normalizer_read(sw_tokenizer_loader *loader)
{
    const json_object *part = sw_json_get(loader->pipeline, "normalizer");
    sw_normalizer *normalizer = sw_arena_alloc(loader->arena, 1, sizeof *normalizer);

    if (!(loader->tokenizer->normalizer = normalizer))
        return sw_out_of_memory(loader);
    if (!(loader->family == SW_FAMILY_DEBERTA ? read_deberta(loader, part)
                                              : read_part(loader, part)))
        return false;
    if (normalizer->count > MAX_STEPS)
        return sw_unsupported(loader, "very long normaliser", "Sequence");

    /* Each would multiply the length of a text. */
    for (size_t i = 0, n_rules = 0; i < normalizer->count; i++)
        if ((n_rules += normalizer->steps[i].apply == apply_rules) > 1)
            return sw_unsupported(loader, "second normaliser", "Precompiled");
    return true;
}

void sw_tokenizer_lower_first(sw_tokenizer *tokenizer)
{
    sw_normalizer *normalizer = tokenizer->normalizer;

    for (size_t i = 0; i < normalizer->count; i++)
        if (normalizer->steps[i].lowers)
            return;
    memmove(normalizer->steps + 1, normalizer->steps,
            normalizer->count++ * sizeof *normalizer->steps);
    normalizer->steps[0] = (normalizer_step){map_characters, .lowers = true};
}

sw_slice sw_normalizer_apply(const sw_normalizer *normalizer, sw_slice text, sw_traced spare[2])
{
    for (size_t i = 0; i < normalizer->count; i++) {
        sw_traced *out = &spare[i % 2];

        sw_buffer_truncate(&out->text, 0);
        normalizer->steps[i].apply(&normalizer->steps[i], text, out);
        text = sw_traced_slice(out);
    }
    return text;
}

void sw_normalizer_spell(const sw_normalizer *normalizer, const char *text, sw_buffer *spelling)
{
    sw_traced texts[3] = {0};

    sw_traced_add_original(&texts[2], text);

    const sw_slice normal = sw_normalizer_apply(normalizer, sw_traced_slice(&texts[2]), texts);

    sw_buffer_add(spelling, normal.bytes, normal.size);
    for (size_t i = 0; i < SW_LENGTH(texts); i++) {
        spelling->failed |= texts[i].text.failed;
        sw_traced_free(&texts[i]);
    }
}
