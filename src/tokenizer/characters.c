/* Characters and their classes, and text that remembers where each came from. */
#include <string.h>
#include <utf8proc.h>

#include "base/utf8.h"
#include "tokenizer/character_table.h"
#include "tokenizer/parts.h"

/* ASCII lies well within the table's first runs. */
enum { ASCII_END = 0x80, ASCII_RUNS = 32, LONGEST_CHARACTER = 4, CLASS_BITS = 9 };

bool sw_char_is(int32_t code, sw_character_class class_)
{
    const uint32_t key = (((uint32_t)code + 1) << CLASS_BITS) - 1;
    size_t low = 0;
    size_t high = code < ASCII_END ? ASCII_RUNS : SW_LENGTH(character_runs);

    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;

        if (character_runs[middle] <= key)
            low = middle;
        else
            high = middle;
    }
    return (character_runs[low] & class_) != 0;
}

int32_t sw_char_lower(int32_t code)
{
    /* The capitals of Unicode 16 and 17, which an older utf8proc lacks. */
    static const struct {
        int32_t first, last, lower;
    } recent[] = {{0x1C89, 0x1C89, 0x1C8A},   {0xA7CB, 0xA7CB, 0x0264}, {0xA7CC, 0xA7CC, 0xA7CD},
                  {0xA7CE, 0xA7CE, 0xA7CF},   {0xA7D2, 0xA7D2, 0xA7D3}, {0xA7D4, 0xA7D4, 0xA7D5},
                  {0xA7DA, 0xA7DA, 0xA7DB},   {0xA7DC, 0xA7DC, 0x019B}, {0x10D50, 0x10D65, 0x10D70},
                  {0x16EA0, 0x16EB8, 0x16EBB}};

    for (size_t i = 0; i < SW_LENGTH(recent) && code >= recent[i].first; i++)
        if (code <= recent[i].last)
            return recent[i].lower + code - recent[i].first;
    return utf8proc_tolower(code);
}

int32_t sw_char_next(const char *bytes, size_t *at)
{
    int32_t code = (uint8_t)bytes[*at];

    if (code < ASCII_END)
        ++*at;
    else
        *at += (size_t)utf8proc_iterate((const uint8_t *)bytes + *at, LONGEST_CHARACTER, &code);
    return code;
}

int32_t sw_char_previous(const char *bytes, size_t *at)
{
    do
        --*at;
    while (sw_utf8_continues(bytes[*at]));

    size_t start = *at;

    return sw_char_next(bytes, &start);
}

size_t sw_skip_spaces(const char *bytes, size_t start, size_t end)
{
    for (size_t at = start; at < end && sw_char_is(sw_char_next(bytes, &at), SW_CHAR_SPACE);)
        start = at;
    return start;
}

size_t sw_skip_spaces_back(const char *bytes, size_t start, size_t end)
{
    for (size_t at = end; at > start && sw_char_is(sw_char_previous(bytes, &at), SW_CHAR_SPACE);)
        end = at;
    return end;
}

/* Adds the bytes, and returns the place for their origins; NULL if there is nothing to fill. */
static size_t *extend(sw_traced *traced, const char *bytes, size_t size)
{
    const size_t start = traced->text.size;

    if (size == 0 || traced->text.failed)
        return NULL;

    size_t *origins = sw_grow(traced->origins, &traced->capacity, start + size, sizeof *origins);

    if (!origins) {
        traced->text.failed = true;
        return NULL;
    }
    traced->origins = origins;
    sw_buffer_add(&traced->text, bytes, size);
    return origins + start;
}

void sw_traced_add(sw_traced *traced, const char *bytes, size_t size, size_t origin)
{
    size_t *origins = extend(traced, bytes, size);

    for (size_t at = 0; origins && at < size; at++)
        origins[at] = origin;
}

void sw_traced_add_char(sw_traced *traced, int32_t code, size_t origin)
{
    uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code, bytes);

    sw_traced_add(traced, (const char *)bytes, size, origin);
}

void sw_traced_add_slice(sw_traced *traced, sw_slice slice)
{
    size_t *origins = extend(traced, slice.bytes, slice.size);

    if (origins)
        memcpy(origins, slice.origins, slice.size * sizeof *origins);
}

void sw_traced_add_original(sw_traced *traced, const char *text)
{
    const size_t size = strlen(text);
    size_t *origins = extend(traced, text, size);
    size_t started = 0;

    for (size_t at = 0; origins && at < size; at++) {
        started += !sw_utf8_continues(text[at]);
        origins[at] = started - 1;
    }
}

sw_slice sw_traced_slice(const sw_traced *traced)
{
    static const size_t nowhere = 0;

    if (traced->text.failed || traced->text.size == 0)
        return (sw_slice){"", &nowhere, 0};
    return (sw_slice){traced->text.bytes, traced->origins, traced->text.size};
}

void sw_traced_free(sw_traced *traced)
{
    sw_buffer_free(&traced->text);
    sw_free(traced->origins);
    *traced = (sw_traced){0};
}
