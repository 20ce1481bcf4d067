/* Unicode's normal forms (UAX #15), with the tokenizers library's offsets. Characters that are
 * newer than that library's tables stay as they are. */
#include <stdlib.h>
#include <utf8proc.h>

#include "tokenizer/parts.h"

enum { LONGEST_DECOMPOSITION = 18, FIRST_NORMALIZED = 0xA0, FIRST_MARK = 0x300 };

typedef struct {
    int32_t code, combining; /* the class; 0 for a starter */
    size_t place;            /* keeps the sort stable */
    size_t n_replaced;       /* of the text's characters; 0 for a decomposition's later parts */
} character;

static bool is_normalized(int32_t code)
{
    return code >= FIRST_NORMALIZED && sw_char_is(code, SW_CHAR_NORMALIZED);
}

static void decompose(bool compatible, sw_slice text, sw_buffer *characters)
{
    for (size_t at = 0; at < text.size;) {
        int32_t parts[LONGEST_DECOMPOSITION] = {sw_char_next(text.bytes, &at)};
        const bool changes = is_normalized(parts[0]);
        const utf8proc_ssize_t n_parts =
            changes
                ? utf8proc_decompose_char(
                      parts[0], parts, LONGEST_DECOMPOSITION,
                      compatible ? UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT : UTF8PROC_DECOMPOSE, NULL)
                : 1;

        for (utf8proc_ssize_t i = 0; i < n_parts && i < LONGEST_DECOMPOSITION; i++) {
            const character part = {parts[i],
                                    changes ? utf8proc_get_property(parts[i])->combining_class : 0,
                                    characters->size, i == 0};

            sw_buffer_add(characters, &part, sizeof part);
        }
    }
}

static int compare_marks(const void *a, const void *b)
{
    const character *first = a, *second = b;

    if (first->combining != second->combining)
        return first->combining - second->combining;
    return (first->place > second->place) - (first->place < second->place);
}

static void order_marks(character *characters, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && characters[end].combining)
            end++;
        if (end - start > 1)
            qsort(characters + start, end - start, sizeof *characters, compare_marks);
    }
}

/* 0 if there is none. Some versions of utf8proc let a Hangul syllable swallow U+11A7. */
static int32_t composite_of(int32_t starter, int32_t next)
{
    int32_t pair[] = {starter, next};
    const bool joins = next >= FIRST_MARK &&
                       utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) == 1;

    return joins && pair[0] != starter && is_normalized(pair[0]) ? pair[0] : 0;
}

/* Returns the number that are left. */
static size_t compose(character *characters, size_t count)
{
    character *starter = NULL, *end = characters;

    for (size_t i = 0; i < count; i++) {
        const character next = characters[i];
        const bool reaches = starter && (starter + 1 == end || end[-1].combining < next.combining);
        const int32_t composite = reaches ? composite_of(starter->code, next.code) : 0;

        if (composite) {
            starter->code = composite;
            starter->n_replaced += next.n_replaced;
        } else {
            starter = next.combining ? starter : end;
            *end++ = next;
        }
    }
    return (size_t)(end - characters);
}

/* Origins are dealt out in the text's order, wherever a mark has moved. */
static void write_out(bool drops_accents, const character *characters, size_t count, sw_slice text,
                      sw_traced *out)
{
    for (size_t i = 0, at = 0; i < count; i++) {
        const size_t origin = text.origins[characters[i].n_replaced || at == 0 ? at : at - 1];

        for (size_t left = characters[i].n_replaced; left > 0; left--)
            sw_char_next(text.bytes, &at);
        if (!drops_accents || !sw_char_is(characters[i].code, SW_CHAR_ACCENT))
            sw_traced_add_char(out, characters[i].code, origin);
    }
}

void sw_put_in_form(sw_normal_form form, sw_slice text, sw_traced *out)
{
    sw_buffer buffer = {0};

    decompose(form.compatible, text, &buffer);

    character *characters = (character *)buffer.bytes;
    size_t count = buffer.failed ? 0 : buffer.size / sizeof *characters;

    order_marks(characters, count);
    if (form.composes && count > 0)
        count = compose(characters, count);
    write_out(form.drops_accents, characters, count, text, out);
    out->text.failed |= buffer.failed;
    sw_buffer_free(&buffer);
}
